"""`ccl history --prune`."""

import pexpect

from ccl.event_log.log import EventWriter
from tests.reports.records import RecordBuilder, copy_record
from tests.samples import SHELL


def test_prune_asks_first_and_asks_again_for_copies_of_the_users_files(finished):
    plain, holder, secret = (copy_record(finished, f".claude/logs/20000101-000000-000{n}") for n in range(3))
    foreign = copy_record(finished, ".claude/logs/1-mine")
    private_directory = f".git/ccl/runs/{secret.name}"
    finished.write({f"{holder}/kept/notes.kept": "mine", f"{private_directory}/kept/.env.kept": "mine"})

    assert (finished.ccl("history", "--prune", "--keep=1").returncode, plain.exists()) == (2, True)
    result = finished.ccl("history", "--prune", "--keep=1", "--yes")
    assert (result.stdout, plain.exists(), holder.exists()) == ("Pruned 1 run.\n", False, True)
    assert all(name in result.stderr for name in ("notes.kept", ".env.kept", "--with-copies"))

    arguments = ["history", secret.name, "--prune"]
    terminal = pexpect.spawn("ccl", arguments, cwd=finished.root, env=finished.env, encoding="utf-8")
    for question in (r"\.env\.kept.*copies too", "Delete 1 run"):
        terminal.expect(question)
        terminal.sendline("y")
    terminal.expect("Pruned 1 run")
    assert set(finished.root.glob(".claude/logs/*")) == {finished.record, holder, foreign}
    assert not (finished.root / private_directory).exists()


def test_a_running_run_stays(finished):
    with EventWriter(finished.record):
        assert "it is running" in finished.ccl("history", "--prune", "--keep=0", "--yes").stderr
    assert finished.record.exists()


def test_a_workspace_with_a_persons_file_needs_with_copies_and_then_nothing_is_left(isolated_project):
    project = isolated_project
    run = RecordBuilder(project, config={"commit": False}).add_round(SHELL.fixed)
    added = run.create_workspace() / ".env"
    run.end_run("stopped")
    added.write_text("mine")

    assert str(added) in project.ccl("history", "--prune", "--keep=0", "--yes").stderr
    assert added.exists()

    assert project.ccl("history", "--prune", "--keep=0", "--yes", "--with-copies").stdout == "Pruned 1 run.\n"
    assert not list(project.root.parent.rglob(run.state.id))
