"""How far a plan has come."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ccl.config.plans import Plan
from ccl.config.resolver import get_log_directory
from ccl.errors import CclError
from ccl.event_log.events import PlanTask
from ccl.event_log.log import is_running
from ccl.event_log.records import find_run, list_run_directories, read_saved_summary, read_state
from ccl.event_log.state import RunState


def list_tasks(root: Path, name: str | None = None) -> list[PlanTask]:
    """Return the tasks of the run `name`, of the latest run of the plan in the file `name`, or of the latest plan."""
    if name and not Path(name).is_file():
        directory = find_run(get_log_directory(root), name)
        return _list_run_tasks(directory, read_state(directory))
    plan = Plan.load(name) if name else None
    for directory, state in _read_plan_runs(root):
        if not name or root / (state.plan_file or "") == Path(name).resolve():
            return _list_run_tasks(directory, state)
    if not plan:
        raise CclError("No plan has been run yet. Give a plan's file, or make one with `ccl plan`.")
    return [PlanTask(**task.outline()) for task in plan.tasks]


def _read_plan_runs(root: Path) -> Iterator[tuple[Path, RunState]]:
    """Yield the records that have tasks, newest first. A damaged one is skipped."""
    for directory in list_run_directories(get_log_directory(root)):
        summary = read_saved_summary(directory)
        with suppress(CclError):
            if (not summary or summary.get("kind") == "plan") and (state := read_state(directory)).tasks is not None:
                yield directory, state


def _list_run_tasks(directory: Path, state: RunState) -> list[PlanTask]:
    if state.tasks is None:
        raise CclError(f"Run {state.id} is not the run of a plan.")
    if is_running(directory) and not state.outcome:
        return state.tasks
    return [
        replace(task, state="pending", why="it was cut off") if task.state == "running" else task
        for task in state.tasks
    ]
