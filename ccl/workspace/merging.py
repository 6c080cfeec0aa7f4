"""Merges two commits without the user's checkout."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ccl.errors import CclError
from ccl.workspace.repository import Repository, stage_paths

_USAGE_STATUS = 129


class MergeResult(NamedTuple):
    """`tree` has conflict markers in the `conflicts`, or one side's version where git cannot write markers."""

    tree: str
    conflicts: list[str]


def merge_commits(repository: Repository, ours: str, theirs: str) -> MergeResult:
    """Return the merge of the commits `ours` and `theirs`. No branch, index or file of the user's changes."""
    result = repository.git.run("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
    if result.returncode == _USAGE_STATUS:
        return _merge_in_directory(repository, ours, theirs)
    if not result.stdout:
        raise CclError(f"Cannot merge {theirs} into {ours}: {result.stderr.decode(errors='replace').strip()}")
    tree, *conflicts = filter(None, result.stdout.decode(errors="surrogateescape").split("\0"))
    return MergeResult(tree, conflicts)


def _merge_in_directory(repository: Repository, ours: str, theirs: str) -> MergeResult:
    """Before version 2.38, git needs a work tree for a merge."""
    with TemporaryDirectory(prefix="ccl.") as directory, repository.open_index(ours, Path(directory)) as git:
        git("read-tree", "--reset", "-u", ours)
        result = git.run("merge-recursive", *git("merge-base", "--all", ours, theirs).split(), "--", ours, theirs)
        conflicts = sorted({entry.split("\t", 1)[1] for entry in git.list_entries("ls-files", "-z", "--unmerged")})
        if result.returncode and not conflicts:
            raise CclError(f"Cannot merge {theirs} into {ours}: {result.stderr.decode(errors='replace').strip()}")
        # A file that collides with a directory is written under another name.
        stage_paths(git, [*conflicts, *git.list_entries("ls-files", "-z", "--others")])
        return MergeResult(git("write-tree"), conflicts)
