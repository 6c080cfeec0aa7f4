"""Moves the unfinished work of a task that release 0.1 began onto its branch, from where a workspace can take it."""

import os
from pathlib import Path

from ccl.event_log.events import Location, PlanChange, Work
from ccl.event_log.layout_migrations import get_shared_object_store
from ccl.event_log.recorder import Recorder
from ccl.event_log.state import RunState
from ccl.git import Git, join_nul
from ccl.workspace.branches import read_branch
from ccl.workspace.commits import format_commit_message
from ccl.workspace.repository import Repository


def migrate_task(repository: Repository, recorder: Recorder) -> None:
    """0.1 worked in place. Its trees are in a store of its own, and hold the user's untracked files too."""
    state, store = recorder.state, get_shared_object_store(repository.common_directory)
    if state.version != 1 or state.delivered_tree or not store.is_dir():
        return
    old_git = Git(repository.root, env=os.environ | {"GIT_OBJECT_DIRECTORY": str(store)})
    base_tree = repository.get_tree(state.base)
    trees = [state.start_tree, state.first_tree, state.tree]
    revisions = "".join(f"{tree}\n" for tree in [*trees, f"^{base_tree}"])
    repository.git(
        "unpack-objects", "-q", input=old_git.read_output("pack-objects", "-q", "--revs", "--stdout", input=revisions)
    )
    if state.config.commit:
        untracked = {*repository.git.list_changed_paths(base_tree, state.first_tree)} - {*state.examples}
        trees = [repository.graft_paths(tree, base_tree, untracked) for tree in trees]
    head = _commit_in_place(repository, recorder, trees[2]) if state.config.commit else state.head
    recorder.record_event(Work(tree=trees[2], head=head))
    recorder.record_event(PlanChange(start_tree=trees[0], first_tree=trees[1], delivered_tree=trees[2]))
    if state.config.commit and not state.config.worktree and repository.git.get_branch() == state.branch:
        recorder.record_event(Location(target_branch=state.branch, checkout_commit=head))


def migrate_step(repository: Repository, recorder: Recorder, run: RunState) -> None:
    """Migrate a task of `run`. 0.1 left the checkout on the branch of a plan's step, which is deleted once merged."""
    migrate_task(repository, recorder)
    state = recorder.state
    if (run.kind, state.version) == ("plan", 1) and repository.git.get_branch() == state.branch:
        origin = [run.from_branch] if run.from_branch else ["--detach", run.checkout_commit]
        if not repository.git.run("switch", "--quiet", "--no-overwrite-ignore", *origin).returncode:
            recorder.record_event(Location(target_branch=""))


def _commit_in_place(repository: Repository, recorder: Recorder, tree: str) -> str:
    """Commit the recorded work where it is checked out, as a resume by 0.1 would have. No file changes."""
    state = recorder.state
    tip, paths = (
        read_branch(repository, state.branch),
        repository.git.list_changed_paths(repository.get_tree(state.head), tree),
    )
    if not paths or tip.commit != state.head or not Path(tip.work_tree or "/none").is_dir():
        return state.head
    commit = repository.create_commit(tree, [state.head], format_commit_message(state.task.title, "", state.id))
    git = Git(Path(tip.work_tree), ["--literal-pathspecs"])
    git("update-ref", f"refs/heads/{state.branch}", commit, state.head)
    git("reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", input=join_nul(paths))
    return commit
