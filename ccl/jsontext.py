"""Edits JSON as text, so that every byte outside the edit stays. `remove` undoes `insert` exactly."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

JsonPath = Sequence[str | int]

_BOM = "\ufeff"
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_PUNCTUATION = re.compile(r"[ \t\r\n]*[:,]?[ \t\r\n]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int  # of its key, in an object
    value: int
    end: int


def parse(text: str) -> Any:
    """The value of a document, as strictly as JavaScript reads it. Raises `json.JSONDecodeError`."""
    text = text.removeprefix(_BOM)

    def refuse(word: str) -> NoReturn:
        raise json.JSONDecodeError(f"{word} is not a JSON value", text, text.find(word))

    return json.loads(text, parse_constant=refuse)


def is_blank(text: str) -> bool:
    """Whether there is no value at all."""
    return bool(_SPACE.fullmatch(text))


def dump(value: Any) -> str:
    """A new document."""
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def lookup(value: Any, path: JsonPath, default: Any = None) -> Any:
    """What a parsed document holds at `path`."""
    try:
        for key in path:
            value = value[key]
    except (LookupError, TypeError):
        return default
    return value


def source(text: str, path: JsonPath) -> str:
    """The text of the value at `path`."""
    member = _find(text, path)
    return text[member.value : member.end]


def replace_source(text: str, path: JsonPath, new: str) -> str:
    """Put other text in place of the value at `path`."""
    member = _find(text, path)
    return text[: member.value] + new + text[member.end :]


def put(text: str, path: JsonPath, value: Any) -> str:
    """Set the value at `path`, adding the objects that lead to it."""
    parent = lookup(parse(text), path[:-1])
    if not isinstance(parent, dict):
        return put(text, path[:-1], {path[-1]: value})
    if path[-1] not in parent:
        return insert(text, path, value)
    member = _find(text, path)
    return replace_source(text, path, _render(text, value, _margin(text, member.start)))


def insert(text: str, path: JsonPath, value: Any) -> str:
    """Add a key at the end of an object, or an item at an index of a list, laid out like its neighbours."""
    parent, key = _find(text, path[:-1]), path[-1]
    members = _members(text, parent.value)
    label = f"{json.dumps(key, ensure_ascii=False)}: " if isinstance(key, str) else ""
    if not members:
        outer = _margin(text, parent.start) if path[:-1] else _newline(text)
        inner = outer and outer + _indent(text)
        return text[: parent.value + 1] + inner + label + _render(text, value, inner) + outer + text[parent.end - 1 :]
    margin = _margin(text, members[0].start)
    item, comma = label + _render(text, value, margin), "," + (margin or " ")
    if isinstance(key, int) and key < len(members):
        return text[: members[key].start] + item + comma + text[members[key].start :]
    return text[: members[-1].end] + comma + item + text[members[-1].end :]


def remove(text: str, path: JsonPath) -> str:
    """Take out the key or item at `path`, with its comma."""
    parent = _find(text, path[:-1])
    members = _members(text, parent.value)
    index = members.index(_find(text, path))
    if len(members) == 1:
        return text[: parent.value + 1] + text[parent.end - 1 :]
    if index == len(members) - 1:
        return text[: members[index - 1].end] + text[members[index].end :]
    return text[: members[index].start] + text[members[index + 1].start :]


def _find(text: str, path: JsonPath) -> _Member:
    start = _skip(_SPACE, text, 0)
    member = _Member("", start, start, _DECODER.raw_decode(text, start)[1])
    for key in path:
        # Of two equal keys the last counts.
        member = {child.key: child for child in _members(text, member.value)}[key]
    return member


def _members(text: str, opening: int) -> list[_Member]:
    members: list[_Member] = []
    start = _skip(_SPACE, text, opening + 1)
    while text[start] not in "]}":
        key, value = len(members), start
        if text[opening] == "{":
            key, end = _DECODER.raw_decode(text, start)
            value = _skip(_PUNCTUATION, text, end)
        end = _DECODER.raw_decode(text, value)[1]
        members.append(_Member(key, start, value, end))
        start = _skip(_PUNCTUATION, text, end)
    return members


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _margin(text: str, position: int) -> str:
    """The line break and indentation before `position`; empty where it does not start a line."""
    _, newline, indentation = text[:position].rpartition("\n")
    return _newline(text) + indentation if newline and not indentation.strip() else ""


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _indent(text: str) -> str:
    match = re.search(r'\n([ \t]+)"', text)
    return match[1] if match else "  "


def _render(text: str, value: Any, margin: str) -> str:
    return json.dumps(value, indent=_indent(text) if margin else None, ensure_ascii=False).replace("\n", margin)
