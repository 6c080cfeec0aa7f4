"""The plans that release 0.1 recorded."""

from tests.engine.test_release_records import restore_upgraded
from tests.plans.builders import FIX_CALC, build_coder, list_branches, list_titles, read_task_states
from tests.runs import Run


def test_a_failed_plan_resumes_and_its_worktree_goes(tmp_path):
    project = restore_upgraded("plan_failed", tmp_path)
    assert read_task_states(project) == {"a": "failed", "b": "blocked", "c": "done"}

    run = Run(project, "--resume", "--iterations=2", coder=build_coder(a=FIX_CALC))

    assert (run.result, list_titles(run)) == (("verified", 0), ["Write a", "Write b"])
    assert project.git("diff", "--name-only", "main", "HEAD").split() == ["a.txt", "b.txt", "c.txt"]
    assert list_branches(project) == ["ccl/plan", "main"]
    assert len(project.git("worktree", "list").splitlines()) == 1


def test_an_edit_in_the_worktree_of_a_failed_task_stays(tmp_path):
    project = restore_upgraded("plan_failed", tmp_path)
    [worktree] = project.home.glob(".local/share/ccl/worktrees/*/repo")
    (worktree / "idea.txt").write_text("mine")
    run = Run(project, "--resume", "--iterations=2", coder=build_coder(a=FIX_CALC))

    assert (run.result, (worktree / "idea.txt").read_text()) == (("verified", 0), "mine")


def test_a_verified_plan_takes_a_follow_up_on_its_checked_out_branch(tmp_path):
    project = restore_upgraded("plan_verified", tmp_path)
    assert project.ccl("tasks", "plan.md").stdout == "[x] a: Write a\n[x] b: Write b\n"

    run = Run(project, "--resume", "--prompt=Add all.txt too.", coder=build_coder())

    assert (run.result, list_titles(run)) == (("verified", 0), ["Letters"])
    assert (project.read("all.txt"), list_branches(project)) == ("all\n", ["ccl/plan", "main"])


def test_finished_planning_names_its_plan(tmp_path):
    run = Run(restore_upgraded("planning", tmp_path), "--resume")

    assert (run.status, "`ccl run plans/sums.md`" in run.stderr) == (2, True)
