"""Which toolchains a project needs, told by the programs that its commands run."""

import re
import tomllib
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any

from ccl.config.resolver import resolve_config
from ccl.errors import CclError
from ccl.project import TEMPLATES

PROJECT_TOOLCHAINS = ".claude/ccl/toolchains.toml"

_SHAPES: dict[type, str] = {str: "text", list: "a list of texts", dict: "a table of texts"}
_PROGRAM = re.compile(
    r"(?:^|[;&|(])\s*(?:\w+=\S*\s+|(?:bash|sh|env|exec)\s+)*(?:[^\s;&|()]*/)?([\w.+-]+)", re.MULTILINE
)


@dataclass(frozen=True)
class Toolchain:
    """An entry of toolchains.toml."""

    programs: list[str] = field(default_factory=list)
    version: str = ""
    version_from: dict[str, str] = field(default_factory=dict)
    image: str = ""
    copy: list[str] = field(default_factory=list)
    path: str = ""
    env: dict[str, str] = field(default_factory=dict)
    packages: list[str] = field(default_factory=list)
    install: str = ""
    action: str = ""
    inputs: dict[str, str] = field(default_factory=dict)


def list_toolchains(root: Path) -> list[Toolchain]:
    """Return the entries that apply to the project, each with its version filled in."""
    config = resolve_config(root).config
    commands = [*astuple(config.gates), config.setup, *config.commands]
    programs = set(_PROGRAM.findall("\n".join(filter(None, commands))))
    entries = _read_toolchains(TEMPLATES / "export/toolchains.toml", {})
    entries |= _read_toolchains(root / PROJECT_TOOLCHAINS, entries)
    return [_resolve_version(entry, root) for entry in entries.values() if programs.intersection(entry.programs)]


def _read_toolchains(file: Path, known: dict[str, Toolchain]) -> dict[str, Toolchain]:
    """The file's entries, each on top of the known one of its name."""
    try:
        tables = tomllib.loads(file.read_text("utf-8-sig")) if file.exists() else {}
        return {
            name: replace(known.get(name, Toolchain()), **_validate_table(name, table))
            for name, table in tables.items()
        }
    except (ValueError, re.error) as error:
        raise CclError(f"{file}: {error}") from None


def _validate_table(name: str, table: Any) -> dict[str, Any]:
    blank = vars(Toolchain())
    if not isinstance(table, dict):
        raise ValueError(f"`{name}` must be a table.")
    for key, value in table.items():
        if key not in blank:
            raise ValueError(f"[{name}] has the unknown key `{key}`. Choose from: {', '.join(blank)}.")
        items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
        if type(value) is not type(blank[key]) or not all(isinstance(item, str) for item in items):
            raise ValueError(f"`{name}.{key}` must be {_SHAPES[type(blank[key])]}.")
    for pattern in table.get("version_from", {}).values():
        re.compile(pattern)
    # A version that is given outright holds.
    return {"version_from": {}} | table if "version" in table else table


def _resolve_version(entry: Toolchain, root: Path) -> Toolchain:
    version = _find_declared_version(entry, root) or entry.version
    inputs = {name: value.replace("{version}", version) for name, value in entry.inputs.items()}
    return replace(entry, image=entry.image.replace("{version}", version), inputs=inputs)


def _find_declared_version(entry: Toolchain, root: Path) -> str | None:
    """What the project's files ask for: those at the top, or else one directory down."""
    for depth in ("", "[!.]*/"):
        for glob, pattern in entry.version_from.items():
            for file in filter(Path.is_file, sorted(root.glob(depth + glob))):
                if found := re.search(pattern, file.read_text("utf-8-sig", "replace"), re.MULTILINE):
                    return found[found.lastindex or 0]
    return None
