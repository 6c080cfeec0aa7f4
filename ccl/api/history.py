"""Lists runs, and finds their records."""

import os
from pathlib import Path

from ccl.config.resolver import get_log_directory
from ccl.event_log.records import find_run
from ccl.project import find_project, resolve_directory
from ccl.reports.history import Round, Run, Step, find_nested_run, list_runs

__all__ = ["Round", "Run", "Step", "find_record", "history"]


def history(
    cwd: str | os.PathLike[str] = ".",
    *,
    last: int | None = None,
    log_dir: str | os.PathLike[str] | None = None,
    run_id: str = "",
) -> list[Run]:
    """Return the runs of a repository whose id starts with `run_id`, newest first."""
    directory = resolve_directory(cwd)
    return list_runs(directory / log_dir if log_dir else get_log_directory(find_project(directory)), last, run_id)


def find_record(root: Path, run_id: str | None = None, log_dir: Path | None = None) -> Path:
    """Return the record of the latest run whose id starts with `run_id`. In `log_dir` it may be at any depth."""
    return find_nested_run(log_dir, run_id) if log_dir else find_run(get_log_directory(root), run_id)
