"""Follows a record as it grows, or replays it."""

import pickle
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from ccl.errors import CclError
from ccl.event_log import events
from ccl.event_log.events import Event
from ccl.event_log.log import EventReader, is_running
from ccl.event_log.reducer import apply_event
from ccl.event_log.state import RunState
from ccl.reports.final_message import format_final_message
from ccl.reports.progress import format_event
from ccl.text import format_count, strip_control_characters

BACKLOG_LIMIT = 1_000

_POLL_SECONDS = 0.1
_REPLAY_GAP_LIMIT_SECONDS = 1.5  # a wait for a usage limit can take hours

LineKind = Literal["event", "answer", "outcome", "prose", "reasoning", "note", "error", "input"]


class ActivityLine(NamedTuple):
    """A line of text. `prose` and `reasoning` are the model's; `note`, `error` and `input` are not in the record."""

    kind: LineKind
    text: str


class Update(NamedTuple):
    """The new lines, and a copy of the state after them. `status` is the outcome, `running` or `replay`."""

    lines: list[ActivityLine]
    state: RunState
    status: str


def follow_run(directory: Path, stop: threading.Event, color: bool, speed: float | None = None) -> Iterator[Update]:
    """Yield an update whenever the run changes, until `stop` is set. With a `speed`, first replay it."""
    try:
        yield from _Follower(directory, stop, color).follow_events(speed)
    except (LookupError, TypeError, ValueError) as error:
        raise CclError(f"The record in {directory} is damaged: its events are out of order.") from error


class _Follower:
    def __init__(self, directory: Path, stop: threading.Event, color: bool) -> None:
        self._directory, self._stop, self._color = directory, stop, color
        self._state = RunState()

    def follow_events(self, speed: float | None) -> Iterator[Update]:
        reader, previous_status = EventReader(self._directory), ""
        unread = reader.read_events()
        if not unread or not isinstance(unread[0], events.Start):
            raise CclError(f"The record in {self._directory} is damaged: it has no start event.")
        if speed:
            yield from self._replay_events(unread, speed)
            unread = []
        while not self._stop.is_set():
            # Checked before the read, so that a run which ends in between does not count as crashed.
            was_running = is_running(self._directory)
            unread += reader.read_events()
            lines = self._apply_events(unread)
            is_live = was_running or is_running(self._directory)
            status = self._state.outcome or ("running" if is_live else "interrupted")
            if unread or status != previous_status:
                yield self._build_update(lines, status)
            unread, previous_status = [], status
            self._stop.wait(_POLL_SECONDS)

    def _apply_events(self, batch: list[Event]) -> list[ActivityLine]:
        """Only the latest events are formatted, which is the slow part."""
        skipped = batch[:-BACKLOG_LIMIT]
        for event in skipped:
            apply_event(self._state, event)
        note = f"{format_count(len(skipped), 'earlier event')} left out. `ccl report --transcript` has it all."
        lines = [line for event in batch[-BACKLOG_LIMIT:] for line in self._apply_event(event)]
        return [ActivityLine("note", note)] * bool(skipped) + lines

    def _replay_events(self, history: list[Event], speed: float) -> Iterator[Update]:
        lines: list[ActivityLine] = []
        delay, previous_time = 0.0, history[0].time
        for event in history:
            delay += min(max(event.time - previous_time, 0) / speed, _REPLAY_GAP_LIMIT_SECONDS)
            previous_time = event.time
            if delay >= _POLL_SECONDS or len(lines) >= BACKLOG_LIMIT:
                yield self._build_update(lines, "replay")
                if self._stop.wait(delay):
                    return
                lines, delay = [], 0
            lines += self._apply_event(event)
        yield self._build_update(lines, "replay")

    def _apply_event(self, event: Event) -> list[ActivityLine]:
        apply_event(self._state, event)
        prefix, inner = (f"[{event.name}] ", event.event) if isinstance(event, events.StepEvent) else ("", event)
        if isinstance(inner, events.Thought):
            text = strip_control_characters(prefix + inner.text).strip()
            return [ActivityLine("reasoning" if inner.reasoning else "prose", text)]
        if isinstance(event, events.End):
            return list(self._format_end(event))
        return [ActivityLine("event", line) for line in format_event(event, self._state, self._color)]

    def _format_end(self, event: events.End) -> Iterator[ActivityLine]:
        if isinstance(event.answer, str):
            yield ActivityLine("answer", strip_control_characters(event.answer))
        outcome, *details = format_final_message(self._state).split("\n")
        yield ActivityLine("outcome", outcome)
        yield from (ActivityLine("event", line) for line in details)

    def _build_update(self, lines: list[ActivityLine], status: str) -> Update:
        # Another thread reads the copy. Pickling is about ten times as quick as `copy.deepcopy`.
        return Update(lines, pickle.loads(pickle.dumps(self._state)), status)
