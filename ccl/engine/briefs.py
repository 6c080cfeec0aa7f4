"""The parts of each role's prompt. A part is the name of a prompt file and the text that goes in it."""

from collections.abc import Iterable, Iterator

from ccl.event_log.events import GateResult, Proof
from ccl.event_log.state import Round, RunState
from ccl.text import format_count, format_list, truncate_text

Parts = Iterator[tuple[str, str]]


def list_gate_commands(state: RunState) -> list[str]:
    """Return the commands that the work must pass. Those that `loop.sh` adds are known once they have run."""
    gates = state.config.gates
    added = (gate.command for each in state.rounds for gate in each.added_gates)
    return list(dict.fromkeys(filter(None, [gates.build, gates.lint, gates.test, *state.task.checks, *added])))


def brief_coder(state: RunState, continues: bool) -> Parts:
    """A fresh context gets the task and what is still open. A conversation that `continues` gets only what is new."""
    if continues:
        yield "continue", ""
        if state.conversation and state.conversation.round == state.iterations and not state.has_undelivered_message:
            return
    else:
        yield "coder", _describe_task(state)
        yield from _join_lines("gates", list_gate_commands(state))
        yield from _join_lines("progress", [format_list(state.files, 30)])
    previous = state.rounds[-2] if len(state.rounds) > 1 else None
    yield from _list_problems(state, previous)
    if previous and previous.advice:
        yield from _join_lines("advice", [previous.advice.cause, previous.advice.advice])
    yield from _list_guidance(state)


def brief_reviewer(state: RunState, agent: str) -> Parts:
    """The reviewer never sees the coder's words."""
    current = state.rounds[-1]
    yield "reviewer", _describe_task(state)
    yield from _join_lines(
        "review-gates", (_describe_gate(gate) for gate in current.gates if gate.trial != "originals")
    )
    yield from _join_lines("review-tests", _list_test_changes(current.proof))
    yield from _join_lines("review-findings", _list_findings(state, agent))
    yield from _join_lines("message", state.messages)


def brief_supervisor(state: RunState) -> Parts:
    """The supervisor gets the coder's account of its last attempts."""
    yield "supervisor", _describe_task(state)
    yield from _join_lines("attempts", map(_describe_attempt, state.rounds[-4:]))
    yield from _list_problems(state, state.rounds[-1])
    yield from _list_guidance(state)


def brief_continuation(state: RunState, role: str) -> Parts:
    """For an agent other than the coder whose call was cut off, or ended without an answer."""
    if not (state.last_call and state.last_call.is_final):
        yield "continue", ""
        return
    yield "answer", ""
    if role == "reviewer" and state.kind == "task":
        yield "answer-review", ""


def _join_lines(name: str, lines: Iterable[str | None]) -> Parts:
    if text := "\n".join(filter(None, lines)):
        yield name, text


def _describe_task(state: RunState) -> str:
    return "\n\n".join(filter(None, [state.task.text, state.brief]))


def _list_guidance(state: RunState) -> Parts:
    yield from _join_lines("lessons", (f"- {lesson}" for lesson in state.lessons))
    yield from _join_lines("message", state.messages)


def _list_problems(state: RunState, last: Round | None) -> Parts:
    """Yield what is still open after the round `last`."""
    if not last:
        gates = state.baseline.gates if state.baseline else []
        yield from _join_lines(
            "baseline", (_describe_failure(gate) for gate in gates if not gate.ok and gate.name != "lint")
        )
        return
    rejection = [f"$ git commit\n{last.commit.output or ''}"] if last.commit and not last.commit.ok else []
    yield from _join_lines("failures", [*rejection, *map(_describe_failure, last.failed_gates)])
    yield from _join_lines("left-out", last.proof.left_out if last.proof and last.failed_gates else [])
    if changes := _list_test_changes(last.proof):
        failed = (gate for gate in last.gates if gate.trial == "originals" and not gate.ok)
        yield from _join_lines(
            "tests-changed", [*changes, *(f"\nWith the original tests:\n{_describe_failure(gate)}" for gate in failed)]
        )
    yield from _join_lines("findings", _list_findings(state))
    yield from _join_lines("denied", [] if last.proof and last.proof.passed else last.denied)


def _describe_failure(gate: GateResult) -> str:
    return f"$ {gate.command}\n{gate.output or ''}"


def _describe_gate(gate: GateResult) -> str:
    count = f" ({format_count(gate.tests.passed, 'test')})" if gate.tests and gate.tests.ran is not None else ""
    return f"{gate.command}: {'passes' if gate.ok else 'fails, as it did before'}{count}"


def _describe_attempt(attempt: Round) -> str:
    advice = f"\nYour advice then: {attempt.advice.advice}" if attempt.advice and attempt.advice.advice else ""
    return f"{attempt.number}. {truncate_text(attempt.coder.summary if attempt.coder else '', 1500)}{advice}"


def _list_test_changes(proof: Proof | None) -> list[str]:
    if not proof or not proof.accept:
        return []
    groups = (("changed: ", proof.changed_files), ("no longer runs: ", proof.missing), ("", proof.interference))
    return [f"- {label}{name}" for label, names in groups for name in names]


def _list_findings(state: RunState, agent: str | None = None) -> Iterator[str]:
    for finding in state.findings:
        if finding.is_blocking and agent in (None, finding.agent):
            location = (
                f" {finding.file}{f':{finding.line}' if finding.line is not None else ''}" if finding.file else ""
            )
            yield f"- {finding.id} ({finding.severity}){location}: {finding.problem}"
