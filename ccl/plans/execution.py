"""Runs a plan's tasks in dependency order, each as soon as it is ready."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ccl.config.plans import Plan, Task
from ccl.engine.policy import RunResult
from ccl.engine.scheduler import run_jobs
from ccl.engine.session import Session
from ccl.engine.steps import Steps
from ccl.event_log.events import PlanChange, PlanTask, Remark, TaskChange, TaskStatus
from ccl.path_lists import convert_globs, match_paths
from ccl.plans.branch import PlanBranch
from ccl.plans.replanning import replace_task
from ccl.plans.tasks import TaskRunner
from ccl.text import format_count

_LISTED_TASK_COUNT = 10
_REPLANNED_OUTCOMES = ("stuck", "iterations", "no-change")
# From the weakest outcome that a finished task can have to the strongest.
_REASONS = {
    "tests-changed": "the tests pass, but only as this run changed them",
    "untested": "no test proves some of them",
    "approved": "every check that is switched on passes",
    "verified": "each is verified, and the merged tree passes",
}


class _Job(NamedTuple):
    task: Task
    finished_tasks: list[PlanTask]


class PlanExecution:
    """One session's pass over the recorded plan. Each task's state is in the record, so a resume finds it there."""

    def __init__(self, session: Session, steps: Steps, branch: PlanBranch) -> None:
        self._session, self._state, self._steps, self._branch = session, session.state, steps, branch
        self._plan, self._replan_count = Plan.parse(session.state.document or ""), session.state.replans
        self._runner = TaskRunner(session, steps, self._plan, branch)
        # The scheduler's view, in the order of completion. The record calls a task done a moment before it is merged.
        self._statuses: dict[str, TaskStatus] = {}
        self._interrupted_ids = {task.id for task in self._tasks.values() if task.state == "running"}

    @property
    def _tasks(self) -> dict[str, PlanTask]:
        return {task.id: task for task in self._state.tasks or ()}

    def execute_plan(self) -> RunResult:
        """Run the tasks that are not done, and judge the whole."""
        self._branch.open_branch()
        try:
            self._restore_finished_tasks()
            jobs = self._state.config.jobs
            run_jobs(jobs, self._take_ready_jobs, lambda job: self._runner.run_task(*job), self._handle_result)
            return self._judge_plan()
        finally:
            self._branch.close_branch()

    def _restore_finished_tasks(self) -> None:
        commits = self._branch.list_commits()
        for task in self._tasks.values():
            if task.state == "done" and task.commit in commits:
                self._statuses[task.id] = "done"
                self._branch.delete_step_branches(task.id)  # a crash may have left them
        self._record_tasks(PlanChange())

    def _take_ready_jobs(self) -> Iterator[_Job]:
        """A task that was interrupted goes first, so that a resume keeps the order."""
        for task in sorted(self._plan.tasks, key=lambda task: task.id not in self._interrupted_ids):
            if task.id not in self._statuses and all(self._statuses.get(other) == "done" for other in task.depends_on):
                self._set_status(task, "running")
                yield _Job(task, self._list_relevant_tasks(task))

    def _list_relevant_tasks(self, task: Task) -> list[PlanTask]:
        """Return what the coder of `task` is told of: its dependencies, and the latest of the other finished tasks."""
        tasks, ids = self._tasks, [task_id for task_id, status in self._statuses.items() if status == "done"]
        return [tasks[task_id] for task_id in sorted(ids, key=task.depends_on.__contains__)[-_LISTED_TASK_COUNT:]]

    def _handle_result(self, job: _Job, result: TaskChange) -> None:
        del self._statuses[result.id]
        self._statuses[result.id] = result.state
        if result.state == "failed" and not self._replan_task(job.task, result):
            self._block_dependents(job.task)

    def _replan_task(self, task: Task, result: TaskChange) -> bool:
        config = self._state.config
        may_replan = config.supervisor_enabled and self._replan_count < config.replans
        if not may_replan or result.outcome not in _REPLANNED_OUTCOMES or result.step != task.id:
            return False
        self._replan_count += 1
        if chain := replace_task(self._steps, config, self._plan, task):
            self._record_tasks(PlanChange(document=self._plan.markdown(), replans=self._replan_count))
            ids = ", ".join(new.id for new in chain)
            self._session.record_event(Remark(text=f"The supervisor replaces task {task.id} with {ids}."))
        return bool(chain)

    def _block_dependents(self, failed: Task) -> None:
        causes = [failed.id]
        for cause in causes:
            for task in self._plan.tasks:
                if cause in task.depends_on and task.id not in self._statuses:
                    self._set_status(task, "blocked", f"task {failed.id} failed")
                    causes.append(task.id)

    def _set_status(self, task: Task, status: TaskStatus, why: str | None = None) -> None:
        self._statuses[task.id] = status
        self._session.record_event(TaskChange(id=task.id, state=status, why=why))

    def _record_tasks(self, change: PlanChange) -> None:
        """Record `change` with the plan's current tasks. One that has not started in this session is pending."""
        with self._session.recorder.lock:  # a running task may be recording its result
            known = {task_id: task for task_id, task in self._tasks.items() if task_id in self._statuses}
            tasks = (replace(known.get(task.id, PlanTask(id=task.id)), **task.outline()) for task in self._plan.tasks)
            self._session.record_event(replace(change, tasks=list(tasks)))

    def _judge_plan(self) -> RunResult:
        tasks = list(self._tasks.values())
        tally = f"{sum(task.state == 'done' for task in tasks)} of {format_count(len(tasks), 'task')} done"
        if failed := next((task for task in tasks if task.state == "failed"), None):
            return RunResult(failed.outcome or "error", f"{tally}. Task {failed.id}: {failed.why}")
        if self._state.tree == self._state.start_tree:
            return RunResult("no-change", f"{tally}, but their work was undone, or they undo each other.")
        final = self._runner.judge_plan()
        if final.state == "failed":
            return RunResult(final.outcome or "error", f"{tally}, but the merged tree does not pass. {final.why}")
        accept = sorted({*self._list_unpermitted_changes(tasks), *final.accept})
        self._session.record_event(PlanChange(accept=accept))
        outcomes = {final.outcome, *(task.outcome for task in tasks if not task.accept)}
        outcome = "tests-changed" if accept else next(outcome for outcome in _REASONS if outcome in outcomes)
        return RunResult(outcome, f"{tally}: {_REASONS[outcome]}.")

    def _list_unpermitted_changes(self, tasks: list[PlanTask]) -> set[str]:
        """Return the tests that `tasks` changed, apart from those that a resume has permitted since."""
        paths, globs = {path for task in tasks for path in task.accept}, self._state.config.may_change_tests
        return paths - {*globs, *match_paths(convert_globs(globs), paths)}
