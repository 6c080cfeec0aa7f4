"""Brings finished work into the user's checkout, unless that would touch anything of theirs."""

import os
from collections.abc import Collection
from pathlib import Path

from ccl.errors import CclError
from ccl.event_log.events import Checkpoint, Delivery, Location
from ccl.event_log.recorder import Recorder
from ccl.event_log.state import RunState
from ccl.git import has_operation_in_progress
from ccl.text import format_line, format_list
from ccl.workspace.branches import delete_branch, publish_commit
from ccl.workspace.filesystem import list_parents, walk_directory
from ccl.workspace.repository import Repository, stage_paths
from ccl.workspace.scaffold import find_blocking_edits


def deliver_commits(repository: Repository, script: Path, recorder: Recorder) -> None:
    """Switch the checkout to the run's branch, or fast-forward the branch that it is on."""
    state, status = recorder.state, repository.read_status()
    destination = state.target_branch or state.branch
    try:
        if (status.branch, status.commit) != (destination, state.head):
            if (status.branch, status.commit) != (state.target_branch or state.from_branch, state.checkout_commit):
                raise CclError("The checkout has moved since the run started.")
            if has_operation_in_progress(repository.git_directory):
                raise CclError("A git merge or rebase is under way in the checkout.")
            task_file = state.plan_file or state.task.file
            if status.commit and (edits := find_blocking_edits(repository.root, script, status.dirty_paths, task_file)):
                raise CclError(f"You have uncommitted changes to {format_list(edits)}.")
            _refuse_obstructions(repository, status.commit or repository.get_tree(""), state.head)
            _move_checkout(repository, state)
    except CclError as error:
        recorder.record_event(Delivery(obstacle=format_line(str(error), 500)))
        return
    if destination != state.branch:
        delete_branch(repository, state.branch, state.head)
    recorder.record_event(Location(branch=destination, target_branch=destination, checkout_commit=state.head))
    recorder.record_event(Delivery())


def deliver_files(repository: Repository, recorder: Recorder) -> None:
    """Apply the change of a run with `--no-commit` to the user's files, or else keep it on a branch."""
    state = recorder.state
    old = state.delivered_tree or state.first_tree
    try:
        if state.config.worktree or state.base != state.checkout_commit:
            raise CclError("The run did not start from the files of the checkout.")
        if repository.git.get_branch() != state.from_branch:
            raise CclError("The checkout is on another branch now.")
        apply_change(repository, old, state.tree)
    except CclError as error:
        _keep_on_branch(repository, recorder, old)
        recorder.record_event(Delivery(obstacle=format_line(str(error), 500)))
    else:
        recorder.record_event(Delivery())


def apply_change(repository: Repository, old: str, new: str) -> None:
    """Change the user's files from the tree `old` to `new`. If they have edited one of them, nothing is changed."""
    changed_paths = repository.git.list_changed_paths
    with repository.open_index(old) as git:
        stage_paths(git, changed_paths(old, new))
        current = git("write-tree")
        if edits := sorted({*changed_paths(old, current)} & {*changed_paths(current, new)}):
            raise CclError(f"You have changed {format_list(edits)}, and so has the run.")
        _refuse_obstructions(repository, current, new)
        git("read-tree", "-m", "-u", current, new)


def commit_change(repository: Repository, state: RunState, old: str, new: str) -> str:
    """Return a commit that changes the files of the tree `old` to those of `new`. A branch may name it.

    Its parent holds the user's version of the changed files, and nothing else of their uncommitted work.
    """
    commit, paths = state.base, repository.git.list_changed_paths(old, new)
    for tree, message in ((old, "Uncommitted files before the change"), (new, state.task.title)):
        grafted = repository.graft_paths(repository.get_tree(state.base), tree, paths)
        commit = repository.create_commit(grafted, [commit], f"{message}\n\nCcl-Run: {state.id}", sign=False)
    repository.publish_objects(commit, state.base)
    return commit


def _move_checkout(repository: Repository, state: RunState) -> None:
    if state.target_branch:
        flags = ("--quiet", "--ff-only", "--no-overwrite-ignore", "--no-verify-signatures")
        repository.git("-c", "merge.autoStash=false", "merge", *flags, state.head)
    elif repository.git.resolve_object(f"refs/heads/{state.branch}") != state.head:
        raise CclError(f"{state.branch} has moved since it was judged.")
    else:
        repository.git("switch", "--quiet", "--no-overwrite-ignore", state.branch)


def _refuse_obstructions(repository: Repository, old: str, new: str) -> None:
    """Git takes ignored files to be expendable, and would delete those that are where `new` adds a file."""
    added = repository.git.list_changed_paths(old, new, "--diff-filter=A")
    found = {other for path in added for other in _list_occupants(repository.root, path)}
    if found and (found := found - {*repository.git.list_changed_paths(old, new, "--diff-filter=D")}):
        raise CclError(f"The change would overwrite your untracked {format_list(sorted(found))}.")


def _list_occupants(root: Path, path: str) -> Collection[str]:
    """Return the files that must go before the file `path` can be written."""
    for name in reversed([path, *list_parents(path)]):
        if os.path.lexists(root / name) and ((root / name).is_symlink() or not (root / name).is_dir()):
            return [name]
    return [name for name, entry in walk_directory(root / path, f"{path}/") if not entry.is_dir(follow_symlinks=False)]


def _keep_on_branch(repository: Repository, recorder: Recorder, old: str) -> None:
    commit = commit_change(repository, recorder.state, old, recorder.state.tree)
    publish_commit(repository, recorder, commit)
    recorder.record_event(Checkpoint(commit=commit))
