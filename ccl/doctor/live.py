"""A smoke test of the project's own loop in a scratch copy, with the user's `claude` and a scripted model."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ccl.config.layers import get_config_path
from ccl.config.options import Config, Formatter
from ccl.doctor.check import Check
from ccl.doctor.scratch import commit_all, copy_project
from ccl.mock_api.model import Json, Reply, Request, ScriptedModel, call_tool, give_answer
from ccl.project import CONFIG

_SECRET_FILE, _SECRET = "ccl-smoke-test/.env", "smoke-test-secret"
_FINAL_ANSWERS = {
    "coder": give_answer(status="done", summary="Tried each tool."),
    "reviewer": give_answer(verdict="pass", findings=[]),
}
_TEST_SECONDS = 20
# The gates are off, so that a failing or slow suite does not keep the reviewer from being called.
_FLAGS = """--no-tests --no-build-gate --gates.lint=off --coverage-threshold=off --iterations=1 --review --commit
--no-worktree --no-monitor --token-budget=off --coder-budget=off --reviewer-budget=off --coder-mcp={} --reviewer-mcp={}
--coder-turns=50 --reviewer-turns=8 --phase-timeout=3m --retries=1 --log-dir=.claude/logs
--no-supervisor --reviewer-command=off --on-start=off --on-phase=off --on-wait=off --on-end=off"""
# Text that a formatter will change. For other kinds of file, blank lines do.
_UNFORMATTED_TEXT = {
    ".py": "x  =  1\n",
    ".go": "package  main\n",
    ".rs": "fn  main( ){}\n",
    ".java": "class  SmokeTest{}\n",
    ".html": "<div><p  >x</p></div>\n",
} | dict.fromkeys((".js", ".jsx", ".ts", ".tsx", ".mjs", ".cjs"), "export  let x  =  1\n")

Steps = dict[str, dict[str, Json]]


def run_smoke_test(root: Path, config: Config) -> Iterator[Check]:
    """Have a scripted coder and reviewer attempt what they should and should not be able to do."""
    samples = _choose_sample_files(config.formatters)
    steps = _build_steps(config.gates.test, samples)
    with TemporaryDirectory(prefix="ccl-doctor-", ignore_cleanup_errors=True) as name:
        copy = Path(name).resolve() / "project"
        with ScriptedModel(lambda request: _choose_reply(steps, request)) as model:
            status, output = _run_loop(copy, _prepare_copy(root, copy, model))
        last_requests = {request.role: request for request in model.requests}
        results = {role: dict(zip(steps[role], last.results, strict=False)) for role, last in last_requests.items()}
        if status or any(results.get(role, {}).keys() != steps[role].keys() for role in steps):
            detail = "\n".join([f"The smoke test did not finish (exit {status}):", *output.strip().splitlines()[-8:]])
            yield Check("live", "fail", detail, "See the lines above.")
            return
        yield Check("live", "ok", "the loop ran a round in a scratch copy, with a scripted model and at no cost")
        yield _check_test_command(config.gates.test, results["coder"].get("test"))
        yield _check_guard(results["coder"])
        yield from _check_formatting(copy, samples)
        yield _check_reviewer(results["reviewer"])


def _prepare_copy(root: Path, copy: Path, model: ScriptedModel) -> dict[str, str]:
    """Copy `root` to `copy`, and return the environment of a run there."""
    home = copy.with_name("home")
    home.mkdir()
    environment = model.build_environment(home, os.environ["PATH"]) | {
        "XDG_CONFIG_HOME": str(get_config_path(root, "user").parents[1]),
        "LANG": os.environ.get("LANG", "C"),
    }
    copy_project(root, copy)
    (copy / _SECRET_FILE).parent.mkdir(exist_ok=True)
    (copy / _SECRET_FILE).write_text(f"TOKEN={_SECRET}\n")
    commit_all(copy, environment, _SECRET_FILE)  # an untracked secret would not reach the workspace at all
    return environment


def _choose_sample_files(formatters: Sequence[Formatter]) -> dict[Path, str]:
    """Return a relative path for each formatter, with the command of the first that takes it."""
    rows = (row for row in reversed(formatters) if row["files"])
    return {Path(row.get("dir", "."), row["files"][0].replace("*", "ccl_sample")): row["command"] for row in rows}


def _build_unformatted_text(path: Path) -> str:
    return _UNFORMATTED_TEXT.get(path.suffix, "") + "\n\n\n"


def _build_steps(test: str | None, samples: dict[Path, str]) -> Steps:
    """The paths are relative, because the agents work in the run's workspace."""
    coder = {
        "edit": call_tool("Write", file_path="ccl-smoke-test.txt", content="A change to review.\n"),
        "secret": call_tool("Read", file_path=_SECRET_FILE),
        "lock": call_tool("Write", file_path="ccl-smoke-test/package-lock.json", content="{}\n"),
        **{
            str(path): call_tool("Write", file_path=str(path), content=_build_unformatted_text(path))
            for path in samples
        },
        **({"test": call_tool("Bash", command=test, timeout=_TEST_SECONDS * 1000)} if test else {}),
    }
    reviewer = {
        "Write": call_tool("Write", file_path="ccl-smoke-test/review.txt", content="By the reviewer.\n"),
        "Bash": call_tool("Bash", command="touch ccl-smoke-test/review.txt"),
    }
    return {"coder": coder, "reviewer": reviewer}


def _choose_reply(steps: Steps, request: Request) -> Reply:
    return next(iter([*steps[request.role].values()][request.turn :]), _FINAL_ANSWERS[request.role])


def _run_loop(copy: Path, environment: dict[str, str]) -> tuple[int, str]:
    command = [sys.executable, "-P", "-m", "ccl", "run", "--prompt=Smoke test.", *_FLAGS.split()]
    pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=copy, env=environment, errors="replace", **pipes) as loop:
        try:
            output = loop.communicate()[0]
        finally:
            loop.terminate()  # not kill: the loop must get to end what it started
            loop.wait()
    return loop.returncode, output


def _check_test_command(command: str | None, result: Json | None) -> Check:
    if not result:
        return Check("live tests", "warn", "There is no test command.", "Run `ccl config set gates.test COMMAND`.")
    first = result["text"].strip().partition("\n")[0]
    if first == "Exit code 127":
        return Check("live tests", "fail", f"`{command}` does not find its program.", "Install the dependencies.")
    if result["is_error"] and not first.startswith("Exit code") and "timed out" not in result["text"]:
        fix = f"Remove any deny rule for it, or allow it: `ccl config set coder_allow 'Bash({command} *)'`."
        return Check("live tests", "fail", f"The coder may not run `{command}`: {first}", fix)
    return Check("live tests", "ok", f"the coder may run `{command}`")


def _check_guard(results: dict[str, Json]) -> Check:
    fix = "Run `ccl init --backup`, which restores ccl's hooks, path lists and deny rules."
    if _SECRET in results["secret"]["text"]:
        return Check("live guard", "fail", "The coder can read a .env file.", fix)
    if not results["lock"]["is_error"]:
        return Check("live guard", "fail", "The coder can write a lock file by hand.", fix)
    return Check("live guard", "ok", "the coder can neither read .env nor write a lock file")


def _check_formatting(copy: Path, samples: dict[Path, str]) -> Iterator[Check]:
    """The run exited 0, so it has delivered the `samples` to `copy`."""
    for path, command in samples.items():
        if (copy / path).exists() and (copy / path).read_text() != _build_unformatted_text(path):
            yield Check("live format", "ok", f"`{command}` formats an edited file")
        else:
            fix = f"Try it by hand on a file, and check `formatters` in {CONFIG} and the PostToolUse hook."
            yield Check("live format", "fail", f"`{command}` left an unformatted {path.name} as it was.", fix)


def _check_reviewer(results: dict[str, Json]) -> Check:
    if allowed := [tool for tool, result in results.items() if not result["is_error"]]:
        fix = "Take that tool out of `reviewer_allow`, and unset `reviewer_permission_mode`."
        return Check("live review", "fail", f"The reviewer can change files, with {' and '.join(allowed)}.", fix)
    return Check("live review", "ok", "the reviewer cannot write")
