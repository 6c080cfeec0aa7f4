"""`ccl flow`."""

import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from ccl.cli.app import AsJson, command
from ccl.cli.flow_result import print_result
from ccl.cli.output import can_prompt, print_json, print_table, read_stdin
from ccl.cli.run import PASS_ON
from ccl.config.names import find_option
from ccl.errors import CclError
from ccl.project import find_project

if TYPE_CHECKING:
    from ccl.api.flows import FlowPreview

_EPILOG = """\b
ccl flow list                  Describe the flows.
ccl flow NAME "PROMPT"         Run one. NAME may be a path; - reads stdin.
ccl flow --resume [ID]         Resume the latest flow, or this one.
ccl flow new NAME --from FLOW  Make an editable copy in .claude/ccl/flows/.

Each config key is a flag too, such as --jobs N (here 4 by default), --token-budget USD, --time-limit TIME,
--monitor, and --model NAME for every role.
"""


class _CommandLine(NamedTuple):
    """`flags` are options of the run. `resume` is a run's id, or "" for the latest."""

    name: str
    prompt: str
    flags: list[str]
    resume: str | None


def _declare_repeatable(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{text} Can be repeated.", show_default=False)


@command(
    "flow",
    context_settings=PASS_ON,
    options_metavar="[OPTIONS] NAME [PROMPT]",
    epilog=_EPILOG,
)
def run_flow(
    context: typer.Context,
    variables: Annotated[
        list[str] | None, _declare_repeatable("--var", "NAME=VALUE", "Give a variable its value.")
    ] = None,
    roles: Annotated[list[str] | None, _declare_repeatable("--role", "ROLE=AGENT,...", "Put agents in a role.")] = None,
    files: Annotated[
        list[str] | None, _declare_repeatable("--files", "GLOB", "Files to map; !GLOB leaves some out.")
    ] = None,
    prompt: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The prompt. With --resume: a message to the calls that remain.")
    ] = None,
    original: Annotated[str | None, typer.Option("--from", metavar="FLOW", help="The flow that `new` copies.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the flow, show who would be called.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run a multi-agent pattern, such as research or debate."""
    words = context.args
    if words == ["list"] or not (words or prompt):
        _list_flows(as_json)
    elif words[:1] == ["new"]:
        _copy_flow(words[1:], original)
    elif original:
        raise CclError("--from goes with `ccl flow new NAME`.")
    else:
        line = _parse_words(words, prompt)
        raise typer.Exit(_start_flow(line, variables or [], roles or [], files or [], dry_run=dry_run, as_json=as_json))


def _start_flow(
    line: _CommandLine, variables: list[str], roles: list[str], globs: list[str], *, dry_run: bool, as_json: bool
) -> int:
    from ccl.api.flows import FlowRequest, launch_flow, preview_flow
    from ccl.api.launching import is_monitored, parse_arguments

    request = FlowRequest(line.name, line.prompt, dict(_parse_pairs("--var", variables)), _parse_roles(roles))
    arguments = replace(parse_arguments(line.flags), resume=line.resume)
    if dry_run:
        if line.resume is not None:
            raise CclError("--dry-run shows a new run. `ccl report` shows where an earlier one stands.")
        _print_preview(preview_flow(Path(), request, globs, arguments), as_json)
        return 0
    job = launch_flow(Path(), request, globs, arguments)
    if can_prompt() and is_monitored(job.root, arguments):
        from ccl.cli.monitor import run_watched

        options = {"--var": variables, "--role": roles, "--files": globs, "--prompt": [line.prompt]}
        flags = [f"{flag}={value}" for flag, values in options.items() for value in values]
        return run_watched(job.root, job.directory, [line.name, *flags, *line.flags], "flow", as_json)
    status = job.execute()
    print_result(job.directory, job.final_message, status, as_json)
    return status


def _list_flows(as_json: bool) -> None:
    from ccl.api.flow_catalog import describe_flows

    flows = describe_flows(find_project(Path()))
    if as_json:
        print_json(list(map(asdict, flows)))
    else:
        print_table([(flow.name, "(yours) " * (flow.source != "ccl") + flow.description) for flow in flows])


def _copy_flow(names: list[str], original: str | None) -> None:
    from ccl.api.flow_catalog import copy_flow

    if len(names) != 1 or not original:
        raise CclError("Give a name and a flow to copy, as in `ccl flow new my-review --from critic-actor`.")
    for path in copy_flow(find_project(Path()), names[0], original):
        print("create", path)
    print(f'\nNext: edit these, then `ccl flow {names[0]} "PROMPT"`.')


def _parse_words(words: list[str], prompt: str | None) -> _CommandLine:
    """A prompt may start with a hyphen, so only what has the form of a flag is one."""
    from ccl.api.flows import MAX_PROMPT_BYTES

    positionals, flags, resume, remaining = [], [], None, iter(words)
    for word in remaining:
        if not re.match(r"--\w[\w.-]*(=|\Z)", word):
            positionals.append(word)
        elif word.partition("=")[0] == "--resume":
            resume = word.partition("=")[2]
        else:
            value = next(remaining, None) if _takes_value(word[2:]) else None
            flags.append(word if value is None else f"{word}={value}")
    if resume == "" and positionals:
        resume = positionals.pop(0)
    name, *texts = [*(positionals or [""]), *([] if prompt is None else [prompt])]
    if len(texts) > 1:
        raise CclError(f"{texts[1][:60]!r} is one argument too many. Put the prompt, and each --files glob, in quotes.")
    return _CommandLine(name, read_stdin(MAX_PROMPT_BYTES + 4) if texts == ["-"] else "".join(texts), flags, resume)


def _takes_value(name: str) -> bool:
    """An unknown flag counts, so that the error names it, and not its value as a surplus argument."""
    return "=" not in name and not ((option := find_option(name)) and option.kind == "switch")


def _parse_pairs(flag: str, words: list[str]) -> list[tuple[str, str]]:
    for word in words:
        if "=" not in word:
            raise CclError(f"{flag} takes NAME=VALUE, not {word!r}.")
    return [(name.strip(), value) for name, _, value in (word.partition("=") for word in words)]


def _parse_roles(words: list[str]) -> dict[str, dict[str, list[str]]]:
    tables: dict[str, dict[str, list[str]]] = {}
    for role, agents in _parse_pairs("--role", words):
        tables.setdefault(role, {"agents": []})["agents"] += filter(None, map(str.strip, agents.split(",")))
    return tables


def _print_preview(preview: "FlowPreview", as_json: bool) -> None:
    if as_json:
        print_json(asdict(preview))
        return
    rows = [(row.role, row.agent, row.model, ", ".join(row.tools) or "none") for row in preview.cast]
    print_table([("ROLE", "AGENT", "MODEL", "TOOLS"), *rows])
    print("\nSteps:", ", ".join(preview.steps))
    print("Variables:", ", ".join(f"{name}={value}" for name, value in preview.vars.items()) or "none")
    if preview.chunks:
        file_count = len({path for chunk in preview.chunks for path in chunk})
        print(f"Files: {file_count}, and {len(preview.skipped)} left out. Chunks: {len(preview.chunks)}")
