"""The branch of a plan's run. It only ever moves forward, to a commit whose tree has passed the gates."""

from ccl.engine.session import Session
from ccl.errors import CclError
from ccl.event_log.events import Location, PlanChange, Remark
from ccl.event_log.state import RunState
from ccl.plans.request import get_request
from ccl.workspace.branches import create_branch, delete_branch, find_free_branch, publish_commit, read_branch
from ccl.workspace.repository import Repository

FINISHED_CODES = (0, 3)  # of a step whose work passed its gates and its review, verified or not

_FILE_LIMIT = 200


def refuse_step_branches(repository: Repository, name: str) -> None:
    """Raise `CclError` if the steps of an earlier plan on the branch `name` still have branches."""
    if names := repository.git("for-each-ref", "--format=%(refname:lstrip=2)", f"refs/heads/{name}+*").split():
        raise CclError(
            f"An earlier plan on {name} has unfinished work on {', '.join(names)}. "
            "Resume that run, delete those branches, or choose another --branch."
        )


class PlanBranch:
    """The branch of `session`. Each step has a branch of its own, whose name starts with this one's."""

    def __init__(self, session: Session) -> None:
        self._session, self._state, self._repository = session, session.state, session.repository
        self._requested_name = get_request(session.state).get("given", {}).get("branch")

    def begin_plan(self, document: str, file: str, slug: str) -> None:
        """Record the plan `document` from `file`, and take a name for its branch, which no other run then can."""
        state, repository = self._state, self._repository
        is_named = state.branch == self._requested_name and not state.target_branch
        name = state.branch if is_named else find_free_branch(repository, slug)
        base = state.base or repository.create_commit(state.first_tree, [], "Start")  # merges need a common ancestor
        change = PlanChange(document=document, plan_file=file or None, tasks=[], branch=name, base=base, head=base)
        self._session.record_event(change)
        if not is_named and not create_branch(repository, name, base):
            self._session.record_event(Location(branch=""))  # `open_branch` finds another

    def open_branch(self) -> None:
        """Continue from the branch's tip. The user may have moved it, or the run just before a crash."""
        state = self._state
        tip = read_branch(self._repository, state.branch).commit or state.head
        if tip != state.head and self._is_result_of_step(tip):
            self._record_head(state.head)  # `ccl undo` takes a session's first head for the user's
        elif tip != state.head and state.head == state.base and state.branch != self._requested_name:
            tip = state.head  # the run had given up the name, and another has taken it
        elif tip != state.head:
            self._session.record_event(PlanChange(reviewed=False))
        if state.branch and state.branch == state.target_branch:
            self._session.record_event(Location(checkout_commit=tip))
        self._record_head(tip)
        publish_commit(self._repository, self._session.recorder, tip)

    def advance_head(self, commit: str, judged: str) -> None:
        """Move forward to `commit`, whose tree the step `judged` has passed."""
        publish_commit(self._repository, self._session.recorder, commit)
        self._record_head(commit, judged)

    def list_commits(self) -> set[str]:
        """Return the plan's base, and the commits on top of it."""
        return {self._state.base, *self._repository.git("rev-list", self._state.head, f"^{self._state.base}").split()}

    def get_step_branch(self, name: str) -> str:
        """Return the branch for the new step `name`."""
        return f"{self._state.branch}+{name}"

    def delete_step_branches(self, task_id: str) -> None:
        """Delete the branches of a task and of its merges. One to which the user has added commits stays."""
        steps = [step for name, step in list(self._state.steps.items()) if name.partition("+")[0] == task_id]
        for step in steps:
            if step.kind == "task" and (step.checkpoint or step.head != step.base):
                self._delete_step_branch(step)

    def close_branch(self) -> None:
        """A run that changed nothing leaves no branch behind."""
        state = self._state
        if state.head == state.base and state.branch != self._requested_name:
            delete_branch(self._repository, state.branch, state.base)

    def _delete_step_branch(self, step: RunState) -> None:
        delete_branch(self._repository, step.branch, step.checkpoint or step.head)
        if read_branch(self._repository, step.branch).commit:
            text = f"{step.branch} stays: it is checked out, or has later commits, which are not merged."
            self._session.record_event(Remark(text=text))

    def _is_result_of_step(self, commit: str) -> bool:
        tree = self._repository.get_tree(commit)
        is_judged = any(step.tree == tree and step.exit_code in FINISHED_CODES for step in self._state.steps.values())
        return is_judged and self._repository.git.is_ancestor(self._state.head, commit)

    def _record_head(self, commit: str, judged: str | None = None) -> None:
        files = self._repository.git.list_changed_paths(self._state.base, commit)[:_FILE_LIMIT]
        tree = self._repository.get_tree(commit)
        self._session.record_event(PlanChange(head=commit, tree=tree, files=files, judged=judged))
