"""What a run changed, without the content of secrets or of files in .claudeignore."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from ccl.errors import CclError
from ccl.event_log.state import RunState
from ccl.git import join_nul
from ccl.path_lists import match_paths, read_path_list
from ccl.reports.trees import ScratchGit, open_scratch_git
from ccl.text import strip_control_characters

FILE_LINE_LIMIT = 2_000

_FILE_LIMIT = 300
_TOTAL_LINE_LIMIT = 10_000
_LINE_LENGTH_LIMIT = 1_000
_DIFF_COMMAND = ("diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv")
_HUNK_HEADER = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_STATUSES = {"A": "added", "D": "deleted", "R": "renamed"}


class DiffLine(NamedTuple):
    """A line of a diff, with its numbers in the old and the new file."""

    kind: Literal["hunk", "added", "removed", "context", "note"]
    text: str
    old: int | None = None
    new: int | None = None


@dataclass
class FileDiff:
    """A changed file. `omitted` says why its lines are not shown, if they are not."""

    path: str
    old_path: str
    status: str
    added: int = 0
    removed: int = 0
    omitted: str = ""
    lines: list[DiffLine] = field(default_factory=list)

    @property
    def label(self) -> str:
        """Its name, as one printable line."""
        name = self.path if self.path == self.old_path else f"{self.old_path} → {self.path}"
        return strip_control_characters(name, "\ufffd").replace("\n", "\ufffd")


class Diff(NamedTuple):
    """The changed files. `error` says why they are unknown, as for a record from another repository."""

    files: list[FileDiff]
    error: str = ""


def read_diff(root: Path, state: RunState, edited_paths: Sequence[str] = ()) -> Diff:
    """Return the change since the start of the run. `edited_paths` are read from its workspace, as they are now."""
    old, new = (state.start_tree, state.tree) if state.start_tree and state.tree else (state.base, state.head)
    workspace = Path(state.workspace) if edited_paths and state.workspace and Path(state.workspace).is_dir() else None
    if old == new and not workspace:
        return Diff([])
    try:
        with open_scratch_git(root, state, workspace) as git:
            old, new = git.resolve_tree(old), git.resolve_tree(new)
            if workspace:
                new = git.snapshot_paths(new, _filter_visible_paths(git, edited_paths))
            return Diff(_read_files(git, old, new))
    except CclError as error:
        return Diff([], str(error))


def _filter_visible_paths(git: ScratchGit, paths: Sequence[str]) -> list[str]:
    """Return the `paths` that are inside the work tree and that git does not ignore."""
    inside = {os.path.normpath(path) for path in paths if not {"/", "..", ".git"} & set(Path(path).parts)}
    command = ("--no-literal-pathspecs", "check-ignore", "-z", "--stdin")
    ignored = git.run(*command, input=join_nul(f"./{path}" for path in inside)).stdout
    return sorted(inside - {path[2:] for path in os.fsdecode(ignored).split("\0")})


def _read_files(git: ScratchGit, old: str, new: str) -> list[FileDiff]:
    files = _parse_listing(git.list_entries(*_DIFF_COMMAND, "-z", "--raw", "--numstat", old, new))
    paths = [path for file in files for path in {file.path, file.old_path}]
    denied = git.find_denied_paths(paths, old)
    generated = match_paths(read_path_list(git.repository.root, "generated"), paths)
    shown: list[FileDiff] = []
    remaining_line_count = _TOTAL_LINE_LIMIT
    for file in files:
        line_count = file.added + file.removed
        if file.path in denied or file.old_path in denied:
            file.omitted = "a secret, or listed in .claudeignore"
        elif file.path in generated:
            file.omitted = "generated"
        elif line_count > min(remaining_line_count, FILE_LINE_LIMIT) or len(shown) == _FILE_LIMIT:
            file.omitted = "too long to show" if line_count > FILE_LINE_LIMIT else "over the limit of the diff"
        elif line_count:
            shown.append(file)
            remaining_line_count -= line_count
    if shown:
        _load_lines(git, old, new, shown)
    return files


def _parse_listing(entries: list[str]) -> list[FileDiff]:
    """Git prints the status and the names of every file, and then the line counts of every file."""
    files: list[FileDiff] = []
    remaining, uncounted = iter(entries), iter(files)
    for entry in remaining:
        if entry.startswith(":"):
            status, old_path = entry.split()[-1][0], next(remaining)
            path = next(remaining) if status == "R" else old_path
            files.append(FileDiff(path, old_path, _STATUSES.get(status, "changed")))
            continue
        file, (added, removed, name) = next(uncounted), entry.split("\t", 2)
        if not name:  # the two names of a rename follow
            next(remaining), next(remaining)
        if added == "-":
            file.omitted = "binary"
        else:
            file.added, file.removed = int(added), int(removed)
    return files


def _load_lines(git: ScratchGit, old: str, new: str, files: list[FileDiff]) -> None:
    """Patches are matched to `files` by name, since a pathspec also selects a directory of that name."""
    files_by_path = {file.path: file for file in files}
    selection = (old, new, "--", *{path for file in files for path in (file.path, file.old_path)})
    names = iter(git.list_entries(*_DIFF_COMMAND, "-z", "--name-only", *selection))
    previous_header, file = "", None
    for patch in f"\n{git(*_DIFF_COMMAND, '-p', *selection)}".split("\ndiff --git ")[1:]:
        header, *lines = patch.split("\n")
        if header != previous_header:  # a file whose type changed has two patches with one header
            previous_header, file = header, files_by_path.get(next(names))
        if file:
            file.lines += _number_lines(lines)


def _number_lines(lines: list[str]) -> Iterator[DiffLine]:
    old = new = -1
    for line in lines:
        sign, text = line[:1], _sanitize_line(line[1:])
        if hunk := _HUNK_HEADER.match(line):
            old, new = max(int(hunk[1]) - 1, 0), max(int(hunk[2]) - 1, 0)
            yield DiffLine("hunk", sign + text)
        elif old < 0:
            continue
        elif sign == "+":
            yield DiffLine("added", text, None, new := new + 1)
        elif sign == "-":
            yield DiffLine("removed", text, old := old + 1)
        elif sign == "\\":
            yield DiffLine("note", text.strip())
        else:
            yield DiffLine("context", text, old := old + 1, new := new + 1)


def _sanitize_line(text: str) -> str:
    """A control character in a change matters to a reader, so it is replaced and not removed."""
    excess = len(text) - _LINE_LENGTH_LIMIT
    suffix = f" [{excess:,} more characters]" if excess > 0 else ""
    return strip_control_characters(text[:_LINE_LENGTH_LIMIT].removesuffix("\r"), "\ufffd") + suffix
