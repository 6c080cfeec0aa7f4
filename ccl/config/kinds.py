"""The kinds of value that an option can have, and their JSON form."""

import re
from typing import Any, Literal, NamedTuple

from ccl.config.durations import Duration

# An `additions` list grows with each layer. In `minutes` a bare number is minutes, and in `duration` seconds.
Kind = Literal[
    "switch", "count", "amount", "usd", "percent", "score", "duration", "minutes", "text", "command", "list",
    "additions", "object", "rows",
]  # fmt: skip


class KindDescription(NamedTuple):
    """How help, an error message and the JSON Schema describe a kind."""

    metavar: str
    expected: str
    json_schema: dict[str, Any]


_LIST_ITEM = r"(?:\((?:[^()]|\([^()]*+\))*+\)|\{[^{}]*+\}|[^,])++"
_DURATION = {"type": ["string", "number", "null"], "pattern": r"^(off|(\d+(\.\d+)?[smh]?)+)$"}
_STRINGS = KindDescription("LIST", "a list of strings", {"type": ["array", "string"], "items": {"type": "string"}})

KINDS: dict[Kind, KindDescription] = {
    "switch": KindDescription("", "true or false", {"type": "boolean"}),
    "count": KindDescription("N", "a whole number from 1 to 1000000", {"type": "integer", "minimum": 1}),
    "amount": KindDescription("N", "a whole number from 0 to 1000000", {"type": "integer", "minimum": 0}),
    "score": KindDescription("N", "a number from 0 to 1", {"type": "number", "minimum": 0, "maximum": 1}),
    "usd": KindDescription(
        "USD", "an amount in dollars above 0, or off", {"type": ["number", "null"], "exclusiveMinimum": 0}
    ),
    "percent": KindDescription(
        "N", "a number from 0 to 100, or off", {"type": ["number", "null"], "minimum": 0, "maximum": 100}
    ),
    "duration": KindDescription("TIME", "a time such as 90s, 10m or 1h, or off", _DURATION),
    "minutes": KindDescription("TIME", "minutes, a time such as 90s or 1h, or off", _DURATION),
    "text": KindDescription("TEXT", "a string", {"type": ["string", "null"]}),
    "command": KindDescription("COMMAND", "a command, or null", {"type": ["string", "null"]}),
    "list": _STRINGS,
    "additions": _STRINGS,
    "object": KindDescription("JSON", "an object of MCP servers", {"type": "object"}),
    "rows": KindDescription(
        "JSON",
        'a list of objects, each with "files" (a list) and "command"',
        {"type": "array", "items": {"type": "object", "required": ["files", "command"]}},
    ),
}


def encode_value(value: Any) -> Any:
    """Return the JSON form of an attribute of `Config`."""
    if isinstance(value, Duration):
        return value.to_json()
    return list(value) if isinstance(value, tuple) else value


def decode_value(kind: Kind, value: Any) -> Any:
    """Invert `encode_value`."""
    if kind in ("duration", "minutes") and value is not None:
        return Duration.parse(str(value), 60 if kind == "minutes" else 1)
    return tuple(value) if isinstance(value, list) else value


def split_comma_list(text: str) -> list[str]:
    """Split `text` at commas outside brackets, so that `Bash(a, b)` and `*.{js,ts}` stay whole."""
    return [item.strip() for item in re.findall(_LIST_ITEM, text) if item.strip()]
