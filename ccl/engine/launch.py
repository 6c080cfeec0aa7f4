"""Prepares the session of a new or a resumed run. Nothing is written yet, and what is wrong raises `CclError`."""

from collections.abc import Callable
from pathlib import Path

from ccl.agents.login import find_billing
from ccl.config.arguments import RunArguments
from ccl.config.resolver import RecordedConfig, ResolvedConfig, get_log_directory, resolve_config
from ccl.engine.migrations import migrate_task
from ccl.engine.policy import RunResult
from ccl.engine.preflight import check_roles, describe_task
from ccl.engine.script import execute_task
from ccl.engine.session import Session
from ccl.engine.task import TaskRun
from ccl.errors import CclError
from ccl.event_log.events import Json, Resume, RunKind, SessionEvent, Start, TaskDescription
from ccl.event_log.log import is_running
from ccl.event_log.records import allocate_run_directory, find_run, get_record_size
from ccl.event_log.state import RunState
from ccl.scaffold.lock import find_loop_script
from ccl.verification.baseline import BaselineCache
from ccl.workspace.repository import Repository
from ccl.workspace.start import check_repository, locate_start

SessionWork = Callable[[Session], RunResult]


def create_session(
    root: Path,
    resolved: ResolvedConfig,
    work: SessionWork,
    *,
    kind: RunKind,
    task: TaskDescription,
    record: str | None = None,
    data: Json | None = None,
) -> tuple[Session, Start]:
    """Return the session of a new run, and its first event, which the caller may still fill in."""
    script = find_loop_script(root)
    run_id, directory = allocate_run_directory(get_log_directory(root, resolved.config), record)
    start = Start(kind=kind, id=run_id, task=task, data=data or {})
    _describe_session(start, resolved)
    repository = Repository(root, None if resolved.config.commit else run_id)
    return Session(repository, script, directory, start, work), start


def resume_session(root: Path, directory: Path, state: RunState, arguments: RunArguments, work: SessionWork) -> Session:
    """Return a further session of the run in `directory`, with the flags of `arguments` over its recorded options."""
    script = find_loop_script(root)
    if is_running(directory):
        raise CclError(f"Cannot resume run {state.id}: it is still running (pid {state.pid}).")
    if state.tainted:
        raise CclError(f"Cannot resume run {state.id}: its record was altered. Start a new run.")
    resolved = resolve_config(root, arguments.settings, RecordedConfig(state.config.to_record(), state.file_config))
    fixed = {"commit": state.config.commit, "worktree": state.config.worktree}  # they decided where the work is
    resolved = resolved._replace(config=resolved.config.replace_values(fixed))
    resume = Resume(message=(arguments.prompt or "") if arguments.resume is not None else "")
    _describe_session(resume, resolved)
    repository = Repository(root, None if state.config.commit else state.id)
    if state.kind in ("task", "plan"):
        check_roles(root, resolved.config)
        check_repository(repository, resolved.config)
    return Session(repository, script, directory.absolute(), resume, work)


def find_run_to_resume(root: Path, arguments: RunArguments, kind: str | None = None) -> Path | None:
    """Return the record that `arguments` continue, or None if they start a new run."""
    if arguments.record and get_record_size(Path(arguments.record)):
        return Path(arguments.record).absolute()
    if arguments.resume is None:
        return None
    log_directory = get_log_directory(root, resolve_config(root, arguments.settings).config)
    return find_run(log_directory, None if Path(arguments.resume).is_file() else arguments.resume, kind)


def launch_task(
    root: Path, resolved: ResolvedConfig, arguments: RunArguments, text: str, name: str, file: str
) -> Session:
    """Return the session of the new task `text`, whose `file` is relative to `root`. Errors call it `name`."""
    task = describe_task(root, resolved.config, text, name, file)
    session, start = create_session(root, resolved, run_task, kind="task", task=task, record=arguments.record)
    check_roles(root, resolved.config)
    locate_start(session.repository, session.script, start, resolved.config, arguments)
    if arguments.input_data or arguments.expected_output or arguments.solution_path or arguments.test_path:
        from ccl.engine.examples import add_examples

        add_examples(session.repository, start, arguments)
    return session


def run_task(session: Session) -> RunResult:
    """The work of a run of one task."""
    migrate_task(session.repository, session.recorder)
    return execute_task(TaskRun(session, session.recorder, BaselineCache()), session.finish)


def _describe_session(event: SessionEvent, resolved: ResolvedConfig) -> None:
    event.config, event.file_config, event.billing = resolved.config.to_record(), resolved.file_values, find_billing()
