"""The lines that show an event in a terminal."""

import pytest

from ccl.event_log import events
from ccl.event_log.reducer import apply_event, reduce_events
from ccl.reports.progress import format_event
from tests.reports.records import list_call_events

START = events.Start(id="ID", start_tree="old", config={"token_budget": 1})
TESTS = events.TestTally(ran=3, passed=2, failed=1)
FINDING = {"severity": "important", "problem": "Wrong\x1b[2J\nsign."}


def format_history(history, color=False):
    state, lines = reduce_events([START, events.RoundStart()]), []
    for event in history:
        apply_event(state, event)
        lines += format_event(event, state, color)
    return lines


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        (
            [
                events.GateStart(name="test", command="pytest", time=1),
                events.GateResult(trial="originals", name="test", command="pytest", ok=False, tests=TESTS, time=3.5),
            ],
            ["  ✗ test (original tests): pytest (2 passed, 1 failed, 2.5s)"],
        ),
        ([events.GateResult(trial="script", name="audit", command="true", ok=True)], ["  ✓ audit: true (0.0s)"]),
        ([events.Commit(ok=True, tree="old", head="")], ["  no change"]),
        ([events.Commit(ok=False, tree="new", head="")], ["  ✗ the commit was rejected"]),
        ([events.Order(name="budget", value=""), events.Order(name="interrupt")], ["  ! Budget: off"]),
        (
            list_call_events("coder", {"summary": "Fixed."}, cost=0.9),
            ["Round 1: coder (sonnet)", "  done: Fixed. ($0.90)", "  ! $0.90 of the $1.00 budget is spent: over 80%."],
        ),
        (
            list_call_events("reviewer", {"findings": [FINDING]}),
            ["Round 1: reviewer (sonnet)", "  ✗ review ($0.10)", "    F1 important: Wrong[2J sign."],
        ),
        (
            [events.StepEvent(name="a", event=event) for event in (START, events.Remark(text="Hello."))],
            ["[a]   Hello."],
        ),
    ],
)
def test_lines(history, expected):
    assert format_history(history) == expected


def test_a_second_reviewer_without_a_verdict_does_not_show_that_of_the_first():
    history = list_call_events("reviewer", {"verdict": "pass"}) + list_call_events("reviewer", None, agent="security")
    assert format_history(history)[-2:] == ["Round 1: reviewer security (sonnet)", "  ! No verdict (answered)"]


def test_color_is_optional():
    assert format_history([events.Phase(name="baseline")], color=True) == ["\x1b[1mBaseline\x1b[0m"]
