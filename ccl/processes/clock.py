"""A clock that stands still while the machine sleeps."""

import threading
import time

_SUSPEND_THRESHOLD_SECONDS = 5


class ActiveClock:
    """It must be read several times a second: a longer gap between two readings counts as sleep."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last_reading = time.time()
        self._active_seconds = self._suspended_seconds = 0.0

    def get_seconds(self) -> float:
        """Return the seconds since the clock was created, without sleep."""
        with self._lock:
            now = time.time()
            gap, self._last_reading = max(now - self._last_reading, 0), now
            if gap > _SUSPEND_THRESHOLD_SECONDS:
                self._suspended_seconds += gap
            else:
                self._active_seconds += gap
            return self._active_seconds

    def take_suspended_seconds(self) -> float:
        """Return how long the machine has slept since the last call."""
        self.get_seconds()
        with self._lock:
            seconds, self._suspended_seconds = self._suspended_seconds, 0
            return seconds
