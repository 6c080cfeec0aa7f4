"""Reads the entries of the config files and of the environment, without validating them."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ccl import jsontext
from ccl.changes import read_text
from ccl.config.migrations import get_removal_notice
from ccl.config.names import find_option, is_negated, suggest_key
from ccl.config.options import CONFIG_VERSION, Option
from ccl.errors import CclError
from ccl.project import CONFIG, format_path

FileLayer = Literal["stack", "user", "project"]

STACK_CONFIG = ".claude/ccl/stack.json"


class Entry(NamedTuple):
    """One name and value of the layer `source`. Errors cite `location`. In a file, it is at `json_path`."""

    name: str
    value: Any
    source: str
    location: str
    json_path: tuple[str, ...] = ()

    def get_option(self) -> Option:
        """Return the option that the entry sets, or raise `CclError`."""
        if option := find_option(self.name):
            return option
        if notice := get_removal_notice(self.name):
            raise CclError(f"{self.location} {notice}.")
        raise CclError(f"{self.location}: unknown key. Did you mean {suggest_key(self.name)}?")

    def validate_value(self) -> Any:
        """Return the value that the entry gives its option, or raise `CclError`."""
        from ccl.config.values import validate_value  # pydantic_core takes 20 ms to import

        value = validate_value(self.get_option(), self.value, self.location)
        return not value if is_negated(self.name) else value


def get_config_path(root: Path, layer: FileLayer) -> Path:
    """Return the file of `layer`, for the project in `root`."""
    if layer == "user":
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "ccl/ccl.json")
    return root / (CONFIG if layer == "project" else STACK_CONFIG)


def read_file_entries(root: Path, *layers: FileLayer) -> Iterator[Entry]:
    """Yield the entries in the files of `layers`, by default all, lowest precedence first."""
    for layer in layers or ("stack", "user", "project"):
        path = get_config_path(root, layer)
        file_name = format_path(root, path)
        yield from parse_file_entries(read_config_text(path) or "", layer, file_name)


def read_config_text(path: Path) -> str | None:
    """Return the text of the config file `path`, or None if it does not exist."""
    try:
        return read_text(path)
    except OSError as error:
        raise CclError(f"Cannot read {path}: {error.strerror}.") from error


def parse_file_entries(text: str, layer: FileLayer, file_name: str) -> Iterator[Entry]:
    """Yield the entries in `text`. An object under a key that is no option is a group, as in `gates`."""
    for key, value in _parse_document(text, file_name).items():
        is_group = isinstance(value, dict) and not find_option(key)
        members = {(key, name): member for name, member in value.items()} if is_group else {(key,): value}
        for json_path, member in members.items():
            name = ".".join(json_path)
            if not get_removal_notice(name):
                yield Entry(name, member, layer, f"{file_name}: {name}", json_path)


def read_environment_entries() -> Iterator[Entry]:
    """Yield an entry for each `CCL_*` variable that names an option and is not empty."""
    for variable, value in os.environ.items():
        if variable.startswith("CCL_") and value and find_option(name := variable.removeprefix("CCL_")):
            yield Entry(name, value, "environment", variable)


def _parse_document(text: str, file_name: str) -> dict[str, Any]:
    try:
        document = {} if jsontext.is_blank(text) else jsontext.parse(text)
    except ValueError as error:
        raise CclError(f"{file_name} is not valid JSON: {error}") from error
    if not isinstance(document, dict):
        raise CclError(f"{file_name} must hold a JSON object.")
    document.pop("$schema", None)
    if (version := document.pop("version", None)) not in (None, CONFIG_VERSION):
        raise CclError(
            f"{file_name} has version {version!r}, and this ccl reads version {CONFIG_VERSION}. Run `ccl upgrade`."
        )
    return document
