"""The timeline of a run: its rounds, or its steps."""

from collections.abc import Iterable
from typing import NamedTuple

from ccl.event_log import events
from ccl.event_log.events import Event, GateResult, TestTally
from ccl.event_log.state import Round, RunState
from ccl.reports.checks import get_test_tally, list_latest_gates

_StageKey = int | str  # a round's number, with 0 for the baseline, or a step's name


class Interval(NamedTuple):
    """Part of a stage, in seconds from the start of the run. `phase` is a phase of the loop, or `wait`."""

    phase: str
    start: float
    seconds: float


class Stage(NamedTuple):
    """The baseline, a round or a step. `result` is the outcome of a step, or that of a round's review."""

    name: str
    short_name: str
    intervals: list[Interval]
    cost_usd: float | None
    gates: list[GateResult]
    result: str = ""
    text: str = ""
    escalated: bool = False

    @property
    def seconds(self) -> float:
        """Its duration."""
        return sum(interval.seconds for interval in self.intervals)

    @property
    def tests(self) -> TestTally | None:
        """The counts of its tests."""
        return get_test_tally(self.gates)


def list_stages(state: RunState, history: Iterable[Event]) -> list[Stage]:
    """Return the stages in the order in which they started."""
    intervals = _IntervalRecorder().record_events(history)
    if state.steps:
        return [_build_step_stage(name, step, intervals.get(name, [])) for name, step in state.steps.items()]
    gates = state.baseline.gates if state.baseline else []
    baseline = [Stage("Baseline", "start", intervals[0], None, gates)] if 0 in intervals else []
    return baseline + [_build_round_stage(each, intervals.get(each.number, [])) for each in state.rounds]


def _build_round_stage(current: Round, intervals: list[Interval]) -> Stage:
    result = "" if not current.review else "review passed" if current.review.passed else "review rejected"
    number, text = str(current.number), current.coder.summary if current.coder else ""
    return Stage(f"Round {number}", number, intervals, current.cost_usd, current.gates, result, text, current.escalated)


def _build_step_stage(name: str, step: RunState, intervals: list[Interval]) -> Stage:
    title, outcome = "" if step.kind == "call" else step.task.title, step.outcome or "unfinished"
    return Stage(name, name, intervals, step.cost_usd, list_latest_gates(step), outcome, title, step.escalated)


class _IntervalRecorder:
    """Its clock excludes the time between two sessions."""

    def __init__(self) -> None:
        self._intervals: dict[_StageKey, list[Interval]] = {}
        self._open: dict[_StageKey, Interval] = {}
        self._elapsed = 0.0

    def record_events(self, history: Iterable[Event]) -> dict[_StageKey, list[Interval]]:
        round_number, previous_time = 0, 0.0
        for event in history:
            if isinstance(event, events.Kept | events.Undo):
                continue
            if not isinstance(event, events.SessionEvent):
                self._elapsed += max(event.time - previous_time, 0)
            previous_time = event.time
            if isinstance(event, events.StepEvent):
                self._record_event(event.name, event.event)
            elif isinstance(event, events.RoundStart):
                self._close_interval(round_number)
                round_number += 1
            else:
                self._record_event(round_number, event)
        for stage in list(self._open):
            self._close_interval(stage)
        return self._intervals

    def _record_event(self, stage: _StageKey, event: Event) -> None:
        match event:
            case events.Phase(name=str(name)):
                self._open_interval(stage, "gates" if name in ("baseline", "commit") else name)
            case events.WaitStart():
                self._open_interval(stage, "wait")
            case events.CallStart():
                self._open_interval(stage, "review" if event.role in ("reviewer", "supervisor") else "code")
            case events.End():
                self._close_interval(stage)

    def _open_interval(self, stage: _StageKey, phase: str) -> None:
        self._close_interval(stage)
        self._open[stage] = Interval(phase, self._elapsed, 0)

    def _close_interval(self, stage: _StageKey) -> None:
        if interval := self._open.pop(stage, None):
            self._intervals.setdefault(stage, []).append(interval._replace(seconds=self._elapsed - interval.start))
