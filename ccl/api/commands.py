"""ccl's commands as functions. Each takes the options of `ccl run` as keywords, such as `token_budget=2`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal

from ccl.api.running import Command, Listener, Running
from ccl.config.arguments import RunArguments
from ccl.config.resolver import list_settings
from ccl.errors import CclError
from ccl.git import find_root
from ccl.project import resolve_directory

if TYPE_CHECKING:
    from ccl.config.plans import Plan
    from ccl.scaffold.plan import Plan as ScaffoldPlan

StrPath = str | os.PathLike[str]

_PATH_ARGUMENTS = ("record", "solution_path", "test_path", "input_data", "expected_output")
_TEXT_ARGUMENTS = {"branch": "branch", "base": "base", "from": "from_ref", "from_": "from_ref"}


def init(
    cwd: StrPath = ".",
    *,
    stack: str | None = None,
    model: str | None = None,
    gates: Mapping[str, str | None] | None = None,
    existing: Literal["merge", "overwrite", "backup"] = "merge",
    dry_run: bool = False,
) -> "ScaffoldPlan":
    """Set ccl up in a repository. The result has the `changes`, the `config`, any `conflicts` and `notes`."""
    from ccl.api import scaffolding

    if existing not in ("merge", "overwrite", "backup"):
        raise CclError(f"existing must be merge, overwrite or backup, not {existing!r}.")
    return scaffolding.init(
        resolve_directory(cwd), stack=stack, model=model, gates=gates, existing=existing, dry_run=dry_run
    )


@Command
def run(
    task: "StrPath | Plan | None" = None,
    *,
    prompt: str | None = None,
    resume: bool | str = False,
    plan: bool = False,
    input_data: Any = None,
    expected_output: Any = None,
    cwd: StrPath = ".",
    on_event: Listener | None = None,
    progress: bool = False,
    **options: Any,
) -> Running:
    """Drive coder, gates and reviewer until a task's file, a plan or a `prompt` is verified."""
    from ccl.api.examples import write_example
    from ccl.api.launching import launch_run

    if task is not None and prompt is not None and not resume:
        raise CclError("Give a task or a prompt, not both.")
    directory = resolve_directory(cwd)
    if task is not None and not isinstance(task, str | os.PathLike):
        prompt, task = task.markdown(), None
    files = () if task is None else (_locate_source(directory, task),)
    with TemporaryDirectory(prefix="ccl.") as temporary:
        for name, value in {"input_data": input_data, "expected_output": expected_output}.items():
            options[name] = None if value is None else write_example(value, Path(temporary), name, directory)
        arguments = _build_arguments(directory, options, files=files, prompt=prompt, resume=_get_run_id(resume))
        return Running(launch_run(find_root(directory), arguments, plan), on_event, progress)


@Command
def plan(
    goal: StrPath | None = None,
    *,
    prompt: str | None = None,
    output: StrPath | None = None,
    cwd: StrPath = ".",
    on_event: Listener | None = None,
    progress: bool = False,
    **options: Any,
) -> Running:
    """Turn a goal into a plan, which the result has as `plan`. The goal is a file, a GitHub issue or a `prompt`."""
    from ccl.plans.launch import launch_planning

    directory = resolve_directory(cwd)
    files = () if goal is None else (_locate_source(directory, goal),)
    arguments = _build_arguments(directory, options, files=files, prompt=prompt)
    return Running(
        launch_planning(find_root(directory), arguments, directory / output if output else None), on_event, progress
    )


@Command
def flow(
    name: StrPath = "",
    prompt: str = "",
    *,
    vars: Mapping[str, Any] | None = None,
    roles: Mapping[str, str | Sequence[str] | Mapping[str, Any]] | None = None,
    files: str | Sequence[str] = (),
    resume: bool | str = False,
    cwd: StrPath = ".",
    on_event: Listener | None = None,
    progress: bool = False,
    **options: Any,
) -> Running:
    """Run a multi-agent flow. `roles` gives a role its agents, or any keys of its table in `flow.toml`."""
    from ccl.flows.launch import launch_flow
    from ccl.flows.record import FlowRequest

    directory = resolve_directory(cwd)
    tables = {
        role: dict(value) if isinstance(value, Mapping) else {"agents": value} for role, value in (roles or {}).items()
    }
    request = FlowRequest(name if isinstance(name, str) else str(directory / name), prompt, dict(vars or {}), tables)
    arguments = _build_arguments(directory, options, resume=_get_run_id(resume))
    return Running(
        launch_flow(directory, request, [files] if isinstance(files, str) else files, arguments), on_event, progress
    )


def _locate_source(directory: Path, source: StrPath) -> str:
    return source if isinstance(source, str) and source.startswith(("http://", "https://")) else str(directory / source)


def _get_run_id(resume: bool | str) -> str | None:
    return resume if isinstance(resume, str) else "" if resume else None


def _build_arguments(directory: Path, options: dict[str, Any], **fields: Any) -> RunArguments:
    """Paths are relative to `directory`, not to the process's own. `from_` stands for `from`, which Python reserves."""
    fields |= {name: str(directory / path) for name in _PATH_ARGUMENTS if (path := options.pop(name, None))}
    fields |= {field: str(text) for name, field in _TEXT_ARGUMENTS.items() if (text := options.pop(name, None))}
    return RunArguments(settings=tuple(list_settings(options)), **fields)
