"""Deletes the branches that a run created, and keeps their work under undo refs."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from ccl.event_log.state import RunState
from ccl.git import Git
from ccl.reports.trees import open_scratch_git

_BRANCH_PREFIXES = ("ccl/", "ccl-")


def list_worktrees(git: Git) -> dict[Path, str]:
    """Return each work tree of the repository with its branch, which is "" for a detached HEAD."""
    worktrees = {}
    for entry in git("worktree", "list", "--porcelain").split("\n\n"):
        fields = dict(line.partition(" ")[::2] for line in entry.splitlines())
        worktrees[Path(fields["worktree"])] = fields.get("branch", "").removeprefix("refs/heads/")
    return worktrees


def generate_undo_refs(git: Git, name: str) -> Iterator[str]:
    """Yield the unused undo refs for `name`."""
    refs = (f"refs/ccl/undo/{name}{f'-{number}' * (number > 1)}" for number in count(1))
    return (ref for ref in refs if not git.resolve_object(ref))


def list_step_branches(git: Git, state: RunState) -> dict[str, RunState]:
    """Return the steps of a plan whose `BRANCH+step` branch still exists, by their name."""
    branches = git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split("\n") if state.steps else []
    return {name: step for name, step in state.steps.items() if "+" in step.branch and step.branch in branches}


def is_branch_unchanged(git: Git, state: RunState) -> bool:
    """Whether the branch is where the run left it, and so has no later commit of the user's."""
    tip = git.resolve_object(f"refs/heads/{state.branch}")
    return bool(tip) and tip in (state.checkpoint, state.head)


def has_uncommitted_work(git: Git, state: RunState) -> bool:
    """Whether the run's last recorded tree is in no commit."""
    return not state.checkpoint and state.tree != git.resolve_object(f"{state.head}^{{tree}}")


def archive_work(git: Git, state: RunState, ref: str) -> None:
    """Point `ref` at the run's last commit, with any uncommitted work as a commit on top."""
    commit = state.checkpoint or state.head
    if has_uncommitted_work(git, state):
        with open_scratch_git(git.root, state) as scratch:
            commit = scratch.publish_commit(state.tree, commit, f"Uncommitted work of run {state.id}")
    git("update-ref", ref, commit, "")


def archive_branch(git: Git, state: RunState, ref: str) -> None:
    """Delete the branch of `state`, and keep its work under `ref`."""
    archive_work(git, state, ref)
    git("branch", "--delete", "--force", state.branch)


def archive_step_branches(git: Git, state: RunState) -> list[str]:
    """Archive the branches of a plan's steps. Returns those that stay: checked out, or with later commits."""
    steps = list_step_branches(git, state)
    checked_out = set(list_worktrees(git).values()) if steps else set()
    remaining = []
    for name, step in steps.items():
        if step.branch in checked_out or not is_branch_unchanged(git, step):
            remaining.append(step.branch)
        else:
            archive_branch(git, step, next(generate_undo_refs(git, f"{state.id}+{name}")))
    return remaining


def is_branch_redundant(git: Git, state: RunState, branch: str, tip: str) -> bool:
    """Whether ccl named `branch`, and at `tip` it would hold no commit that the user's own branch lacks."""
    if not branch.startswith(_BRANCH_PREFIXES) or branch == state.from_branch or tip != state.base:
        return False
    origin = git.resolve_object(f"refs/heads/{state.from_branch}")
    if git.get_branch() == branch:
        return bool(origin) and origin == tip
    return git.is_ancestor(tip, origin or "HEAD")


def delete_redundant_branch(git: Git, state: RunState, branch: str) -> None:
    """Delete `branch` if it is redundant. A checkout on it returns to the branch that the run started from."""
    if is_branch_redundant(git, state, branch, git.resolve_object(f"refs/heads/{branch}")):
        if git.get_branch() == branch:
            reason = f"checkout: moving from {branch} to {state.from_branch}"
            git("symbolic-ref", "-m", reason, "HEAD", f"refs/heads/{state.from_branch}")
        git.run("branch", "--delete", "--force", branch)  # fails while another work tree is on it
