"""Prepares a plan that release 0.1 began for a resume."""

from pathlib import Path

from ccl.engine.session import Session
from ccl.event_log.layout_migrations import get_worktree_run_id
from ccl.undo.storage import StorageIndex


def remove_step_worktrees(session: Session, steps_directory: Path) -> None:
    """Free the branches that 0.1 checked out for steps. Their work is recorded. A worktree with later edits stays."""
    steps = {name: step for name, step in session.state.steps.items() if get_worktree_run_id(Path(step.workspace))}
    if steps:
        index = StorageIndex(session.root)
        for name, step in steps.items():
            index.remove_workspaces(index.find_storage(step.id, steps_directory / name))
