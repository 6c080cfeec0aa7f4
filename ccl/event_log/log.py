"""The append-only file of a run's events. Its writer holds a lock on it, which is how a running run is told."""

import fcntl
import os
import time
from pathlib import Path
from typing import Self

from ccl.errors import CclError
from ccl.event_log.codec import decode_events, encode_event
from ccl.event_log.events import Event

EVENTS_FILE = "events.jsonl"

_LOCK_ATTEMPTS = 25  # `is_running` holds the lock for a moment
_LOCK_RETRY_SECONDS = 0.02


class EventReader:
    """Reads the record in `directory` as it grows."""

    def __init__(self, directory: Path) -> None:
        self._path = directory / EVENTS_FILE
        self._offset = 0

    def read_lines(self) -> list[bytes]:
        """Return the complete lines since the last call."""
        try:
            with self._path.open("rb") as file:
                file.seek(self._offset)
                complete, newline, _ = file.read().rpartition(b"\n")
        except FileNotFoundError:
            return []
        self._offset += len(complete + newline)
        return complete.split(b"\n") if complete else []

    def read_events(self) -> list[Event]:
        """Return the events since the last call."""
        return list(decode_events(self.read_lines()))


class EventWriter:
    """The only writer of the record in `directory`, until it is closed."""

    def __init__(self, directory: Path) -> None:
        self._path = directory / EVENTS_FILE
        self._file = self._path.open("a+b", buffering=0)
        for _ in range(_LOCK_ATTEMPTS):
            if _try_lock(self._file.fileno(), fcntl.LOCK_EX):
                break
            time.sleep(_LOCK_RETRY_SECONDS)
        else:
            self.close()
            raise CclError(f"Run {directory.name} is still running. `ccl stop` ends it.")
        self._size = self._path.read_bytes().rfind(b"\n") + 1
        self._file.truncate(self._size)  # a crash may have torn the last line

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def append_event(self, event: Event) -> None:
        """Store `event`. If the disk is full, no partial line stays."""
        line = encode_event(event)
        if self._file.write(line) != len(line):
            self._file.truncate(self._size)
            raise OSError(f"Cannot write {self._path}: no space left on the device.")
        self._size += len(line)

    def is_intact(self) -> bool:
        """Whether the file has the size that this writer gave it."""
        return os.fstat(self._file.fileno()).st_size == self._size

    def close(self) -> None:
        """Release the lock."""
        self._file.close()


def is_running(directory: Path) -> bool:
    """Whether a process is writing the record in `directory`."""
    try:
        with (directory / EVENTS_FILE).open("rb", buffering=0) as file:
            return not _try_lock(file.fileno(), fcntl.LOCK_SH)
    except OSError:
        return False


def _try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
