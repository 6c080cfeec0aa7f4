"""The steps of a plan that run `loop.sh`: a task, its merge, and the last one, which judges the whole."""

import json
import shlex
import threading
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256

from ccl.config.plans import Plan, Task, format_directives
from ccl.engine.session import Session
from ccl.engine.steps import Steps, TaskStep
from ccl.event_log.events import ExistingWork, PlanChange, PlanTask, TaskChange
from ccl.event_log.state import RunState
from ccl.plans.branch import FINISHED_CODES, PlanBranch
from ccl.plans.prompts import render_prompt
from ccl.workspace.commits import format_commit_message
from ccl.workspace.merging import merge_commits

_FINAL_STEP = "all"
_LISTED_FILE_COUNT = 8
_LISTED_TASK_COUNT = 5


class TaskRunner:
    """Takes the tasks of `plan` from its branch and back onto it. Any thread may run a task."""

    def __init__(self, session: Session, steps: Steps, plan: Plan, branch: PlanBranch) -> None:
        self._session, self._state, self._repository = session, session.state, session.repository
        self._steps, self._plan, self._branch = steps, plan, branch
        self._merge_lock = threading.Lock()

    def run_task(self, task: Task, finished_tasks: Sequence[PlanTask]) -> TaskChange:
        """Run `task` and merge it. Records and returns its new state. Its coder is told of the `finished_tasks`."""
        directives, preamble = self._format_directives([task]), self._plan.preamble
        text = render_prompt("task", task=task, labels=directives, preamble=preamble, done=finished_tasks)
        if self._state.has_undelivered_message and not self._has_finished(task.id):
            self._session.record_event(PlanChange(has_undelivered_message=False))  # its coder gets every message
        step = self._steps.run_task(task.id, self._build_step(task.id, text, self._state.head))
        result = _describe_step(task.id, task.id, step)
        if result.state == "failed":
            return self._record_result(result)
        with self._merge_lock:
            return self._merge_task(task, result, step.head)

    def judge_plan(self) -> TaskChange:
        """Gate the merged tree against the plan's start, with every task's checks. A failure goes to a coder."""
        state, plan = self._state, self._plan
        name, existing = self._choose_final_step()
        directives = self._format_directives(plan.tasks, plan.checks)
        text = render_prompt(
            "final", title=state.task.title, labels=directives, preamble=plan.preamble, tasks=plan.tasks
        )
        step = replace(self._build_step(name, text, state.head, existing, state.base), config=state.config)
        result = _describe_step(_FINAL_STEP, name, self._steps.run_task(name, step))
        self._branch.advance_head(result.commit or state.head, name)
        if result.state == "done":
            self._session.record_event(PlanChange(has_undelivered_message=False))
            self._branch.delete_step_branches(_FINAL_STEP)
        return result

    def _choose_final_step(self) -> tuple[str, ExistingWork]:
        """Its name depends on all that decides its outcome, so a resume repeats it only if one of those has changed."""
        state = self._state
        inputs = json.dumps([state.head, state.config.may_change_tests, state.config.allow_known_failures])
        name = f"{_FINAL_STEP}+{sha256(inputs.encode()).hexdigest()[:8]}"
        if not state.has_undelivered_message:
            return name, "reviewed" if state.reviewed else "unreviewed"
        while self._has_finished(name):
            name += "+"
        return name, "unfinished"

    def _merge_task(self, task: Task, result: TaskChange, commit: str) -> TaskChange:
        head, is_ancestor = self._state.head, self._repository.git.is_ancestor
        if is_ancestor(head, commit):
            return self._complete_task(result, commit, task.id)
        if is_ancestor(commit, head):
            return self._complete_task(result, head, self._state.judged or task.id)
        name, (tree, conflicts) = f"{task.id}+merge-{head[:8]}", merge_commits(self._repository, head, commit)
        message = format_commit_message(f"Merge task {task.id}: {task.title}", "", self._state.id)
        if conflicts or tree != self._state.tree:
            draft = self._repository.create_commit(tree, [head, commit], message, sign=False)
            step = self._run_merge_step(name, task, commit, draft, conflicts)
            if (merge := _describe_step(task.id, name, step)).state == "failed":
                return self._record_result(merge)
            result.accept += [*merge.accept, *self._list_shortened_tests(draft, step.head, conflicts)]
            tree = self._repository.get_tree(step.head)
        # The history gets one merge commit, with the tree that passed, and none that has conflict markers.
        return self._complete_task(result, self._repository.create_commit(tree, [head, commit], message), name)

    def _run_merge_step(self, name: str, task: Task, commit: str, draft: str, conflicts: list[str]) -> RunState:
        """Gate `draft`, the merge of the task's `commit`, with the checks of the tasks that its coder has not seen."""
        others, paths = self._list_unseen_tasks(commit), [path for path in conflicts if path.isprintable()]
        checks = [check for other in others for check in other.checks]
        if paths:
            checks.append(f"! git --literal-pathspecs grep -nE '^(<<<<<<<|>>>>>>>) ' -- {shlex.join(paths)}")
        directives, others = self._format_directives([task], checks), others[-_LISTED_TASK_COUNT:]
        text = render_prompt("merge", task=task, others=others, conflicts=paths, commit=commit, labels=directives)
        existing: ExistingWork = "unfinished" if conflicts else "reviewed"
        return self._steps.run_task(name, self._build_step(name, text, draft, existing, self._state.head))

    def _list_unseen_tasks(self, commit: str) -> list[Task]:
        commits = set(self._repository.git("rev-list", self._state.head, f"^{commit}").split())
        ids = {task.id for task in self._state.tasks or () if task.commit in commits}
        return [task for task in list(self._plan.tasks) if task.id in ids]

    def _list_shortened_tests(self, draft: str, commit: str, conflicts: list[str]) -> list[str]:
        """The merge step guards the tests of the plan's head, and knows nothing of those that the task brings."""
        git = self._repository.git
        entries = (
            entry.split("\t", 2) for entry in git.list_entries("diff-tree", "-r", "-z", "--numstat", draft, commit)
        )
        shortened = {path for _, deleted_count, path in entries if deleted_count != "0"} - set(conflicts)
        paths = shortened.intersection(git.list_changed_paths(self._state.head, draft))
        return sorted(self._session.storage.open_pool().scaffold.match_list("tests", paths))

    def _complete_task(self, result: TaskChange, head: str, judged: str) -> TaskChange:
        """The result comes first: after a crash, a task counts as done only if its commit is on the branch."""
        self._record_result(result)
        self._branch.advance_head(head, judged)
        self._branch.delete_step_branches(result.id)
        return result

    def _record_result(self, result: TaskChange) -> TaskChange:
        self._session.record_event(result)
        return result

    def _build_step(
        self, name: str, text: str, base: str, existing: ExistingWork | None = None, since: str = ""
    ) -> TaskStep:
        """The commits `since` that one are the `existing` work. A test that a later task is to fix may still fail."""
        return TaskStep(
            text=text,
            config=replace(self._state.config, allow_known_failures=True),
            base=base,
            branch=self._branch.get_step_branch(name),
            start_tree=since and self._repository.get_tree(since),
            existing=existing,
            final_codes=FINISHED_CODES,
        )

    def _has_finished(self, name: str) -> bool:
        step = self._steps.get_state(name)
        return bool(step and step.exit_code in FINISHED_CODES)

    def _format_directives(self, tasks: Sequence[Task], further_checks: Sequence[str] = ()) -> str:
        checks = [*(check for task in tasks for check in task.checks), *further_checks]
        globs = [*self._plan.may_change_tests, *(glob for task in tasks for glob in task.may_change_tests)]
        return format_directives(checks, globs if self._plan.approved else ())


def _describe_step(task_id: str, name: str, step: RunState) -> TaskChange:
    """Return the state that the ended step `name` gives its task."""
    if step.exit_code not in FINISHED_CODES:
        return TaskChange(id=task_id, state="failed", outcome=step.outcome, step=name, why=step.reason)
    proof = step.rounds[-1].proof
    return TaskChange(
        id=task_id,
        state="done",
        outcome=step.outcome,
        step=name,
        commit=step.head,
        files=step.files[:_LISTED_FILE_COUNT],
        accept=list(proof.accept if proof else ()),
    )
