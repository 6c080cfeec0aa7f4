"""Records of format version 1."""

import json

import pytest

from ccl.event_log import events
from ccl.event_log.codec import decode_events, encode_summary
from ccl.event_log.records import read_state
from tests.release_fixtures import restore_release_fixture

DOCUMENTED_FIELDS = ("id", "kind", "outcome", "reason", "exit_code", "iterations", "base", "head", "files", "branch")


@pytest.mark.parametrize(
    ("name", "is_delivered"),
    [
        ("verified", True),
        ("tests_changed", True),
        ("interrupted", True),
        ("iterations", True),
        ("no_commit", True),
        ("worktree", False),
        ("plan_verified", True),
        ("plan_failed", False),
        ("planning", True),
        ("flow_answered", True),
        ("flow_interrupted", True),
    ],
)
def test_the_state_agrees_with_the_summary_that_the_release_wrote(tmp_path, name, is_delivered):
    [record] = restore_release_fixture(name, tmp_path).root.glob(".claude/logs/*")
    expected, state = json.loads((record / "summary.json").read_text()), read_state(record)
    actual = json.loads(encode_summary(state))

    assert [actual[field] for field in DOCUMENTED_FIELDS] == [expected[field] for field in DOCUMENTED_FIELDS]
    assert (state.cost_usd, state.seconds) == pytest.approx((expected["cost_usd"], expected["seconds"]))
    assert [(f.id, f.open) for f in state.findings] == [(f["id"], f["open"]) for f in expected["findings"]]
    assert (state.workspace, state.is_delivered) == (expected["worktree"], is_delivered)


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ({"type": "result", "ending": "turns", "cause": None}, [events.CallResult(termination="turns")]),
        (
            {"type": "proof", "tree": "t", "green": True, "rigged": ["x"]},
            [events.Proof(tree="t", passed=True, interference=["x"])],
        ),
        ({"type": "message", "text": "Hi.", "heard": True}, [events.Message(text="Hi.", delivered=True)]),
        ({"type": "plan", "phase": None}, [events.Phase(name=None)]),
        (
            {"type": "resume", "tree": "t", "head": "h"},
            [events.Resume(), events.Work(tree="t", head="h", external=True)],
        ),
    ],
)
def test_an_old_event_becomes_current_ones(stored, expected):
    assert list(decode_events([json.dumps(stored | {"time": 0}).encode()])) == expected
