"""Sorts the untracked and ignored files of a work tree into dependencies, caches, secrets and the rest."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from ccl.git import Git
from ccl.workspace.filesystem import list_directory
from ccl.workspace.scaffold import Scaffold


class UntrackedPaths(NamedTuple):
    """`files` holds links and directories too. A path in `dependencies` stands for all that is below it."""

    files: list[str]
    dependencies: list[str]
    secrets: list[str]


def list_untracked_entries(git: Git, prefix: str = "") -> list[str]:
    """Return the outermost paths that the index of `git` lacks, ignored or not."""
    return [prefix + path.removesuffix("/") for path in git.list_entries("ls-files", "-z", "--others", "--directory")]


def classify_untracked(
    root: Path, entries: Iterable[str], scaffold: Scaffold, is_excluded: Callable[[str], bool]
) -> UntrackedPaths:
    """Walk `entries` of `root` level by level, so that no cache or dependency directory is entered."""
    found, level = UntrackedPaths([], [], []), list(entries)
    while level:
        directories = {path for path in level if os.path.isdir(root / path)}
        names = {path + "/" * (path in directories): path for path in level if not _is_skipped(root, path, is_excluded)}
        caches, dependencies = scaffold.match_list("caches", names), scaffold.match_list("dependencies", names)
        secrets = scaffold.match_list("secrets", (name for name in names if not name.endswith("/")))
        level = []
        for name, path in names.items():
            if name in dependencies or (path in directories and os.path.exists(root / path / "pyvenv.cfg")):
                found.dependencies.append(path)
            elif name in secrets:
                found.secrets.append(path)
            elif name not in caches:
                found.files.append(path)
                if path in directories and not os.path.islink(root / path):
                    level += [f"{path}/{entry.name}" for entry in list_directory(root / path)]
    return found


def _is_skipped(root: Path, path: str, is_excluded: Callable[[str], bool]) -> bool:
    """A directory whose `.git` is a file is another worktree of the user's."""
    return path.endswith("/.git") or is_excluded(path) or os.path.isfile(root / path / ".git")
