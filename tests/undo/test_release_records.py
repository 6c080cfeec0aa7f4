"""Undo and pruning of what release 0.1 wrote."""

import os

import pytest

from tests.release_fixtures import restore_release_fixture

PRUNE = ("history", "--prune", "--keep=0", "--yes")


def restore_idle_fixture(name, directory):
    """Unpacking gives each file the current time, which would make it a person's edit."""
    project = restore_release_fixture(name, directory)
    for path in project.home.glob(".local/share/ccl/worktrees/**/*"):
        os.utime(path, (1, 1))
    return project


def list_leftovers(project):
    directories = (project.root / ".git/ccl", project.root / ".git/worktrees", project.home / ".local/share/ccl")
    files = (path for directory in directories for path in directory.rglob("*") if path.is_file())
    return [path for path in files if path.name != "lock"]


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("verified", ""),
        ("tests_changed", ""),
        ("iterations", ""),
        ("interrupted", "?? notes.txt"),
        ("no_commit", "M README"),
        ("worktree", ""),
        ("plan_verified", "?? plan.md"),
        ("plan_failed", "?? plan.md"),
    ],
)
def test_undo_returns_to_the_start_and_keeps_the_users_files(tmp_path, name, status):
    project = restore_idle_fixture(name, tmp_path)

    result = project.ccl("undo", "--yes")

    assert "refs/ccl/undo/" in result.stdout, result.stderr
    assert project.git("branch") == "* main"
    assert project.git("status", "--porcelain", "--", ":!task.md") == status
    assert len(project.git("worktree", "list").splitlines()) == 1
    assert "undone" in project.ccl("history").stdout
    project.git("fsck", "--connectivity-only")


@pytest.mark.parametrize("name", ["planning", "flow_answered", "flow_interrupted"])
def test_a_run_that_changed_no_file_has_nothing_to_undo(tmp_path, name):
    assert "nothing to undo" in restore_release_fixture(name, tmp_path).ccl("undo", "--yes").stdout


@pytest.mark.parametrize("name", ["killed", "killed_worktree"])
def test_a_killed_run_is_undone(tmp_path, name):
    project = restore_idle_fixture(name, tmp_path)

    result = project.ccl("undo", "--yes")

    assert result.returncode == 0, result.stderr
    assert (project.git("branch"), project.git("status", "--porcelain")) == ("* main", "?? task.md")


@pytest.mark.parametrize("command", [("undo", "--yes"), PRUNE])
def test_nothing_of_a_failed_plan_is_left_but_its_work_under_undo_refs(tmp_path, command):
    project = restore_idle_fixture("plan_failed", tmp_path)
    failed_work = project.git("rev-parse", "ccl/plan+a")

    assert project.ccl(*command).returncode == 0

    assert (list_leftovers(project), project.git("branch", "--list", "*+*")) == ([], "")
    assert project.git("for-each-ref", "--format=%(objectname)", "refs/ccl/undo/*+a") == failed_work


@pytest.mark.parametrize("command", [("undo", "--yes"), (*PRUNE, "--with-copies")])
def test_a_worktree_with_a_persons_edit_stays_with_its_branch(tmp_path, command):
    project = restore_idle_fixture("plan_failed", tmp_path)
    [worktree] = project.home.glob(".local/share/ccl/worktrees/*/repo")
    (worktree / "mine.txt").write_text("mine")

    result = project.ccl(*command)

    assert all(text in result.stderr for text in ("mine.txt", "ccl/plan+a"))
    assert project.git("-C", str(worktree), "status", "--porcelain", "--branch") == "## ccl/plan+a\n?? mine.txt"


def test_pruning_with_copies_deletes_old_secrets_and_the_shared_object_store(tmp_path):
    project = restore_release_fixture("no_commit", tmp_path)
    [record] = project.root.glob(".claude/logs/*")
    project.write({f".git/ccl/node_modules/originals/{record.name}/.env": "OLD=1\n", ".env": "NEW=1\n"})

    assert "/.env" in project.ccl(*PRUNE).stderr
    assert list(project.root.glob(".git/ccl/objects/*"))

    assert project.ccl(*PRUNE, "--with-copies").stdout == "Pruned 1 run.\n"
    assert (list_leftovers(project), project.read(".env")) == ([], "NEW=1\n")
    assert project.ccl("uninstall", "--yes").returncode == 0
    assert not (project.root / ".git/ccl").exists()


def test_the_shared_object_store_stays_while_another_run_may_need_it(tmp_path):
    project = restore_release_fixture("no_commit", tmp_path)
    project.write({".git/ccl/runs/20000101-000000-0000/snapshot/CLAUDE.md": ""})

    assert project.ccl(*PRUNE).stdout == "Pruned 1 run.\n"
    assert list(project.root.glob(".git/ccl/objects/*"))
