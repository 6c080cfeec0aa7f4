import pytest

from tests.fake_claude import script_coder
from tests.project import Project
from tests.release_fixtures import restore_release_fixture
from tests.runs import Run, set_up, wait_until
from tests.samples import SHELL
from tests.scaffolds import LOCK, SETTINGS, edit_json, expect_refusal, expect_success, load_json, take_snapshot


def test_keeps_what_the_user_edited_or_added(project):
    expect_success(project, "init")
    own = {"scripts/loop.sh": "edited\n", ".claude/rules/mine.md": "Mine\n", ".claude/logs/1/report.md": "Done\n"}
    project.write({"CLAUDE.md": f"Above\n{project.read('CLAUDE.md')}Below\n", **own})
    edit_json(project, SETTINGS, lambda settings: settings["permissions"]["deny"].insert(3, "WebFetch"))
    result = expect_success(project, "uninstall", "--yes")
    assert {path for path, (_, content) in take_snapshot(project.root).items() if content} == {
        *own,
        "CLAUDE.md",
        SETTINGS,
    }
    assert project.read("CLAUDE.md") == "Above\nBelow\n"
    assert load_json(project, SETTINGS) == {"permissions": {"deny": ["WebFetch"]}}
    assert "scripts/loop.sh" in result.stderr and ".claude/logs" in result.stderr


def test_names_an_edited_hook_that_is_left_without_its_script(project):
    expect_success(project, "init")
    edit_json(project, SETTINGS, lambda settings: settings["hooks"]["PostToolUse"][0].update(matcher="Edit"))
    assert "a hook" in expect_success(project, "uninstall", "--yes").stderr
    assert list(load_json(project, SETTINGS)["hooks"]) == ["PostToolUse"]


def test_needs_a_yes_without_a_terminal(project):
    assert "nothing to remove" in expect_refusal(project, "uninstall", "--yes")
    expect_success(project, "init")
    assert "--yes" in expect_refusal(project, "uninstall")
    assert "--- a/scripts/loop.sh" in expect_success(project, "uninstall", "--dry-run").stdout
    assert (project.root / "scripts/loop.sh").exists()


def test_a_lock_cannot_name_files_outside_the_project(project):
    expect_success(project.write({"../outside": "text"}), "init")
    edit_json(project, LOCK, lambda lock: lock["files"].update({"../outside": "text"}))
    expect_success(project, "uninstall", "--yes")
    assert project.read("../outside") == "text"


def test_is_refused_while_a_run_is_running(project):
    marker = project.home / "started"
    run = Run(set_up(project, SHELL), coder=[script_coder(sh=f"touch {marker}; sleep 600")], wait=False)
    wait_until(marker.exists)
    result = project.ccl("uninstall", "--yes")
    run.process.terminate()
    run.wait()

    assert result.returncode == 2 and f"run {run.directory.name} is still running" in result.stderr
    expect_success(project, "uninstall", "--yes")


@pytest.mark.parametrize("name", ["verified", "no_commit", None], ids=["0.1", "0.1 without commits", "new"])
def test_leaves_nothing_in_the_git_directory_once_all_runs_are_pruned(tmp_path, name):
    if name:
        project = restore_release_fixture(name, tmp_path)
    else:
        project = set_up(Project(tmp_path), SHELL).write({".env": "KEY=dummy"})
        assert Run(project, "task.md", "--no-commit", coder=[script_coder(SHELL.fixed)]).status == 0
    assert (project.root / ".git/ccl").exists()
    expect_success(project, "history", "--prune", "--keep=0", "--with-copies", "--yes")
    expect_success(project, "uninstall", "--yes")

    assert not (project.root / ".git/ccl").exists()


def test_keeps_the_git_state_of_runs_that_have_a_record(tmp_path):
    project = restore_release_fixture("no_commit", tmp_path)
    before = take_snapshot(project.root / ".git/ccl")
    expect_success(project, "uninstall", "--yes")

    assert take_snapshot(project.root / ".git/ccl") == before != {}
