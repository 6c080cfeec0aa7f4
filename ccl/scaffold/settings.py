"""ccl's deny rules and hooks, spliced into `.claude/settings.json` and out again."""

import json
import shlex
from typing import Any

from ccl import jsontext
from ccl.errors import CclError
from ccl.project import SETTINGS
from ccl.scaffold.lock import Container, Entry, Lock
from ccl.scaffold.merge import Policy

DENY = ["permissions", "deny"]
# Each pattern in these files becomes a deny rule.
PATTERN_FILES = (".claude/ccl/paths/secrets", ".claudeignore")


def build_entries(patterns: str, stop_check: str | None) -> list[Entry]:
    """Return ccl's entries of settings.json, given the `patterns` to deny in .gitignore syntax."""
    lines = (line.lstrip("\ufeff").strip() for line in patterns.encode(errors="replace").decode().splitlines())
    reads = dict.fromkeys(f"Read({line})" for line in lines if line and not line.startswith("#"))
    return [
        *(Entry(DENY, rule) for rule in (*reads, "Bash(git push *)")),
        _build_hook_entry("PreToolUse", "guard", matcher="Read|Edit|Write|NotebookEdit"),
        _build_hook_entry("PostToolUse", "format", matcher="Edit|Write"),
        *([_build_hook_entry("Stop", "stop-check", stop_check)] if stop_check else []),
    ]


def parse_settings(text: str, path: str = SETTINGS) -> dict[str, Any]:
    """Return a settings file's value. Raises `CclError` with the reason if Claude Code would ignore the file."""
    consequence = "Claude Code silently ignores such a file, with all its rules and hooks."
    try:
        value = {} if jsontext.is_blank(text) else jsontext.parse(text)
    except json.JSONDecodeError as error:
        position, cause = _explain_syntax_error(error)
        located = json.JSONDecodeError(cause, error.doc, position)
        raise CclError(
            f"{path}, line {located.lineno}, column {located.colno}: {cause}.\n{consequence} Correct it."
        ) from error
    if not isinstance(value, dict):
        raise CclError(f"{path} does not hold a JSON object.\n{consequence} Correct it.")
    return value


def splice_entries(text: str | None, old: Lock, new: Lock, desired: list[Entry], policy: Policy) -> str | None:
    """Remove the entries that are no longer `desired`, and add the missing ones. `new` records them."""
    parse_settings(text or "")
    new.containers = list(old.containers)
    for entry in old.entries:
        if text and entry not in desired and entry.value in (items := _get_items(text, entry.path)):
            text = jsontext.remove(text, [*entry.path, items.index(entry.value)])
    for entry in desired:
        if entry.value not in _get_items(text, entry.path) and not (entry in old.entries and policy == "upgrade"):
            text = _add_entry(text, entry, new)
        elif entry not in old.entries:
            continue  # the user had it already
        new.entries.append(entry)
    for container in new.containers[::-1]:
        if text and jsontext.lookup(parse_settings(text), container.path) in ([], {}):
            text = _restore_container(text, container)
            new.containers.remove(container)
    return text


def _build_hook_entry(event: str, script: str, *arguments: str, **matcher: str) -> Entry:
    command = " ".join([f'bash "$CLAUDE_PROJECT_DIR/.claude/ccl/hooks/{script}.sh"', *map(shlex.quote, arguments)])
    return Entry(["hooks", event], {**matcher, "hooks": [{"type": "command", "command": command}]})


def _explain_syntax_error(error: json.JSONDecodeError) -> tuple[int, str]:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if "\0" in error.doc:
        return 0, "the file is not saved as UTF-8"
    if rest.startswith(("//", "/*", "#")):
        return error.pos, "JSON allows no comments"
    if rest.startswith(("}", "]")) and before.endswith(","):
        return len(before) - 1, "JSON allows no trailing comma"
    return error.pos, f"not valid JSON ({error.msg})"


def _get_items(text: str | None, path: list[str]) -> list[Any]:
    items = jsontext.lookup(parse_settings(text or ""), path)
    return items if isinstance(items, list) else []


def _add_entry(text: str | None, entry: Entry, lock: Lock) -> str:
    if not text or not parse_settings(text):
        _record_container(lock, [], text)
        text = text if text and not jsontext.is_blank(text) else f"{text or ''}{{}}\n"
    for depth in range(1, len(entry.path) + 1):
        text = _ensure_container(text, entry.path[:depth], [] if depth == len(entry.path) else {}, lock)
    items = _get_items(text, entry.path)
    index = len(items)
    if entry.path == DENY:
        # The last rule that matches decides, so ccl's go first: its exceptions must not undo a rule of the user's.
        index = max(
            (position + 1 for position, item in enumerate(items) if Entry(DENY, item) in lock.entries), default=0
        )
    return jsontext.insert(text, [*entry.path, index], entry.value)


def _ensure_container(text: str, path: list[str], empty: list[Any] | dict[str, Any], lock: Lock) -> str:
    """Make sure that there is a container at `path`, and record how to put it back."""
    value = jsontext.lookup(parse_settings(text), path, ...)
    if value is ...:
        _record_container(lock, path, None)
        return jsontext.insert(text, path, empty)
    if type(value) is not type(empty):
        shape = "a list" if isinstance(empty, list) else "an object"
        raise CclError(f"{SETTINGS}: `{'.'.join(path)}` must be {shape}, or Claude Code ignores it. Correct it.")
    if not value:
        _record_container(lock, path, jsontext.source(text, path))
    return text


def _record_container(lock: Lock, path: list[str], was: str | None) -> None:
    if all(container.path != path for container in lock.containers):
        lock.containers.append(Container(path, was))
        lock.containers.sort(key=lambda container: len(container.path))


def _restore_container(text: str, container: Container) -> str | None:
    if not container.path:
        return container.was
    if container.was is None:
        return jsontext.remove(text, container.path)
    return jsontext.replace_source(text, container.path, container.was)
