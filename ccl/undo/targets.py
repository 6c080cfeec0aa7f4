"""Finds the branches and checkouts that hold a run's work now."""

from pathlib import Path

from ccl.errors import CclError
from ccl.event_log.layout_migrations import get_worktree_run_id
from ccl.event_log.state import RunState
from ccl.git import Git
from ccl.undo.branches import list_worktrees
from ccl.undo.moves import Move
from ccl.undo.rewind import Target


def list_targets(git: Git, state: RunState, moves: list[Move]) -> list[Target]:
    """Return where to undo `moves`. The undelivered follow-up of a delivered run may be on a second branch."""
    delivered = [move for move in moves if move.delivered_to is not None]
    if not any(move.has_commits for move in moves):
        return [_find_uncommitted_target(git, state, delivered)] if delivered else []
    target = _find_branch_target(git, state.branch, moves)
    branch = delivered[-1].delivered_to if delivered else None
    if branch and branch not in (state.branch, target.branch) and any(move.has_commits for move in delivered):
        return [target, _find_branch_target(git, branch, delivered)]
    return [target]


def _find_uncommitted_target(git: Git, state: RunState, moves: list[Move]) -> Target:
    checkout = Path(state.workspace) if get_worktree_run_id(Path(state.workspace)) else git.root
    if not checkout.is_dir():
        raise CclError(f"The run's worktree {checkout} is gone, and its uncommitted changes with it.")
    branch = Git(checkout).get_branch()
    return Target(branch, checkout, branch == state.branch, moves)


def _find_branch_target(git: Git, branch: str, moves: list[Move]) -> Target:
    """Work that is merged into the current branch is undone there."""
    last_commit = next(move.after.head for move in reversed(moves) if move.has_commits)
    current = git.get_branch()
    if current and not current.startswith(f"{branch}+") and git.is_ancestor(last_commit, "HEAD"):  # + marks a step
        return Target(current, git.root, current == branch, moves)
    if not git.resolve_object(f"refs/heads/{branch}"):
        raise CclError(f"The run's branch {branch} is gone. If it was merged, switch to that branch and undo there.")
    checkouts = (path for path, name in list_worktrees(git).items() if name == branch and path.is_dir())
    return Target(branch, next(checkouts, None), True, moves)
