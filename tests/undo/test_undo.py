"""`ccl undo`, on records that are built from events."""

import re

import pexpect
import pytest

from ccl.errors import CclError
from ccl.event_log import events
from ccl.event_log.log import EventWriter
from ccl.event_log.records import read_state
from ccl.undo.operation import undo_run
from tests.reports.records import EDITED_NOTES, NOTES, ODD_NAME, RecordBuilder
from tests.samples import SHELL

LATER_NOTES = f"{EDITED_NOTES}mine\n"


def get_git_state(project):
    return [project.git(*query.split()) for query in ("for-each-ref", "status --porcelain --branch", "diff HEAD")]


def test_undo_returns_to_a_round_and_then_to_the_start_and_keeps_each_under_a_ref(finished):
    head, second = finished.git("rev-parse", "HEAD", "HEAD~").split()
    before = get_git_state(finished)
    refused = finished.ccl("undo")
    assert (refused.returncode, get_git_state(finished)) == (2, before)
    assert "--yes" in refused.stderr

    result = finished.ccl("undo", "--round", "2", "--yes")
    assert finished.git("rev-parse", "HEAD", re.search(r"refs/\S+", result.stdout)[0]).split() == [second, head]
    assert finished.read("old/gone.txt") == "Gone soon.\n"
    assert not (finished.root / ODD_NAME).parent.exists()

    ref = undo_run(finished.root, finished.record).ref
    assert finished.git("rev-parse", ref) == second
    assert finished.git("branch") == "* main"
    assert finished.git("status", "--porcelain", "--untracked-files=no") == ""
    assert (finished.root / "latin.txt").read_bytes() == b"caf\xe9\n"
    assert ref in (finished.record / "report.md").read_text()
    assert not undo_run(finished.root, finished.record).actions


def test_in_a_terminal_it_asks_and_no_is_the_default(finished):
    before = get_git_state(finished)
    terminal = pexpect.spawn("ccl", ["undo"], cwd=finished.root, env=finished.env, encoding="utf-8")
    terminal.expect(r"Files: calc.*Undo\?")
    terminal.sendline("")
    terminal.expect(pexpect.EOF)
    assert (terminal.wait(), get_git_state(finished)) == (1, before)


def test_later_commits_edits_and_staged_files_stay(finished):
    finished.write({"notes.txt": LATER_NOTES}).git("commit", "-qam", "Mine")
    mine = finished.git("rev-parse", "HEAD")
    finished.write({"notes.txt": f"{LATER_NOTES}draft\n", "staged": "s"}).git("add", "staged")

    ref = undo_run(finished.root, finished.record).ref

    assert finished.git("rev-parse", "HEAD~") == mine
    assert finished.git("diff", "--name-only", "main", "HEAD") == "notes.txt"
    assert finished.read("notes.txt") == f"{NOTES}mine\ndraft\n"
    assert finished.git("status", "--porcelain", "--untracked-files=no") == "M notes.txt\nA  staged"
    assert finished.git("show", f"{ref}:notes.txt") == f"{LATER_NOTES}draft"
    finished.git("fsck", "--connectivity-only")


@pytest.mark.parametrize(
    ("files", "command", "cause"),
    [
        ({"calc": "b + a\n"}, "status", "same lines"),
        ({"calc": "b + a\n"}, "commit -qam Mine", "same lines"),
        ({ODD_NAME: "mine"}, "status", "same lines"),
        ({"old/gone.txt": "mine"}, "status", "same lines"),
        ({"old/gone.txt/mine": "mine"}, "status", "in the way"),
        ({"old": "mine"}, "status", "in the way"),
        ({"notes.txt": LATER_NOTES}, "add notes.txt", "staged"),
        ({".git/MERGE_HEAD": ""}, "status", "merge"),
    ],
)
def test_later_work_that_is_in_the_way_stops_it_with_nothing_changed(finished, files, command, cause):
    finished.write(files).git(*command.split())
    before = get_git_state(finished)
    with pytest.raises(CclError, match=cause):
        undo_run(finished.root, finished.record)
    assert get_git_state(finished) == before
    assert {name: finished.read(name) for name in files} == files


@pytest.mark.parametrize(
    "commands", [["switch -q main", "merge -q ccl/task"], ["update-ref refs/remotes/origin/ccl/task HEAD~2"]]
)
def test_history_that_is_merged_or_pushed_is_reverted_and_not_rewritten(finished, commands):
    head, base = finished.git("rev-parse", "HEAD", "main").split()
    for command in commands:
        finished.git(*command.split())
    undo_run(finished.root, finished.record)
    assert finished.git("rev-parse", "HEAD~") == head
    assert finished.git("diff", base) == ""


def test_a_branch_that_is_not_checked_out_is_moved_and_no_file_is(finished):
    first = finished.git("rev-parse", "HEAD~2")
    finished.git("switch", "-q", "main")
    finished.write({"calc": "mine"})
    with pytest.raises(CclError, match="from 1 to 3"):
        undo_run(finished.root, finished.record, 4)
    undo_run(finished.root, finished.record, 1)
    assert (finished.git("rev-parse", "ccl/task"), finished.read("calc")) == (first, "mine")


def test_an_undelivered_run_loses_its_branch_and_workspace_while_another_run_is_running(isolated_project):
    project = isolated_project
    run = RecordBuilder(project).add_round({"calc": "a * b\n"}, passes=False)
    workspace, tree = run.create_workspace(), run.write_tree({"half": "done"})
    run.add_events(events.RoundStart(), events.Work(tree=tree, head=run.state.head))
    run.add_events(events.Checkpoint(commit=run.commit_tree(tree))).end_run("interrupted")
    project.write({"calc": "a * b\n", "half": "done"})

    with EventWriter(RecordBuilder(project, run_id="20270101-120001-abcd", branch="ccl/other").directory):
        result = undo_run(project.root, run.directory)

    assert (project.git("branch"), workspace.exists()) == ("* main", False)
    assert project.git("rev-parse", result.ref) == run.state.checkpoint
    assert (project.read("calc"), project.read("half")) == ("a * b\n", "done")


def test_a_running_run_is_refused(finished):
    with EventWriter(finished.record), pytest.raises(CclError, match="ccl stop --now"):
        undo_run(finished.root, finished.record, dry_run=True)


def test_a_workspace_with_a_file_that_a_person_added_stays_and_is_named(isolated_project):
    run = RecordBuilder(isolated_project).add_round({"calc": "a * b\n"}, passes=False)
    added = run.create_workspace() / "mine.txt"
    run.end_run("blocked")
    added.write_text("mine")

    result = isolated_project.ccl("undo", "--yes")

    assert (result.returncode, added.exists(), "mine.txt" in result.stderr) == (0, True, True)


@pytest.mark.parametrize("is_merged", [False, True])
def test_a_commit_that_the_user_made_during_the_run_stays(isolated_project, is_merged):
    project = isolated_project
    run = RecordBuilder(project).add_round(SHELL.fixed)
    user_commit = project.commit({"mine": "mine"}).git("rev-parse", "HEAD")
    run.add_events(events.Delivery(obstacle="You have committed since the start.")).end_run()
    if is_merged:
        project.git("merge", "-q", "--no-edit", "ccl/task")

    undo_run(project.root, run.directory)

    project.git("merge-base", "--is-ancestor", user_commit, "main")
    assert project.git("diff", user_commit) == ""


def test_a_commit_that_the_user_made_on_the_branch_of_a_run_in_the_checkout_stays(isolated_project):
    project = isolated_project
    project.git("switch", "-qc", "ccl/task")
    run = RecordBuilder(project, from_branch="main", in_place=True).add_events(events.RoundStart())
    user_commit = project.commit({"mine": "mine"}).git("rev-parse", "HEAD")
    head, tree = project.commit(SHELL.fixed).git("rev-parse", "HEAD", "HEAD^{tree}").split()
    run.add_events(events.Work(tree=tree, head=user_commit), events.Commit(ok=True, tree=tree, head=head)).end_run()

    undo_run(project.root, run.directory)

    assert (project.git("rev-parse", "ccl/task"), project.git("status", "--porcelain")) == (user_commit, "")


def test_a_fast_forwarded_branch_goes_back_and_the_branch_of_an_undelivered_follow_up_is_deleted(isolated_project):
    project = isolated_project
    project.git("switch", "-qc", "feature")
    run = RecordBuilder(project, target_branch="feature").add_round(SHELL.fixed)
    project.git("merge", "-q", "--ff-only", "ccl/task")
    run.add_events(events.Location(branch="feature"), events.Delivery()).end_run()
    run.add_events(events.Resume(message="More."), events.Location(branch="ccl/task"))
    run.add_round({"more": "more"}, passes=False).end_run("iterations")

    result = undo_run(project.root, run.directory)

    assert project.git("branch").split() == ["*", "feature", "main"]
    assert (project.git("rev-parse", "HEAD"), project.git("status", "--porcelain")) == (run.state.base, "")
    assert project.git("rev-parse", result.ref) == run.state.head


def test_without_commits_only_the_delivered_change_is_reverted_in_the_checkout(isolated_project):
    project = isolated_project
    run = RecordBuilder(project, config={"commit": False}).add_round(SHELL.fixed)
    project.write(SHELL.fixed | {"made": "the same"})
    run.add_events(events.Delivery()).end_run().add_events(events.Resume(config={"commit": False}))
    run.add_round({"made": "the same"}, passes=False).end_run("iterations")

    result = undo_run(project.root, run.directory)

    assert project.git("status", "--porcelain") == "?? made"
    assert project.git("show", f"{result.ref}:made") == "the same"
    assert read_state(run.directory).delivered_tree == run.state.start_tree


def test_without_commits_the_branch_of_an_undelivered_change_moves_to_the_undo_ref(isolated_project):
    project = isolated_project
    tree = RecordBuilder(project, run_id="scratch").write_tree(SHELL.fixed)
    run = RecordBuilder(project, config={"commit": False}).add_round(SHELL.fixed)
    run.add_events(events.Checkpoint(commit=run.commit_tree(tree)), events.Delivery(obstacle="You edited calc."))
    run.end_run().project.write(SHELL.fixed)

    result = undo_run(project.root, run.directory)

    assert (project.git("branch"), project.read("calc")) == ("* main", "a + b\n")
    assert project.git("rev-parse", result.ref) == run.state.checkpoint
