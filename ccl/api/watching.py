"""What a live view of a run reads."""

from pathlib import Path

from ccl.git import Git
from ccl.reports.checks import list_findings, list_latest_gates, summarize_gates
from ccl.reports.diff import Diff, read_diff
from ccl.reports.figures import format_cost
from ccl.reports.follow import ActivityLine, LineKind, Update, follow_run

__all__ = [
    "ActivityLine",
    "Diff",
    "LineKind",
    "Update",
    "follow_run",
    "format_cost",
    "get_input_history_path",
    "list_findings",
    "list_latest_gates",
    "read_diff",
    "summarize_gates",
]


def get_input_history_path(root: Path) -> Path | None:
    """Return the file that stores what was typed in `ccl watch`, or None outside a git repository."""
    directory = Git(root).query("rev-parse", "--git-common-dir")
    return root / directory / "ccl/typed.json" if directory else None
