"""The policy after one attempt at an agent call. A pure function of the run's state."""

import math
from typing import NamedTuple

from ccl.engine.policy import RunResult
from ccl.event_log.state import Conversation, FinishedCall, RunState
from ccl.project import CONFIG
from ccl.text import format_count, format_local_time

_MAX_BACKOFF_SECONDS = 60
_MAX_CRASH_COUNT = 3
_SETUP_ADVICE = {
    "authentication_failed": "Log in with `claude auth login`, or set a valid ANTHROPIC_API_KEY.",
    "billing_error": "Add credit to the account, or unset ANTHROPIC_API_KEY to use a subscription.",
    "model_not_found": "Choose another with --model, or keep to one with --escalation off.",
    "provider": f"Correct the command in {CONFIG}.",
    "permission_mode": "Choose another --permission-mode.",
}


class Retry(NamedTuple):
    """Try again after `seconds`: a backoff, or with `is_limit` the wait for a usage limit to reset."""

    seconds: int = 0
    is_limit: bool = False


def decide_retry(state: RunState, remaining_seconds: float | None = None) -> Retry | RunResult | None:
    """Return what follows `state.last_call`. None: its answer is final. `remaining_seconds` is of the time limit."""
    call = state.last_call
    if not call or call.is_final:
        return None
    conversation, text = state.conversation or Conversation(role="", agent=""), call.text.strip()
    if call.termination in ("reset", "budget"):
        return Retry()
    if call.termination in ("setup", "startup"):
        advice = _SETUP_ADVICE.get(call.cause or "", "`ccl doctor` checks the set-up.")
        return RunResult("setup", f"{call.program}: {text}\n{advice}")
    if call.termination == "rejected":
        return RunResult("error", f"The API rejected the request: {text}")
    if call.termination == "limit" and call.resets_at and call.resets_at > state.updated:
        return _decide_limit_wait(state, call, conversation.waited_seconds, remaining_seconds)
    attempts = conversation.attempt_count
    if attempts >= min(state.config.retries, _MAX_CRASH_COUNT if call.termination in ("crash", "silent") else math.inf):
        reason = f"{call.program} failed {format_count(attempts, 'time')} ({call.termination}). {text}"
        return RunResult("limit" if call.termination == "limit" else "error", reason)
    jitter = 1 + state.updated % 1 / 3  # from the milliseconds of the clock
    return Retry(round(min(2**attempts, _MAX_BACKOFF_SECONDS) * jitter))


def _decide_limit_wait(
    state: RunState, call: FinishedCall, waited: float, remaining: float | None
) -> Retry | RunResult:
    reset_time, max_wait = call.resets_at or 0, state.config.max_wait
    seconds = math.ceil(reset_time - state.updated)
    if seconds + waited > (max_wait.seconds if max_wait else 0) or (remaining is not None and seconds > remaining):
        return RunResult(
            "limit", f"The usage limit resets at {format_local_time(reset_time)}, which is too long to wait."
        )
    return Retry(seconds + 1, is_limit=True)
