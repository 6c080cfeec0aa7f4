"""lib/launcher.sh: how `bash scripts/loop.sh` finds or installs the engine."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from ccl import __version__
from ccl.scaffold.wheel import WHEEL_PATH
from tests.fake_claude import script_coder
from tests.runs import Run, set_up, wait_until
from tests.samples import SHELL
from tests.scaffold.wheelhouse import build_wheelhouse
from tests.scaffolds import LOCK

LOOP = ("bash", "scripts/loop.sh")
SYSTEM_TOOLS = ("bash", "sh", "git", "dirname", "readlink", "mkdir", "mktemp", "mv", "rm", "cp", "sleep")
# Reports how it was started, and exits with a status that nothing else uses.
FAKE_CCL = """echo "$1" >>"$HOME/starts"
[ "$1" != --version ] || { echo "ccl %s"; exit; }
printf '%%s\\n' "$0" "$@"; exit 7"""
# Installs $HOME/ccl, once $HOME/blocked is gone.
FAKE_UV = """echo "$1" >>"$HOME/uv-calls"
[ "$1" = pip ] || exit 0
mkdir bin && cp "$HOME/ccl" bin/ccl && cp "$HOME/ccl" bin/python
while [ -e "$HOME/blocked" ]; do sleep 0.02; done
[ ! -e "$HOME/offline" ] || { echo "no route to the index" >&2; exit 1; }"""


def write_executable(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def tools(project):
    """The only directory on the PATH of a project that has the scaffold. It has no ccl, uv or Python."""
    set_up(project, SHELL)
    directory = project.home / "bin"
    directory.mkdir()
    for name in SYSTEM_TOOLS:
        (directory / name).symlink_to(shutil.which(name))
    write_executable(project.home / "ccl", FAKE_CCL % __version__)
    project.env["PATH"] = str(directory)
    return directory


def list_environments(project):
    return sorted(project.home.glob(".cache/ccl/environments/*/"))


def count_installations(project):
    return project.read("../home/uv-calls").split().count("pip")


def start_loop(project):
    return subprocess.Popen(LOOP, cwd=project.root, env=project.env, stdout=subprocess.DEVNULL, start_new_session=True)


def wait_for_installations(project, count):
    wait_until(lambda: len(list(project.home.glob(".cache/ccl/environments/*/bin/python"))) == count)


@pytest.mark.parametrize(("has_metadata", "expected_starts"), [(True, ["loop"]), (False, ["--version", "loop"])])
def test_a_ccl_of_the_same_version_on_path_gets_the_arguments(project, tools, has_metadata, expected_starts):
    write_executable(project.home / "venv/bin/ccl", FAKE_CCL % __version__)
    (tools / "ccl").symlink_to("../venv/bin/ccl")
    if has_metadata:
        metadata = f"venv/lib/python3.12/site-packages/claude_code_loops-{__version__}.dist-info"
        (project.home / metadata).mkdir(parents=True)
    result = project.call("bash", "loop.sh", "a b.md", "", cwd="scripts")

    assert (result.returncode, result.stdout.splitlines()[1:]) == (7, ["loop", "loop.sh", "a b.md", ""])
    assert project.read("../home/starts").split() == expected_starts
    assert list_environments(project) == []


def test_another_version_on_path_gives_way_to_the_wheel_which_is_installed_once(project, tools):
    write_executable(tools / "ccl", FAKE_CCL % "0.1.0")
    write_executable(tools / "uv", FAKE_UV)
    first, second = project.call(*LOOP), project.call(*LOOP)

    [environment] = list_environments(project)
    assert first.stdout == second.stdout == f"{environment}/bin/ccl\nloop\nscripts/loop.sh\n"
    assert (second.returncode, second.stderr, count_installations(project)) == (7, "", 1)


@pytest.mark.parametrize("change", ["another wheel", "a removed Python"])
def test_a_cached_environment_that_no_longer_fits_is_not_used(project, tools, change):
    write_executable(tools / "uv", FAKE_UV)
    first = project.call(*LOOP)
    if change == "another wheel":
        project.write({WHEEL_PATH: "another build"})
    else:
        (list_environments(project)[0] / "bin/python").unlink()
    second = project.call(*LOOP)

    assert (second.returncode, count_installations(project)) == (7, 2)
    assert first.stdout != second.stdout


def test_concurrent_first_starts_both_succeed(project, tools):
    write_executable(tools / "uv", FAKE_UV)
    (project.home / "blocked").touch()
    processes = [start_loop(project), start_loop(project)]
    wait_for_installations(project, 2)
    (project.home / "blocked").unlink()

    assert [process.wait(30) for process in processes] == [7, 7]
    assert (project.call(*LOOP).returncode, count_installations(project)) == (7, 2)


def test_a_killed_installation_is_never_used(project, tools):
    write_executable(tools / "uv", FAKE_UV)
    (project.home / "blocked").touch()
    process = start_loop(project)
    wait_for_installations(project, 1)
    [incomplete] = list_environments(project)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    (project.home / "blocked").unlink()
    result = project.call(*LOOP)

    assert result.returncode == 7 and str(incomplete) not in result.stdout


def test_a_failed_installation_shows_the_cause_and_leaves_nothing(project, tools):
    write_executable(tools / "uv", FAKE_UV)
    (project.home / "offline").touch()
    result = project.call(*LOOP)

    assert (result.returncode, result.stdout, list_environments(project)) == (2, "", [])
    assert "no route to the index" in result.stderr and "cannot install" in result.stderr


@pytest.mark.parametrize(
    ("files", "message"),
    [({}, "uv, or Python 3.11 or later"), ({WHEEL_PATH: None}, ".whl is missing"), ({LOCK: "{}"}, "names no version")],
)
def test_what_is_missing_is_named(project, tools, files, message):
    write_executable(tools / "python3", "exit 1")  # fails the version probe
    result = project.write(files).call(*LOOP)

    assert result.returncode == 2 and message in result.stderr


@pytest.mark.thorough
def test_a_clone_without_ccl_runs_a_task(project, tmp_path_factory):
    set_up(project, SHELL).commit().git("clone", "-q", ".", "../clone")
    project.root = project.home.parent / "clone"
    directories = [name for name in project.env["PATH"].split(os.pathsep) if not Path(name, "ccl").exists()]
    write_executable(project.home / "bin/python3", f'exec {Path(sys.executable).resolve()} "$@"')
    wheelhouse = build_wheelhouse(tmp_path_factory.mktemp("wheelhouse"))
    env = {"PATH": os.pathsep.join([str(project.home / "bin"), *directories]), "PIP_COMPILE": "0"}
    env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheelhouse), "UV_OFFLINE": "1", "UV_FIND_LINKS": str(wheelhouse)}
    run = Run(project, "task.md", command=LOOP, env=env, coder=[script_coder(SHELL.fixed)])

    assert run.result == ("verified", 0)
    assert "installing ccl" in run.stderr
    assert project.git("show", "ccl/task:calc") == "a + b"
