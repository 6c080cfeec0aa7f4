"""The Typer app, and what every command shares."""

import functools
import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperCommand, TyperGroup

from ccl import __version__

# The modules of this package that register a command of their name, in the order of `ccl --help`.
_MODULES = (
    *("init", "run", "plan", "tasks", "review", "flow", "watch", "steer", "stop", "report", "history", "undo"),
    *("status", "doctor", "config", "agent", "export", "upgrade", "uninstall", "demo", "endpoint"),
)


class _Entry(NamedTuple):
    """A command as an app of its own, and a placeholder that is enough for a line of `ccl --help`."""

    app: typer.Typer
    listing: TyperCommand


_registered: dict[str, _Entry] = {}


def _load_commands() -> dict[str, _Entry]:
    for module in _MODULES:
        import_module(f"ccl.cli.{module}")
    return _registered


def _skip_absent_options(command: Any, deep: bool = True) -> Any:
    """Typer imports pydantic to validate even an option that was not given. That is half of a short command's time."""

    def process(parameter: Any, ctx: Any, value: Any) -> Any:
        if value is not None or parameter.required:
            return type(parameter).process_value(parameter, ctx, value)
        return parameter.callback and parameter.callback(ctx, parameter, None)

    for parameter in command.get_params(typer.Context(command)):
        parameter.process_value = functools.partial(process, parameter)
    for inner in getattr(command, "commands", {}).values() if deep else ():
        _skip_absent_options(inner)
    return command


class _Commands(Mapping[str, Any]):
    """Imports and builds a command when it is asked for, so that none pays for the others."""

    def __getitem__(self, name: str) -> Any:
        if name in _MODULES:
            import_module(f"ccl.cli.{name}")
        return _skip_absent_options(typer.main.get_command((_registered.get(name) or _load_commands()[name]).app))

    def __iter__(self) -> Iterator[str]:
        return iter(_load_commands())

    def __len__(self) -> int:
        return len(_load_commands())


class _OnDemand(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        settings["commands"] = _Commands()
        super().__init__(**settings)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _skip_absent_options(self, deep=False)
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: Any) -> list[str]:
        return list(self.commands)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        TyperGroup(commands=[entry.listing for entry in _load_commands().values()]).format_commands(ctx, formatter)


app = typer.Typer(cls=_OnDemand, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the changes as a diff, and write nothing.")]

MODELS = ["sonnet", "opus", "haiku"]  # for completion; any name that Claude Code knows will do


def _change_directory(directory: Path | None) -> None:
    if directory:
        os.chdir(directory)


def _enable_tracing(on: bool) -> None:
    if on:
        os.environ["CCL_DEBUG"] = "1"


def _print_version(asked: bool) -> None:
    if asked:
        print(f"ccl {__version__}")
        raise typer.Exit


_Cwd = Annotated[
    Path | None,
    typer.Option(
        "--cwd", metavar="DIR", help="Work in this directory.", exists=True, file_okay=False, callback=_change_directory
    ),
]
_Debug = Annotated[bool, typer.Option("--debug", help="Trace scripts and show tracebacks.", callback=_enable_tracing)]


def command(name: str, group: typer.Typer = app, **settings: Any) -> Callable[[Callable[..., None]], object]:
    """Register a command, with `--cwd` and `--debug` added."""

    def register(function: Callable[..., None]) -> object:
        owner = _add_command(name, settings.get("help") or function.__doc__) if group is app else group
        return owner.command(name, **settings)(with_shared_options(function))

    return register


def _add_command(name: str, summary: str | None) -> typer.Typer:
    own = typer.Typer(name=name, help=summary, add_completion=False, rich_markup_mode=None)
    _registered[name] = _Entry(own, TyperCommand(name, help=summary))
    return own


def group(name: str, summary: str, default: Callable[[bool], None]) -> typer.Typer:
    """Register a command that has commands of its own. Given none of them, it runs `default`."""
    commands = _add_command(name, summary)

    @commands.callback(invoke_without_command=True)
    @with_shared_options
    def alone(context: typer.Context, as_json: AsJson = False) -> None:
        if not context.invoked_subcommand:
            default(as_json)

    return commands


def with_shared_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add `--cwd` and `--debug`, which act as they are parsed."""

    @functools.wraps(function)
    def wrapper(*, cwd: Path | None = None, debug: bool = False, **arguments: Any) -> None:
        function(**arguments)

    own = inspect.signature(function).parameters.values()
    shared = [
        inspect.Parameter("cwd", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_Cwd),
        inspect.Parameter("debug", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=_Debug),
    ]
    wrapper.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {**function.__annotations__, "cwd": _Cwd, "debug": _Debug}
    return wrapper


@app.callback()
@with_shared_options
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", is_eager=True, callback=_print_version)
    ] = False,
) -> None:
    """Run Claude Code unattended, until a task is proven done."""
