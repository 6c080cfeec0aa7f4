"""Prepares the session of a plan, of a goal that is planned and then run, or of planning alone."""

import os
from functools import partial
from pathlib import Path

from ccl.agents.files import check_agents
from ccl.config.arguments import RunArguments
from ccl.config.options import Config
from ccl.config.plans import MAX_PLAN_BYTES, check_plan_authority, find_plan_title, format_directives, read_plan_file
from ccl.config.resolver import ResolvedConfig, resolve_config
from ccl.config.tasks import make_slug
from ccl.engine.launch import create_session, resume_session
from ccl.engine.policy import RunResult
from ccl.engine.preflight import check_roles, describe_task
from ccl.engine.session import Session
from ccl.engine.steps import Steps
from ccl.errors import CclError
from ccl.event_log.events import Remark, TaskDescription
from ccl.event_log.records import get_record_size
from ccl.event_log.state import RunState
from ccl.plans.branch import PlanBranch, refuse_step_branches
from ccl.plans.execution import PlanExecution
from ccl.plans.goal import Goal, read_goal
from ccl.plans.migrations import remove_step_worktrees
from ccl.plans.planning import Approver, Planning
from ccl.plans.request import PlanRequest, get_request
from ccl.project import find_relative_path
from ccl.workspace.start import describe_checkout, locate_start

_TASK_ARGUMENTS = ("base", "input_data", "expected_output", "solution_path", "test_path")


def launch_plan(
    root: Path, resolved: ResolvedConfig, arguments: RunArguments, text: str, name: str, file: str
) -> Session:
    """Return the session of the new plan `text`, whose `file` is relative to `root`. Errors call it `name`."""
    _check_plan(root, resolved.config, text, name)
    path = str(Path(name).absolute()) if arguments.files else None
    task = TaskDescription(title=find_plan_title(text), file=file, slug=_choose_slug(text, path))
    return _create_plan_session(root, resolved, arguments, task, PlanRequest(document=text, file=path), None)


def launch_goal(root: Path, resolved: ResolvedConfig, arguments: RunArguments, approver: Approver | None) -> Session:
    """Return the session that makes a plan for the goal in `arguments`, and then runs it."""
    goal = _read_goal(arguments)
    check_agents(root, resolved.config.planner.agent)
    request = PlanRequest(goal=goal._asdict(), output=None)
    return _create_plan_session(root, resolved, arguments, _describe_goal(goal), request, approver)


def launch_planning(
    root: Path, arguments: RunArguments, output: Path | None, approver: Approver | None = None
) -> Session:
    """Return the session that writes a plan for the goal in `arguments`, to `output` or into `plans_dir`."""
    resolved, goal = resolve_config(root, arguments.settings), _read_goal(arguments)
    if output and os.path.lexists(output):
        raise CclError(f"{output} exists already. Choose another name, or delete it.")
    if arguments.record and get_record_size(Path(arguments.record)):
        raise CclError(f"{arguments.record} holds a record already. `ccl run --record` resumes it.")
    request = PlanRequest(goal=goal._asdict(), output=str(output.absolute()) if output else None)
    work, task = partial(_run_planning, approver), _describe_goal(goal)
    session, start = create_session(
        root, resolved, work, kind="planning", task=task, record=arguments.record, data=dict(request)
    )
    check_agents(root, resolved.config.planner.agent)
    describe_checkout(session.repository, start)
    return session


def resume_plan(
    root: Path, directory: Path, state: RunState, arguments: RunArguments, approver: Approver | None
) -> Session:
    """Return a further session of the plan or the planning in `directory`."""
    if (state.kind, state.outcome) == ("planning", "planned"):
        raise CclError(f"Run {state.id} has made its plan. Start it with `ccl run {state.answer['path']}`.")
    work = partial(_run_plan if state.kind == "plan" else _run_planning, approver)
    return resume_session(root, directory, state, arguments, work)


def _create_plan_session(
    root: Path,
    resolved: ResolvedConfig,
    arguments: RunArguments,
    task: TaskDescription,
    request: PlanRequest,
    approver: Approver | None,
) -> Session:
    flags = [name for name in _TASK_ARGUMENTS if getattr(arguments, name) is not None]
    if flag := next(iter(flags), "" if resolved.config.commit else "no_commit"):
        raise CclError(f"--{flag.replace('_', '-')} is for one task, and cannot be used with a plan.")
    request["given"] = {"branch": arguments.branch} if arguments.branch else {}
    session, start = create_session(
        root,
        resolved,
        partial(_run_plan, approver),
        kind="plan",
        task=task,
        record=arguments.record,
        data=dict(request),
    )
    check_roles(root, resolved.config)
    locate_start(session.repository, session.script, start, resolved.config, arguments)
    if arguments.branch:
        refuse_step_branches(session.repository, arguments.branch)
    return session


def _run_planning(approver: Approver | None, session: Session) -> RunResult:
    return Planning(session, Steps(session)).make_plan(approver)


def _run_plan(approver: Approver | None, session: Session) -> RunResult:
    steps, branch, request = Steps(session), PlanBranch(session), get_request(session.state)
    if session.state.document is None:
        text, path = request.get("document"), request.get("file")
        if text is None:
            planning = Planning(session, steps)
            result = planning.make_plan(approver)
            if approver and not planning.plan.approved:
                return result
            session.record_event(Remark(text=f"The plan is in {planning.display_path}: {result.reason}"))
            text = read_plan_file(Path(path := planning.display_path))
            _check_plan(session.root, session.state.config, text, path)
        branch.begin_plan(text, find_relative_path(session.root, Path(path)) if path else "", _choose_slug(text, path))
    remove_step_worktrees(session, steps.directory)
    return PlanExecution(session, steps, branch).execute_plan()


def _check_plan(root: Path, config: Config, text: str, name: str) -> None:
    """Refuse now what a later task would, when the earlier ones have been paid for."""
    if len(text.encode(errors="replace")) > MAX_PLAN_BYTES:
        raise CclError(f"{name} is over the limit of 900 KB. Put the bulk in a file that it names.")
    plan = check_plan_authority(text, name, config)
    if checks := [*plan.checks, *(check for task in plan.tasks for check in task.checks)]:
        describe_task(root, config, format_directives(checks, ()), name)


def _read_goal(arguments: RunArguments) -> Goal:
    return read_goal(next(iter(arguments.files), None), arguments.prompt)


def _describe_goal(goal: Goal) -> TaskDescription:
    return TaskDescription(title=find_plan_title(goal.text), text=goal.text, slug=_choose_slug(goal.text, None))


def _choose_slug(text: str, path: str | None) -> str:
    return make_slug(Path(path).stem if path else find_plan_title(text))
