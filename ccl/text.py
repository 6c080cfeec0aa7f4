"""Formats figures and untrusted text for terminals, prompts and reports."""

import re
import time
from collections.abc import Sequence
from pathlib import Path

# Characters that control a terminal, reorder the text around them, or cannot be encoded. Tabs and newlines stay.
_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def strip_control_characters(text: str, replacement: str = "") -> str:
    """Return `text` with `replacement` in place of each control character."""
    return text if text.isprintable() else re.sub(_UNPRINTABLE, replacement, text)


def truncate_text(text: str, width: int) -> str:
    """Return at most `width` characters of `text`, with an ellipsis if it is cut."""
    return text if len(text) <= width else text[: width - 3] + "..."


def format_line(text: str, width: int) -> str:
    """Return the start of `text` as one printable line of at most `width` characters."""
    return truncate_text(strip_control_characters(" ".join(text[: width * 4].split())), width)


def read_tail(path: Path, byte_count: int) -> str:
    """Return the last `byte_count` bytes of the file `path` as text."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - byte_count, 0))
        return file.read().decode(errors="replace")


def format_usd(usd: float, estimated: bool = False) -> str:
    """Format a cost. Any cost above zero shows as at least one cent."""
    return f"{'~' * estimated}${max(usd, 0.01) if usd > 0 else 0:,.2f}"


def format_duration(seconds: float, tenths: bool = False) -> str:
    """Format a duration, to the second under an hour. With `tenths`, one under ten seconds has a decimal."""
    if tenths and seconds < 10:
        return f"{seconds:.1f}s"
    minutes, remainder = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60:02}m"
    return f"{minutes}m {remainder:02}s" if minutes else f"{remainder}s"


def format_local_time(timestamp: float) -> str:
    """Format epoch seconds as a weekday and a time in the local time zone."""
    return time.strftime("%a %H:%M", time.localtime(timestamp))


def format_count(count: float, noun: str) -> str:
    """Return `1 round` or `2 rounds`."""
    return f"{count:,.15g} {noun}{'s' * (count != 1)}"


def format_list(names: Sequence[str], limit: int = 10) -> str:
    """Join the first `limit` names with commas, and count the others."""
    remainder = [f"and {len(names) - limit:,} more"] * (len(names) > limit)
    return ", ".join([format_line(name, 200) for name in names[:limit]] + remainder)
