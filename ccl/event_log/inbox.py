"""A run's inbox: one file for each message or order, whose suffix is its kind."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ccl.errors import CclError
from ccl.event_log.events import OrderName

MESSAGE_LIMIT_BYTES = 9000  # Claude Code cuts what a hook adds at 10,000 characters
PENDING, DELIVERED = "steer", "delivered"


class InboxEntry(NamedTuple):
    """`kind` is `PENDING`, `DELIVERED` or the name of an order."""

    id: str
    kind: str
    text: str


def send_message(directory: Path, text: str) -> InboxEntry:
    """Leave a message for the coder of the run in `directory`."""
    if not text.strip():
        raise CclError("The message is empty.")
    if len(text.encode(errors="replace")) > MESSAGE_LIMIT_BYTES:
        limit = f"{MESSAGE_LIMIT_BYTES} bytes"
        raise CclError(f"The message is over the limit of {limit}. Put the bulk in a file, and name it.")
    return write_entry(directory, PENDING, text)


def send_order(directory: Path, name: OrderName, value: str | float | None = None) -> None:
    """Leave an order. `model` and `budget` have a `value`, which is None for auto or off."""
    write_entry(directory, name, "" if value is None else str(value))


def list_pending_messages(directory: Path) -> list[InboxEntry]:
    """Return the undelivered messages, oldest first. Those of a plan's tasks are among them."""
    messages = {}
    for path in sorted(_list_pending_files(directory), key=lambda path: path.name):
        with suppress(FileNotFoundError):
            messages[path.stem] = InboxEntry(path.stem, PENDING, path.read_text("utf-8"))
    return list(messages.values())


def cancel_message(directory: Path, message_id: str) -> bool:
    """Remove a message. Returns whether it was still pending."""
    found = False
    for path in _list_pending_files(directory):
        if path.stem == message_id:
            with suppress(FileNotFoundError):
                path.unlink()
                found = True
    return found


def write_entry(directory: Path, kind: str, text: str, entry_id: str = "") -> InboxEntry:
    """Put a file into the inbox atomically."""
    entry_id = entry_id or f"{time.time_ns() // 1000:x}"
    temporary = directory / "inbox" / f".{entry_id}"
    temporary.write_text(text, "utf-8", "replace")
    temporary.rename(temporary.with_name(f"{entry_id}.{kind}"))
    return InboxEntry(entry_id, kind, text)


def take_entries(directory: Path, kinds: Sequence[str]) -> Iterator[InboxEntry]:
    """Remove and yield the entries of these `kinds`, oldest first. Of two takers, only one gets an entry."""
    for path in sorted((directory / "inbox").glob("[!.]*.*")):
        if path.suffix[1:] in kinds:
            with suppress(FileNotFoundError):
                text = path.read_text("utf-8", "replace")
                path.unlink()
                yield InboxEntry(path.stem, path.suffix[1:], text)


def _list_pending_files(directory: Path) -> list[Path]:
    return [*directory.glob(f"inbox/*.{PENDING}"), *directory.glob(f"steps/*/inbox/*.{PENDING}")]
