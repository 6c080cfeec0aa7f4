"""Where flows are kept, and how one builds on another."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from ccl.changes import Change, apply_changes, read_text
from ccl.errors import CclError
from ccl.flows.errors import suggest_name
from ccl.project import TEMPLATES, format_path

FLOWS = ".claude/ccl/flows"
SHIPPED = TEMPLATES / "flows"
_FILE = "flow.toml"
_MAX_FILE_BYTES = 1_000_000


@dataclass(frozen=True)
class LoadedFlow:
    """A flow's merged table, and its directories: its own, then those of the flows that it extends."""

    table: dict[str, Any]
    directories: list[Path]
    source: str


@dataclass(frozen=True)
class FlowSummary:
    """A row of `ccl flow list`. `source` is `ccl` for a shipped flow."""

    name: str
    description: str
    source: str


def list_flow_directories(root: Path) -> dict[str, Path]:
    """Return each flow's directory by name. A project's flow hides a shipped one."""
    files = (file for parent in (SHIPPED, root / FLOWS) for file in sorted(parent.glob(f"*/{_FILE}")))
    return {file.parent.name.lower(): file.parent for file in files}


def describe_flows(root: Path) -> list[FlowSummary]:
    """Return a summary of each flow. One that cannot be read is listed with its error."""
    rows = []
    for name, directory in list_flow_directories(root).items():
        try:
            description = " ".join(str(load_flow(root, directory).table.get("description", "")).split())
        except (CclError, OSError) as error:
            description = f"Cannot be used: {error}"
        source = "ccl" if directory.parent == SHIPPED else format_path(root, directory)
        rows.append(FlowSummary(name, description, source))
    return rows


def find_flow(root: Path, name: str, start: Path) -> Path:
    """Return the directory of the flow `name`. With a slash in it, `name` is a path from `start`."""
    if "/" in name:
        directory = (start / name.removesuffix(_FILE)).resolve()
        if not (directory / _FILE).is_file():
            raise CclError(f"{name} is not a flow: it has no {_FILE}.")
        return directory
    known = list_flow_directories(root)
    if name.lower() not in known:
        raise CclError(f"There is no flow called {name[:60]}.{suggest_name(name, known)}")
    return known[name.lower()]


def load_flow(root: Path, directory: Path, extending: tuple[Path, ...] = ()) -> LoadedFlow:
    """Read a flow, on top of the one that it extends."""
    source = directory.name if directory.parent == SHIPPED else format_path(root, directory / _FILE)
    if directory in extending:
        raise CclError(f"{source} extends itself, through {extending[-1].name}. Remove one `extends`.")
    try:
        table = tomlkit.parse(read_flow_file(directory / _FILE)).unwrap()
    except TOMLKitError as error:
        raise CclError(f"{source} is not valid TOML: {str(error).rstrip('.')}.") from None
    if table.get("version", 1) != 1:
        raise CclError(f"{source} has version {table['version']!r}, and this ccl reads version 1. Update ccl.")
    if "extends" not in table:
        return LoadedFlow(table, [directory], source)
    name = str(table.pop("extends"))
    try:
        parent = find_flow(root, name, directory)
    except CclError as error:
        raise CclError(f"{source}: extends: {error}") from None
    if parent == directory and (SHIPPED / name.lower()).is_dir():
        parent = SHIPPED / name.lower()
    base = load_flow(root, parent, (*extending, directory))
    return LoadedFlow(merge_tables(base.table, table), [directory, *base.directories], source)


def merge_tables(base: Any, layer: Any) -> Any:
    """Tables merge by key and steps by name, with new steps last. Any other value is replaced."""
    if not (isinstance(base, dict) and isinstance(layer, dict)):
        return layer
    table = base | {key: merge_tables(base.get(key), value) for key, value in layer.items()}
    if _are_steps(base.get("steps")) and _are_steps(layer.get("steps")):
        old = {step["name"]: step for step in base["steps"]}
        new = {step["name"]: step for step in layer["steps"]}
        changed = [merge_tables(step, new.get(name, {})) for name, step in old.items()]
        table["steps"] = changed + [step for step in layer["steps"] if step["name"] not in old]
    return table


def _are_steps(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(step, dict) and type(step.get("name")) is str for step in value)


def read_flow_file(path: Path) -> str:
    """Return the text of a flow's file, without a byte order mark or carriage returns."""
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise CclError(f"{path} is over 1 MB, which is too large for a part of a flow.")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise CclError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def copy_flow(root: Path, name: str, original: str) -> list[str]:
    """Put an editable copy of a flow in the project. Returns the new files."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", name) or name in ("list", "new"):
        raise CclError(f"A flow cannot be called {name!r}. Use lower-case letters, digits and -, and not list or new.")
    source, target = find_flow(root, original, Path()), f"{FLOWS}/{name}"
    if (root / target).exists():
        raise CclError(f"{target} already exists. Edit it, or choose another name.")
    files = sorted(file for file in source.rglob("*") if file.is_file() and "__pycache__" not in file.parts)
    changes = [
        Change(f"{target}/{file.relative_to(source)}", None, read_text(file), bool(file.stat().st_mode & 0o100))
        for file in files
    ]
    apply_changes(root, changes)
    return [change.path for change in changes]
