"""The final message and the report: where the work is, and what to type next."""

import pytest

from ccl.event_log import events
from ccl.event_log.events import Checkpoint, Delivery, Location
from ccl.event_log.reducer import reduce_events
from ccl.reports.final_message import format_final_message
from ccl.reports.markdown import render_report

BASE, HEAD = "b" * 40, "c" * 40
COMMIT = events.Commit(ok=True, tree="new", head=HEAD)
NO_COMMIT = events.Commit(ok=True, tree="new", head=BASE)
OBSTACLE = Delivery(obstacle="You have edited calc.")


def build_state(outcome, *history, **start):
    fields = {"id": "ID", "base": BASE, "start_tree": "old", "branch": "ccl/task", "from_branch": "main"} | start
    opening = [events.Start(**fields), events.BaselineEnd(), events.RoundStart()]
    return reduce_events([*opening, *history, events.End(outcome=outcome, branch_kept=True)])


def parse_rows(state):
    return dict(line.split(maxsplit=1) for line in format_final_message(state).splitlines()[1:])


@pytest.mark.parametrize(
    ("outcome", "history", "start", "command", "cause"),
    [
        ("verified", [COMMIT, Delivery()], {}, "git switch main && git merge ccl/task", None),
        ("verified", [COMMIT, Delivery()], {"from_branch": ""}, f"git diff {BASE[:12]} ccl/task", None),
        ("verified", [COMMIT, Delivery(), Location(branch="main")], {}, f"git log -p {BASE[:12]}..", None),
        ("verified", [COMMIT, OBSTACLE], {}, "git merge ccl/task", "You have edited calc."),
        ("verified", [COMMIT], {"config": {"worktree": True}}, "git merge ccl/task", "never changes it."),
        ("untested", [COMMIT], {}, "git merge ccl/task", "only on exit 0."),
        ("iterations", [COMMIT], {}, "ccl run --resume ID --iterations 11", "only on exit 0."),
        ("interrupted", [Checkpoint(commit=HEAD)], {}, "ccl run --resume ID", "only on exit 0."),
        ("blocked", [], {}, "ccl run --resume ID --prompt 'your answer or advice'", None),
        ("verified", [NO_COMMIT, Delivery()], {}, "git status", None),
        (
            "verified",
            [NO_COMMIT, Checkpoint(commit=HEAD), OBSTACLE],
            {},
            "git add --update && git cherry-pick --no-commit ccl/task",
            "You have edited calc.",
        ),
        (
            "tests-changed",
            [COMMIT, events.Proof(tree="new", passed=True, accept=["a b.py"])],
            {},
            "ccl run --resume ID --may-change-tests 'a b.py'",
            "only on exit 0.",
        ),
    ],
)
def test_the_next_command_and_why_the_checkout_is_unchanged(outcome, history, start, command, cause):
    state = build_state(outcome, *history, **start)
    rows, report = parse_rows(state), render_report(state)

    assert rows["next"] == command
    assert command in report
    if cause:
        assert rows["checkout"].endswith(cause)
        assert f"{cause} The work is on `ccl/task`." in report
    else:
        assert "checkout" not in rows
        assert "## Delivery" not in report


def test_the_workspace_is_named_while_it_exists_and_is_needed(tmp_path):
    kept = events.Kept(path="notes", why="added by hand", copy=str(tmp_path / "notes"))

    assert parse_rows(build_state("stopped", workspace=str(tmp_path)))["workspace"] == str(tmp_path)
    assert "workspace" in parse_rows(build_state("verified", kept, workspace=str(tmp_path)))
    assert "workspace" not in parse_rows(build_state("verified", workspace=str(tmp_path)))
    assert "workspace" not in parse_rows(build_state("stopped", workspace=str(tmp_path / "deleted")))
