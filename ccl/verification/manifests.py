"""Combines the test configuration of an original manifest with the dependencies and packaging of the current one."""

import json
import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

_Table = dict[str, Any]

_PACKAGING_KEY = re.compile(
    r"ependencies|^(name|version|description|license|author|keywords|private|repository|homepage|type|main|module"
    r"|exports|imports|types|bin|files|engines|workspaces|overrides|resolutions)$"
)
# npm runs these implicitly, so a new one can affect the tests.
_LIFECYCLE_SCRIPT = re.compile(r"pre|post|install$")
_PACKAGING_SECTION = re.compile(
    r"dependenc|^(project|build-system|metadata|options|package|workspace|lib|bin|features"
    r"|tool\.(uv|poetry|pdm|setuptools|setuptools_scm|hatch\.build|flit|ruff|mypy|black|isort))\."
)
_PLUGIN_SECTION = re.compile(r"pytest11|entry_points")


def restore_manifest(name: str, original: bytes | None, current: bytes) -> bytes | Literal[False] | None:
    """Return `current` with the test configuration of `original`, or False if it has that already.

    `name` is one of `MANIFEST_NAMES`. If either version cannot be parsed, return `original`.
    """
    syntax = _SYNTAXES[name]
    try:
        original_table = syntax.parse(original.decode("utf-8-sig")) if original else {}
        current_table = syntax.parse(current.decode("utf-8-sig"))
        merged = syntax.merge(original_table, current_table)
        return merged != current_table and syntax.serialize(merged).encode()
    except (ValueError, RecursionError):
        return original


def _merge_package_json(original: _Table, current: _Table) -> _Table:
    merged = {key: value for key, value in original.items() if not _PACKAGING_KEY.search(key)}
    merged |= {key: value for key, value in current.items() if _PACKAGING_KEY.search(key)}
    scripts = current.get("scripts") or {}
    if explicit_scripts := {name: script for name, script in scripts.items() if not _LIFECYCLE_SCRIPT.match(name)}:
        merged["scripts"] = explicit_scripts | (original.get("scripts") or {})
    return merged


def _merge_sections(original: _Table, current: _Table, section: str = "") -> _Table:
    """Take each value from `current` if its section concerns dependencies, packaging or a linter, else from `original`.

    `section` is the dotted name of both tables, with a trailing dot.
    """
    merged = {}
    for key in current | original:
        values = [table[key] for table in (original, current) if key in table]
        owner = f"{section}{key}." if all(map(_is_section, values)) else section
        source = current if _PACKAGING_SECTION.search(owner) and not _PLUGIN_SECTION.search(owner) else original
        if all(isinstance(value, dict) for value in values):
            table = _merge_sections(original.get(key, {}), current.get(key, {}), owner)
            # An empty section is significant: pytest selects its configuration file by it.
            if table or source.get(key) == {}:
                merged[key] = table
        elif key in source:
            merged[key] = source[key]
    return merged


def _is_section(value: object) -> bool:
    """Return whether `value` is a table or an array of tables."""
    return isinstance(value[0] if isinstance(value, list) and value else value, dict)


def _parse_package_json(text: str) -> _Table:
    document = json.loads(text)
    if not isinstance(document, dict) or not isinstance(document.get("scripts") or {}, dict):
        raise ValueError("package.json and its `scripts` must be objects")
    return document


def _serialize_json(table: _Table) -> str:
    return json.dumps(table, indent=2) + "\n"


# The TOML and INI libraries are imported on use, since most runs change no manifest.
def _parse_toml(text: str) -> _Table:
    import tomlkit  # Unlike Python 3.11's tomllib, it accepts TOML 1.1.

    try:
        return tomlkit.parse(text).unwrap()
    except tomlkit.exceptions.TOMLKitError as error:
        raise ValueError(f"invalid TOML: {error}") from error


def _serialize_toml(table: _Table) -> str:
    import tomlkit

    return tomlkit.dumps(table)


def _parse_ini(text: str) -> _Table:
    import configparser

    # No header is empty, so [DEFAULT] is read as an ordinary section.
    parser = configparser.RawConfigParser(strict=False, default_section="")
    parser.optionxform = str  # type: ignore[assignment,method-assign]
    try:
        parser.read_file(text.splitlines())
    except configparser.Error as error:
        raise ValueError(f"invalid INI: {error}") from error
    return {name: dict(parser[name]) for name in parser.sections()}


def _serialize_ini(table: _Table) -> str:
    lines = []
    for name, options in table.items():
        lines += [f"[{name}]", *(f"{key} = {value}".replace("\n", "\n    ") for key, value in options.items()), ""]
    return "\n".join(lines)


class _Syntax(NamedTuple):
    parse: Callable[[str], _Table]
    merge: Callable[[_Table, _Table], _Table]
    serialize: Callable[[_Table], str]


_TOML = _Syntax(_parse_toml, _merge_sections, _serialize_toml)
_SYNTAXES = {
    "package.json": _Syntax(_parse_package_json, _merge_package_json, _serialize_json),
    "pyproject.toml": _TOML,
    "Cargo.toml": _TOML,
    "setup.cfg": _Syntax(_parse_ini, _merge_sections, _serialize_ini),
}
MANIFEST_NAMES = frozenset(_SYNTAXES)
