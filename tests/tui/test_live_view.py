"""`ccl watch` on runs that it starts itself."""

import functools
import os
import shutil

import pytest

from ccl.event_log.records import read_state
from tests.fake_claude import STARTS, FakeClaude, emit_messages, script_coder, script_reviewer
from tests.runs import Run, set_up, wait_until
from tests.samples import SHELL
from tests.tui.view import run_in_view


def test_a_goal_starts_a_run_that_is_steered_outlives_the_view_and_takes_a_follow_up(isolated_project):
    project = isolated_project
    set_up(project, SHELL, SHELL.fixed)
    marker = project.root.parent / "go"
    todo = {"type": "tool_use", "name": "TodoWrite", "input": {"todos": [{"content": "Mull", "status": "pending"}]}}
    todo_script = emit_messages({"type": "assistant", "message": {"id": "todo", "content": [todo]}})
    waiting_script = f"{STARTS}{todo_script}until [ -e {marker} ]; do sleep 0.05; done\n{script_coder({'one': '1'})}"
    claude = FakeClaude(
        project.root.parent / "bin",
        coder=[waiting_script, waiting_script, script_coder({"two": "2"})],
        reviewer=[script_reviewer()],
    )
    os.environ.update(PATH=f"{claude.directory}:{os.environ['PATH']}", ANTHROPIC_API_KEY="dummy-key")
    records = []

    @run_in_view(project, None)
    async def _(terminal):
        try:
            project.write({"calc": "dirty"})
            await terminal.submit_text("/model haiku", "The next run")
            await terminal.submit_text("--add one\nand no more", "uncommitted changes")
            project.git("checkout", "calc")
            await terminal.pilot.press("enter")
            await terminal.expect_screen("running", "round 1/10 · coding · haiku", "Mull")
            await terminal.submit_text("Never mind.")
            await terminal.expect_screen("Not yet delivered")
            await terminal.submit_text("/cancel", "Cancelled 1 message.")
            await terminal.submit_text("/budget lots", "must be an amount")
            await terminal.pilot.press("escape")
            for command in ("/budget $4", "/model opus", "Be brief.", "/reset", "/pause"):
                await terminal.submit_text(command)
            await terminal.expect_screen("of $4.00", "pausing")
            records.append(terminal.app.directory)
        finally:
            marker.touch()

    @run_in_view(project, records[0])
    async def _(terminal):
        await terminal.expect_screen(" paused ")
        await terminal.submit_text("/resume")
        await terminal.expect_screen(" verified ", "follow-up")
        round_count = terminal.app.state.iterations
        project.write(
            {"../bin/coder.last": script_coder({"three": "3"}), "../bin/coder.2": None, "../bin/coder.3": None}
        )
        project.git("switch", "-q", "main")
        await terminal.submit_text("Now add three.")
        await terminal.wait_until(
            lambda: terminal.app.state.iterations > round_count and terminal.app.status == "verified"
        )

    first, second, *_, last = claude.list_calls("coder")
    assert "--add one\nand no more" in first.prompt
    assert (second.get_flag("--model"), "Be brief." in claude.list_calls("reviewer")[0].prompt) == ("opus", True)
    assert "Now add three." in last.prompt
    assert "Never mind." not in last.prompt
    assert project.git("show", f"{read_state(records[0]).branch}:three") == "3"
    assert len(list(project.root.glob(".claude/logs/*"))) == 1


def test_a_follow_up_resumes_a_finished_plan(isolated_project):
    project = set_up(isolated_project, SHELL, review=False).write({"plan.md": "# Plan: One\n\n## Task a: Fix add\n"})
    run = Run(project, "plan.md", coder=[script_coder(SHELL.fixed)])
    claude = FakeClaude(project.root.parent / "bin", coder=[script_coder({"more": "more"})])
    os.environ.update(PATH=f"{claude.directory}:{os.environ['PATH']}", ANTHROPIC_API_KEY="dummy-key")

    @run_in_view(project, run.directory)
    async def _(terminal):
        await terminal.expect_screen("follow-up")
        await terminal.submit_text("Add more.", "Resuming")
        await terminal.wait_until(lambda: terminal.app.status == "approved" and "more" in terminal.app.state.files)

    assert "Add more." in claude.list_calls("coder")[0].prompt
    assert project.read("more") == "more"


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_the_loop_script_opens_the_view_with_monitor(project):
    claude = FakeClaude(project.root.parent / "bin", coder=[script_coder(SHELL.fixed)], reviewer=[script_reviewer()])
    env = {"PATH": f"{claude.directory}:{project.env['PATH']}", "ANTHROPIC_API_KEY": "dummy-key", "SHELL": "/bin/sh"}
    tmux = functools.partial(set_up(project, SHELL).call, shutil.which("tmux"), "-u", "-S", "../tmux", env=env)
    tmux("new-session", "-d", "bash scripts/loop.sh task.md --monitor; echo closed with $?; sleep 60")
    try:
        wait_until(lambda: "follow-up" in tmux("capture-pane", "-p").stdout)
        tmux("send-keys", "C-c")
        wait_until(lambda: "closed with 0" in tmux("capture-pane", "-p").stdout)
    finally:
        tmux("kill-server")
