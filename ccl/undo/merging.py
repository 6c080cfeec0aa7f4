"""Reverts a change in a tree, with a three-way merge that needs no work tree."""

import os

from ccl.errors import CclError
from ccl.git import join_nul
from ccl.reports.trees import ScratchGit
from ccl.text import format_list


def revert_change(git: ScratchGit, tree: str, before: str, after: str) -> str:
    """Return `tree` without the change from `before` to `after`. Raises `CclError` if it changed the same lines."""
    git("read-tree", tree)
    git("read-tree", "-i", "-m", "--aggressive", git.resolve_tree(after), tree, git.resolve_tree(before))
    unmerged: dict[str, list[list[str]]] = {}
    for entry in git.list_entries("ls-files", "--unmerged", "-z"):
        fields, _, path = entry.partition("\t")
        unmerged.setdefault(path, []).append(fields.split())
    merged = {path: _merge_file(git, stages) for path, stages in unmerged.items()}
    if conflicts := [path for path, entry in merged.items() if not entry]:
        raise CclError(
            f"Nothing was undone: later work changes the same lines as the run did, in {format_list(conflicts)}.\n"
            "Stash or revert that work and undo again, or remove the run's change by hand."
        )
    git("update-index", "-z", "--index-info", input=join_nul(f"{entry}\t{path}" for path, entry in merged.items()))
    return git("write-tree")


def _merge_file(git: ScratchGit, stages: list[list[str]]) -> str:
    """Return the mode and the blob that result from a file's three `stages`, or "" if they conflict."""
    if len(stages) < 3 or not all(mode.startswith("100") for mode, _, _ in stages):
        return ""
    base, ours, theirs = files = [git.scratch / f"stage{number}" for _, _, number in stages]
    for file, (_, blob, _) in zip(files, stages, strict=True):
        file.write_bytes(os.fsencode(git.read_output("cat-file", "blob", blob)))
    if git.run("merge-file", "-q", str(ours), str(base), str(theirs)).returncode:
        return ""
    mode = stages[2][0] if stages[0][0] == stages[1][0] else stages[1][0]
    return f"{mode} {git('hash-object', '-w', '--no-filters', str(ours))}"
