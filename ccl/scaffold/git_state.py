"""What runs keep in a repository's git directories, under `ccl/`."""

import shutil
from pathlib import Path
from typing import NamedTuple

from ccl.event_log.layout_migrations import list_kept_copies
from ccl.git import Git

# These files are the user's. `node --test` searches .git too, and skips only directories named node_modules.
DISPLACED_DIRECTORY = "ccl/node_modules/displaced"


class WorkTree(NamedTuple):
    """A work tree and its own git directory."""

    root: Path
    git_directory: Path


def list_work_trees(root: Path) -> list[WorkTree]:
    """Return the work trees of the repository in `root`, that of `root` first. Outside a repository there are none."""
    if not (root / ".git").exists():
        return []
    lines = Git(root).query("worktree", "list", "--porcelain").split("\n")
    roots = [root, *(Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree "))]
    git_directories = {path: Git(path).query("rev-parse", "--absolute-git-dir") for path in roots}
    return [WorkTree(path, Path(name)) for path, name in git_directories.items() if name and (path / ".git").exists()]


def remove_git_state(git_directory: Path) -> list[Path]:
    """Delete `ccl/` in `git_directory`, except for copies of the user's files. Returns their paths."""
    copies = [copy for directory in git_directory.glob("ccl/runs/*") for copy in list_kept_copies(directory)]
    copies += git_directory.glob(DISPLACED_DIRECTORY)
    _remove_except(git_directory / "ccl", copies)
    return copies


def _remove_except(path: Path, kept: list[Path]) -> None:
    if path in kept:
        return
    if any(each.is_relative_to(path) for each in kept):
        for child in path.iterdir():
            _remove_except(child, kept)
    elif path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
