"""The run's diff for the reviewer and the supervisor. What does not fit is named, with a file that has its diff."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from ccl.event_log.state import RunState
from ccl.path_lists import match_paths
from ccl.workspace.workspace import Workspace

# The lines around a small change cost far less than the request in which the reviewer would read them.
_WIDE_CONTEXT_LINES, _WIDE_LIMIT_BYTES = 30, 30_000
_CONTEXT_LINES, _LIMIT_BYTES = 3, 100_000
_COMMAND_LIMIT_BYTES = 400_000  # a command has no tools, so it cannot open what is left out
_OMISSION_LIMIT = 200


def list_diff_parts(
    workspace: Workspace, state: RunState, directory: Path, is_command: bool
) -> Iterator[tuple[str, str]]:
    """Yield the parts of a prompt that show the change. The diffs of omitted files are written to `directory`."""
    repository, scaffold = workspace.repository, workspace.scaffold
    paths = repository.git.list_entries("diff-tree", "-r", "-z", "-M", "--name-only", state.start_tree, state.tree)
    reasons = dict.fromkeys(scaffold.match_list("generated", paths), "generated")
    reasons |= dict.fromkeys(match_paths(scaffold.ignored_patterns, paths), "listed in .claudeignore")
    attempts = (
        (_WIDE_CONTEXT_LINES, _WIDE_LIMIT_BYTES),
        (_CONTEXT_LINES, _COMMAND_LIMIT_BYTES if is_command else _LIMIT_BYTES),
    )
    for context, limit in attempts:
        diffs = dict(zip(paths, _split_diff(repository.read_diff(state.start_tree, state.tree, context)), strict=True))
        omitted = _select_omissions(diffs, reasons, limit)
        if "long" not in omitted.values():
            break
    if omitted:
        yield "review-omitted", _write_omissions(diffs, omitted, directory)
    yield "review-diff", "".join(diff for path, diff in diffs.items() if path not in omitted).rstrip("\n")


def _split_diff(diff: str) -> list[str]:
    """Return the diff of each file. A file whose type changed has two parts under one header."""
    parts = re.split(r"^(?=diff --git )", re.sub(r"(?m)^index .*\n", "", diff), flags=re.MULTILINE)[1:]
    return ["".join(group) for _, group in groupby(parts, key=lambda part: part.partition("\n")[0])]


def _select_omissions(diffs: dict[str, str], reasons: dict[str, str], limit: int) -> dict[str, str]:
    """Return why each omitted file is. No single file takes more than half of `limit`."""
    omitted, room = {}, limit
    for path, diff in diffs.items():
        if path in reasons:
            omitted[path] = reasons[path]
        elif "\nBinary files " in diff:
            omitted[path] = "binary"
        elif len(diff) > min(room, limit / 2):
            omitted[path] = "long"
        else:
            room -= len(diff)
    return omitted


def _write_omissions(diffs: dict[str, str], omitted: dict[str, str], directory: Path) -> str:
    lines = []
    for number, (path, reason) in enumerate(omitted.items(), 1):
        if reason in ("long", "generated"):
            (directory / f"{number}.diff").write_text(diffs[path], "utf-8")
            reason += f"; its diff is in {directory / f'{number}.diff'}"
        lines.append(f"- {path} ({reason})")
    if len(lines) > _OMISSION_LIMIT:
        (directory / "all-omitted.txt").write_text("\n".join(lines), "utf-8", "replace")
        lines[_OMISSION_LIMIT:] = [f"- and more: see {directory / 'all-omitted.txt'}"]
    return "\n".join(lines)
