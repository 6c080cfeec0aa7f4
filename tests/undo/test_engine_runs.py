"""`ccl undo` and pruning, on runs of the engine."""

import re

import pytest

from tests.fake_claude import script_coder
from tests.release_fixtures import restore_release_fixture
from tests.reports.records import NOTES
from tests.runs import Run, set_up
from tests.samples import PYTEST, SHELL


def test_a_run_is_undone_to_a_round_resumed_from_there_and_undone_whole(project):
    coder = [script_coder({"calc": "a * b\n"}), script_coder({"calc": "a / b\n", "second": "2"})]
    run = Run(set_up(project, SHELL), "task.md", "--iterations=2", coder=coder)
    assert project.ccl("report").stdout == run.report
    assert project.ccl("undo", "--round=1", "--yes").returncode == 0

    assert Run(project, "--resume", "--iterations=3", coder=[script_coder(SHELL.fixed)]).status == 0
    assert project.git("diff", "--name-only", "main", "HEAD") == "calc"

    assert project.ccl("undo", "--yes").returncode == 0
    assert (project.git("branch"), project.read("calc")) == ("* main", "a - b\n")


def test_a_commit_that_the_user_made_during_the_run_stays(project):
    user_commit = f"(cd {project.root} && env -i HOME={project.home} git commit -q --allow-empty -m Mine)"
    run = Run(set_up(project, SHELL), coder=[script_coder(SHELL.fixed, sh=user_commit)])
    assert "next      git merge ccl/task" in run.stdout

    assert project.ccl("undo", "--yes").returncode == 0

    assert (project.git("branch"), project.git("log", "-1", "--format=%s")) == ("* main", "Mine")


def test_uncommitted_work_is_undone_and_what_the_user_did_before_and_between_its_sessions_stays(project):
    set_up(project, SHELL, {"notes.txt": NOTES}).write({"notes.txt": f"{NOTES}before\n", "draft": "mine\n"})
    edits = {"draft": "the coder's\n", "made": "new\n", "calc": "a * b\n"}
    Run(project, "task.md", "--no-commit", "--iterations=1", coder=[script_coder(edits)])
    project.write({"notes.txt": f"{NOTES}before\nbetween\n"})
    run = Run(project, "--resume", "--iterations=2", coder=[script_coder(SHELL.fixed)])
    assert run.result == ("verified", 0)
    assert "<td>a + b</tr>" in project.ccl("report", "--format", "html").stdout

    ref = re.search(r"refs/\S+", project.ccl("undo", "--yes").stdout)[0]

    assert [project.read(name) for name in ("calc", "draft")] == ["a - b\n", "mine\n"]
    assert project.read("notes.txt") == f"{NOTES}before\nbetween\n"
    assert not (project.root / "made").exists()
    project.git("gc", "-q", "--prune=now")
    assert project.git("show", f"{ref}:made") == "new"


def test_a_plan_is_undone_whole_but_for_a_commit_that_the_user_made_between_its_sessions(project):
    plan = "# Plan: Two\n\n## Task a: One\n\n## Task b: Two\nDepends on: a\n"
    set_up(project, SHELL, supervisor=False, review=False).write({"plan.md": plan})
    Run(project, "plan.md", coder=[script_coder(SHELL.fixed), script_coder(status="blocked")])
    project.git("switch", "-q", "ccl/plan")
    project.write({"mine": "mine"}).git("add", "mine")
    project.git("commit", "-qm", "Mine")
    assert Run(project, "--resume", "--prompt=Go on.", coder=[script_coder({"b": "b"})]).status == 0
    page = project.ccl("report", "--format", "html", "--transcript").stdout
    assert all(text in page for text in ("2 of 2", "Cost by step", "<td>a + b</tr>", "b, round 2, coder"))

    assert project.ccl("undo", "--yes").returncode == 0

    assert project.git("diff", "--name-only", "main", "ccl/plan") == "mine"
    assert project.git("status", "--porcelain", "--untracked-files=no") == ""


@pytest.mark.parametrize("command", ["undo --yes", "history --prune --keep=0 --with-copies --yes"])
def test_nothing_of_a_failed_plan_is_left_but_its_work_under_undo_refs(project, command):
    plan = "# Plan: Two\n\n## Task a: One\n\n## Task b: Two\n"
    set_up(project, SHELL, SHELL.fixed, iterations=1, replans=0).write({"plan.md": plan, ".env": "KEY=1\n"})
    assert Run(project, "plan.md", "--jobs=2", coder=[script_coder({"calc": "a * b\n"})]).status == 1
    assert list(project.home.glob(".local/share/ccl/workspaces/*"))

    assert project.ccl(*command.split()).returncode == 0

    assert not [*project.home.glob(".local/share/ccl/workspaces/*"), *project.root.glob(".git/ccl/runs/*")]
    assert project.git("branch", "--list", "*+*") == ""
    refs = project.git("for-each-ref", "--format=%(refname)", "refs/ccl/undo").split()
    assert [project.git("show", f"{ref}:calc") for ref in refs] == ["a * b"] * 2


@pytest.mark.parametrize("name", ["interrupted", "iterations"])
def test_a_run_that_release_0_1_started_is_undone_whole_after_its_resume(tmp_path, name):
    project = restore_release_fixture(name, tmp_path)
    assert project.ccl("upgrade").returncode == 0
    assert Run(project, "--resume", "--iterations=3", coder=[script_coder(PYTEST.fixed)]).status == 0
    project.write({"task.md": "Edited since.\n"})

    assert project.ccl("undo", "--yes").returncode == 0

    assert (project.git("branch"), project.read("task.md")) == ("* main", "Edited since.\n")
    assert project.git("status", "--porcelain", "--", "*.py") == ""


@pytest.mark.parametrize(("sum_expression", "status"), [("a + b\n", 0), ("a * b\n", 1)])
def test_the_code_step_of_a_flow_is_undone(project, sum_expression, status):
    flow = 'version = 1\ndescription = "Fixes."\n[[steps]]\nname = "fix"\nkind = "code"\nprompt = "{{ prompt }}"\n'
    set_up(project, SHELL, iterations=1).write({"../fix/flow.toml": flow})
    run = Run(project, "../fix", "Fix add.", command=("ccl", "flow"), coder=[script_coder({"calc": sum_expression})])
    assert run.status == status

    ref = re.search(r"refs/\S+", project.ccl("undo", "--yes").stdout)[0]

    assert (project.git("branch"), project.read("calc")) == ("* main", "a - b\n")
    assert project.git("show", f"{ref}:calc") == sum_expression.strip()
