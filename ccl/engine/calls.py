"""Calls an agent until its answer is final, within the run's limits."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ccl.agents.call import AgentCall
from ccl.agents.request import AgentContext, AgentRequest
from ccl.config.options import Config, RoleSettings
from ccl.engine.policy import RunResult, get_stronger_model
from ccl.engine.retries import decide_retry
from ccl.engine.session import Session
from ccl.errors import RunAborted
from ccl.event_log.recorder import Recorder
from ccl.event_log.state import RunState


def get_role_settings(config: Config, role: str, escalated: bool = False) -> RoleSettings:
    """Return the settings of `role`, with its model and permission mode filled in."""
    settings = config.get_role(role)
    stronger = get_stronger_model(config) if escalated or role == "supervisor" else None
    mode = settings.permission_mode or config.permission_mode
    return replace(settings, model=settings.model or stronger or config.model, permission_mode=mode)


def find_conversation(state: RunState, role: str, agent: str = "") -> str | None:
    """Return the id of the conversation that the next call of this agent continues, if there is one."""
    conversation = state.conversation
    return conversation.session if conversation and (conversation.role, conversation.agent) == (role, agent) else None


def call_agent(
    session: Session,
    recorder: Recorder,
    context: AgentContext,
    build_request: Callable[[], AgentRequest],
    get_stop_reason: Callable[[], str] = str,
) -> bool:
    """Return true once the answer is final, or false at a usage limit: see `wait_for_reset`. Raises `RunAborted`."""
    state = recorder.state
    while True:
        session.check_limits()
        # A call that has used up its share of the budget gets all that is unallocated.
        takes_all = bool(state.last_call and state.last_call.termination == "budget")
        with (
            session.budget.reserve_share(state, takes_all) as allowance,
            TemporaryDirectory(dir=session.temporary_directory) as directory,
        ):
            request = build_request()
            budget = min(filter(None, [request.settings.budget, allowance.usd]), default=None)
            request = replace(request, settings=replace(request.settings, budget=budget))
            call = AgentCall(
                request, context, recorder, session.processes, Path(directory), session.root, get_stop_reason
            )
            call.execute(
                find_conversation(state, request.role, request.further_reviewer),
                allowance.is_shared and budget == allowance.usd,
            )
        session.processes.raise_if_aborted()
        if (retry := decide_retry(state, session.state.remaining_seconds)) is None:
            return True
        if isinstance(retry, RunResult):
            raise RunAborted(retry.outcome, retry.reason)
        if retry.is_limit:
            return False
        if retry.seconds:
            session.wait_seconds(recorder, retry.seconds, is_limit=False)


def wait_for_reset(session: Session, recorder: Recorder) -> None:
    """Wait until the usage limit that ended the last call has reset."""
    retry = decide_retry(recorder.state)
    if retry and not isinstance(retry, RunResult):
        session.wait_seconds(recorder, retry.seconds, retry.is_limit)
