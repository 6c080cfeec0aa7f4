"""JSON, TOML and INI files as nested tables, where any value may be missing or of the wrong type."""

import configparser
import json
import tomllib
from pathlib import PurePath
from typing import Any

from ccl.scaffold.detect.directory import Directory


def read_value(directory: Directory, file: str, *keys: str) -> Any:
    """The value under `keys` in a file, or None."""
    parse = {".json": json.loads, ".cfg": _parse_ini, ".ini": _parse_ini}.get(PurePath(file).suffix, tomllib.loads)
    value = directory.parse_file(file, parse)  # type: ignore[arg-type]
    for key in keys:
        value = coerce_table(value).get(key)
    return value


def coerce_table(value: Any) -> dict[str, Any]:
    """`value` if it is a table, else an empty one."""
    return value if isinstance(value, dict) else {}


def list_strings(value: Any) -> list[str]:
    """The strings of a list, the keys of a table, or the lines of a text."""
    if isinstance(value, str):
        return value.splitlines()
    return [item for item in value if isinstance(item, str)] if isinstance(value, list | dict) else []


def _parse_ini(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=False)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(" ".join(error.message.split())) from None
    return {section: dict(parser[section]) for section in parser.sections()}
