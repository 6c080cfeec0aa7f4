"""The part of the reducer that closes an agent call: its cost, its conversation and its answer."""

import re
from dataclasses import replace

from ccl.event_log.events import CallEnd, Json
from ccl.event_log.state import (
    ActiveCall,
    Advice,
    CoderResult,
    Conversation,
    Finding,
    FinishedCall,
    Requirement,
    Review,
    RunState,
)

BUDGET_WARNING_SHARE = 0.8

_UNKNOWN_REQUEST_USD = 0.05
_LESSON_LIMIT = 5
_FINISHED = ("answered", "malformed", "refusal")
_CUT_OFF = ("turns", "budget", "context", "output", "timeout", "time")


def add_cost(state: RunState, usd: float) -> None:
    """Charge `usd` to the run and its current round."""
    state.cost_usd += usd
    if state.rounds:
        state.rounds[-1].cost_usd += usd


def note_budget_warning(state: RunState, time: float) -> None:
    """Set the time at which the run first passed the warning threshold of its budget."""
    budget = state.config.token_budget
    if budget and state.cost_usd >= BUDGET_WARNING_SHARE * budget and state.budget_warning_time is None:
        state.budget_warning_time = time


def close_call(state: RunState, event: CallEnd) -> None:
    """Apply the end of the active call, if there is one."""
    if not (call := state.call):
        return
    conversation = state.conversation or Conversation(role=call.role, agent=call.agent)
    result, termination = call.result, _classify_termination(call, conversation, event)
    usd, is_exact = _compute_cost(call, conversation, termination)
    add_cost(state, usd - call.estimate)
    state.cost_estimated |= not is_exact
    state.cost_unknown |= bool(result and result.unpriced)
    note_budget_warning(state, event.time)
    state.call = None
    state.last_call = FinishedCall(
        role=call.role,
        program=call.program,
        termination=termination,
        is_final=termination in _FINISHED + _CUT_OFF and not (termination == "budget" and event.budget_shared),
        cost_usd=usd,
        text=result.text if result else event.stderr,
        cause=result.cause if result else None,
        resets_at=call.resets_at,
    )
    if result and state.rounds:
        state.rounds[-1].denied = sorted({*state.rounds[-1].denied, *result.denied})
    conversation.attempt_count += 1
    if call.request_usd is not None:
        conversation.session, conversation.round = call.session, state.iterations
        conversation.total = result.total if result else None
    elif termination == "crash":
        conversation.session = None
    state.conversation = None if termination == "reset" else conversation
    if state.last_call.is_final:
        conversation.attempt_count = 0
        _apply_answer(state, call, termination, conversation)


def _classify_termination(call: ActiveCall, conversation: Conversation, event: CallEnd) -> str:
    if call.result and call.result.termination != "aborted":
        return call.result.termination
    has_started = call.session or call.result or conversation.session
    return event.stopped or ("startup" if not has_started and event.status in (1, 2, 126, 127) else "crash")


def _compute_cost(call: ActiveCall, conversation: Conversation, termination: str) -> tuple[float, bool]:
    """Return a call's cost, and whether it is exact. A resumed conversation reports its running total."""
    result = call.result
    if termination == "startup":
        return 0, True
    if not result or result.total is None:  # one more request, for the one that was cut off
        return call.estimate + (_UNKNOWN_REQUEST_USD if call.request_usd is None else call.request_usd), False
    usd = result.total
    if conversation.session and conversation.total is not None and result.total >= conversation.total:
        usd -= conversation.total
    elif conversation.session and result.own is not None:
        usd = result.own
    was_aborted = result.termination == "aborted"
    if usd > 0:
        return usd, result.priced and not was_aborted
    return (max(call.estimate, _UNKNOWN_REQUEST_USD), False) if call.estimate or was_aborted else (0, True)


def _apply_answer(state: RunState, call: ActiveCall, termination: str, conversation: Conversation) -> None:
    answer = call.result.answer if call.result else None
    if termination in ("context", "refusal"):
        state.conversation = None
    if state.kind == "call":
        state.answer = answer
        state.rounds[-1].unanswered_count += 1
    elif call.role == "coder":
        _apply_work(state, answer or {}, call.result.text if call.result else "", termination)
        conversation.waited_seconds = 0
    elif call.role == "supervisor":
        _apply_advice(state, answer or {})
    else:
        _apply_review(state, answer or {}, call.agent)


def _apply_work(state: RunState, answer: Json, text: str, termination: str) -> None:
    state.rounds[-1].coder = CoderResult(
        termination=termination,
        finished=termination in _FINISHED,
        status="blocked" if termination == "refusal" else answer.get("status", "done"),
        summary=answer.get("summary", text),
        subject=answer.get("subject"),
        wants_help=answer.get("wants_help") is True,
    )
    state.has_undelivered_message = False
    if termination in _FINISHED:
        state.conversation = None


def _apply_advice(state: RunState, answer: Json) -> None:
    """A supervisor that gives no answer has had its turn all the same."""
    needs_author = answer.get("needs_author") is True
    state.rounds[-1].advice = Advice(cause=answer.get("cause"), advice=answer.get("advice"), needs_author=needs_author)
    if lesson := answer.get("lesson"):
        state.lessons = [*(known for known in state.lessons if known != lesson), lesson][-_LESSON_LIMIT:]


def _apply_review(state: RunState, answer: Json, agent: str) -> None:
    """The findings decide, not the verdict. A `fail` that names no reason is no answer."""
    requirements = [Requirement(requirement=r["requirement"], met=r["met"]) for r in answer.get("requirements") or ()]
    raised = [_read_finding(finding) for finding in answer.get("findings") or ()]
    if not any(finding.is_blocking for finding in raised):
        raised += [
            Finding(severity="important", problem=f"Not met: {r.requirement}") for r in requirements if not r.met
        ]
    if not raised and answer.get("verdict") != "pass":
        state.rounds[-1].unanswered_count += 1
        return
    _merge_findings(state, raised, agent)
    blockers = [finding.id for finding in state.findings if finding.agent == agent and finding.is_blocking]
    state.reviews[agent] = Review(tree=state.tree, passed=not blockers, blockers=blockers, requirements=requirements)
    state.rounds[-1].review, state.rounds[-1].unanswered_count, state.conversation = state.review, 0, None


def _read_finding(finding: Json) -> Finding:
    severity, problem = finding["severity"], finding["problem"]
    return Finding(
        id=finding.get("id") or "",
        severity=severity,
        problem=problem,
        file=finding.get("file"),
        line=finding.get("line"),
    )


def _merge_findings(state: RunState, raised: list[Finding], agent: str) -> None:
    """A finding keeps its id if the reviewer repeats the id, or the same words for the same file."""
    earlier = {index: finding for index, finding in enumerate(state.findings) if finding.agent == agent}
    for finding in earlier.values():
        finding.open = False
    for new in raised:
        matches = (i for i, old in earlier.items() if old.id == new.id or _list_words(old) == _list_words(new))
        if (index := next(matches, None)) is None:
            state.findings.append(replace(new, id=f"F{len(state.findings) + 1}", round=state.iterations, agent=agent))
        else:
            old = earlier.pop(index)
            state.findings[index] = replace(new, id=old.id, round=old.round, agent=agent)


def _list_words(finding: Finding) -> list[str]:
    return [finding.file or "", *re.findall(r"\w+", finding.problem.lower())]
