"""The tasks that release 0.1 left unfinished resume on this engine."""

import json

import pytest

from tests.fake_claude import script_coder
from tests.release_fixtures import restore_release_fixture
from tests.runs import Run
from tests.samples import PYTEST, SHELL


def restore_upgraded(name, directory):
    project = restore_release_fixture(name, directory)
    upgrade = project.ccl("upgrade")
    assert upgrade.returncode == 0, upgrade.stderr
    return project


def read_cost(project):
    return json.loads(project.ccl("history", "--json").stdout)[0]["cost_usd"]


def test_an_interrupted_task_keeps_its_uncommitted_work_and_its_cost(tmp_path):
    project = restore_upgraded("interrupted", tmp_path)
    notes, cost = project.read("notes.txt"), read_cost(project)
    run = Run(
        project, "--resume", coder=[script_coder({"README": "x"}, sh="grep -q + calc.py && test -e new.py || exit")]
    )

    assert (run.result, run.summary["iterations"]) == (("verified", 0), 1)
    assert run.committed == {"calc.py", "new.py", "README"}
    assert run.summary["cost_usd"] == pytest.approx(cost + 0.2)
    assert (project.git("branch", "--show-current"), project.read("README")) == ("ccl/task", "x")
    assert project.read("notes.txt") == notes
    assert "Fix add." in run.coder[0].prompt


def test_a_task_that_ran_out_of_rounds_gets_its_failure_and_another_round(tmp_path):
    project = restore_upgraded("iterations", tmp_path)
    run = Run(project, "--resume", "--iterations=2", coder=[script_coder(PYTEST.fixed)])

    assert (run.result, run.committed) == (("verified", 0), {"calc.py"})
    assert "test_adds" in run.coder[0].prompt
    assert project.read("calc.py") == PYTEST.fixed["calc.py"]


def test_changed_tests_are_accepted_with_no_call(tmp_path):
    run = Run(restore_upgraded("tests_changed", tmp_path), "--resume", "--may-change-tests", PYTEST.test)

    assert (run.result, run.coder, run.reviewer) == (("verified", 0), [], [])


@pytest.mark.parametrize("name", ["killed", "killed_worktree"])
def test_a_task_that_was_killed_in_the_gates_needs_no_coder(tmp_path, name):
    project = restore_upgraded(name, tmp_path)
    run = Run(project, "--resume", "--gates-test", SHELL.command)

    assert (run.result, run.coder) == (("verified", 0), [])
    assert project.git("show", f"{run.summary['branch']}:calc") == "a + b"


def test_a_worktree_task_leaves_the_checkout_alone(tmp_path):
    project = restore_upgraded("worktree", tmp_path)
    before = project.read_checkout()
    run = Run(project, "--resume", "--iterations=2", coder=[script_coder(SHELL.fixed)])

    assert (run.result, project.read_checkout()) == (("verified", 0), before)
    assert project.git("show", f"{run.summary['branch']}:calc") == "a + b"


@pytest.mark.parametrize("name", ["verified", "no_commit"])
def test_a_finished_task_takes_a_follow_up(tmp_path, name):
    project = restore_upgraded(name, tmp_path)
    assert Run(project, "--resume").coder == []

    run = Run(project, "--resume", "--prompt=Add docs.", coder=[script_coder({"docs": "x"})])
    assert run.result == ("verified", 0)
    assert (project.read("docs"), "+" in project.read("calc.py")) == ("x", True)
    assert len(project.git("branch").splitlines()) == (2 if name == "verified" else 1)
