"""The reducer."""

import pytest

from ccl.event_log import events
from ccl.event_log.events import CallEnd, CallResult, CallSession, CallStart, Usage
from ccl.event_log.reducer import reduce_events
from tests.reports.records import list_call_events

START = events.Start(id="ID", base="base", start_tree="old")
CODER = CallStart(role="coder", model="sonnet")
SESSION = [CODER, CallSession(id="s"), Usage(usd=0.2)]
JUDGED = [
    events.Commit(ok=True, tree="new", head="head"),
    events.Phase(name="gates"),
    events.GateResult(trial="gates", name="test", command="t", ok=True),
    events.Proof(tree="new", passed=True),
]


def reduce_round(*history):
    return reduce_events([START, events.RoundStart(), *history])


def list_review_events(*findings, agent=""):
    raised = [{"severity": "important", "file": "calc"} | finding for finding in findings]
    return list_call_events("reviewer", {"verdict": "pass", "findings": raised}, agent=agent)


@pytest.mark.parametrize(
    ("history", "termination", "cost", "is_estimated"),
    [
        ([*SESSION, CallResult(termination="answered", total=0.3), CallEnd()], "answered", 0.3, False),
        ([*SESSION, CallEnd(status=139)], "crash", 0.4, True),
        ([*SESSION, CallEnd(stopped="timeout")], "timeout", 0.4, True),
        ([*SESSION, events.End(outcome="interrupted")], "signal", 0.4, True),
        ([*SESSION, events.Resume()], None, 0.4, True),
        ([CODER, CallEnd(status=127)], "startup", 0, False),
        (
            [e for total in (0.3, 0.5) for e in (*SESSION, CallResult(termination="turns", total=total), CallEnd())],
            "turns",
            0.5,
            False,
        ),
    ],
    ids=["exact", "crash", "timeout", "signal", "killed", "startup", "running-total"],
)
def test_the_termination_and_the_cost_of_a_call(history, termination, cost, is_estimated):
    state = reduce_round(*history)
    assert (state.last_call and state.last_call.termination, state.cost_estimated) == (termination, is_estimated)
    assert state.cost_usd == state.rounds[0].cost_usd == pytest.approx(cost)


@pytest.mark.parametrize(
    ("history", "seconds"),
    [
        ([events.Remark(text="", time=5)], 5),
        ([events.End(outcome="stopped", time=5), events.Resume(time=100), events.Remark(text="", time=102)], 7),
        ([events.Phase(name="paused", time=5), events.Phase(name="code", time=100)], 5),
        ([events.Suspend(seconds=95, time=100)], 5),
        ([events.End(outcome="stopped", time=5), events.Kept(path="a", why="", time=100)], 5),
    ],
    ids=["working", "between-sessions", "paused", "asleep", "after-the-end"],
)
def test_only_working_time_counts(history, seconds):
    assert reduce_round(*history).seconds == seconds


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ([{"problem": "wrong  SIGN!"}], [("F1", True)]),
        ([{"id": "F1", "problem": "Other words."}], [("F1", True)]),
        ([{"problem": "Wrong sign.", "file": "other"}], [("F1", False), ("F2", True)]),
        ([], [("F1", False)]),
    ],
)
def test_a_repeated_finding_keeps_its_id(second, expected):
    state = reduce_round(*list_review_events({"problem": "Wrong sign."}), *list_review_events(*second))
    assert [(finding.id, finding.open) for finding in state.findings] == expected


@pytest.mark.parametrize(
    ("answer", "passed"),
    [
        ({"verdict": "pass"}, True),
        ({"verdict": "fail", "findings": [{"severity": "suggestion", "problem": "Rename it."}]}, True),
        ({"verdict": "pass", "findings": [{"severity": "important", "problem": "Wrong."}]}, False),
        ({"verdict": "pass", "requirements": [{"requirement": "Add.", "met": False}]}, False),
        ({"verdict": "fail"}, None),
    ],
)
def test_the_findings_decide_a_review(answer, passed):
    review = reduce_round(*list_call_events("reviewer", answer)).review
    assert (review and review.passed) == passed


def test_one_reviewer_cannot_close_the_finding_of_another():
    state = reduce_round(*list_review_events({"problem": "Unsafe."}, agent="security"), *list_review_events())
    assert (state.review.passed, state.review.blockers) == (False, ["F1"])


@pytest.mark.parametrize(
    ("event", "has_proof", "has_review"),
    [
        (events.Work(tree="new", head="head"), True, True),
        (events.Work(tree="newer", head="head"), False, False),
        (events.Message(text="Also this."), True, False),
        (events.Resume(), False, True),
    ],
)
def test_evidence_is_discarded_when_its_subject_changes(event, has_proof, has_review):
    state = reduce_round(*JUDGED, *list_review_events(), event)
    assert (bool(state.last_round.proof), bool(state.review)) == (has_proof, has_review)


@pytest.mark.parametrize(
    ("history", "delivered_tree"),
    [
        ([events.Delivery()], "new"),
        ([events.Delivery(obstacle="Edited.")], ""),
        ([events.Delivery(), events.Undo(round=0, ref="r", head="base", tree="old")], "old"),
        ([events.Delivery(), events.Undo(round=2, ref="r", head="h", tree="newer", delivered=False)], "new"),
    ],
)
def test_the_delivered_tree(history, delivered_tree):
    assert reduce_round(*JUDGED, *history).delivered_tree == delivered_tree


@pytest.mark.parametrize(
    ("outcome", "signal", "exit_code"),
    [("approved", None, 0), ("stuck", None, 1), ("setup", None, 2), ("untested", None, 3), ("interrupted", 130, 130)],
)
def test_the_exit_code(outcome, signal, exit_code):
    assert reduce_round(events.End(outcome=outcome, signal=signal)).exit_code == exit_code


def test_a_plan_adds_up_the_rounds_and_the_cost_of_its_steps():
    step = [START, events.RoundStart(), *list_call_events("coder", {})]
    history = [events.StepEvent(name=name, event=event) for event in step for name in "ab"]
    state = reduce_events([events.Start(id="PLAN", kind="plan"), *history])
    assert (state.iterations, state.cost_usd, list(state.steps)) == (2, pytest.approx(0.2), ["a", "b"])
