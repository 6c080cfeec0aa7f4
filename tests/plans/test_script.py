"""Edits to loop.sh take effect in each task of a plan."""

from tests.engine.test_script import SECURITY_REVIEWER, apply_example_of_loop, edit_script
from tests.plans.builders import build_coder, list_titles, read_task_states, set_up_plan
from tests.runs import Run


def test_an_added_gate_and_a_second_reviewer_judge_each_task(project):
    apply_example_of_loop(set_up_plan(project, "a", "b:a", files=SECURITY_REVIEWER))
    toggle = "rm x.risky || touch x.risky"
    run = Run(project, "plan.md", command=("bash", "scripts/loop.sh"), coder=build_coder(a=toggle, b=toggle))

    assert run.result == ("verified", 0)
    assert list_titles(run) == ["Write a", "Write a", "Write b", "Write b"]
    assert ["$ ! ls *.risky\nx.risky" in call.prompt for call in run.coder] == [False, True] * 2
    assert [call.get_flag("--agent") for call in run.reviewer] == ["reviewer", "security-reviewer"] * 2


def test_a_stop_condition_sees_each_task_and_stops_the_plan(project):
    condition = '[[ $task_title != "Write b" ]] || stop_run "Not $task_title."\n'
    edit_script(set_up_plan(project, "a", "b:a", "c"), "  :\n", condition, "lib/stopping.sh")
    run = Run(project, "plan.md", coder=build_coder())

    assert (run.result, list_titles(run)) == (("stopped", 1), ["Write a"])
    assert "Not Write b." in run.stdout
    assert read_task_states(project) == {"a": "done", "b": "pending", "c": "pending"}

    edit_script(project, condition, "  :\n", "lib/stopping.sh")
    resumed = Run(project, "--resume", coder=build_coder())

    assert (resumed.result, list_titles(resumed)) == (("verified", 0), ["Write b", "Write c"])
