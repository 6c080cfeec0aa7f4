"""From what the user asked for to a flow that is ready to run."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ccl.config.options import Config
from ccl.config.resolver import list_settings, resolve_config
from ccl.errors import CclError
from ccl.event_log.events import Json
from ccl.flows.catalog import find_flow, load_flow, merge_tables
from ccl.flows.chunks import pack_chunks, select_files
from ccl.flows.errors import build_flow_error, suggest_name
from ccl.flows.record import FileSelection, FlowRequest
from ccl.flows.roles import RoleAgent, RoleAssigner
from ccl.flows.spec import Code, FlowSpec, parse_spec, walk_steps
from ccl.flows.validation import FlowValidator

MAX_PROMPT_BYTES = 1_000_000

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


@dataclass(frozen=True)
class PreparedFlow:
    """A valid flow with its variables, and the agents of each role."""

    request: FlowRequest
    spec: FlowSpec
    variables: Json
    assignment: dict[str, list[RoleAgent]]
    reads_files: bool

    @property
    def agents(self) -> list[RoleAgent]:
        """The agents of all roles."""
        return [agent for agents in self.assignment.values() for agent in agents]

    @property
    def code_steps(self) -> list[Code]:
        """The steps of the kind `code`, at any depth."""
        return [step for step in walk_steps(self.spec.steps) if isinstance(step, Code)]

    def get_model(self, agent: RoleAgent, config: Config) -> str:
        """Return the model that `agent` is called with."""
        return self.request.model or agent.model or config.model


def prepare_flow(root: Path, request: FlowRequest) -> PreparedFlow:
    """Load and validate all that a flow needs. Whatever is wrong raises `CclError` here, before any call."""
    loaded = load_flow(root, find_flow(root, request.flow, root))
    spec = parse_spec(merge_tables(loaded.table, {"roles": request.roles}), loaded.source)
    variables = spec.vars | {
        name: _convert_variable(name, text, spec.vars.get(name)) for name, text in request.vars.items()
    }
    validator, assigner = FlowValidator(spec, variables), RoleAssigner(root, loaded, variables)
    if errors := validator.errors:
        raise build_flow_error(loaded.source, errors)
    flow = PreparedFlow(request, spec, variables, {}, validator.reads_files)
    for name, role in spec.roles.items():
        try:
            flow.assignment[name] = assigner.assign_agents(name, role)
        except CclError as error:
            errors.append(f"roles.{name}: {error}")
    errors += _list_option_errors(root, flow)
    uses = assigner.variable_uses | validator.variable_uses
    errors += [] if errors else _list_unknown_variables(request, {*uses, *spec.vars})
    for name in (name for name in uses if name not in variables):
        errors.append(f"{uses[name]} uses {name}, which has no value. Give it one with --var {name}=VALUE.")
    if errors:
        raise build_flow_error(loaded.source, errors)
    _check_prompt(request.prompt)
    return flow


def resolve_files(root: Path, directory: Path, flow: PreparedFlow, globs: Sequence[str]) -> FileSelection:
    """Resolve the `globs` of `--files`, which are relative to `directory`."""
    if not flow.reads_files:
        if globs:
            raise CclError("This flow takes no --files. Name the files in the prompt, or use mapreduce.")
        return FileSelection()
    if not globs:
        raise CclError("This flow needs files to read. Give them as in --files 'src/**/*.py'.")
    paths, skipped = select_files(root, directory, globs)
    return FileSelection(pack_chunks(root, paths, int(flow.variables["chunk_kb"]) * 1000), skipped)


def _list_option_errors(root: Path, flow: PreparedFlow) -> Iterator[str]:
    for step in flow.code_steps:
        try:
            resolve_config(root, list_settings(step.options))
        except CclError as error:
            yield f"step {step.name}.options: {error}"


def _list_unknown_variables(request: FlowRequest, known: set[str]) -> list[str]:
    return [f"there is no variable {name}.{suggest_name(name, known)}" for name in request.vars if name not in known]


def _check_prompt(prompt: str) -> None:
    if not prompt.strip():
        raise CclError('Say what to work on: ccl flow NAME "PROMPT". In place of the prompt, - reads stdin.')
    if len(prompt.encode(errors="replace")) > MAX_PROMPT_BYTES:
        raise CclError("The prompt is over 1 MB. Put the material in files, and use `ccl flow mapreduce --files GLOB`.")


def _convert_variable(name: str, value: Any, default: Any) -> Any:
    """Text from the command line takes the type of the variable's `default`."""
    if not isinstance(value, str):
        return value
    if isinstance(default, list):
        return [item.strip() for item in value.split(",") if item.strip()]
    if isinstance(default, bool):
        if value.strip().lower() not in _BOOLEANS:
            raise CclError(f"--var {name} must be yes or no, not {value!r}.")
        return _BOOLEANS[value.strip().lower()]
    return _parse_number(name, value) if isinstance(default, int | float) else value


def _parse_number(name: str, text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise CclError(f"--var {name} must be a number, not {text!r}.")
    return int(number) if number.is_integer() else number
