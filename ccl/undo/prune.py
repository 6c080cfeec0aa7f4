"""Deletes old runs: their records, their storage and the branches of their steps."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ccl.event_log.log import EVENTS_FILE, is_running
from ccl.event_log.records import RUN_ID, read_state
from ccl.reports.history import Run
from ccl.undo.branches import archive_step_branches
from ccl.undo.storage import StorageIndex
from ccl.workspace.filesystem import remove_path
from ccl.workspace.storage import list_added_files


class PruneCandidate(NamedTuple):
    """A run, and the user's files that would be deleted with it. `obstacle` says why it cannot be pruned."""

    run: Run
    copies: list[Path]
    obstacle: str = ""


class PruneResult(NamedTuple):
    """The deleted runs, and the files and branches of theirs that stay because they hold a person's work."""

    runs: list[Run]
    remaining_files: list[Path]
    remaining_branches: list[str]


def list_prune_candidates(root: Path, runs: Iterable[Run]) -> list[PruneCandidate]:
    """Return what pruning `runs` would delete."""
    index = StorageIndex(root)
    return [_inspect_run(index, run) for run in runs]


def prune_runs(root: Path, runs: Iterable[Run], with_copies: bool) -> PruneResult:
    """Delete `runs`, except one that has been resumed since it was listed."""
    index, result = StorageIndex(root), PruneResult([], [], [])
    for run in runs:
        record = Path(run.folder)
        if _find_obstacle(record):
            continue
        storage = index.find_storage(record.name, record)
        result.remaining_files.extend(index.remove_workspaces(storage, force=with_copies))
        if run.kind == "plan" and index.is_repository:
            result.remaining_branches.extend(archive_step_branches(index.git, read_state(record)))
        index.remove_directories(storage)
        (record / EVENTS_FILE).unlink()  # without it, a partly deleted directory is no run
        remove_path(record)
        result.runs.append(run)
    index.remove_unused_objects()
    return result


def _inspect_run(index: StorageIndex, run: Run) -> PruneCandidate:
    record = Path(run.folder)
    if obstacle := _find_obstacle(record):
        return PruneCandidate(run, [], obstacle)
    return PruneCandidate(run, [*index.find_storage(record.name, record).copies, *list_added_files(record.name)])


def _find_obstacle(record: Path) -> str:
    if is_running(record):
        return "it is running"
    if record.is_symlink():
        return f"{record} is a link"
    return "" if re.fullmatch(RUN_ID, record.name) else f"ccl did not name {record}, which may hold other files"
