"""Read and check the stack files: ccl's own, then the user's, then the project's."""

import os
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

from ccl.errors import CclError
from ccl.project import STACKS
from ccl.scaffold.detect.conditions import ALWAYS, list_placeholders, list_terms
from ccl.scaffold.detect.probes import PROBES

Choices = list[tuple[str, list[str]]]  # each a condition, and the texts that it selects

COMMANDS = ("build", "lint", "test", "coverage", "setup", "stop_check")
PATHS = ("generated", "caches", "dependencies", "tests", "test-config")
_DIRECTORY_LISTS = ("bin_dirs", "source_dirs", "build_caches")
_LISTS = ("commands", "results", "coverage_reports", *_DIRECTORY_LISTS, "modules", "review_focus")
_KEYS = ("extends", "manifests", "detect", "facts", "values", "paths", "formatters", "rules", *COMMANDS, *_LISTS)
_RESULTS = ("pytest", "unittest", "node", "go", "cargo", "junit")
_DECISIVE = 100  # above every weight in ccl's own stacks


class FormatterEntry(NamedTuple):
    """A `[[formatters]]` table."""

    when: str
    files: list[str]
    command: str


class RuleEntry(NamedTuple):
    """A `[[rules]]` table."""

    when: str
    name: str
    paths: list[str]
    text: str


@dataclass(frozen=True)
class Stack:
    """A stack file, together with what it extends."""

    name: str
    family: str  # the stack at the end of its `extends` chain
    manifests: list[str]
    detect: dict[str, int]
    facts: dict[str, str]
    values: dict[str, Choices]  # the first choice that holds counts; the commands are among these
    lists: dict[str, Choices]  # every choice that holds counts; the paths are among these
    formatters: list[FormatterEntry]
    rules: list[RuleEntry]


def load_stacks(root: Path) -> dict[str, Stack]:
    """Every stack by name. A later file replaces an earlier one of the same name, and may extend it."""
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    stacks: dict[str, Stack] = {}
    for directory in (STACKS, config / "ccl/stacks", root / ".claude/ccl/stacks"):
        waiting = {file.stem: file for file in sorted(directory.glob("[!.]*.toml"))}
        while waiting:
            _load_stack(next(iter(waiting)), waiting, stacks)
    return stacks


def require_known(kind: str, name: str, known: Collection[str]) -> None:
    """Refuse a name that is not among `known`, offering the nearest."""
    if name not in known:
        from difflib import get_close_matches

        hint = "".join(f" Did you mean `{near}`?" for near in get_close_matches(name.lower(), list(known), 1, 0.4))
        raise CclError(f"Unknown {kind} `{name}`.{hint} Choose from: {', '.join(sorted(known))}.")


def _load_stack(name: str, waiting: dict[str, Path], stacks: dict[str, Stack]) -> None:
    file = waiting.pop(name)
    try:
        data = tomllib.loads(file.read_text("utf-8-sig"))
        base = _require_type("extends", data.get("extends", ""), str)
        if base in waiting:
            _load_stack(base, waiting, stacks)
        if base:
            require_known("stack", base, stacks)
        stacks[name] = _build_stack(name, data, stacks.get(base) or Stack(name, name, [], {}, {}, {}, {}, [], []))
        if file.parent != STACKS:  # the test suite checks these
            validate_stack(stacks[name])
    except (OSError, ValueError, CclError) as error:
        raise CclError(f"{file}: {error}") from None


def _build_stack(name: str, data: dict[str, Any], base: Stack) -> Stack:
    paths, values, facts = (_require_type(key, data.get(key, {}), dict) for key in ("paths", "values", "facts"))
    for key in data:
        require_known("key", key, _KEYS)
    for key in paths:
        require_known("list of paths", key, PATHS)
    manifests = _require_strings("manifests", data.get("manifests", []))
    inherited = base.detect if base.name == name else {}
    detect = data.get("detect", {f"file:{manifest}": _DECISIVE for manifest in manifests} | inherited)
    weights = {detect: _DECISIVE} if isinstance(detect, str) else _require_type("detect", detect, dict)
    return Stack(
        name,
        base.family,
        manifests + base.manifests,
        {condition: _require_type("detect", weight, int) for condition, weight in weights.items()},
        base.facts | {key: _require_type(f"facts.{key}", condition, str) for key, condition in facts.items()},
        _inherit_choices(values | {key: data.get(key, {}) for key in COMMANDS}, base.values, single=True),
        _inherit_choices(
            {key: paths.get(key, {}) for key in PATHS} | {key: data.get(key, {}) for key in _LISTS}, base.lists
        ),
        [FormatterEntry(*row) for row in _read_rows(data, "formatters", FormatterEntry.__annotations__)]
        + base.formatters,
        base.rules + [RuleEntry(*row) for row in _read_rows(data, "rules", RuleEntry.__annotations__)],
    )


def _inherit_choices(own: dict[str, Any], base: dict[str, Choices], single: bool = False) -> dict[str, Choices]:
    """Each key's own choices, ahead of those that it inherits."""
    merged = dict(base)
    for key, value in own.items():
        choices = value.items() if isinstance(value, dict) else [(ALWAYS, value)]
        ahead = [
            (when, _require_strings(key, _require_type(key, texts, str) if single else texts))
            for when, texts in choices
        ]
        merged[key] = ahead + base.get(key, [])
    return merged


def _read_rows(data: dict[str, Any], key: str, fields: dict[str, Any]) -> Iterator[list[Any]]:
    for entry in _require_type(key, data.get(key, []), list):
        row = {"when": ALWAYS} | _require_type(key, entry, dict)
        for field in row:
            require_known(f"key of [[{key}]]", field, fields)
        yield [
            _require_type(f"{key}.{field}", row.get(field), str)
            if kind is str
            else _require_strings(f"{key}.{field}", row.get(field))
            for field, kind in fields.items()
        ]


def _require_strings(key: str, value: Any) -> list[str]:
    return [_require_type(key, text, str) for text in (value if isinstance(value, list) else [value])]


def _require_type(key: str, value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        expected = {str: "text", int: "a whole number", list: "a list of tables", dict: "a table"}[kind]
        raise CclError(f"`{key}` needs {expected}, " + ("and is missing." if value is None else f"not {value!r}."))
    return value


def validate_stack(stack: Stack) -> None:
    """Refuse now what would otherwise fail only in the repository that reaches it."""
    needs = {name: list_terms(condition) for name, condition in stack.facts.items()}
    needs |= {name: _list_choice_terms(choices) for name, choices in stack.values.items()}
    others: Choices = [(condition, []) for condition in [*stack.detect, *(rule.when for rule in stack.rules)]]
    others += [(entry.when, [entry.command]) for entry in stack.formatters]
    others += [choice for choices in stack.lists.values() for choice in choices]
    for term in _list_choice_terms(others) + [term for required_terms in needs.values() for term in required_terms]:
        _validate_term(term, [ALWAYS, *needs])
    for _, formats in stack.lists["results"]:
        for name in formats:
            require_known("result format", name, _RESULTS)
    for rule in stack.rules:
        if not rule.name.replace("-", "_").isidentifier():
            raise CclError(f"The rule name `{rule.name}` may hold only letters, digits, `-` and `_`.")
    try:
        TopologicalSorter(
            {name: [each.partition("=")[0] for each in required_terms] for name, required_terms in needs.items()}
        ).prepare()
    except CycleError as error:
        raise CclError(f"These depend on each other: {', '.join(error.args[1])}.") from None


def _validate_term(term: str, names: list[str], nested: bool = False) -> None:
    probe, colon, argument = term.partition(":")
    if not colon and not nested:
        require_known("fact or value", term.partition("=")[0], names)
        return
    require_known("probe", probe, PROBES)
    if probe in ("above", "near"):
        _validate_term(argument, names, nested=True)
    if argument.startswith("/") or argument.count("{") != argument.count("}"):
        raise CclError(f"`{term}` needs a relative path, with its braces in pairs.")


def _list_choice_terms(choices: Choices) -> list[str]:
    return [term for when, texts in choices for term in list_terms(when) + list_placeholders(" ".join(texts))]
