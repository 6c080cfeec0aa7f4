"""How the commands print, and read stdin."""

import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from ccl.changes import Change
    from ccl.scaffold.plan import Plan

_DIFF_COLORS = {"+": "green", "-": "red", "@": "cyan"}
_VERB_COLORS = {"create": "green", "update": "yellow", "remove": "red"}
_LISTING_LIMIT = 10


def can_prompt() -> bool:
    """Whether stdin and stdout are a terminal."""
    return sys.stdin.isatty() and sys.stdout.isatty()


def read_stdin(byte_limit: int) -> str:
    """Return the text on stdin, without a byte order mark or carriage returns."""
    return sys.stdin.buffer.read(byte_limit).decode("utf-8-sig", "replace").replace("\r\n", "\n")


def colorize_text(text: str, color: str | None) -> str:
    """Color text for a terminal."""
    return typer.style(text, fg=color) if color and sys.stdout.isatty() and not os.environ.get("NO_COLOR") else text


def print_json(value: Any) -> None:
    """Print a result for programs."""
    print(json.dumps(value, indent=2))


def format_value(value: Any) -> str:
    """A value as one would type it: text as it is, anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print rows in columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def build_setup_rows(stack: str, reasons: list[str], config: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The stack, why it was chosen, and the commands and model of a config shaped like ccl.json."""
    gates = config.get("gates") or {}
    formatters = [f"{row['command']}  ({', '.join(row['files'])})" for row in config.get("formatters") or []]
    return [
        *_label_rows("Stack", [stack]),
        *_label_rows("Why", reasons),
        *_label_rows("Setup", [config.get("setup")]),
        *((gate.title(), gates.get(gate) or "none") for gate in ("build", "lint", "test")),
        *_label_rows("Coverage", [gates.get("coverage")]),
        *_label_rows("Format", formatters or ["none"]),
        *_label_rows("Model", [config.get("model")]),
    ]


def print_plan(plan: "Plan", as_diff: bool = False) -> None:
    """Print what changes, and on stderr what the user should know of it."""
    if as_diff:
        _print_diff(plan.changes)
    else:
        for (verb, path), count in _group_changes(plan.changes).items():
            print(colorize_text(verb, _VERB_COLORS[verb]), path + (f" ({count} files)" if count > 1 else ""))
    for note in plan.notes:
        print(f"note: {note}", file=sys.stderr)


def _label_rows(label: str, lines: Iterable[str | None]) -> list[tuple[str, str]]:
    return [("" if index else label, line) for index, line in enumerate(lines) if line]


def _group_changes(changes: list["Change"]) -> dict[tuple[str, str], int]:
    """Each change, with a directory standing for the many files that come or go in it."""
    directories = (".claude/ccl/", "scripts/lib/", "scripts/ccl/lib/")
    groups: dict[tuple[str, str], list[str]] = {}
    for change in sorted(changes):
        name = next(filter(change.path.startswith, directories), change.path)
        groups.setdefault((change.verb, name), []).append(change.path)
    rows: dict[tuple[str, str], int] = {}
    for (verb, name), paths in groups.items():
        rows |= {(verb, name): len(paths)} if len(paths) > _LISTING_LIMIT else {(verb, path): 1 for path in paths}
    return rows


def _print_diff(changes: list["Change"]) -> None:
    from ccl.project import LOCK

    for change in changes:
        # The lock repeats every other file.
        text = f"{change.verb} {LOCK}\n" if change.path == LOCK else change.diff()
        lines = (colorize_text(line, _DIFF_COLORS.get(line[:1])) for line in text.split("\n"))
        print(*lines, sep="\n", end="")
