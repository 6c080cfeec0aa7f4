"""Commands that receive a run's events."""

import json

from tests.fake_claude import LIMITED, script_coder
from tests.runs import Run, list_processes, set_up
from tests.samples import SHELL

RECORDING_COMMANDS = {f"on_{name}": "cat >>../notices" for name in ("start", "phase", "wait", "end")}


def read_notices(project):
    return [json.loads(line) for line in project.read("../notices").splitlines()]


def test_each_event_is_reported_and_a_command_that_fails_does_no_harm(project):
    ending = "cat >>../notices; cat .claude/logs/*/report.md >../report; echo $ANTHROPIC_API_KEY >../key; exit 1"
    run = Run(
        set_up(project, SHELL, **RECORDING_COMMANDS | {"on_end": ending}), coder=[LIMITED, script_coder(SHELL.fixed)]
    )

    assert run.result == ("verified", 0)
    events = sorted(event.get("phase", event["event"]) for event in read_notices(project))
    assert events == ["baseline", "code", "commit", "end", "gates", "review", "start", "wait"]
    [end] = [event for event in read_notices(project) if event["event"] == "end"]
    assert (end["outcome"], end["task"], end["branch"]) == ("verified", "Fix add.", "ccl/task")
    assert (project.read("../report"), project.read("../key")) == (run.report, "\n")


def test_a_plan_is_reported_once_and_a_command_that_hangs_is_ended(project):
    set_up(project, SHELL, task="## Task 1: Fix add", on_end=RECORDING_COMMANDS["on_end"], on_start="sleep 600")
    run = Run(project, coder=[script_coder(SHELL.fixed)])

    assert run.result == ("verified", 0)
    assert [(event["event"], event["kind"]) for event in read_notices(project)] == [("end", "plan")]
    assert list_processes(project) == []
