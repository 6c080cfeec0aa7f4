"""The sections of the Markdown report that say how one task was judged."""

from collections.abc import Iterator, Sequence

from ccl.event_log.events import GateResult, TestTally
from ccl.event_log.state import Finding, Round, RunState
from ccl.reports.figures import format_tally
from ccl.reports.markup import escape_markdown, format_code, format_code_block, format_code_list, format_section


def list_evidence(state: RunState, branch: str) -> Iterator[str]:
    """Yield the lines about the gates and the review of the task `state`, whose work is on `branch`."""
    judged = next((each for each in reversed(state.rounds) if each.proof), None)
    if judged and judged.proof:
        if not state.config.commit:
            yield "- Judged: the working tree (nothing is committed)"
        else:
            yield f"- Judged: commit {format_code((judged.commit or state).head)} on {format_code(branch)}"
        yield from map(_format_gate, judged.gates)
        if judged.test_gate and judged.test_gate.tests:
            yield from _list_test_results(state, judged.test_gate.tests)
        yield from _list_names("Test files changed or added", judged.proof.changed_tests)
        yield from _list_names("Changed with permission", judged.proof.permitted)
        yield from _list_names("Left out of the commit, and not seen by the gates", judged.proof.left_out)
    else:
        yield "The gates have not judged any change."
    yield from _list_review(state)


def list_detail_sections(state: RunState, prefix: str = "") -> Iterator[str]:
    """Yield the sections about what went wrong in the task `state`. Each title starts with `prefix`."""
    if current := state.last_round:
        yield format_section(f"{prefix}Changes to the tests", _list_test_changes(current))
        yield format_section(f"{prefix}Failing output", _list_failing_output(current))
    yield format_section(f"{prefix}Findings", map(_format_finding, state.findings))
    yield format_section(f"{prefix}Supervisor", _list_advice(state))


def _list_names(label: str, names: Sequence[str]) -> list[str]:
    return [f"- {label}: {format_code_list(names, 20)}"] if names else []


def _format_gate(gate: GateResult) -> str:
    failure = "failed, as it did before the run (advisory)" if gate.advisory else "**failed**"
    name = escape_markdown(gate.name) + ", with the original tests" * (gate.trial == "originals")
    coverage = "" if gate.figure is None else f", {gate.figure:g}% of lines"
    return f"- Gate {name}: {format_code(gate.command)} {'passed' if gate.ok else failure}{coverage}"


def _list_test_results(state: RunState, tests: TestTally) -> Iterator[str]:
    if tests.ran is None:
        yield "- Tests: the runner is unknown and names no tests, so only its exit status was used."
    else:
        gates = state.baseline.gates if state.baseline else ()
        before = next((gate.tests for gate in gates if gate.name == "test"), None)
        yield f"- Tests before: {format_tally(before) or 'none named'}. After: {format_tally(tests)}."
    yield from _list_names("Fixed", tests.names.fixed)
    yield from _list_names("Added", tests.names.added)
    yield from _list_names("Flaky (failed, then passed on a rerun)", tests.names.flaky)
    yield from _list_names("Failing", tests.names.failed)
    yield from _list_names("Known failures, which failed before the run too", tests.names.known)


def _list_review(state: RunState) -> Iterator[str]:
    if not state.config.review:
        yield "- Review: switched off"
    elif not (review := state.review):
        yield "- Review: none of this version"
    else:
        yield f"- Review: {'passed' if review.passed else '**rejected**'}"
        for each in review.requirements:
            yield f"  - {'Met' if each.met else '**Not met**'}: {escape_markdown(each.requirement)}"


def _list_test_changes(current: Round) -> Iterator[str]:
    if not (proof := current.proof) or not proof.accept:
        return
    yield from _list_names("The originals of these do not pass on the new code", proof.changed_files)
    yield from _list_names("No longer run", proof.missing)
    yield from _list_names("Judging was interfered with", proof.interference)
    if proof.hunks:
        yield f"\n{format_code_block(proof.hunks, 'diff')}"
    if current.coder:
        yield f"\nThe coder's reason: {escape_markdown(current.coder.summary)}"


def _list_failing_output(current: Round) -> Iterator[str]:
    if current.commit and not current.commit.ok:
        yield format_code_block(current.commit.output or "", "text")
    yield from (
        format_code_block(gate.output or "", "text") for gate in current.gates if not (gate.ok or gate.advisory)
    )


def _format_finding(finding: Finding) -> str:
    location = f" {escape_markdown(finding.location)}" if finding.file else ""
    status = "open" if finding.open else "closed"
    return f"- {finding.id}, {finding.severity}, {status}:{location} {escape_markdown(finding.problem)}"


def _list_advice(state: RunState) -> Iterator[str]:
    for each in state.rounds:
        if each.advice and each.advice.cause:
            text = f"{each.advice.cause} {each.advice.advice or ''}"
            yield f"- After round {each.number}: {escape_markdown(text)}"
