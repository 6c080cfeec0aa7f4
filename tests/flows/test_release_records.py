"""The flows that release 0.1 recorded."""

import pytest

from ccl.mock_api.model import give_answer
from tests.engine.test_release_records import restore_upgraded
from tests.flows.runs import FlowRun

CRITIC = "You judge a draft"


@pytest.mark.parametrize(
    ("fixture", "command", "expected_calls"), [("flow_interrupted", "flow", [CRITIC]), ("flow_answered", "run", [])]
)
def test_a_resume_repeats_no_finished_call(tmp_path, fixture, command, expected_calls):
    scripts = {CRITIC: give_answer(changes=[], score=10)}
    run = FlowRun(restore_upgraded(fixture, tmp_path), "--resume", command=("ccl", command), scripts=scripts)

    assert (run.result, run.stdout, run.agents.order) == (("answered", 0), "Our tool.\n", expected_calls)
