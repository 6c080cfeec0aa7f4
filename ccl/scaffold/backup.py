"""A copy of `.claude/`, made before it is overwritten."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from ccl.changes import Change

# Large, and never overwritten.
_EXCLUDED_NAMES = ("logs", "worktrees")


def allocate_backup_directory(root: Path) -> Path:
    """Return a path that no backup has yet."""
    name = time.strftime(".claude.backup-%Y%m%d-%H%M%S")
    directories = (root / (f"{name}-{number}" if number > 1 else name) for number in count(1))
    return next(directory for directory in directories if not directory.exists())


@contextmanager
def create_backup(root: Path, directory: Path, changes: list[Change]) -> Iterator[None]:
    """Make the backup for a block that writes `changes`. If that fails and so changes nothing, the backup goes too."""
    try:
        _copy_files(root, directory, changes)
        yield
    except BaseException:
        shutil.rmtree(directory, ignore_errors=True)
        raise


def _copy_files(root: Path, directory: Path, changes: list[Change]) -> None:
    claude_directory = root / ".claude"
    shutil.copytree(
        claude_directory,
        directory,
        symlinks=True,
        ignore=lambda parent, _: _EXCLUDED_NAMES if parent == str(claude_directory) else (),
    )
    for change in changes:
        if change.before is not None and not (root / change.path).resolve().is_relative_to(claude_directory.resolve()):
            copy = directory / "outside" / change.path.lstrip("/")  # the user's own config has an absolute path
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(root / change.path, copy)
    # The project's patterns for private files, such as .claude/settings.local.json, do not match the copies.
    if not (ignore := directory / ".gitignore").is_symlink():
        with ignore.open("a") as file:
            file.write("\n*\n")
