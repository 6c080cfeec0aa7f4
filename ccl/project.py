"""Locations in the package and in a user's repository."""

import os
from pathlib import Path

from ccl.errors import CclError

PACKAGE = Path(__file__).parent
TEMPLATES = PACKAGE / "templates"
STACKS = PACKAGE / "stacks"

CONFIG = ".claude/ccl/ccl.json"
LOCK = ".claude/ccl/lock.json"
SETTINGS = ".claude/settings.json"

GATES = ("build", "lint", "test", "coverage")


def find_project(start: Path) -> Path:
    """Return the top of the work tree, without git. Outside one: the directory that has a scaffold, or `start`."""
    start = start.resolve()
    candidates = (path for marker in (".git", LOCK) for path in (start, *start.parents) if (path / marker).exists())
    return next(candidates, start)


def resolve_directory(name: str | os.PathLike[str]) -> Path:
    """Return the absolute path of the directory `name`."""
    if not Path(name).is_dir():
        raise CclError(f"{name} is not a directory.")
    return Path(name).resolve()


def format_path(start: Path, path: Path) -> str:
    """Return `path` as a message shows it: relative to `start`, if it is below that."""
    return str(path.relative_to(start) if path.is_relative_to(start) else path)


def find_relative_path(root: Path, path: Path) -> str:
    """Return `path` relative to `root`, or "" if it is outside. Links above the file are followed."""
    resolved = path.absolute().parent.resolve() / path.name
    return resolved.relative_to(root).as_posix() if resolved.is_relative_to(root) and path.name != ".." else ""


def build_missing_scaffold_error(root: Path) -> CclError:
    """Return the error of a command that needs the scaffold."""
    return CclError(f"ccl is not set up in {root}. Run `ccl init` first.")


def get_claude_home() -> Path:
    """Return the directory of the user's own Claude Code settings and agents."""
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
