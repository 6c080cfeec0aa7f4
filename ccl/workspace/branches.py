"""The run's own branch in the user's repository. A branch that somebody has checked out is never moved."""

import itertools
from typing import NamedTuple

from ccl.errors import CclError
from ccl.event_log.events import Location
from ccl.event_log.recorder import Recorder
from ccl.workspace.repository import Repository

_CREATION_ATTEMPTS = 10


class BranchTip(NamedTuple):
    """`commit` is "" if there is no such branch. `work_tree` is where it is checked out, or ""."""

    commit: str = ""
    work_tree: str = ""


def read_branch(repository: Repository, name: str) -> BranchTip:
    """Return where the branch `name` is now."""
    fields = "--format=%(refname)%00%(objectname)%00%(worktreepath)%00"
    ref, *facts = repository.git("for-each-ref", "--count=1", fields, f"refs/heads/{name}").split("\0")
    return BranchTip(*facts[:2]) if ref == f"refs/heads/{name}" else BranchTip()


def is_default_branch(repository: Repository, name: str) -> bool:
    """Whether a run must not advance the branch `name`. A detached HEAD, "", counts."""
    if name in ("", "main", "master", "trunk", repository.settings.get("init.defaultbranch")):
        return True
    return repository.git.query("symbolic-ref", "-q", "refs/remotes/origin/HEAD") == f"refs/remotes/origin/{name}"


def find_free_branch(repository: Repository, slug: str) -> str:
    """Return a name for `slug` that no branch has, nor the step branches (`NAME+STEP`) of a plan."""
    listing = repository.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/ccl", "refs/heads/ccl-*")
    taken = {name.partition("+")[0] for name in listing.split("\n")}
    stem = f"ccl-{slug}" if "ccl" in taken else f"ccl/{slug}"  # a branch `ccl` leaves no room for names below it
    names = (stem if number == 1 else f"{stem}-{number}" for number in itertools.count(1))
    return next(name for name in names if name not in taken)


def create_branch(repository: Repository, name: str, commit: str) -> bool:
    """Create the branch `name` at `commit`. Returns false if it exists."""
    return not repository.git.run("update-ref", f"refs/heads/{name}", commit, "").returncode


def publish_commit(repository: Repository, recorder: Recorder, commit: str) -> None:
    """Move the run's branch to `commit`. If that branch is not the run's to move, the run goes on on a new one."""
    state = recorder.state
    for _ in range(_CREATION_ATTEMPTS):
        tip = read_branch(repository, state.branch) if state.branch else BranchTip()
        is_own = state.branch not in ("", state.target_branch) and tip.commit in ("", state.head, state.checkpoint)
        if is_own and not tip.work_tree:
            ref = f"refs/heads/{state.branch}"
            result = repository.git.run("update-ref", "-m", f"ccl: run {state.id}", ref, commit, tip.commit)
            if not result.returncode:
                return
            if read_branch(repository, state.branch) == tip:  # else another run has just taken the name
                raise CclError(f"Cannot move {state.branch}: {result.stderr.decode(errors='replace').strip()}")
            continue
        location = Location(branch=find_free_branch(repository, state.task.slug))
        if is_own:
            location.target_branch, location.checkout_commit = state.branch, tip.commit
        recorder.record_event(location)
    raise CclError(f"Cannot create a branch for run {state.id}: other processes keep taking its name.")


def delete_branch(repository: Repository, name: str, commit: str) -> None:
    """Delete the branch `name`, if it is at `commit` and nobody has it checked out."""
    if read_branch(repository, name) == BranchTip(commit):
        repository.git.run("update-ref", "-d", f"refs/heads/{name}", commit)
