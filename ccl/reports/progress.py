"""Formats an event as lines of progress in a terminal. Most events have none."""

from collections.abc import Iterator
from functools import singledispatch
from typing import NamedTuple

from ccl.event_log import events
from ccl.event_log.events import Event, PlanTask
from ccl.event_log.state import FinishedCall, Round, RunState
from ccl.reports.figures import format_cost, format_tally
from ccl.text import format_duration, format_line, format_list, format_local_time, format_usd

_BOLD, _DIM, _RED, _GREEN, _YELLOW, _CYAN = 1, 2, 31, 32, 33, 36
_TASK_MARKS = {"pending": "[ ]", "running": "[~]", "done": "[x]", "failed": "[!]", "blocked": "[-]"}
_TITLE_LABELS = {"plan": "Plan:", "planning": "Goal:", "flow": "Flow"}
_KEPT_FILE_LIMIT = 10


class _Style(NamedTuple):
    color: bool

    def colorize(self, text: str, code: int) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self.color else text

    def format_mark(self, ok: bool) -> str:
        return self.colorize("✓", _GREEN) if ok else self.colorize("✗", _RED)

    def format_warning(self, text: str) -> str:
        return f"  {self.colorize('!', _YELLOW)} {format_line(text, 200)}"

    def format_note(self, text: str) -> str:
        return self.colorize(f"({text})", _DIM)


def format_event(event: Event, state: RunState, color: bool) -> list[str]:
    """Return the lines that show `event`. It is already applied to `state`."""
    return list(_format(event, state, _Style(color)))


def format_task_line(task: PlanTask) -> str:
    """Return a task of a plan as a checklist item."""
    line = f"{_TASK_MARKS[task.state]} {task.id}: {format_line(task.title, 100)}"
    status = "" if task.state == "done" else f"{task.state}: "
    return f"{line} ({status}{format_line(task.why, 300)})" if task.why else line


@singledispatch
def _format(event: Event, state: RunState, style: _Style) -> Iterator[str]:
    yield from ()


@_format.register
def _format_session(event: events.SessionEvent, state: RunState, style: _Style) -> Iterator[str]:
    yield f"{'Run' if isinstance(event, events.Start) else 'Resuming'} {state.id}, billed to {state.billing}"
    yield f"{_TITLE_LABELS.get(state.kind, 'Task:')} {format_line(state.task.title, 200)}"


@_format.register
def _format_step(event: events.StepEvent, state: RunState, style: _Style) -> Iterator[str]:
    if not isinstance(event.event, events.SessionEvent):
        prefix = style.colorize(f"[{event.name}]", _CYAN)
        yield from (f"{prefix} {line}" for line in _format(event.event, state.steps[event.name], style))
    if isinstance(event.event, events.CallEnd):
        yield from _format_budget_warning(event, state, style)


@_format.register
def _format_task(event: events.TaskChange, state: RunState, style: _Style) -> Iterator[str]:
    yield from (style.colorize(format_task_line(task), _BOLD) for task in state.tasks or () if task.id == event.id)


@_format.register
def _format_remark(event: events.Remark, state: RunState, style: _Style) -> Iterator[str]:
    yield f"  {format_line(event.text, 200)}"


@_format.register
def _format_message(event: events.Message, state: RunState, style: _Style) -> Iterator[str]:
    yield f"  Steering: {format_line(event.text, 100)}"


@_format.register
def _format_order(event: events.Order, state: RunState, style: _Style) -> Iterator[str]:
    budget = state.config.token_budget
    texts = {
        "stop": "Stopping after this phase.",
        "pause": "Pausing after this phase.",
        "unpause": "Resuming.",
        "reset": "The coder starts a new conversation.",
        "model": f"Model: {state.config.coder.model or 'auto'}",
        "budget": f"Budget: {'off' if budget is None else format_usd(budget)}",
    }
    if event.name in texts:
        yield style.format_warning(texts[event.name])


@_format.register
def _format_phase(event: events.Phase, state: RunState, style: _Style) -> Iterator[str]:
    headings = {"baseline": "Baseline", "paused": "Paused", "gates": f"Round {state.iterations}: gates"}
    if event.name in headings:
        yield style.colorize(headings[event.name], _BOLD)


@_format.register
def _format_call(event: events.CallStart, state: RunState, style: _Style) -> Iterator[str]:
    prefix = f"Round {state.iterations}: " if state.kind == "task" else ""
    caller = format_line(f"{event.role} {event.agent}", 80)
    yield style.colorize(f"{prefix}{caller} ({format_line(event.model, 60)}{', escalated' * event.escalated})", _BOLD)


@_format.register
def _format_tool(event: events.ToolUse, state: RunState, style: _Style) -> Iterator[str]:
    yield f"  {format_line(event.name, 60)} {format_line(event.detail, 100)} {style.format_note(format_cost(state))}"


@_format.register
def _format_denial(event: events.ToolDenied, state: RunState, style: _Style) -> Iterator[str]:
    yield style.format_warning(f"{event.name} was denied")


@_format.register
def _format_retry(event: events.ApiRetry, state: RunState, style: _Style) -> Iterator[str]:
    yield style.format_warning(f"API error {event.status or event.error}, trying again")


@_format.register
def _format_wait(event: events.WaitStart, state: RunState, style: _Style) -> Iterator[str]:
    duration, call = format_duration(event.seconds, tenths=True), state.last_call
    if event.limit:
        until = format_local_time((call and call.resets_at) or event.time + event.seconds)
        yield style.format_warning(f"Usage limit reached. Waiting until {until} ({duration}).")
    else:
        cause = f" ({call.termination})" if call else ""
        yield style.format_warning(f"The call failed{cause}. Trying again in {duration}.")


@_format.register
def _format_call_end(event: events.CallEnd, state: RunState, style: _Style) -> Iterator[str]:
    if state.last_call and state.last_call.is_final and state.last_round:
        yield from _format_answer(state.last_call, state.last_round, state, style)
    yield from _format_budget_warning(event, state, style)


def _format_answer(call: FinishedCall, current: Round, state: RunState, style: _Style) -> Iterator[str]:
    cost = style.format_note(format_cost(state))
    if state.kind == "call":
        is_answered = state.answer is not None
        yield f"  {style.format_mark(is_answered)} {'answered' if is_answered else 'no answer'} {cost}"
    elif call.role == "supervisor":
        yield f"  cause: {format_line((current.advice and current.advice.cause) or 'none given', 100)} {cost}"
    elif call.role == "coder" and current.coder and current.coder.finished:
        yield f"  {format_line(current.coder.status, 20)}: {format_line(current.coder.summary, 100)} {cost}"
    elif call.role == "coder":
        yield f"  cut off ({call.termination}); its work is kept {cost}"
    elif state.review and not current.unanswered_count:
        yield f"  {style.format_mark(state.review.passed)} review {cost}"
        yield from (f"    {f.id} {f.severity}: {format_line(f.problem, 100)}" for f in state.findings if f.open)
    else:
        yield style.format_warning(f"No verdict ({call.termination})")


def _format_budget_warning(event: Event, state: RunState, style: _Style) -> Iterator[str]:
    if state.config.token_budget and state.budget_warning_time == event.time:
        budget = format_usd(state.config.token_budget)
        yield style.format_warning(f"{format_cost(state)} of the {budget} budget is spent: over 80%.")


@_format.register
def _format_commit(event: events.Commit, state: RunState, style: _Style) -> Iterator[str]:
    if not event.ok:
        yield f"  {style.format_mark(False)} the commit was rejected"
    elif event.tree == state.rounds[-1].start_tree:
        yield "  no change"
    elif event.made:
        yield f"  committed {event.head[:7]}"


@_format.register
def _format_gate(event: events.GateResult, state: RunState, style: _Style) -> Iterator[str]:
    timed = (state.rounds[-1].gates if event.trial == "script" else state.pending_gates)[-1]
    notes = [
        format_tally(event.tests),
        "" if event.figure is None else f"{event.figure:g}%",
        "advisory" if event.advisory and not event.ok else "",
        event.stopped,
        "from the step before" if event.inherited else format_duration(timed.seconds, tenths=True),
    ]
    name = format_line(event.name, 60) + " (original tests)" * (event.trial == "originals")
    note = style.format_note(", ".join(filter(None, notes)))
    yield f"  {style.format_mark(event.ok)} {name}: {format_line(event.command, 80)} {note}"


@_format.register
def _format_proof(event: events.Proof, state: RunState, style: _Style) -> Iterator[str]:
    if event.accept:
        yield style.format_warning(f"Tests changed: {format_list(event.accept, 5)}")


@_format.register
def _format_kept(event: events.Kept, state: RunState, style: _Style) -> Iterator[str]:
    if len(state.kept) <= _KEPT_FILE_LIMIT:
        yield style.format_warning(f"{event.path}: {event.why}")
