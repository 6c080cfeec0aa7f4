"""A repeated failure brings the supervisor and a stronger model, and only then."""

import pytest

from ccl.mock_api.model import call_tool, give_answer
from tests.fake_claude import STARTS, build_finding, emit_result, script_coder, script_supervisor
from tests.runs import DONE, PASS, RealRun, Run, set_up
from tests.samples import SHELL


def script_wrong_fix(n):
    return script_coder({"calc": f"a - b + {n} - {n}\n"})


def list_models(run):
    return [call.get_flag("--model") for call in run.coder]


def test_escalation_and_the_return_from_it(project):
    def script_write(text):
        return [call_tool("Read", file_path="calc"), call_tool("Write", file_path="calc", content=text), DONE]

    coder = [reply for text in ("a - b + 0", "0 + a - b", "a + b", "b + a") for reply in script_write(text)]
    supervisor = [give_answer(cause="It subtracts.", advice="Use a plus.", lesson="calc is shell arithmetic.")]
    reviewer = [give_answer(verdict="fail", findings=[build_finding()]), PASS]
    run = RealRun(set_up(project, SHELL), coder=coder, supervisor=supervisor, reviewer=reviewer)

    assert run.result == ("verified", 0)
    rounds = run.coder[::3]
    assert [request.body["model"].split("-")[1] for request in rounds] == ["sonnet", "sonnet", "opus", "sonnet"]
    [asked] = [request for request in run.model.requests if request.role == "supervisor"]
    assert "got -1" in asked.text
    assert "+0 + a - b" in asked.text
    assert {tool["name"] for tool in asked.body["tools"]} == {"Read", "Grep", "Glob", "StructuredOutput"}
    assert "Use a plus." in rounds[2].text
    assert "Use a plus." not in rounds[3].text
    assert "calc is shell arithmetic." in rounds[3].text
    assert "It subtracts." in run.report


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--model=haiku"], ["haiku", "haiku", "sonnet"]),
        (["--coder-model=sonnet"], ["sonnet"] * 3),
        (["--model=qwen3"], ["qwen3"] * 3),
    ],
    ids=["ladder", "pinned", "not on the ladder"],
)
def test_stuck_comes_after_escalation_has_had_its_turn(project, flags, expected):
    run = Run(set_up(project, SHELL), "task.md", *flags, coder=[script_wrong_fix(n) for n in range(9)])

    assert run.result == ("stuck", 1)
    assert list_models(run) == expected
    assert len(run.claude.list_calls("supervisor")) == 1


def test_a_coder_that_asks_for_help_gets_it(project):
    asks = STARTS + emit_result({"status": "blocked", "summary": "I am lost.", "wants_help": True})
    run = Run(set_up(project, SHELL), coder=[asks, script_coder(SHELL.fixed)])

    assert run.result == ("verified", 0)
    assert list_models(run) == ["sonnet", "opus"]
    assert "I am lost." in run.claude.list_calls("supervisor")[0].prompt


def test_the_supervisor_can_save_a_round_that_cannot_succeed(project):
    run = Run(
        set_up(project, SHELL),
        coder=[script_wrong_fix(1), script_wrong_fix(2)],
        supervisor=[script_supervisor("No key.", needs_author=True)],
    )

    assert run.result == ("blocked", 1)
    assert len(run.coder) == 2
    assert "No key." in run.stdout
