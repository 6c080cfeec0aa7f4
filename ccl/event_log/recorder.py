"""Appends events to a run's record, and keeps its state current."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from ccl.event_log.events import Event, SessionEvent, Suspend
from ccl.event_log.log import EventWriter
from ccl.event_log.records import get_record_size, read_state
from ccl.event_log.reducer import apply_event
from ccl.event_log.state import RunState


class Recorder:
    """Holds the record in `directory` until it is closed. Any thread may record. `listener` gets each applied event.

    `take_suspended_seconds` returns how long the machine has slept since it was last called.
    """

    def __init__(
        self, directory: Path, listener: Callable[[Event], None], take_suspended_seconds: Callable[[], float] = float
    ) -> None:
        self.directory, self._listener, self._take_suspended_seconds = directory, listener, take_suspended_seconds
        directory.mkdir(0o700, parents=True, exist_ok=True)
        if not (directory / ".gitignore").exists():
            (directory / ".gitignore").write_text("*\n")
        for name in ("calls", "gates", "inbox"):
            (directory / name).mkdir(exist_ok=True)
        self.writer = EventWriter(directory)
        self.lock = threading.RLock()
        self.state = read_state(directory) if get_record_size(directory) else RunState()

    def record_event(self, event: Event) -> None:
        """Store `event` with the current time, and apply it."""
        with self.lock:
            if (seconds := self._take_suspended_seconds()) and not isinstance(event, SessionEvent):
                self.record_event(Suspend(seconds=seconds))
            event.time = round(time.time(), 3)
            self.writer.append_event(event)
            apply_event(self.state, event)
            self._listener(event)

    def is_intact(self) -> bool:
        """Whether nothing else has appended to the record, or cut it."""
        with self.lock:
            return self.writer.is_intact()
