"""What each way that a call can end leads to: retries, waits, budgets and limits."""

import json
import time

import pytest

from ccl.mock_api.model import Failure, call_tool
from tests.fake_claude import (
    STARTS,
    build_finding,
    emit_messages,
    emit_request,
    emit_result,
    replay_stream,
    script_coder,
    script_reviewer,
)
from tests.runs import DONE, RealRun, Run, list_processes, set_up
from tests.samples import SHELL

FIX = script_coder(SHELL.fixed)
WRITE_FIX = call_tool("Write", file_path="calc", content="a + b\n")


def read_events(run, kind):
    lines = (run.directory / "events.jsonl").read_text().splitlines()
    return [event for event in map(json.loads, lines) if event["type"] == kind]


@pytest.mark.parametrize(
    ("recording", "ending", "advice"),
    [
        ("http_401", ("setup", 2), "valid ANTHROPIC_API_KEY"),
        ("not_logged_in", ("setup", 2), "claude auth login"),
        ("credit_balance", ("setup", 2), "Add credit"),
        ("model_not_found", ("setup", 2), "--model"),
        ("http_429", ("error", 1), "(transient)"),
        ("http_500", ("error", 1), "(transient)"),
        ("http_529", ("error", 1), "(transient)"),
        ("connection_refused", ("error", 1), "(transient)"),
        ("stream_stall", ("error", 1), "(transient)"),
        ("sigint", ("error", 1), "(crash)"),
        ("sigterm", ("error", 1), "(crash)"),
        ("refusal", ("blocked", 1), "cannot go on"),
    ],
)
def test_a_recorded_failure_is_told_by_its_fields(project, recording, ending, advice):
    run = Run(set_up(project, SHELL, retries=1), coder=[replay_stream(recording, status=0)])

    assert run.result == ending
    assert advice in run.stdout
    assert len(run.coder) == 1


@pytest.mark.parametrize(
    ("recording", "continues"),
    [("max_turns", True), ("max_budget", True), ("max_output_tokens", True), ("prompt_too_long", False)],
)
def test_a_cut_off_coder_has_its_work_gated_and_goes_on(project, recording, continues):
    run = Run(set_up(project, SHELL), coder=[f"echo 'a * b' >calc\n{replay_stream(recording)}", FIX])

    assert run.result == ("verified", 0)
    assert "got 6" in run.coder[1].prompt
    assert bool(run.coder[1].get_flag("--resume")) == continues
    assert ("Fix add." in run.coder[1].prompt) != continues


def test_the_real_coder_continues_its_conversation_and_is_not_charged_twice(project):
    coder = [call_tool("Write", file_path="calc", content="a * b\n"), WRITE_FIX, DONE]
    run = RealRun(set_up(project, SHELL), "task.md", "--coder-turns=1", "--iterations=3", coder=coder)

    assert run.result == ("verified", 0)
    assert run.coder[1].turn == 1
    results = read_events(run, "result")
    assert results[1]["total"] > results[0]["total"]
    assert run.summary["cost_usd"] == pytest.approx(results[1]["total"] + results[2]["total"])
    assert not run.summary["cost_estimated"]


def test_an_api_error_is_retried_after_a_backoff_and_spends_no_round(project):
    run = Run(set_up(project, SHELL), coder=[replay_stream("http_529"), FIX])

    assert run.result == ("verified", 0)
    assert run.summary["iterations"] == 1
    assert 2 <= read_events(run, "wait")[0]["seconds"] <= 3


@pytest.mark.parametrize(
    ("failure", "env"),
    [(Failure(401, "invalid x-api-key"), {}), (Failure(404, "model: nope"), {}), (None, {"ANTHROPIC_API_KEY": None})],
    ids=["bad-key", "unknown-model", "no-login"],
)
def test_the_real_cli_without_access_exits_2_after_few_requests(project, failure, env):
    run = RealRun(set_up(project, SHELL), coder=[failure] * 20, env=env)

    assert run.status == 2
    assert len(run.coder) <= 6
    assert "claude auth login" in run.stdout + run.stderr or "--model" in run.stdout
    assert project.git("branch", "--format=%(refname:short)") == "main"


def test_an_agent_that_claude_does_not_load_exits_2(project):
    set_up(project, SHELL, {".claude/agents/mine.md": "---\nname: mine\n---\nIt lacks a description."})
    run = RealRun(project, "task.md", "--coder-agent", "mine")

    assert (run.status, run.coder) == (2, [])
    assert "needs `name` and `description`" in run.stderr

    run = RealRun(project, "task.md", "--coder-agent", "plugin:mine")
    assert run.result == ("setup", 2)
    assert "'plugin:mine' not found" in run.stdout


def script_usage_limit(seconds):
    def script(_):
        limit = {"status": "rejected", "reset": str(int(time.time()) + seconds), "representative-claim": "five_hour"}
        return Failure(429, headers={f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()})

    return script


SUBSCRIPTION = {"ANTHROPIC_API_KEY": None, "CLAUDE_CODE_OAUTH_TOKEN": "dummy-token"}


def test_a_usage_limit_is_waited_out_in_the_same_conversation(project):
    run = RealRun(set_up(project, SHELL), coder=[WRITE_FIX, script_usage_limit(4), DONE], env=SUBSCRIPTION)

    assert run.result == ("verified", 0)
    assert "billed to your Claude subscription" in run.stderr.splitlines()[0]
    assert "Waiting until" in run.stderr
    assert run.summary["iterations"] == 1
    assert run.coder[-1].turn >= 1
    [limit], [wait] = read_events(run, "limit"), read_events(run, "wait")
    assert 0 < wait["time"] + wait["seconds"] - limit["resets_at"] <= 5
    assert read_events(run, "call")[1]["time"] >= limit["resets_at"]


def test_a_limit_past_the_longest_wait_ends_limit(project):
    run = RealRun(set_up(project, SHELL), coder=[script_usage_limit(7 * 3600)], env=SUBSCRIPTION)

    assert run.result == ("limit", 1)
    assert read_events(run, "wait") == []


def test_a_healthy_stream_that_speaks_of_limits_causes_no_wait(project):
    info = {"status": "allowed_warning", "resetsAt": int(time.time()) + 3600, "overageStatus": "rejected"}
    noise = "echo 'not JSON: 429'\n" + emit_messages({"type": "rate_limit_event", "rate_limit_info": info})
    run = Run(
        set_up(project, SHELL),
        coder=[noise + script_coder(SHELL.fixed, summary="HTTP 429: you've hit your usage limit")],
    )

    assert run.result == ("verified", 0)
    assert read_events(run, "wait") == []


def test_the_first_line_says_who_is_billed_and_gates_never_see_a_key(project):
    set_up(project, SHELL, gates={"test": "! env | grep dummy- && sh test.sh"})
    run = Run(project, coder=[FIX], env={"CLAUDE_CODE_OAUTH_TOKEN": "dummy-token"})

    assert run.result == ("verified", 0)
    assert "billed to ANTHROPIC_API_KEY (not to a subscription)" in run.stderr.splitlines()[0]


def test_a_claude_that_lingers_is_ended_and_its_result_kept(project):
    run = Run(set_up(project, SHELL), coder=[f"trap '' INT TERM\n{FIX}sleep 600"])

    assert run.result == ("verified", 0)
    assert len(run.coder) == 1
    assert not [line for line in list_processes(project) if "sleep 600" in line]


def test_a_second_result_adds_its_cost_and_keeps_the_answer(project):
    run = Run(set_up(project, SHELL), coder=[script_coder(status="blocked", cost=0.1) + emit_result(cost=0.3)])

    assert run.result == ("blocked", 1)
    assert run.summary["cost_usd"] == pytest.approx(0.3)


@pytest.mark.parametrize(("option", "rounds"), [("--idle-timeout=1s", 1), ("--phase-timeout=1s", 2)])
def test_a_silent_claude_is_ended_and_its_cost_estimated(project, option, rounds):
    run = Run(set_up(project, SHELL), "task.md", option, "--no-review", coder=[f"{STARTS}sleep 600", FIX])

    assert run.result == ("approved", 0)
    assert run.summary["iterations"] == rounds
    assert run.coder[1].get_flag("--resume") == "session-1"
    assert run.summary["cost_usd"] > 0.1
    assert "partly estimated" in run.stdout


def test_the_time_limit_keeps_the_work_and_can_be_raised(project):
    run = Run(set_up(project, SHELL), "task.md", "--time-limit=4s", coder=[f"{STARTS}echo 'a + b' >calc; sleep 600"])
    assert run.result == ("time", 1)
    assert run.committed == {"calc"}

    assert Run(project, "--resume", "--time-limit", "5").result == ("verified", 0)


def test_every_role_counts_against_the_budget_and_gets_only_what_remains(project):
    coder, reviewer = (
        [script_coder(SHELL.fixed, sh="echo $n >notes", cost=0.4)],
        [script_reviewer(build_finding(), cost=0.45)],
    )
    run = Run(
        set_up(project, SHELL), "task.md", "--token-budget=1", "--coder-budget=0.5", coder=coder, reviewer=reviewer
    )

    assert run.result == ("budget", 1)
    caps = [float(call.get_flag("--max-budget-usd")) for call in (run.coder[0], *run.reviewer, run.coder[1])]
    assert caps == pytest.approx([0.5, 0.6, 0.15], abs=0.001)
    assert run.stderr.count("over 80%") == 1
    assert Run(project, "--resume", "--token-budget=2").summary["cost_usd"] == pytest.approx(1.35)


@pytest.mark.parametrize(
    "call",
    [
        STARTS + emit_request(400_000) + "kill -KILL $$",
        STARTS + emit_request(400_000) + emit_result({"status": "done", "summary": ""}, cost=0),
    ],
    ids=["killed", "unpriced"],
)
def test_an_unknown_cost_cannot_defeat_a_budget(project, call):
    run = Run(set_up(project, SHELL), "task.md", "--token-budget=1", coder=[call])

    assert run.result == ("budget", 1)
    assert len(run.coder) == 1
    assert run.summary["cost_estimated"]


def test_a_command_that_is_denied_without_progress_blocks_and_names_the_rule(project):
    attempt = [call_tool("Bash", command="make fix V=1"), DONE]
    run = RealRun(set_up(project, SHELL, {"Makefile": "fix:\n\techo 'a + b' >calc\n"}, commands=[]), coder=attempt * 2)
    assert run.result == ("blocked", 1)
    assert "--coder-allow 'Bash(make fix *)'" in run.stdout

    assert RealRun(project, "--resume", "--coder-allow", "Bash(make fix *)", coder=attempt).result == ("verified", 0)


def test_an_answer_that_crosses_the_budget_is_paid_for_and_so_kept(project):
    coder = [call_tool("Write", file_path="calc", content="a + b"), DONE]
    run = RealRun(set_up(project, SHELL), "task.md", "--reviewer-budget=0.0001", coder=coder)

    assert run.result == ("verified", 0)
    assert len(run.reviewer) == 1
