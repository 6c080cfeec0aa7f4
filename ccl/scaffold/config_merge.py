"""Merges the values that `init` detected or was given into the user's `ccl.json`."""

import json
from typing import Any

from ccl import jsontext
from ccl.errors import CclError
from ccl.project import CONFIG, GATES

_FIX = "Correct it, or run `ccl init --backup` for a new one."


def parse_config(text: str | None) -> dict[str, Any]:
    """Return the value of `text`. Only the types of the document and of `gates` are validated."""
    try:
        value = jsontext.parse(text) if text and not jsontext.is_blank(text) else {}
    except json.JSONDecodeError as error:
        raise CclError(f"{CONFIG} is not valid JSON: {error}.\n{_FIX}") from error
    if not isinstance(value, dict) or not isinstance(value.get("gates", {}), dict):
        raise CclError(f"{CONFIG} must hold an object, and so must its `gates`.\n{_FIX}")
    return value


def merge_config(base: str | None, current: str, desired: str, explicit_keys: list[list[str]]) -> str:
    """Merge by key. A value of the user's wins, unless its path is in `explicit_keys`."""
    base_values, current_values, desired_values = parse_config(base), parse_config(current), parse_config(desired)
    if not current_values:
        return current if base else desired
    # A key such as "gates.test" would lose to one that is added after it.
    has_dotted_gates = any(key != "gates" and key.lower().startswith("gates") for key in current_values)
    for path in [*([key] for key in desired_values if key != "gates"), *(["gates", gate] for gate in GATES)]:
        base_value, current_value, desired_value = (
            jsontext.lookup(document, path, ...) for document in (base_values, current_values, desired_values)
        )
        if current_value != desired_value and (
            path in explicit_keys or (current_value == base_value and not (has_dotted_gates and path[0] == "gates"))
        ):
            current = jsontext.put(current, path, desired_value)
    return current
