"""The latest results of a run's gates and reviews, as the HTML page and `ccl watch` show them."""

from typing import Literal, NamedTuple

from ccl.event_log.events import GateResult, TestTally
from ccl.event_log.state import Finding, RunState

Level = Literal["success", "warning", "failure", "neutral"]


class GateSummary(NamedTuple):
    """The result of all gates of one name. An advisory failure is a warning. `score` is such as `3/4`, or ""."""

    name: str
    level: Level
    score: str

    @property
    def symbol(self) -> str:
        """A check mark or a cross."""
        return "✓" if self.level == "success" else "✗"


def get_judged_state(state: RunState) -> RunState:
    """Return the state that has the gates and the review: that of a plan's judged step, or of the run itself."""
    return state.steps.get(state.judged or "", state)


def list_latest_gates(state: RunState) -> list[GateResult]:
    """Return the gates that ran last, which for a plan are those of its merged tree."""
    judged = get_judged_state(state)
    baseline_gates = judged.baseline.gates if judged.baseline else []
    return next((each.gates for each in reversed(judged.rounds) if each.gates), baseline_gates)


def summarize_gates(gates: list[GateResult]) -> list[GateSummary]:
    """Group `gates` by name. A plan may have hundreds of checks, so those are counted."""
    groups: dict[str, list[GateResult]] = {}
    for gate in gates:
        is_original = (gate.trial, gate.name) == ("originals", "test")
        groups.setdefault("original tests" if is_original else gate.name, []).append(gate)
    return [_summarize_group(name, group) for name, group in groups.items()]


def _summarize_group(name: str, gates: list[GateResult]) -> GateSummary:
    failed = [gate for gate in gates if not gate.ok]
    level: Level = "success" if not failed else "warning" if all(gate.advisory for gate in failed) else "failure"
    if tests := get_test_tally(gates):
        return GateSummary(name, level, f"{tests.passed:,}/{tests.passed + tests.failed:,}")
    is_counted = name == "check" and len(gates) > 1
    return GateSummary(name, level, f"{len(gates) - len(failed):,}/{len(gates):,}" if is_counted else "")


def get_test_tally(gates: list[GateResult]) -> TestTally | None:
    """Return the counts of the test gate, if its runner names its tests."""
    tallies = (gate.tests for gate in gates if gate.name == "test" and gate.trial != "originals")
    return next((tests for tests in tallies if tests and tests.ran is not None), None)


def list_findings(state: RunState) -> list[tuple[str, Finding]]:
    """Return the findings of a run and of its steps, each with the name of its step. Open ones come first."""
    findings = [(name, finding) for name, run in {"": state, **state.steps}.items() for finding in run.findings]
    return sorted(findings, key=lambda pair: not pair[1].open)
