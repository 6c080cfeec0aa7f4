"""`ccl config`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from ccl.cli.app import MODELS, AsJson, command, group
from ccl.cli.output import format_value, print_json, print_table
from ccl.config.options import OPTIONS
from ccl.errors import CclError
from ccl.project import find_project, format_path


def _complete_key() -> list[tuple[str, str]]:
    return [(option.key, option.help) for option in OPTIONS]


def _complete_value(context: typer.Context) -> list[str]:
    key = context.params.get("key") or ""
    known = {option.key: ["true", "false"] if option.kind == "switch" else list(option.choices) for option in OPTIONS}
    return MODELS if key.endswith("model") else known.get(key, [])


Key = Annotated[
    str, typer.Argument(metavar="KEY", help="An option, as `ccl config` lists it.", autocompletion=_complete_key)
]
User = Annotated[bool, typer.Option("--user/--project", help="Your own file for all projects, or this project's.")]


def show_options(as_json: AsJson = False) -> None:
    """Show each option with its value and source."""
    from ccl.api import configuration

    values = configuration.list_values(find_project(Path()))
    if as_json:
        print_json({key: effective._asdict() for key, effective in values.items()})
    else:
        rows = (
            (key, source, "off" if value is None else format_value(value)) for key, (value, source) in values.items()
        )
        print_table([("KEY", "SOURCE", "VALUE"), *rows])


_config = group("config", "Show or change the options.", show_options)
command("show", _config)(show_options)


@command("get", _config)
def get_option(
    key: Key,
    user: Annotated[bool | None, typer.Option("--user/--project", help="Look in that file alone.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print the value of one option."""
    from ccl.api import configuration

    value = configuration.get_value(find_project(Path()), key, None if user is None else _select_layer(user))
    print_json(value) if as_json else print(format_value(value))


@command("set", _config, context_settings={"ignore_unknown_options": True})
def set_option(
    key: Key,
    value: Annotated[
        str, typer.Argument(metavar="VALUE", help="As for its flag; `off` for none.", autocompletion=_complete_value)
    ],
    user: User = False,
) -> None:
    """Set an option."""
    from ccl.api import configuration

    root, layer = find_project(Path()), _select_layer(user)
    key, stored = configuration.set_value(root, key, value, layer)
    print(f"Set {key} to {format_value(stored)} in {_format_config_path(root, layer)}")
    try:
        effective = configuration.list_values(root)[key]
    except CclError as error:
        print(f"note: {error}", file=sys.stderr)
        return
    if effective.source != layer:
        print(
            f"note: Here {key} is {format_value(effective.value)}, as the {effective.source} sets it.", file=sys.stderr
        )


@command("unset", _config)
def unset_option(key: Key, user: User = False) -> None:
    """Remove an option, so that the layer below decides."""
    from ccl.api import configuration

    root, layer = find_project(Path()), _select_layer(user)
    was_set = configuration.unset_value(root, key, layer)
    print(f"Removed {key} from" if was_set else f"{key} was not set in", _format_config_path(root, layer))


def _select_layer(user: bool) -> Literal["user", "project"]:
    return "user" if user else "project"


def _format_config_path(root: Path, layer: Literal["user", "project"]) -> str:
    from ccl.api import configuration

    return format_path(root, configuration.get_config_path(root, layer))
