"""`ccl run --pr`."""

from tests.fake_claude import script_coder
from tests.github.test_pull_request import URL, add_remote, list_remote_branches
from tests.runs import Run, set_up
from tests.samples import SHELL


def test_a_finished_run_pushes_the_branch_that_holds_its_work(project):
    env = {"PATH": f"{add_remote(set_up(project, SHELL))}:{project.env['PATH']}"}

    run = Run(project, "task.md", "--pr", env=env, coder=[script_coder(SHELL.fixed)])

    assert (run.status, run.stdout.split()[-1]) == (0, URL)
    assert list_remote_branches(project)["refs/heads/ccl/task"] == run.summary["head"]

    project.commit()
    resumed = Run(project, "--resume", "--pr", env=env)
    assert (resumed.status, resumed.stdout.split()[-1]) == (0, URL)
    assert list_remote_branches(project)["refs/heads/ccl/task"] == run.summary["head"]
