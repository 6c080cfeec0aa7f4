"""The tools, the login and the repository."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from ccl.doctor.check import Check, convert_error
from ccl.errors import CclError
from ccl.git import find_root
from ccl.scaffold.lock import parse_version

_MINIMUM_VERSIONS = {"bash": "3.2", "git": "2.25", "jq": "1.6"}
_TESTED_CLAUDE = "2.1.358"
# The loop also uses --max-turns, which `claude --help` does not list.
_FLAGS = """--print --agent --model --tools --json-schema --output-format --verbose --max-budget-usd --permission-mode
--settings --strict-mcp-config --mcp-config --append-system-prompt --effort --resume --allowedTools"""
_TIMEOUT_SECONDS = 60


def check_machine(root: Path) -> Iterator[Check]:
    """Check what a run needs besides the scaffold."""
    yield from (_check_tool(root, name, minimum) for name, minimum in _MINIMUM_VERSIONS.items())
    claude = _check_claude(root)
    yield claude
    if claude.status == "ok":
        yield _check_login(root)
    if shutil.which("git"):
        yield _check_repository(root)


def run_query(root: Path, *command: str) -> subprocess.CompletedProcess[str]:
    """Run a program that only reports. One that hangs or cannot start counts as failed."""
    try:
        return subprocess.run(
            command,
            cwd=root,
            env=os.environ | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "NO_COLOR": "1"},
            input="",
            capture_output=True,
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 1, "", str(error))


def _check_tool(root: Path, name: str, minimum: str) -> Check:
    fix = f"Install {name} {minimum} or later (`brew install {name}`, `apt install {name}`)."
    if name == "jq":
        fix += " The hooks need it, and the guard hook denies every edit without it."
    if not shutil.which(name):
        return Check(name, "fail", f"{name} is not on PATH.", fix)
    version = parse_version(run_query(root, name, "--version").stdout)
    if version and version < parse_version(minimum):
        return Check(name, "fail", f"{name} {_format_version(version)} is too old.", fix)
    return Check(name, "ok", _format_version(version) or "version unknown")


def _check_claude(root: Path) -> Check:
    install = "Install Claude Code (`npm install -g @anthropic-ai/claude-code`)."
    if not shutil.which("claude"):
        return Check("claude", "fail", "claude is not on PATH.", install)
    result = run_query(root, "claude", "--version")
    if result.returncode:
        return Check("claude", "fail", f"`claude --version` fails: {result.stderr.strip()}", install)
    version = parse_version(result.stdout)
    if version < parse_version(_TESTED_CLAUDE):
        known = re.findall(r"--[\w-]+", run_query(root, "claude", "--help").stdout)
        if missing_flags := [flag for flag in _FLAGS.split() if flag not in known]:
            detail = f"Claude Code {_format_version(version)} is too old: it lacks {', '.join(missing_flags)}."
            return Check("claude", "fail", detail, f"Run `claude update`. ccl is tested with {_TESTED_CLAUDE}.")
    return Check("claude", "ok", _format_version(version))


def _check_login(root: Path) -> Check:
    result = run_query(root, "claude", "auth", "status")
    if result.returncode:
        fix = "Run `claude auth login`, or set ANTHROPIC_API_KEY."
        return Check("login", "fail", "Claude Code is not logged in.", fix)
    try:
        status = json.loads(result.stdout)
    except json.JSONDecodeError:
        status = {}
    if source := status.get("apiKeySource"):
        return Check("login", "ok", f"runs are billed to the API key in {source}")
    return Check("login", "ok", f"logged in ({status.get('authMethod', 'method unknown')})")


def _check_repository(root: Path) -> Check:
    try:
        find_root(root)
    except CclError as error:
        return convert_error("repository", error, "Run `git init`.")
    if run_query(root, "git", "var", "GIT_COMMITTER_IDENT").returncode:
        fix = 'Run `git config --global user.name "Your Name"` and `git config --global user.email you@example.com`.'
        return Check("repository", "fail", "git does not know who you are, so a run cannot commit.", fix)
    return Check("repository", "ok", str(root))


def _format_version(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
