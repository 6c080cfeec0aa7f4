"""Undoes runs, and prunes their records."""

from ccl.git import find_root
from ccl.undo.operation import UndoResult, undo_run
from ccl.undo.prune import PruneCandidate, PruneResult, list_prune_candidates, prune_runs

__all__ = [
    "PruneCandidate",
    "PruneResult",
    "UndoResult",
    "find_root",
    "list_prune_candidates",
    "prune_runs",
    "undo_run",
]
