"""Prepares the session of a new or a resumed flow."""

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ccl.config.arguments import RunArguments
from ccl.config.names import find_option
from ccl.config.resolver import ResolvedConfig, Setting, list_settings, resolve_config
from ccl.config.tasks import make_slug
from ccl.engine.launch import create_session, find_run_to_resume, resume_session
from ccl.engine.policy import RunResult
from ccl.engine.preflight import check_roles
from ccl.engine.session import Session
from ccl.errors import CclError
from ccl.event_log.events import Remark, TaskDescription
from ccl.event_log.records import read_state
from ccl.event_log.state import RunState
from ccl.flows import record
from ccl.flows.catalog import find_flow, merge_tables
from ccl.flows.chunks import Chunk, copy_chunk
from ccl.flows.code import RUN_OPTIONS
from ccl.flows.interpreter import FlowInterpreter
from ccl.flows.preparation import PreparedFlow, prepare_flow, resolve_files
from ccl.flows.record import FileSelection, FlowRequest, FlowResults
from ccl.flows.runner import StepRunner
from ccl.git import find_root
from ccl.text import format_line
from ccl.workspace.start import capture_dirty_tree, describe_checkout

_DEFAULT_JOBS = 4  # unlike the tasks of a plan, a flow's calls need no workspace each
_FLOW_ARGUMENTS = ("settings", "record", "resume")
_LISTED_FILE_COUNT = 3


class FlowSetup(NamedTuple):
    """All that a new run of a flow starts from."""

    root: Path
    flow: PreparedFlow
    files: FileSelection
    resolved: ResolvedConfig


def set_up_flow(directory: Path, request: FlowRequest, globs: Sequence[str], arguments: RunArguments) -> FlowSetup:
    """Validate a `request` that was made in `directory`, and start nothing."""
    root = find_root(directory)
    if "/" in request.flow:
        request = replace(request, flow=str(find_flow(root, request.flow, directory)))
    flow = prepare_flow(root, _apply_model_flag(root, request, arguments))
    resolved = resolve_config(root, [*_list_implied_settings(flow), *arguments.settings])
    if resolved.sources["jobs"] == "default":
        resolved = resolved._replace(config=replace(resolved.config, jobs=_DEFAULT_JOBS))
    return FlowSetup(root, flow, resolve_files(root, directory, flow, globs), resolved)


def launch_flow(directory: Path, request: FlowRequest, globs: Sequence[str], arguments: RunArguments) -> Session:
    """Return the session of a new run. If `arguments` name an earlier one, `request` holds changes to its own."""
    _refuse_task_arguments(arguments)
    root = find_root(directory)
    if arguments.resume is not None and not arguments.record and (request.flow or globs):
        raise CclError("A resume uses the run's own flow and files, so give neither.")
    if run := find_run_to_resume(root, arguments, "flow"):
        if (state := read_state(run)).kind != "flow":
            raise CclError(f"The record in {run} is not a flow's. Give --record another directory.")
        return resume_flow(root, run, state, replace(arguments, prompt=request.prompt), request)
    return _create_flow_session(set_up_flow(directory, request, globs, arguments), arguments)


def resume_flow(
    root: Path, directory: Path, state: RunState, arguments: RunArguments, changes: FlowRequest | None = None
) -> Session:
    """Return a further session of the flow in `directory`, with the variables and roles of `changes`."""
    request, files = record.read_request(directory)
    if changes:
        request = replace(request, vars=request.vars | changes.vars, roles=merge_tables(request.roles, changes.roles))
    flow = prepare_flow(root, _apply_model_flag(root, request, arguments))
    return resume_session(root, directory, state, arguments, partial(_run_flow, flow, files))


def _create_flow_session(setup: FlowSetup, arguments: RunArguments) -> Session:
    root, flow, files, resolved = setup
    title = format_line(f"{Path(flow.request.flow).name}: {flow.request.prompt}", 120)
    task, work = (
        TaskDescription(title=title, text=flow.request.prompt, slug=make_slug(title)),
        partial(_run_flow, flow, files),
    )
    session, start = create_session(root, resolved, work, kind="flow", task=task, record=arguments.record)
    repository, config = session.repository, resolved.config
    describe_checkout(repository, start)
    if flow.code_steps:
        check_roles(root, config)
        if not config.commit and not config.worktree:
            dirty_paths = repository.read_status().dirty_paths
            start.start_tree = start.first_tree = capture_dirty_tree(
                repository, session.script, start.start_tree, dirty_paths
            )
    return session


def _run_flow(flow: PreparedFlow, files: FileSelection, session: Session) -> RunResult:
    record.save_request(session.directory, flow.request, files)
    runner = StepRunner(session, flow)
    interpreter = FlowInterpreter(session.state, flow, runner, _copy_chunks(session, files))
    result = session.capture_result(interpreter.execute_flow)
    record.save_results(session.directory, FlowResults(interpreter.values, tuple(interpreter.failures), files.skipped))
    runner.workspace.capture_changes()
    return runner.deliver_work(result)


def _copy_chunks(session: Session, files: FileSelection) -> list[Chunk]:
    if skipped := [f"{path!r} ({reason})" for path, reason in files.skipped.items()]:
        examples = ", ".join(skipped[:_LISTED_FILE_COUNT] + ["..."] * (len(skipped) > _LISTED_FILE_COUNT))
        session.record_event(Remark(text=f"Left out {len(skipped)} of the files: {examples}"))
    try:
        chunks = enumerate(files.chunks, 1)
        return [copy_chunk(session.root, parts, session.directory / f"chunks/{number}.txt") for number, parts in chunks]
    except OSError as error:
        raise CclError(f"Cannot copy the files: {error}") from error


def _refuse_task_arguments(arguments: RunArguments) -> None:
    for field in fields(arguments):
        if field.name not in _FLOW_ARGUMENTS and getattr(arguments, field.name):
            flag = field.name.removesuffix("_ref").replace("_", "-")
            raise CclError(f"--{flag} is for a task, and cannot be used with a flow.")


def _apply_model_flag(root: Path, request: FlowRequest, arguments: RunArguments) -> FlowRequest:
    """`--model` overrides the model of a role, which a configured model does not."""
    resolved = resolve_config(root, arguments.settings)
    return replace(request, model=resolved.config.model) if resolved.sources["model"] == "flag" else request


def _list_implied_settings(flow: PreparedFlow) -> list[Setting]:
    """Without a `code` step, calls that write work as with `--no-commit`, which keeps their objects private."""
    if not flow.code_steps:
        return [Setting("commit", False)] * any(agent.can_write for agent in flow.agents)
    settings = (setting for step in flow.code_steps for setting in list_settings(step.options))
    return [setting for setting in settings if (option := find_option(setting.name)) and option.key in RUN_OPTIONS]
