"""Plans where things go wrong: nothing is lost, nothing unverified passes, and a resume continues."""

import json
import os
import random
import time
from pathlib import Path

import pytest

from ccl.event_log import inbox
from tests.fake_claude import STARTS, emit_result
from tests.plans.builders import (
    BREAK_CALC,
    FIX_CALC,
    build_coder,
    build_plan,
    list_branches,
    list_titles,
    read_task_states,
    set_up_plan,
    wait_for_merge,
)
from tests.runs import Run, list_processes, set_up, wait_until
from tests.samples import SHELL


def test_a_conflict_without_markers_drops_no_work_and_what_the_user_adds_meanwhile_stays(project):
    set_up_plan(project, "a", "b", files={"logo": "\0old", "b.txt": "b"}, iterations=1, supervisor=False)
    second = f"{wait_for_merge(project, 'a')}; printf '\\0b' >logo"
    run = Run(project, "plan.md", "--jobs=2", coder=build_coder(a="printf '\\0a' >logo", b=second, merge=BREAK_CALC))

    assert read_task_states(project) == {"a": "done", "b": "failed"}
    assert "logo" in run.coder[-1].prompt

    [merge] = [step for name, step in run.summary["steps"].items() if "+merge" in name]
    added_file = Path(merge["workspace"], "idea.txt")
    added_file.write_text("mine")
    commit = project.git("commit-tree", "-p", "ccl/plan+b", "-m", "By the user", "ccl/plan+b^{tree}")
    project.git("branch", "--force", "ccl/plan+b", commit)
    coder = build_coder(merge=f"{FIX_CALC}; printf '\\0ab' >logo")
    resumed = Run(project, "--resume", "--iterations=2", coder=coder)

    assert resumed.result == ("verified", 0)
    assert project.git("show", "ccl/plan:logo") == "\0ab"
    assert added_file.read_text() == "mine"
    assert "ccl/plan+b stays" in resumed.stderr
    assert list_branches(project) == ["ccl/plan", "ccl/plan+b", "main"]
    assert project.git("rev-parse", "ccl/plan+b") == commit


def test_no_other_plan_takes_the_branches_of_failed_tasks(project):
    set_up_plan(project, "a", "b", iterations=1, supervisor=False)
    Run(project, "plan.md", "--branch=work", coder=build_coder(a=BREAK_CALC, b=BREAK_CALC))
    failed = project.git("rev-parse", "work+a")
    other = Run(project, "plan.md", "--branch=work", coder=build_coder())

    assert (other.status, other.coder) == (2, [])
    assert project.git("rev-parse", "work+a") == failed

    resumed = Run(project, "--resume", "--jobs=2", "--iterations=2", coder=build_coder(a=FIX_CALC, b=FIX_CALC))

    assert resumed.result == ("verified", 0)
    assert list_branches(project) == ["main", "work"]


def test_an_edited_plan_runs_from_a_subdirectory_and_a_later_request_reaches_a_coder(project):
    set_up(project, SHELL, SHELL.fixed | {"docs/plan.md": "To do."}).write({"docs/plan.md": build_plan("a")})
    project.git("switch", "-q", "--detach")
    run = Run(project, "plan.md", cwd="docs", coder=build_coder())

    assert run.result == ("verified", 0)
    assert project.read("docs/plan.md") == build_plan("a")

    resumed = Run(project, "--resume", "--prompt=Add all.txt too.", coder=build_coder())

    assert list_titles(resumed) == ["Letters"]
    assert "Add all.txt too." in resumed.coder[0].prompt
    assert resumed.result == ("verified", 0)
    assert resumed.committed == {"a.txt", "all.txt"}

    project.write(
        {".claude/logs/29990101-000000-dead/events.jsonl": "junk\n", ".claude/logs/29990101-000000-dead/steps/a": ""}
    )
    assert read_task_states(project) == {"a": "done"}


def test_a_code_fence_that_stays_open_hides_no_task(project):
    process = project.write({"plan.md": "## Task 1: A\n```\ncode\n\n## Task 2: B\nCheck: false\n"}).ccl(
        "tasks", "plan.md"
    )

    assert process.returncode == 2
    assert "plan.md:2: this code fence is never closed" in process.stderr


def test_a_planner_s_odd_ids_and_characters_give_a_plan_that_can_be_run(project):
    tasks = [
        {"id": 1, "title": "A\0", "depends_on": [], "description": "Drop \ufffd and \0."},
        {"id": "step two", "title": "B", "depends_on": [1]},
        {"id": "none", "title": "C", "depends_on": ["step two"]},
        {"id": 4, "title": "D", "depends_on": ["none"]},
    ]
    scripts = {"planner": [STARTS + emit_result({"tasks": tasks})], "scorer": [STARTS + emit_result({"score": 1})]}
    Run(set_up(project, SHELL), "--prompt=Letters.", "-o", "plan.md", command=("ccl", "plan"), **scripts)
    parsed = json.loads(project.ccl("tasks", "plan.md", "--json").stdout)

    assert [task["depends_on"] for task in parsed] == [[], *([task["id"]] for task in parsed[:3])]
    assert "Drop \ufffd and ?." in project.read("plan.md")


def test_a_merge_that_drops_a_task_s_test_is_not_verified(project):
    set_up(
        project, SHELL, SHELL.fixed | {"test.sh": 'for t in tests/*.sh; do [ ! -e "$t" ] || sh "$t" || exit; done\n'}
    )
    project.write({"plan.md": build_plan("a", "b")})
    coder = build_coder(
        b=f"{wait_for_merge(project, 'a')}; mkdir -p tests; echo '[ ! -e a.txt ]' >tests/b.sh", merge="rm tests/b.sh"
    )
    run = Run(project, "plan.md", "--jobs=2", coder=coder)

    assert run.result == ("tests-changed", 3)
    assert "tests/b.sh" in run.stdout


def test_a_pause_is_not_counted_as_the_plan_s_time(project):
    set_up_plan(project, "a")
    run = Run(project, "plan.md", coder=build_coder(a='until [ -e "$HOME/go" ]; do sleep 0.1; done'), wait=False)
    wait_until(lambda: run.coder)
    [events] = project.root.glob(".claude/logs/*/events.jsonl")
    inbox.send_order(events.parent, "pause")
    (project.home / "go").touch()
    wait_until(lambda: '"name":"paused"' in events.read_text())
    time.sleep(2)
    inbox.send_order(events.parent, "stop")
    summary = run.wait().summary

    assert summary["outcome"] == "stopped"
    assert summary["seconds"] < summary["updated"] - summary["started"] - 1


def test_a_plan_that_changes_nothing_leaves_no_branch(project):
    run = Run(set_up_plan(project, "a", files={"a.txt": "a"}, replans=0, supervisor=False, iterations=1), "plan.md")

    assert run.status == 1
    assert list_branches(project) == ["main"]


def test_commits_that_the_user_adds_to_the_branch_are_kept_and_reviewed(project):
    set_up_plan(project, "a", "b:a", iterations=1, supervisor=False)
    Run(project, "plan.md", coder=build_coder(b=BREAK_CALC))
    project.git("switch", "-q", "ccl/plan")
    project.write({"mine.txt": "The user's line\n"}).git("add", "mine.txt")
    project.git("commit", "-qm", "By the user")
    resumed = Run(project, "--resume", "--iterations=2", coder=build_coder(b=FIX_CALC))

    assert resumed.result == ("verified", 0)
    assert "The user's line" in resumed.reviewer[-1].prompt
    assert list_branches(project) == ["ccl/plan", "main"]
    assert project.git("diff", "--name-only", "main", "HEAD").split() == ["a.txt", "b.txt", "mine.txt"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("PLAN_KILL_COUNT", "5"))))
def test_a_kill_at_any_event_and_a_resume_give_the_same_result(project, seed):
    set_up_plan(project, "a", "b:a", "c:a", "d:b,c")
    checkout = project.read_checkout()
    coder = build_coder(
        b="echo b >shared", c=f"{wait_for_merge(project, 'b')}; echo c >shared", merge="echo bc >shared"
    )
    run = Run(project, "plan.md", "--jobs=2", coder=coder, wait=False)
    event_count = random.Random(seed).randint(1, 195)
    while run.process.poll() is None and read_events(project).count("\n") < event_count:
        time.sleep(0.002)
    run.process.kill()
    run.wait()
    wait_until(lambda: not list_processes(project))

    assert "all+" in read_events(project) or project.read_checkout() == checkout
    assert Run(project, "--resume", coder=coder).result == ("verified", 0)
    assert list_branches(project) == ["ccl/plan", "main"]
    changed_paths = project.git("diff", "--name-only", "main", "HEAD").split()
    assert changed_paths == ["a.txt", "b.txt", "c.txt", "d.txt", "merge.txt", "shared"]
    assert (project.read("shared"), project.git("rev-list", "--count", "main..")) == ("bc\n", "5")
    assert list(project.home.glob(".local/share/ccl/workspaces/*")) == []


def test_a_resume_writes_the_summary_that_a_kill_after_the_last_event_prevented(project):
    run = Run(set_up_plan(project, "a"), "plan.md", coder=build_coder())
    (run.directory / "summary.json").unlink()
    resumed = Run(project, "--resume")

    assert (resumed.result, resumed.coder) == (("verified", 0), [])


def read_events(project):
    return "".join(path.read_text() for path in project.root.glob(".claude/logs/*/events.jsonl"))
