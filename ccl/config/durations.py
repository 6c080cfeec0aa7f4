"""Durations such as `90s`, `1h30m` or a bare number."""

import math
import re
from dataclasses import dataclass
from typing import Self

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600}
# The integer part is bounded, so that no value overflows a float.
_NUMBER = r"[0-9]{0,30}\.[0-9]+|[0-9]{1,30}"
_PART = r"([0-9]{1,30}(?:\.[0-9]+)?)([smh])"


@dataclass(frozen=True)
class Duration:
    """A duration as written, and in whole seconds, rounded up. A timeout of 0 seconds is off."""

    text: str
    seconds: int

    def __str__(self) -> str:
        return self.text

    @classmethod
    def parse(cls, text: str, unit_seconds: int = 1) -> Self:
        """Parse `text`, in which a bare number counts `unit_seconds`. Raises `ValueError`."""
        if re.fullmatch(_NUMBER, text):
            return cls(text, math.ceil(float(text) * unit_seconds))
        if not re.fullmatch(f"(?:{_PART})+", text):
            raise ValueError(f"invalid duration: {text!r}")
        return cls(text, math.ceil(sum(float(count) * _UNIT_SECONDS[unit] for count, unit in re.findall(_PART, text))))

    def to_json(self) -> str | float:
        """Return the value as a config file holds it: a bare number is a JSON number."""
        return parse_number(self.text)


def parse_number(text: str) -> str | float:
    """Return the value of an unsigned decimal number, as an `int` if it is whole. Return other `text` unchanged."""
    return simplify_number(float(text)) if re.fullmatch(_NUMBER, text) else text


def simplify_number(number: float) -> float:
    """Return a whole `number` as an `int`, so that it prints without `.0`."""
    return int(number) if float(number).is_integer() else number
