"""Bad input is refused with its cause before any model call, and odd input works."""

import json

import pytest

from tests.fake_claude import STARTS, script_coder
from tests.project import Project
from tests.runs import Run, set_up, wait_until
from tests.samples import SHELL

FIX = script_coder(SHELL.fixed)


def assert_refused(run, *phrases):
    assert run.status == 2
    assert run.coder == []
    for phrase in phrases:
        assert phrase in run.stderr + run.stdout
    assert run.project.git("branch", "--format=%(refname:short)") == "main"


@pytest.mark.parametrize(
    ("arguments", "files", "phrase"),
    [
        (["task.md", "--iteratons", "3"], {}, "Did you mean --iterations?"),
        (["task.md", "--iterations", "many"], {}, '"many" is not valid'),
        (["task.md", "--gate-timeout"], {}, "needs a value"),
        (["task.md", "--permission-mode=bypassPermissions"], {}, "must be one of"),
        (["task.md"], {".claude/ccl/ccl.json": '{"gates": {"tset": "x"}}'}, "Did you mean gates.test?"),
        (["task.md"], {".claude/ccl/ccl.json": '{"iterations": 3,}'}, "ccl.json is not valid JSON"),
        (["task.md"], {".claude/ccl/ccl.json": '{"version": 2}'}, "has version 2"),
        (["--no-review"], {}, "Give one task"),
        (["nope.md"], {}, "cannot read the task file nope.md"),
        (["task.md"], {"task.md": "\r\n \n"}, "is empty"),
        (["task.md"], {"task.md": "Fix add.".encode("utf-16")}, "not UTF-8"),
        (["task.md"], {"task.md": "x" * 1_100_000}, "limit of 1 MB"),
        (["task.md"], {"task.md": "Fix.\nCheck: that it works"}, "needs that, which is not installed"),
        (["task.md", "--gates-test", "no-such-runner"], {}, "not installed: no-such-runner"),
        (["task.md", "--gates-test", "python3 -m no_such_runner"], {}, "not installed"),
        (["task.md", "--reviewer-agent", "nobody"], {}, "No agent is named nobody"),
        (["--resume"], {}, "is no run"),
        (["task.md", "--start-ahead"], {}, "removed"),
        (["task.md"], {".claude/ccl/prompts/findings.md": "Fix {{}}"}, "findings.md is not a valid Jinja template"),
    ],
)
def test_bad_input_is_refused(project, arguments, files, phrase):
    assert_refused(Run(set_up(project, SHELL).write(files), *arguments), phrase)


def test_uncommitted_edits_are_named_with_the_ways_on(project):
    set_up(project, SHELL, {"staged": "", "CLAUDE.md": "Mine.\n", "task.md": "Old."}).write(
        {"calc": "a * b", "staged": "x"}
    )
    project.git("add", "staged")
    run = Run(project)

    assert_refused(run, "  calc\n", "  staged\n", "Commit", "stash", "--worktree", "--no-commit")
    assert "CLAUDE.md" not in run.stderr
    assert "task.md" not in run.stderr


def test_no_git_identity_is_refused(project):
    set_up(project, SHELL)
    (project.home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")

    assert_refused(Run(project), "user.email")


def test_a_run_that_is_running_cannot_be_resumed(project):
    go = project.directory / "go"
    first = Run(set_up(project, SHELL), coder=[f"{STARTS}until [ -e {go} ]; do sleep 0.05; done\n{FIX}"], wait=False)
    wait_until(lambda: first.coder)
    second = Run(project, "--resume")
    go.touch()

    assert second.status == 2
    assert f"still running (pid {first.process.pid})" in second.stderr
    assert first.wait().result == ("verified", 0)


def test_layers_resolve_in_order_and_dry_run_names_each_source(project):
    set_up(project, SHELL)
    saved = '\ufeff{"Coder-Turns": 3,\r\n"reviewer": {"turns": 3}, "retries": 3, "no_commit": true}'
    user = project.home / ".config/ccl/ccl.json"
    user.parent.mkdir(parents=True)
    user.write_text(json.dumps({"iterations": 2, "coder_turns": 2, "reviewer_turns": 2, "retries": 2}))
    project.write({".claude/ccl/ccl.json": saved})
    run = Run(project, "--dry-run", "--retries=5", env={"CCL_REVIEWER_TURNS": "4", "CCL_RETRIES": "4"})

    rows = {line.split()[0]: line.split()[1:] for line in run.stdout.splitlines()}
    assert rows["max_wait"] == ['"6h"', "(default)"]
    assert rows["iterations"] == ["2", "(user)"]
    assert rows["coder_turns"] == ["3", "(project)"]
    assert rows["commit"] == ["false", "(project)"]
    assert rows["reviewer_turns"] == ["4", "(environment)"]
    assert rows["retries"] == ["5", "(flag)"]
    assert not (project.root / ".claude/logs").exists()


def test_odd_names_and_text_stay_text_from_a_subdirectory(tmp_path):
    project = Project(tmp_path, name="my 'répo' \"x\" $(y) [z]")
    text = "# Fix `touch a` $(touch b) & {{}} é€😀\n\n" + "Ça marche? " * 900 + "\n/help\\n\n"
    names = ["new 'ü\" $(touch c).txt", "-rf", ":(odd)*", "two\nlines", "back\\slash"]
    set_up(project, SHELL).write({"sub dir/tâche 1.md": "\ufeff" + text.replace("\n", "\r\n"), 'my "own" ñ': "mine"})
    work = script_coder(SHELL.fixed | dict.fromkeys(names, "x"), summary="--amend $(touch d) é" * 300)
    run = Run(project, "tâche 1.md", cwd="sub dir", coder=[work])

    assert run.result == ("verified", 0)
    assert text in run.coder[0].prompt
    assert text in run.reviewer[0].prompt
    assert run.committed == {"calc", *names}
    assert project.git("log", "-1", "--format=%s") == "Fix `touch a` $(touch b) & {{}} é€😀"
    assert "\ufffd" not in (run.directory / "events.jsonl").read_text()
    assert not [name for name in "abcd" if list(project.root.rglob(name))]


def test_a_prompt_replaces_a_file_and_the_log_directory_can_move(project):
    run = Run(set_up(project, SHELL), "--prompt", "--Fix add!", "--log-dir", "my logs", coder=[FIX])

    assert run.status == 0
    assert project.git("branch", "--show-current") == "ccl/fix-add"
    assert project.git("show", "--format=", "--name-only") == "calc"
    assert json.loads(project.ccl("history", "--json", "--log-dir", "my logs").stdout)[0]["outcome"] == "verified"


def test_a_repository_with_no_commits_works(project):
    project.write({"test.sh": SHELL.files["test.sh"], "task.md": "Write add."}).ccl("init", "--no-interactive")
    run = Run(project, "task.md", "--gates-test", "sh test.sh", coder=[script_coder(SHELL.fixed)])

    assert run.result == ("verified", 0)
    assert run.committed == {"calc"}
    assert (project.git("branch", "--show-current"), project.read("calc")) == ("ccl/task", "a + b\n")


@pytest.mark.parametrize(
    ("command", "branch"),
    [
        ("switch --detach", "ccl/task"),
        ("switch -c topic", "topic"),
        ("branch ccl/task", "ccl/task-2"),
        ("branch ccl", "ccl-task"),
    ],
)
def test_the_branch_that_a_run_works_on(project, command, branch):
    set_up(project, SHELL).git(*command.split())
    run = Run(project, coder=[FIX])

    assert run.result == ("verified", 0)
    assert project.git("branch", "--show-current") == run.summary["branch"] == branch
