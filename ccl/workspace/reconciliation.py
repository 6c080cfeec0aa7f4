"""On a resume, takes in what has happened to the workspace and the branch since the last event."""

from ccl.errors import CclError
from ccl.event_log.events import Checkpoint, Location, Work
from ccl.event_log.recorder import Recorder
from ccl.text import format_list
from ccl.workspace.branches import publish_commit, read_branch
from ccl.workspace.commits import CHECKPOINT_TRAILER
from ccl.workspace.repository import Repository


def follow_branch(repository: Repository, recorder: Recorder) -> None:
    """Continue from the tip of the run's branch, which the user may have moved, or the run just before a crash."""
    state = recorder.state
    tip = read_branch(repository, state.branch)
    if state.config.commit and not tip.commit and state.head != state.base:  # the user has deleted it
        publish_commit(repository, recorder, state.head)
    if not state.config.commit or not tip.commit or (tip.commit == state.head and not state.checkpoint):
        return
    message = repository.git("show", "--no-patch", "--no-show-signature", "--format=%B", tip.commit)
    is_own_commit = f"Ccl-Run: {state.id}" in message
    if is_own_commit and CHECKPOINT_TRAILER in message and not tip.work_tree:
        recorder.record_event(Checkpoint(commit=tip.commit))
    elif is_own_commit or state.branch == state.target_branch or state.head != state.base or state.checkpoint:
        tree = _carry_work(repository, state.checkpoint or state.head, state.tree, tip.commit, state.branch)
        recorder.record_event(Work(tree=tree, head=tip.commit, left_out=state.left_out, external=not is_own_commit))
        if state.branch == state.target_branch:
            recorder.record_event(Location(checkout_commit=tip.commit))


def _carry_work(repository: Repository, old_tip: str, tree: str, new_tip: str, branch: str) -> str:
    """Return the tree of `new_tip`, with the work that `tree` has beyond `old_tip`."""
    changed_paths, old_tree = repository.git.list_changed_paths, repository.get_tree(old_tip)
    uncommitted = {*changed_paths(old_tree, tree)} & {*changed_paths(tree, new_tip)}
    if conflicts := sorted(uncommitted & {*changed_paths(old_tree, new_tip)}):
        raise CclError(
            f"Both the workspace and new commits on {branch} change {format_list(conflicts)}. "
            "Make those files the same in both, and resume."
        )
    return repository.graft_paths(repository.get_tree(new_tip), tree, uncommitted)
