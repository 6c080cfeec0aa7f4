"""Reads and edits one option of a config file. An edit preserves every other byte of the file."""

from pathlib import Path
from typing import Any, Literal

from ccl import jsontext
from ccl.changes import Change, apply_changes
from ccl.config.layers import Entry, get_config_path, parse_file_entries, read_config_text, read_file_entries
from ccl.config.migrations import get_removal_notice, migrate_config_text
from ccl.config.names import find_option, is_negated
from ccl.config.options import Option
from ccl.config.resolver import resolve_config
from ccl.errors import CclError
from ccl.project import build_missing_scaffold_error, format_path

Layer = Literal["project", "user"]


def get_value(root: Path, name: str, layer: Layer | None = None) -> Any:
    """Return the value of the option `name`: the one in effect, or the one in the file of `layer`."""
    option = _get_option(name)
    if layer is None:
        value = resolve_config(root).config.to_record()[option.key]
    elif entries := [entry for entry in read_file_entries(root, layer) if find_option(entry.name) is option]:
        value = entries[-1].validate_value()
    else:
        raise CclError(f"{option.key} is not set in {get_config_path(root, layer)}.")
    return not value if is_negated(name) else value


def set_value(root: Path, name: str, text: str, layer: Layer = "project") -> tuple[str, Any]:
    """Set the option `name` to `text`, as its flag would, in the file of `layer`. Return the key and the value."""
    path = get_config_path(root, layer)
    if layer == "project" and not path.parent.is_dir():
        raise build_missing_scaffold_error(root)
    option, value = _get_option(name), Entry(name, text, layer, name).validate_value()
    before, all_entries = _read_layer(root, layer)
    entries = [entry for entry in all_entries if find_option(entry.name) is option]
    keeps_spelling = entries and not is_negated(entries[-1].name)
    json_path = entries.pop().json_path if keeps_spelling else option.key.split(".")
    after = _remove_entries(before, entries) if before and not jsontext.is_blank(before) else "{}\n"
    apply_changes(root, [Change(str(path), before, migrate_config_text(jsontext.put(after, json_path, value)))])
    return option.key, value


def unset_value(root: Path, name: str, layer: Layer = "project") -> bool:
    """Remove the option, or the misspelled key, `name` from the file of `layer`. Return whether it was there."""
    before, all_entries = _read_layer(root, layer)
    text, option = before or "", find_option(name)
    entries = [entry for entry in all_entries if entry.name == name or (option and find_option(entry.name) is option)]
    is_removed_option = get_removal_notice(name) is not None
    if not entries and not is_removed_option:
        _get_option(name)  # raises for an unknown name
    after = migrate_config_text(text) if is_removed_option else _remove_entries(text, entries)
    if after != text:
        apply_changes(root, [Change(str(get_config_path(root, layer)), before, after)])
    return after != text


def _get_option(name: str) -> Option:
    return Entry(name, None, "flag", name).get_option()


def _read_layer(root: Path, layer: Layer) -> tuple[str | None, list[Entry]]:
    """Return the text and the entries of a file. No value is validated, so that an invalid one can be replaced."""
    path = get_config_path(root, layer)
    text = read_config_text(path)
    return text, list(parse_file_entries(text or "", layer, format_path(root, path)))


def _remove_entries(text: str, entries: list[Entry]) -> str:
    for entry in entries:
        group = entry.json_path[:-1]
        empties_group = group and len(jsontext.lookup(jsontext.parse(text), group)) == 1
        text = jsontext.remove(text, group if empties_group else entry.json_path)
    return text
