"""Works out what the arguments of `ccl run` mean: a task, a plan, a goal, or a run to resume."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from ccl.config.arguments import RunArguments, parse_arguments
from ccl.config.plans import is_plan
from ccl.config.resolver import format_resolved_config, resolve_config
from ccl.config.tasks import read_task_file
from ccl.engine.launch import find_run_to_resume, launch_task, resume_session, run_task
from ccl.engine.session import write_summary
from ccl.errors import CclError
from ccl.event_log.log import is_running
from ccl.event_log.records import read_saved_summary, read_state
from ccl.git import Git, find_root
from ccl.project import TEMPLATES, find_relative_path
from ccl.reports.final_message import format_final_message
from ccl.scaffold.lock import find_loop_script

if TYPE_CHECKING:
    from ccl.plans.planning import Approver

__all__ = [
    "Job",
    "RunArguments",
    "describe_options",
    "find_root",
    "is_monitored",
    "launch_run",
    "list_review_arguments",
    "parse_arguments",
]

_DEFAULT_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk")


class Job(Protocol):
    """A run that is ready to start. `directory` will hold its record, and `final_message` its last lines."""

    directory: Path
    final_message: str
    program: str

    def execute(self, show_progress: bool = True) -> int:
        """Run to the end, with progress on stderr, and return the exit status."""

    def interrupt(self) -> None:
        """End the run at once, with its work kept. Any thread may call this."""


@dataclass
class _FinishedRun:
    """A resume of a task or a plan that has succeeded only repeats its final message."""

    directory: Path
    final_message: str
    program: str = ""

    def execute(self, show_progress: bool = True) -> int:
        return 0

    def interrupt(self) -> None:
        """Nothing is running."""


def launch_run(root: Path, arguments: RunArguments, plan: bool = False, approver: "Approver | None" = None) -> Job:
    """Return the job that `arguments` ask for. With `plan`, their file or prompt is a goal, to be planned first."""
    find_loop_script(root)
    if directory := find_run_to_resume(root, arguments):
        return _resume_run(root, directory, arguments, approver)
    resolved = resolve_config(root, arguments.settings)
    if len(arguments.files) + (arguments.prompt is not None) != 1:
        raise CclError('Give one task or plan: ccl run task.md, or ccl run --prompt "what to do".')
    if plan:
        from ccl.plans.launch import launch_goal

        return launch_goal(root, resolved, arguments, approver)
    name = arguments.files[0] if arguments.files else "The prompt"
    text = read_task_file(Path(name), name) if arguments.prompt is None else arguments.prompt
    file = find_relative_path(root, Path(name)) if arguments.files else ""
    if is_plan(text):
        from ccl.plans.launch import launch_plan

        return launch_plan(root, resolved, arguments, text, name, file)
    return launch_task(root, resolved, arguments, text, name, file)


def describe_options(root: Path, arguments: RunArguments) -> str:
    """Return the table of `--dry-run`."""
    find_loop_script(root)
    return format_resolved_config(resolve_config(root, arguments.settings))


def is_monitored(root: Path, arguments: RunArguments) -> bool:
    """Whether the run is to open `ccl watch`."""
    return resolve_config(root, arguments.settings).config.monitor


def list_review_arguments(root: Path, words: list[str], base: str | None, fix: bool) -> list[str]:
    """Return the arguments of the run that `ccl review` is. `words` are the user's own."""
    given = parse_arguments(words)
    task = [] if given.files or given.prompt is not None else ["--prompt", (TEMPLATES / "review.md").read_text("utf-8")]
    return ["--base", base or _find_default_branch(root), *task, *["--iterations=1"] * (not fix), *words]


def _resume_run(root: Path, directory: Path, arguments: RunArguments, approver: "Approver | None") -> Job:
    state = read_state(directory)
    if state.kind == "flow":
        from ccl.flows.launch import resume_flow

        return resume_flow(root, directory, state, arguments)
    has_succeeded = state.exit_code == 0 and state.outcome != "planned"
    if has_succeeded and not state.undone and not (arguments.prompt and arguments.resume is not None):
        if not read_saved_summary(directory) and not is_running(directory):  # it was killed after its last event
            write_summary(directory, state)
        return _FinishedRun(directory, format_final_message(state))
    if state.kind != "task":
        from ccl.plans.launch import resume_plan

        return resume_plan(root, directory, state, arguments, approver)
    return resume_session(root, directory, state, arguments, run_task)


def _find_default_branch(root: Path) -> str:
    """Of the local and the remote one, return that which leaves less to review."""
    ahead = {name: Git(root).query("rev-list", "--count", f"{name}..HEAD", "--") for name in _DEFAULT_BRANCHES}
    if not (counts := {name: int(count) for name, count in ahead.items() if count not in ("", "0")}):
        raise CclError(
            "This branch has no commits that the default branch lacks. Say where they begin with --base REF."
        )
    return min(counts, key=counts.__getitem__)
