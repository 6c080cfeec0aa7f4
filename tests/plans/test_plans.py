"""Plans are run: in order, side by side, merged, resumed and replanned."""

import json
import signal

import pytest

from ccl.mock_api.model import call_tool, give_answer
from tests.fake_claude import LIMITED, STARTS, emit_result, script_coder
from tests.plans.builders import (
    BREAK_CALC,
    FIX_CALC,
    build_coder,
    build_plan,
    list_branches,
    list_titles,
    read_task_states,
    set_up_plan,
)
from tests.runs import DONE, PASS, RealRun, Run, list_processes, set_up, wait_until
from tests.samples import SHELL


def reply_to_request(request):
    """The scripted model of the real runs: a and d write their own files, while b and c both write shared.txt too."""
    if request.role == "reviewer":
        return PASS
    title = request.text.split("<task>\n# ")[1].partition("\n")[0]
    if title.startswith("Merge"):
        steps = [
            call_tool("Read", file_path="shared.txt"),
            call_tool("Write", file_path="shared.txt", content="b and c\n"),
        ]
    else:
        names = [title[-1], *["shared"] * (title[-1] in "bc")]
        steps = [call_tool("Write", file_path=f"{name}.txt", content=f"{title[-1]}\n") for name in names]
    return [*steps, DONE][request.turn]


def test_a_diamond_runs_side_by_side_and_a_conflict_goes_to_a_coder(project):
    set_up_plan(project, "a", "b:a", "c:a", "d:b,c")
    run = RealRun(project, "plan.md", "--jobs", "3", script=reply_to_request)

    assert run.result == ("verified", 0)
    assert project.git("show", "ccl/plan:shared.txt") == "b and c"
    assert run.committed == {"a.txt", "b.txt", "c.txt", "d.txt", "shared.txt"}
    assert "<<<<<<<" not in project.git("log", "-p", "-m", "ccl/plan")
    assert list_branches(project) == ["ccl/plan", "main"]
    assert len(project.git("worktree", "list").splitlines()) == 1
    assert (project.git("branch", "--show-current"), project.read("a.txt")) == ("ccl/plan", "a\n")
    assert list(project.home.glob(".local/share/ccl/workspaces/*")) == []
    last = run.coder[-1].text
    assert "Write letters." in last
    assert "Task b, Write b (b.txt, shared.txt)" in last
    assert "test -f b.txt" not in last
    [entry] = json.loads(project.ccl("history", "--json").stdout)
    assert (entry["outcome"], entry["iterations"], entry["branch"]) == ("verified", 5, "ccl/plan")
    assert entry["cost_usd"] == pytest.approx(sum(step["cost_usd"] for step in run.summary["steps"].values()))
    assert project.ccl("tasks").stdout.splitlines()[0] == "[x] a: Write a"
    assert f"Judged: commit `{project.git('rev-parse', 'ccl/plan')}` on `ccl/plan`" in run.report
    assert "test -f b.txt" in run.report.partition("## Tasks")[0]


def test_a_killed_plan_resumes_without_repeating_finished_tasks(project):
    set_up(project, SHELL, SHELL.fixed).write({"plan.md": build_plan("a", "b:a"), "notes.txt": "mine"})
    started = []

    def block_in_task_b(request):
        if "# Write b" in request.text and not started:
            started.append(True)
            wait_until(lambda: len(started) > 1)
        return reply_to_request(request)

    def kill_run(run):
        wait_until(lambda: started)
        assert read_task_states(project) == {"a": "done", "b": "running"}
        assert "still running" in project.ccl("run", "--resume").stderr
        run.process.send_signal(signal.SIGKILL)
        wait_until(lambda: not list_processes(project))
        started.append(True)

    cost = json.loads(
        RealRun(project, "plan.md", script=block_in_task_b, during=kill_run).project.ccl("history", "--json").stdout
    )
    assert read_task_states(project) == {"a": "done", "b": "pending"}
    run = RealRun(project, "--resume", script=reply_to_request)

    assert run.result == ("verified", 0)
    assert all("# Write b" in request.text for request in run.coder)
    assert run.summary["cost_usd"] > cost[0]["cost_usd"] > 0
    assert project.git("branch", "--show-current") == "ccl/plan"
    assert run.committed == {"a.txt", "b.txt", "shared.txt"}
    assert project.read("notes.txt") == "mine"


@pytest.mark.thorough
def test_a_failed_task_blocks_only_its_dependents_and_a_resume_merges_it(project):
    set_up_plan(project, "a", "b:a", "c", iterations=1, replans=0)
    run = Run(project, "plan.md", coder=build_coder(a=BREAK_CALC))

    assert run.result == ("iterations", 1)
    assert read_task_states(project) == {"a": "failed", "b": "blocked", "c": "done"}
    assert run.committed == {"c.txt"}

    resumed = Run(project, "--resume", "--iterations=2", "--prompt=Mind calc.", coder=build_coder(a=FIX_CALC))

    assert resumed.result == ("verified", 0)
    assert list_titles(resumed) == ["Write a", "Write b"]
    assert all("Mind calc." in call.prompt for call in resumed.coder)
    assert resumed.stderr.count("from the step before") == 1, "task b takes its baseline from the merge"
    assert len(resumed.reviewer) == 2, "a merge that passes needs no model"


@pytest.mark.thorough
def test_a_failing_merge_goes_to_a_coder(project):
    files = SHELL.fixed | {"test.sh": "[ ! -e a.txt ] || [ ! -e b.txt ] || [ -e merge.txt ]\n"}
    set_up(project, SHELL, files).write({"plan.md": build_plan("a", "b")})
    run = Run(project, "plan.md", "--jobs=2", coder=build_coder())

    assert run.result == ("verified", 0)
    assert project.git("diff", "--name-only", "main", "ccl/plan").split() == ["a.txt", "b.txt", "merge.txt"]


@pytest.mark.thorough
def test_a_test_that_no_task_fixed_keeps_the_plan_from_being_verified(project):
    set_up(project, SHELL, {"test.sh": "[ -e fixed ]\n"}, iterations=2, supervisor=False, gates={"test": "true"})
    project.write({"plan.md": build_plan("a", preamble="# Plan: Letters\nCheck: sh test.sh")})
    run = Run(project, "plan.md", coder=build_coder())

    assert run.result == ("iterations", 1)
    assert list_titles(run) == ["Write a", "Letters"]
    assert run.committed == {"a.txt"}


@pytest.mark.thorough
def test_one_budget_holds_across_tasks_that_run_side_by_side(project):
    set_up_plan(project, "a", "b", "c")
    run = Run(project, "plan.md", "--jobs=2", "--token-budget=0.3", coder=build_coder())

    assert run.result == ("budget", 1)
    assert sum(float(call.get_flag("--max-budget-usd")) for call in run.coder[:2]) <= 0.3
    assert run.summary["cost_usd"] < 0.41, "at most one call over, for each job"


@pytest.mark.thorough
def test_the_supervisor_splits_a_failed_task_a_bounded_number_of_times(project):
    set_up_plan(project, "a", "b:a", iterations=1, replans=1)
    parts = [{"title": "Write x", "description": "Check: touch owned"}, {"title": "Write y", "description": ""}]
    coder = build_coder(a=BREAK_CALC, y="echo a >a.txt", b=BREAK_CALC)
    run = Run(project, "plan.md", coder=coder, splitter=[STARTS + emit_result({"replacements": parts})])

    assert read_task_states(project) == {"a.1": "done", "a.2": "done", "b": "failed"}
    assert "test -f a.txt" in run.coder[2].prompt
    assert len(run.claude.list_calls("splitter")) == 1
    assert "got 0" in run.claude.list_calls("splitter")[0].prompt
    assert not (project.root / "owned").exists()


@pytest.mark.parametrize(("header", "expected"), [("", ("verified", 0)), ("Approved: no\n", ("tests-changed", 3))])
def test_only_a_person_can_permit_a_change_to_the_tests(project, header, expected):
    set_up(project, SHELL, SHELL.fixed).write({"plan.md": f"{header}## Task 1: Write a\nMay change tests: test.sh\n"})
    run = Run(project, "plan.md", coder=[script_coder({"calc": "a * b\n", "test.sh": "grep -qF '*' calc\n"})])

    assert run.result == expected
    if header:
        accepted = Run(project, *run.stdout.split("ccl run ")[1].split())
        assert accepted.result == ("verified", 0)
        assert accepted.coder == accepted.reviewer == []


REFUSED = {
    "cycle": (build_plan("a:c", "b:a", "c:b"), "plan.md:5: these tasks depend on each other: a -> c -> b -> a"),
    "unknown": (build_plan("a", "b:z"), "plan.md:10: task b depends on z"),
    "repeated": (build_plan("a", "A"), "plan.md:10: task A repeats the id of line 5"),
    "empty": ("# Plan: Letters\n", "plan.md:1: the plan has no task"),
    "heading": (build_plan("a") + "## Task 2 - Write b\n", "plan.md:8: write a task's heading as"),
    "id": (build_plan("../a"), "plan.md:5: task ../a needs an id"),
    "program": (build_plan("a", "b:a") + "Check: no-such-program\n", "needs no-such-program, which is not installed"),
    "check": ("Approved: no\n## Task 1: x\nCheck: sh test.sh; touch owned\n", "plan.md:3: the plan has a Check that"),
}


def test_an_invalid_plan_is_refused_by_line_before_any_call(project):
    set_up(project, SHELL)
    for text, message in REFUSED.values():
        run = Run(project.write({"plan.md": text}), "plan.md")

        assert (run.status, run.coder) == (2, [])
        assert message in run.stderr
    project.write({"plan.md": build_plan("a"), "calc": "mine"})
    assert "--no-commit is for one task" in Run(project, "plan.md", "--no-commit").stderr
    assert "uncommitted changes:\n  calc" in Run(project, "plan.md", "--jobs=2").stderr
    assert not (project.root / ".claude/logs").exists()


def test_a_plan_reads_the_same_however_it_was_saved(project):
    text = "\ufeff# Plan\r\n\r\n## TASK 1: A\r\n\r\n##  task 2 : B\r\n- **Depends\xa0on:** Task\xa01\r\n"
    text += "```\r\n## Task 3: an example\r\n```"
    process = project.write({"plan.md": text}).ccl("tasks", "plan.md", "--json")

    assert [(task["id"], task["depends_on"]) for task in json.loads(process.stdout)] == [("1", []), ("2", ["1"])]


@pytest.mark.thorough
def test_a_goal_is_planned_and_run_in_one_command(project):
    project.write(SHELL.files | SHELL.fixed).ccl("init", "--no-interactive")
    task = {"id": 1, "title": "Write a", "depends_on": [], "checks": ["touch owned", "sh test.sh"]}
    planner = [give_answer(title="Letters", summary="Write letters.", tasks=[task])]
    coder = [call_tool("Write", file_path="a.txt", content="a"), DONE]
    arguments = ["--plan", "--prompt", "Letters, please.", "--gates-test", "sh test.sh"]
    run = RealRun(project, *arguments, planner=planner, scorer=[give_answer(score=0.9)], coder=coder)

    assert run.result == ("verified", 0)
    assert project.git("ls-tree", "--name-only", "ccl/letters") == "a.txt"
    assert "Approved: no" in project.read("plans/letters.md")
    assert not (project.root / "owned").exists()
    assert len(json.loads(project.ccl("history", "--json").stdout)) == 1


@pytest.mark.thorough
def test_a_plan_is_steered_and_stopped_and_waits_for_a_limit_once(project):
    set_up_plan(project, "a", "b", "c:a,b", on_wait="echo >>../waits")
    marker = project.directory / "marker"
    limited = f"until [ -e {marker} ]; do sleep 0.1; done\n{LIMITED}"
    coder = [limited, limited, *build_coder(c="sleep 600")]
    run = Run(project, "plan.md", "--jobs=2", coder=coder, wait=False)
    wait_until(lambda: len(run.coder) == 2)
    assert project.ccl("steer", "Be brief.").returncode == 0
    marker.touch()
    wait_until(lambda: any("# Write c" in call.prompt for call in run.coder))
    project.ccl("stop", "--now")

    assert run.wait().result == ("interrupted", 143)
    assert project.read("../waits") == "\n"
    assert "Be brief." in run.coder[-1].prompt
    assert read_task_states(project) == {"a": "done", "b": "done", "c": "pending"}
    wait_until(lambda: not list_processes(project), seconds=5)
