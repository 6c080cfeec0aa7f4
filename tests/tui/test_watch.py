"""`ccl watch`, under Textual's pilot and in a real terminal."""

import functools
import json
import shutil

import pytest

from ccl.event_log import events
from ccl.reports.follow import BACKLOG_LIMIT
from tests.reports.records import read_events, write_record
from tests.runs import wait_until
from tests.tui.view import run_in_view


def test_a_finished_run_can_be_read_exported_and_undone(finished):
    @run_in_view(finished, finished.record)
    async def _(terminal):
        await terminal.expect_screen("verified", "Fix add <script>", "3 rounds", "✓ test", "follow-up")
        assert "Perhaps a product." in terminal.activity
        assert "[bold]" in terminal.activity
        assert "\x1b" not in terminal.activity
        await terminal.pilot.press("ctrl+r", "tab")
        assert "Perhaps a product." not in terminal.activity
        await terminal.expect_screen("-a - b", "+a + b")
        await terminal.pilot.press("tab")
        await terminal.expect_screen("Evidence", "Review: passed")

        await terminal.submit_text("/status", "Gates   test ✓")
        await terminal.submit_text(f"/export {finished.root}/out.json", "Saved")
        assert json.loads(finished.read("out.json"))["transcript"]
        await terminal.pilot.press("up", "enter")
        await terminal.wait_until(lambda: "exists already" in " ".join(terminal.activity.split()))
        await terminal.pilot.press("escape")
        await terminal.submit_text("/undo 2", "Undo?")
        await terminal.submit_text("n", "Nothing was undone.")
        assert not (finished.root / "old").exists()
        await terminal.submit_text("/undo", "Back to the start")
        await terminal.submit_text("y", "refs/ccl/undo/")
        await terminal.expect_screen("undone", "Type a goal")
        assert finished.read("calc") == "a - b\n"

    @run_in_view(finished, None)
    async def _(terminal):
        await terminal.pilot.press("up", "up")
        await terminal.expect_screen("No run yet", "> /undo")


def test_a_plan_shows_its_tasks_an_escalation_and_a_countdown_in_a_replay(finished):
    start = read_events(finished.record)[0]
    now = start.time
    call = events.CallStart(role="coder", model="opus", escalated=True, time=now)
    tasks = [events.PlanTask(id=str(n), title=f"Part {n}", state="running" if n == 100 else "done") for n in range(200)]
    inner = [start, events.RoundStart(time=now), call, events.WaitStart(seconds=3723, limit=True, time=now)]
    steps = [events.StepEvent(name="task-100", event=event, time=now) for event in inner]
    later = [events.Phase(name="merge", time=now + 2 * n) for n in range(1, 100)]
    plan = [start, events.PlanChange(tasks=tasks, time=now), *steps, *later]
    record = write_record(finished.root.parent / "plan", plan, kind="plan")

    @run_in_view(finished, record, replay_speed=1)
    async def _(terminal):
        await terminal.expect_screen(
            "replay", "usage limit: resumes in 1:0", "opus ↑escalated", "▸ 100: Part 100", "[task-100]"
        )
        await terminal.pilot.press("escape")
        await terminal.expect_screen("interrupted", "199/200 tasks done")


def test_with_no_terminal_it_prints_the_latest_lines_of_a_long_run(finished):
    history = read_events(finished.record)
    index = next(index for index, event in enumerate(history) if isinstance(event, events.ToolUse))
    write_record(finished.record, history[:index] + [history[index]] * 2 * BACKLOG_LIMIT + history[index:])

    lines = finished.ccl("watch").stdout.splitlines()

    assert "earlier events left out" in lines[0]
    assert len(lines) < BACKLOG_LIMIT + 10
    assert "verified: The gates pass, the tests are intact, and the review passed." in lines
    assert finished.ccl("report").stdout == (finished.record / "report.md").read_text()


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_it_fits_a_real_terminal_and_gives_it_back(finished):
    tmux = functools.partial(finished.call, shutil.which("tmux"), "-u", "-S", "../tmux", env={"SHELL": "/bin/sh"})
    tmux("new-session", "-d", "-x", "80", "-y", "24", "ccl watch; echo closed with $?; sleep 60")
    try:
        wait_until(lambda: "git merge ccl/task" in tmux("capture-pane", "-p").stdout)
        top, *_, line, keys = tmux("capture-pane", "-p").stdout.splitlines()
        assert ("verified" in top, "follow-up" in line, "^C close" in keys) == (True, True, True)
        tmux("send-keys", "C-c")
        wait_until(lambda: "closed with 0" in tmux("capture-pane", "-p").stdout)
    finally:
        tmux("kill-server")
