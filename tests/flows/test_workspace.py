"""Flows that change files: `code` steps, and calls that may write."""

import json

import pytest

from tests.fake_claude import STARTS, emit_result, script_coder
from tests.plans.builders import list_branches
from tests.runs import Run, set_up
from tests.samples import SHELL

COMMAND = ("ccl", "flow")
STEPS = {
    "write": 'role = "writer"',
    "read": 'role = "reader"',
    "code": 'kind = "code"\nwhen = "enabled"\noptions.iterations = 1',
}
ROLES = {"write": "writer", "read": "reader"}
TOOLS = {"writer": '["Edit(notes/**)", "Edit(.tox/report)", "Bash(sh *)"]', "reader": '["Read"]'}


def set_up_flow(project, *kinds):
    """Write a flow with a step of each of the `kinds`, in a project with an ignored file and an untracked one."""
    roles = {ROLES[kind] for kind in kinds if kind in ROLES}
    tables = [f'[roles.{role}]\ninstructions = "Work."\ntools = {TOOLS[role]}' for role in roles]
    tables += [f'[[steps]]\nname = "step{index}"\n{STEPS[kind]}' for index, kind in enumerate(kinds)]
    files = {"flow.toml": "\n".join(["vars.enabled = true", *tables]), ".gitignore": "notes/\n", "README": "Old.\n"}
    return set_up(project, SHELL, files).write({"notes/old.md": "Mine.\n", "untracked.txt": "Mine.\n"})


def run_script(script):
    """A fake call that answers with the output of `script`."""
    answer = emit_result({"text": "OUTPUT"}).replace("OUTPUT", "'\"$output\"'")
    return f"{STARTS}output=$({{ {script}; }} | tr '\\n' ' ')\n{answer}"


def test_a_call_that_writes_starts_from_the_dirty_tree_and_all_its_output_is_applied(project):
    set_up_flow(project, "read", "write", "read").write({"README": "Dirty.\n", "notes/kept.md": "Kept.\n"})
    writer = """git diff --name-only; rm notes/kept.md test.sh; mkdir .tox
        echo New. | tee notes/new.md .tox/report .tox/cache | tee -a README untracked.txt notes/old.md"""
    calls = [run_script("pwd"), run_script(writer), run_script(f"cat notes/new.md; ls {project.root}/notes")]
    run = Run(project, "./", "Go", "--json", command=COMMAND, coder=calls)

    assert run.result == ("answered", 0)
    before, during, after = (value["text"].split() for value in json.loads(run.stdout)["values"].values())
    assert (before, "README" in during, after) == ([str(project.root)], True, ["New.", "kept.md", "old.md"])
    assert [project.read(name) for name in ("notes/new.md", ".tox/report")] == ["New.\n"] * 2
    assert [project.read(name) for name in ("notes/old.md", "untracked.txt")] == ["Mine.\nNew.\n"] * 2
    assert (project.read("README"), project.read("notes/kept.md")) == ("Dirty.\nNew.\n", "Kept.\n")
    assert not any((project.root / name).exists() for name in ("test.sh", ".tox/cache"))
    assert (list_branches(project), project.git("diff", "--cached")) == (["main"], "")
    assert list(project.home.glob(".local/share/ccl/workspaces/*")) == []


def test_output_that_would_overwrite_an_edit_is_kept_on_a_branch(project):
    writer = f"echo Agent. | tee notes/old.md notes/new.md; echo Edited. >{project.root}/notes/old.md"
    run = Run(set_up_flow(project, "write"), "./", "Go", command=COMMAND, coder=[run_script(writer)])

    [branch, _] = list_branches(project)
    assert (run.result, project.read("notes/old.md")) == (("answered", 0), "Edited.\n")
    assert [project.git("show", f"{branch}:notes/{name}.md") for name in ("old", "new")] == ["Agent."] * 2
    assert f"on the branch {branch}" in run.stderr


def test_an_unfinished_flow_leaves_the_checkout_alone_and_its_resume_has_the_output(project):
    checkout = set_up_flow(project, "write", "read").read_checkout()
    run = Run(project, "./", "Go", "--token-budget=0.1", command=COMMAND, coder=[run_script("echo New. >notes/new.md")])

    assert (run.result, project.read_checkout()) == (("budget", 1), checkout)
    assert run.summary["workspace"] in run.stderr

    project.write({"notes/old.md": "Edited.\n"})
    resumed = Run(project, "--resume", "--token-budget=1", command=COMMAND, coder=[run_script("cat notes/new.md")])

    assert (resumed.result, resumed.stdout.strip()) == (("answered", 0), "New.")
    assert (project.read("notes/new.md"), project.read("notes/old.md")) == ("New.\n", "Edited.\n")


@pytest.mark.parametrize(("branch", "flags"), [("main", []), ("feature", []), ("main", ["--no-commit"])])
def test_code_steps_build_on_each_other_and_later_calls_see_their_change(project, branch, flags):
    set_up_flow(project, "write", "code", "code", "read").git("switch", "-qC", branch)
    reader = run_script(f"cat calc second notes/new.md {project.root}/calc")
    calls = [
        run_script("echo New. >notes/new.md"),
        script_coder(SHELL.fixed),
        script_coder({"second": "Second.\n"}),
        reader,
    ]
    run = Run(project, "./", "Go", *flags, command=COMMAND, coder=calls)

    assert (run.result, run.stdout.strip()) == (("answered", 0), "a + b Second. New. a - b")
    assert [project.read(name) for name in ("calc", "second", "notes/new.md")] == ["a + b\n", "Second.\n", "New.\n"]
    assert project.git("log", "--format=", "--name-only", f"{run.summary['base']}..").split() == (
        [] if flags else ["second", "calc"]
    )
    assert len(list_branches(project)) == (1 if flags else 2)

    assert project.ccl("undo", "--yes").returncode == 0
    assert project.read("calc") == "a - b\n"


def test_only_a_code_step_needs_a_clean_tree_and_it_starts_from_what_the_user_then_commits(project):
    set_up_flow(project, "write", "code").write({"README": "Dirty.\n"})
    run = Run(project, "./", "Go", command=COMMAND, coder=[run_script("echo New. >notes/new.md")])

    assert (run.result, "uncommitted changes:\n  README" in run.stderr) == (("setup", 2), True)

    project.write({"notes/old.md": "Edited.\n"}).git("commit", "-qm", "By the user", "README")
    resumed = Run(project, "--resume", command=COMMAND, coder=[script_coder(SHELL.fixed)])

    assert resumed.result == ("answered", 0)
    assert project.git("diff", "--name-only", "main", "HEAD") == "calc"
    assert (project.read("notes/new.md"), project.read("notes/old.md")) == ("New.\n", "Edited.\n")


def test_the_work_of_a_failed_code_step_is_not_delivered_when_a_resume_skips_it(project):
    checkout = set_up_flow(project, "read", "code").read_checkout()
    run = Run(project, "./", "Go", command=COMMAND, coder=[run_script("echo Hello."), script_coder({"calc": "0\n"})])

    assert run.result == ("iterations", 1)
    assert Run(project, "--resume", "--var=enabled=no", command=COMMAND).result == ("answered", 0)
    assert project.read_checkout() == checkout


def test_a_resume_can_permit_the_test_changes_of_a_code_step(project):
    coder = [script_coder({"calc": "a * b\n", "test.sh": "grep -qF '*' calc\n"})]
    set_up_flow(project, "code").write({"flow.toml": '[[steps]]\nname = "fix"\nkind = "code"\n'}).commit()
    run = Run(project, "./", "Go", command=COMMAND, coder=coder)

    assert (run.result, project.read("calc")) == (("tests-changed", 3), "a - b\n")

    resumed = Run(project, *run.stderr.split("ccl run ")[1].split())

    assert (resumed.result, resumed.coder, project.read("calc")) == (("answered", 0), [], "a * b\n")


def test_a_code_step_keeps_to_its_own_budget_until_the_flow_is_given_one(project):
    set_up_flow(project, "code").write({"flow.toml": project.read("flow.toml") + "\noptions.token_budget = 0.05"})
    run = Run(project.commit(), "./", "Go", command=COMMAND, coder=[script_coder(SHELL.fixed, cost=0.1)])

    assert (run.result, run.reviewer) == (("budget", 1), [])
    assert float(run.coder[0].get_flag("--max-budget-usd")) == 0.05
    assert Run(project, "--resume", "--token-budget=2").result[1] == 0
