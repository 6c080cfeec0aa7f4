"""Shows and changes the options of a project."""

from pathlib import Path
from typing import Any, NamedTuple

from ccl.config.editing import Layer, get_value, set_value, unset_value
from ccl.config.layers import get_config_path
from ccl.config.resolver import resolve_config

__all__ = ["EffectiveValue", "Layer", "get_config_path", "get_value", "list_values", "set_value", "unset_value"]


class EffectiveValue(NamedTuple):
    """The JSON value of an option, and the layer that set it."""

    value: Any
    source: str


def list_values(root: Path) -> dict[str, EffectiveValue]:
    """Return the value in effect for each key, in the project in `root`."""
    resolved = resolve_config(root)
    return {key: EffectiveValue(value, resolved.sources[key]) for key, value in resolved.config.to_record().items()}
