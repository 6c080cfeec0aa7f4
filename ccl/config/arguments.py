"""Parses the command line of a run.

Neither argparse nor Typer accepts a flag in any letter case, with `_` or `.` for `-`, or `--switch=off`.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ccl.config.names import ARGUMENT_NAMES, find_option
from ccl.config.resolver import Setting
from ccl.errors import CclError

_SWITCH_FIELDS = {"-h": "help", "--help": "help", "--dry-run": "dry_run", "--debug": "debug"}
_VALUE_FIELDS = {name: name.replace("-", "_") for name in ARGUMENT_NAMES if name != "dry-run"} | {"from": "from_ref"}


@dataclass(frozen=True)
class RunArguments:
    """The arguments of a run. `resolve_config` validates `settings`. `resume` is a run's id, or "" for the latest."""

    files: tuple[str, ...] = ()
    settings: tuple[Setting, ...] = ()
    prompt: str | None = None
    resume: str | None = None
    branch: str | None = None
    from_ref: str | None = None
    base: str | None = None
    record: str | None = None
    input_data: str | None = None
    expected_output: str | None = None
    solution_path: str | None = None
    test_path: str | None = None
    dry_run: bool = False
    debug: bool = False
    help: bool = False


def parse_arguments(argv: Sequence[str]) -> RunArguments:
    """Parse `argv`, which excludes the program's name."""
    remaining = deque(argv)
    files: list[str] = []
    settings: list[Setting] = []
    fields: dict[str, Any] = {}
    while remaining and (word := remaining.popleft()) != "--":
        if word in _SWITCH_FIELDS:
            fields[_SWITCH_FIELDS[word]] = True
        elif not word.startswith("-"):
            files.append(word)
        elif (flag := _parse_flag(word, remaining)).name in _VALUE_FIELDS:
            fields[_VALUE_FIELDS[flag.name]] = flag.value
        else:
            settings.append(flag)
    return RunArguments((*files, *remaining), tuple(settings), **fields)


def _parse_flag(word: str, remaining: deque[str]) -> Setting:
    """Parse the flag `word`, and take its value from `remaining` if it needs one."""
    if not word.startswith("--"):
        raise CclError(f"unknown option {word}. See --help.")
    name, separator, value = word[2:].partition("=")
    if f"--{name}" in _SWITCH_FIELDS:
        raise CclError(f"--{name} takes no value.")
    if separator:
        return Setting(name, value)
    if name == "resume" and (not remaining or remaining[0].startswith("-")):
        return Setting(name, "")
    option = find_option(name)
    if name not in _VALUE_FIELDS and (option is None or option.kind == "switch"):
        return Setting(name, True)
    if not remaining:
        raise CclError(f"{word} needs a value.")
    return Setting(name, remaining.popleft())
