"""The one reducer: applies an event to the state of a run."""

from collections.abc import Iterable
from dataclasses import replace
from functools import singledispatch

from ccl.config.options import Config
from ccl.event_log import events
from ccl.event_log.calls import add_cost, close_call, note_budget_warning
from ccl.event_log.events import Event
from ccl.event_log.state import ActiveCall, Baseline, CoderResult, Round, RoundCommit, RunState, Wait, get_exit_code

_BASELINE_OPTIONS = ("gates", "setup", "results", "tests", "build_gate")


def reduce_events(history: Iterable[Event]) -> RunState:
    """Return the state after all events in `history`."""
    state = RunState()
    for event in history:
        apply_event(state, event)
    return state


def apply_event(state: RunState, event: Event) -> None:
    """Change `state` by `event`. The time between two sessions is not the run's, nor is a pause."""
    if not isinstance(event, events.Kept | events.Undo):
        if not isinstance(event, events.SessionEvent) and state.phase != "paused":
            state.seconds += max(event.time - state.updated, 0)
        state.updated = event.time
    state.event_count += 1
    _apply(event, state)


@singledispatch
def _apply(event: Event, state: RunState) -> None:
    """Most events only inform the reader."""


def _copy_fields(event: Event, state: RunState, excluded: Iterable[str] = ()) -> None:
    """Set each field of `state` that `event` has a value for."""
    skipped = {"time", *excluded}
    vars(state).update(
        (name, value) for name, value in vars(event).items() if value is not None and name not in skipped
    )


@_apply.register
def _apply_start(event: events.Start, state: RunState) -> None:
    _copy_fields(event, state, ["config"])
    state.config, state.started, state.head = Config.from_record(event.config), event.time, event.base
    state.tree = state.first_tree = event.first_tree or event.start_tree


@_apply.register
def _apply_resume(event: events.Resume, state: RunState) -> None:
    close_call(state, events.CallEnd(time=event.time, stopped="signal"))
    if state.outcome in ("stuck", "blocked", "no-change"):
        state.resumed_round_count = state.iterations
    state.resumed_from = "undo" if state.undone else state.outcome or "crash"
    config = Config.from_record(event.config)
    if any(getattr(config, name) != getattr(state.config, name) for name in _BASELINE_OPTIONS):
        state.baseline = None
    _copy_fields(event, state, ["config", "message"])
    state.config = config
    state.outcome = state.reason = state.exit_code = state.undone = state.delivery = None
    state.budget_warning_time = state.wait = state.last_call = state.phase = None
    state.stopping = state.paused = state.is_proof_reusable = False
    state.in_place &= event.file_config is None  # only a migrated resume lacks it
    if event.message:
        _apply(events.Message(text=event.message), state)
    if state.conversation:
        state.conversation.attempt_count, state.conversation.waited_seconds = 0, 0
    if current := state.last_round:
        current.unanswered_count = 0
        _discard_evidence(current)
        if current.commit and not (current.commit.ok and current.commit.tree == state.tree):
            current.commit = None


def _discard_evidence(current: Round) -> None:
    current.proof, current.gates = None, []


@_apply.register
def _apply_end(event: events.End, state: RunState) -> None:
    close_call(state, events.CallEnd(time=event.time, stopped="signal"))
    _copy_fields(event, state, ["signal"])
    state.exit_code, state.wait = event.signal or get_exit_code(event.outcome), None


@_apply.register
def _apply_phase(event: events.Phase, state: RunState) -> None:
    state.phase, state.pending_gates, state.gate_start_time = event.name, [], None


@_apply.register
def _apply_round(event: events.RoundStart, state: RunState) -> None:
    if len(state.rounds) > 1:
        _drop_output(state.rounds[-2])
    state.iterations += 1
    current = Round(number=state.iterations, start_tree=state.tree, escalated=event.escalated)
    state.rounds.append(current)
    if state.iterations == 1 and state.existing in ("reviewed", "unreviewed"):
        current.start_tree, current.adopted = state.start_tree, True
        current.coder = CoderResult(summary="The existing commits.")
        state.reviewed_tree = state.tree if state.existing == "reviewed" else ""
    if state.conversation and state.conversation.role != "coder":
        state.conversation = None


def _drop_output(old: Round) -> None:
    """Only the latest output is needed again, so the summary stays small however many rounds there are."""
    old.gates, old.written = [replace(gate, output=None) for gate in old.gates], []
    old.commit = old.commit and replace(old.commit, output=None)
    old.proof = old.proof and replace(old.proof, hunks=None)


@_apply.register
def _apply_call(event: events.CallStart, state: RunState) -> None:
    state.call = ActiveCall(role=event.role, agent=event.agent, program=event.program)
    state.model, state.escalated = event.model, event.escalated
    if not state.conversation or (state.conversation.role, state.conversation.agent) != (event.role, event.agent):
        state.conversation = None
        if event.role == "coder":
            state.todo = []


@_apply.register
def _apply_session(event: events.CallSession, state: RunState) -> None:
    if state.call:
        state.call.session = event.id


@_apply.register
def _apply_usage(event: events.Usage, state: RunState) -> None:
    if state.call:
        state.call.estimate += event.usd
        state.call.request_usd = event.usd
        add_cost(state, event.usd)


@_apply.register
def _apply_tool(event: events.ToolUse, state: RunState) -> None:
    current = state.last_round
    if event.writes and current and state.call and state.call.role == "coder" and event.detail not in current.written:
        current.written.append(event.detail)


@_apply.register
def _apply_todo(event: events.TodoChange, state: RunState) -> None:
    if event.items is not None:
        state.todo = list(event.items)
    elif event.text:
        state.todo.append(events.TodoItem(text=event.text))
    elif event.status and event.index is not None and 0 <= event.index < len(state.todo):
        state.todo[event.index] = replace(state.todo[event.index], status=event.status)


@_apply.register
def _apply_limit(event: events.RateLimit, state: RunState) -> None:
    if state.call:
        state.call.resets_at = event.resets_at


@_apply.register
def _apply_result(event: events.CallResult, state: RunState) -> None:
    """A background task can bring a second result: the first has the answer, and the last has the cost."""
    if state.call and (first := state.call.result):
        own = (first.own or 0) + (event.own or 0) or None
        state.call.result = replace(first, total=event.total, own=own, answer=first.answer or event.answer)
    elif state.call:
        state.call.result = event


@_apply.register
def _apply_call_end(event: events.CallEnd, state: RunState) -> None:
    close_call(state, event)


@_apply.register
def _apply_wait(event: events.WaitStart, state: RunState) -> None:
    state.wait = Wait(until=event.time + event.seconds, limit=event.limit)
    if state.conversation:
        state.conversation.waited_seconds += event.seconds
        state.conversation.attempt_count -= event.limit


@_apply.register
def _apply_wait_end(event: events.WaitEnd, state: RunState) -> None:
    state.wait = None


@_apply.register
def _apply_suspend(event: events.Suspend, state: RunState) -> None:
    if state.phase != "paused":
        state.seconds = max(state.seconds - event.seconds, 0)


@_apply.register
def _apply_work(event: events.Work, state: RunState) -> None:
    current = state.last_round
    if current and (event.tree, event.head) != (state.tree, state.head):
        current.commit = None
        _discard_evidence(current)
    if event.head != state.head:
        state.checkpoint = ""
    state.tree, state.head, state.left_out = event.tree, event.head, event.left_out
    state.dependencies_changed |= event.dependencies
    state.is_proof_reusable &= not event.dependencies


@_apply.register
def _apply_commit(event: events.Commit, state: RunState) -> None:
    state.tree, state.head, state.files = event.tree, event.head, event.files
    if event.ok:
        state.checkpoint = ""
    current = state.rounds[-1]
    changed = event.tree != current.start_tree
    current.commit = RoundCommit(
        ok=event.ok, head=event.head, tree=event.tree, changed=changed, output=event.output, signature=event.signature
    )
    previous = state.rounds[-2] if len(state.rounds) > 1 else None
    if event.ok and state.is_proof_reusable and previous and previous.proof and previous.proof.tree == event.tree:
        current.gates, current.proof = list(previous.gates), previous.proof


@_apply.register
def _apply_checkpoint(event: events.Checkpoint, state: RunState) -> None:
    state.checkpoint = event.commit


@_apply.register
def _apply_plan(event: events.PlanChange, state: RunState) -> None:
    _copy_fields(event, state)


@_apply.register
def _apply_location(event: events.Location, state: RunState) -> None:
    if event.workspace and state.workspace != event.workspace:
        state.conversation = None  # Claude Code finds a conversation by its directory
        state.in_place = False
    _copy_fields(event, state)


@_apply.register
def _apply_delivery(event: events.Delivery, state: RunState) -> None:
    state.delivery = event
    if not event.obstacle:
        state.delivered_tree = state.tree


@_apply.register
def _apply_gate_start(event: events.GateStart, state: RunState) -> None:
    state.gate_start_time = state.gate_start_time or event.time


@_apply.register
def _apply_gate(event: events.GateResult, state: RunState) -> None:
    gate = replace(event, seconds=event.time - (state.gate_start_time or event.time))
    (state.rounds[-1].gates if event.trial == "script" else state.pending_gates).append(gate)
    state.gate_start_time = None


@_apply.register
def _apply_baseline(event: events.BaselineEnd, state: RunState) -> None:
    state.baseline = Baseline(gates=list(state.pending_gates), checksum=event.checksum)


@_apply.register
def _apply_proof(event: events.Proof, state: RunState) -> None:
    current = state.rounds[-1]
    current.gates = [*state.pending_gates, *(gate for gate in current.gates if gate.trial == "script")]
    current.proof, state.is_proof_reusable = event, True


@_apply.register
def _apply_message(event: events.Message, state: RunState) -> None:
    state.messages.append(event.text)
    state.reviews, state.reviewed_tree = {}, ""
    state.has_undelivered_message |= not event.delivered


@_apply.register
def _apply_order(event: events.Order, state: RunState) -> None:
    match event.name:
        case "stop":
            state.stopping = True
        case "pause" | "unpause":
            state.paused = event.name == "pause"
        case "reset":
            state.conversation = None
        case "model":
            state.config = state.config.replace_values({"coder_model": event.value or None})
        case "budget":
            state.config = state.config.replace_values({"token_budget": float(event.value or 0) or None})
            state.budget_warning_time = None


@_apply.register
def _apply_kept(event: events.Kept, state: RunState) -> None:
    state.kept = [*(kept for kept in state.kept if (kept.path, kept.copy) != (event.path, event.copy)), event]


@_apply.register
def _apply_undo(event: events.Undo, state: RunState) -> None:
    state.tree, state.head, state.checkpoint, state.undone = event.tree, event.head, "", event
    if event.delivered and state.delivered_tree:
        state.delivered_tree = event.tree


@_apply.register
def _apply_task(event: events.TaskChange, state: RunState) -> None:
    changes = {name: value for name, value in vars(event).items() if name != "time"}
    state.tasks = [replace(task, **changes) if task.id == event.id else task for task in state.tasks or ()]


@_apply.register
def _apply_step(event: events.StepEvent, state: RunState) -> None:
    step, inner = state.steps.get(event.name) or RunState(), event.event
    earlier_cost, was_limited = step.cost_usd, bool(step.wait and step.wait.limit)
    apply_event(step, inner)
    state.steps[event.name] = step
    state.cost_usd += step.cost_usd - earlier_cost
    state.cost_estimated |= step.cost_estimated
    state.cost_unknown |= step.cost_unknown
    if was_limited or (step.wait and step.wait.limit):
        state.wait = step.wait
    match inner:
        case events.CallStart():
            state.model, state.escalated = step.model, step.escalated
        case events.CallEnd():
            note_budget_warning(state, event.time)
        case events.RoundStart() if step.kind == "task" and not step.rounds[-1].adopted:
            state.iterations += 1
        case events.Message():
            state.messages = [*(text for text in state.messages if text != inner.text), inner.text]
        case events.End() if (step.kind, state.kind) == ("task", "flow"):
            state.branch, state.head, state.tree, state.judged = step.branch, step.head, step.tree, event.name
            state.files, state.checkpoint = sorted({*state.files, *step.files}), step.checkpoint
        case events.Location() if inner.target_branch and state.kind == "flow":  # the flow's branch is checked out
            state.target_branch, state.checkout_commit = step.target_branch, step.checkout_commit
