"""A run commits its own change, and nothing of the user's."""

from pathlib import Path

import pytest

from tests.fake_claude import script_coder
from tests.runs import Run, set_up
from tests.samples import PYTEST, SHELL

FIX = script_coder(SHELL.fixed)


def install_hook(project, name, script):
    project.write({f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (project.root / ".git/hooks" / name).chmod(0o755)


def stored_text(project):
    """All that is in git objects, and in the files under .git and .claude."""
    objects = project.call("git", "cat-file", "--batch-all-objects", "--batch").stdout
    files = [
        path for directory in (".git", ".claude") for path in (project.root / directory).rglob("*") if path.is_file()
    ]
    return objects + "".join(path.read_text(errors="replace") for path in files)


def test_untracked_files_secrets_and_caches_are_never_committed(project):
    set_up(project, PYTEST, gates={"test": "echo $$ >gate.out; python3 -m pytest"})
    project.write({".env": "KEY=hunter2", "keys/prod.pem": "hunter2", "notes.txt": "mine"})
    run = Run(
        project, coder=[script_coder(PYTEST.fixed, sh="python3 -m pytest; echo more >gate.out; cp .env .env.bak")]
    )

    assert run.result == ("verified", 0)
    assert run.committed == {"calc.py"}
    assert "hunter2" not in stored_text(project)
    assert project.git("diff", "--cached", "--name-only") == ""


def test_the_users_untracked_and_ignored_files_stay_whatever_the_coder_does_to_its_copies(project):
    files = {"notes.txt": "notes", "gone.txt": "gone", "local.cfg": "local", ".env": "KEY=hunter2"}
    set_up(project, SHELL, {".gitignore": "*.cfg\n"}).write(files)
    run = Run(project, coder=[script_coder(SHELL.fixed | dict.fromkeys(files, "changed") | {"gone.txt": None})])

    assert run.result == ("verified", 0)
    assert run.committed == {"calc"}
    assert {name: project.read(name) for name in files} == files
    assert run.summary["left_out"] == sorted(files)
    assert not [path for path in run.directory.rglob("*") if path.is_file() and "hunter2" in path.read_text()]


def test_a_coders_commit_of_the_users_files_reaches_no_branch(project):
    set_up(project, SHELL).write({".env": "KEY=hunter2", "notes.txt": "mine"})
    run = Run(project, coder=[script_coder(SHELL.fixed, sh="git add -A && git commit -qm all")])

    assert run.result == ("verified", 0)
    assert run.committed == {"calc"}
    assert project.git("diff", "--cached", "--name-only") == ""
    assert project.read("notes.txt") == "mine"


def test_history_that_the_coder_rewrote_stays_whole(project):
    base = set_up(project, SHELL).git("rev-parse", "HEAD")
    run = Run(project, coder=[script_coder(SHELL.fixed, sh="git commit -qa --amend -m rewritten")])

    assert run.result == ("verified", 0)
    assert project.git("rev-parse", "HEAD^") == base


def test_a_rejecting_hook_is_a_failing_gate_and_never_sees_the_key(project):
    set_up(project, SHELL)
    install_hook(project, "pre-commit", 'test ! -e junk || { echo "No junk, please. [$ANTHROPIC_API_KEY]"; exit 1; }')
    run = Run(project, coder=[script_coder(SHELL.fixed | {"junk": "x"}), script_coder({"junk": None})])

    assert run.result == ("verified", 0)
    assert "No junk, please. []" in run.coder[1].prompt
    assert len(run.reviewer) == 1
    assert run.committed == {"calc"}
    assert project.git("status", "--porcelain", "-uno") == ""


@pytest.mark.parametrize("then", ["exit 1", "git add calc", "true"], ids=["rejects", "stages", "leaves"])
def test_a_formatting_hook_costs_no_round(project, then):
    set_up(project, SHELL)
    install_hook(project, "pre-commit", f"grep -q ' ' calc || exit 0\necho a+b >calc\n{then}")
    run = Run(project, coder=[FIX])

    assert run.result == ("verified", 0)
    assert len(run.coder) == 1
    assert project.git("show", "HEAD:calc") == "a+b"
    assert project.git("status", "--porcelain", "-uno") == ""


def test_no_commit_applies_the_change_to_a_dirty_tree(project):
    head = set_up(project, SHELL, {"wip": "old"}).write({"wip": "my edit"}).git("rev-parse", "HEAD")
    run = Run(project, "task.md", "--no-commit", coder=[FIX])

    assert run.result == ("verified", 0)
    assert project.git("rev-parse", "HEAD") == head
    assert project.git("branch", "--show-current") == "main"
    assert project.read("wip") == "my edit"
    assert "my edit" not in run.reviewer[0].prompt


def test_what_a_gate_rewrites_is_not_the_coders_change(project):
    set_up(project, SHELL, {"stamp": "old"}, gates={"test": "sh test.sh", "build": "echo $$ >stamp"})
    run = Run(project, coder=[script_coder({"calc": "a * b"}), FIX])

    assert run.result == ("verified", 0)
    assert run.committed == {"calc"}
    assert project.read("stamp") == "old"


def test_output_sent_to_a_file_in_the_project_is_left_alone(project):
    run = Run(set_up(project, SHELL), "ccl run task.md >run.log 2>&1", command=("bash", "-c"), coder=[FIX])

    assert run.result == ("verified", 0)
    assert run.summary["files"] == ["calc"]
    assert project.read("run.log").startswith("Run ")
    assert "verified:" in project.read("run.log")


def test_a_change_inside_a_submodule_cannot_be_delivered(project):
    inner = type(project)(project.directory, "inner").commit({"calc": "a - b"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(inner.root), "lib")
    set_up(project, SHELL, SHELL.replace_text("test.sh", "cat calc", "cat lib/calc"), iterations=2)
    run = Run(project, coder=[script_coder({"lib/calc": "a + b", "README": "x"})])

    assert run.result == ("iterations", 1)
    assert "lib/calc" in run.coder[1].prompt
    assert project.read("lib/calc") == "a - b"


def test_a_worktree_leaves_the_checkout_alone_and_tests_its_own_code(project):
    files = {"calc.py": None, "src/calc.py": PYTEST.files["calc.py"]}
    sample = type(PYTEST)({name: text for name, text in (PYTEST.files | files).items() if text}, "src/calc.py", "", "")
    set_up(project, sample, setup="touch prepared", gates={"test": "test -e prepared && python3 -m pytest"})
    project.write({"src/calc.py": "# my edit\n" + sample.files["src/calc.py"]})
    before = project.git("status", "--porcelain")
    # What an editable install does: it puts the user's checkout on the import path.
    (project.home / "sitecustomize.py").write_text(f"import sys; sys.path.append('{project.root}/src')")
    run = Run(
        project,
        "task.md",
        "--worktree",
        "--iterations=1",
        coder=[script_coder({"x": "x"})],
        env={"PYTHONPATH": str(project.home)},
    )
    assert run.result == ("iterations", 1)

    run = Run(
        project, "--resume", "--iterations=2", coder=[script_coder(sample.fixed)], env={"PYTHONPATH": str(project.home)}
    )
    assert run.result == ("verified", 0)
    assert run.committed == {"x", "src/calc.py"}
    assert project.git("status", "--porcelain") == before
    assert project.git("branch", "--show-current") == "main"
    assert project.read("src/calc.py").startswith("# my edit")
    assert not Path(run.summary["workspace"]).exists()


@pytest.mark.parametrize("committed", [False, True], ids=["cached", "committed"])
def test_compiled_python_is_neither_stale_nor_a_change(project, committed):
    set_up(project, PYTEST).call("python3", "-m", "compileall", "-q", "calc.py")
    if committed:
        project.commit()
    # Python tells a source by its size and its second.
    edit = "cp -p calc.py ../old; sed 's/a - b/a + b/' ../old >calc.py; "
    run = Run(
        project,
        coder=[script_coder(sh=edit + ("touch -t 203001010000" if committed else "touch -r ../old") + " calc.py")],
    )

    assert run.result == ("verified", 0)
    assert (run.committed, run.summary["kept"]) == ({"calc.py"}, [])


def test_scripts_that_are_not_committed_yet_are_no_part_of_the_change(project):
    coder = [script_coder(SHELL.fixed, sh="echo '# edited' >>scripts/lib/stopping.sh")]
    run = Run(set_up(project, SHELL), "task.md", "--no-commit", coder=coder)

    assert run.result == ("verified", 0)
    assert run.summary["files"] == ["calc"]
    assert "# edited" not in run.reviewer[0].prompt + project.read("scripts/lib/stopping.sh")
