"""Converts events and run state to and from JSON."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

from ccl.config.options import Config
from ccl.errors import CclError
from ccl.event_log import events
from ccl.event_log.events import FORMAT_VERSION, Event, Json, StepEvent
from ccl.event_log.migrations import migrate_event
from ccl.event_log.state import RunState

_EVENT_CLASSES = {
    value.type: value
    for value in vars(events).values()
    if isinstance(value, type) and issubclass(value, Event) and hasattr(value, "type")
}
# Large, or of use only while a call is running.
_UNSAVED_FIELDS = ("call", "conversation", "pending_gates", "data", "document", "file_config", "brief")


def encode_event(event: Event) -> bytes:
    """Return the line that stores `event`. `type` comes first and `time` last, so that a reader can find both."""
    return json.dumps(_list_event_fields(event), separators=(",", ":"), default=vars).encode() + b"\n"


def _list_event_fields(event: Event) -> Json:
    fields = {"type": event.type, **vars(event)}
    if isinstance(event, StepEvent):
        fields["event"] = _list_event_fields(event.event)
    fields["time"] = fields.pop("time")
    return fields


def decode_events(lines: Iterable[bytes]) -> Iterator[Event]:
    """Yield the events in `lines`. A line that a crash tore, or of an unknown type, is skipped."""
    for line in lines:
        try:
            stored = json.loads(line)
        except ValueError:
            continue
        try:
            if stored["type"] == "start" and stored["version"] > FORMAT_VERSION:
                raise CclError(f"Run {stored['id']} has record version {stored['version']}. Update ccl to read it.")
            yield from filter(None, map(_decode_event, migrate_event(stored)))
        except (ValueError, LookupError, TypeError) as error:
            raise CclError(f"The run's record is damaged: invalid event {line[:80]!r}.") from error


def _decode_event(fields: Json) -> Event | None:
    if fields["type"] == "step":
        inner = _decode_event(fields["event"])
        return inner and StepEvent(name=fields["name"], event=inner, time=fields["time"])
    return _get_validator(fields["type"])(fields) if fields["type"] in _EVENT_CLASSES else None


@cache
def _get_validator(event_type: str) -> Callable[[Json], Event]:
    from pydantic import TypeAdapter  # a new run reads no event, and so never pays for this import

    return TypeAdapter(_EVENT_CLASSES[event_type]).validate_python


def encode_summary(state: RunState) -> str:
    """Return the text of `summary.json`."""
    return json.dumps(_list_state_fields(state) | {"config": state.config}, default=_encode_value)


def _list_state_fields(state: RunState) -> Json:
    fields = {name: value for name, value in vars(state).items() if name not in _UNSAVED_FIELDS}
    return fields | {"task": vars(state.task) | {"text": ""}, "review": state.review, "config": None}


def _encode_value(value: Any) -> Any:
    if isinstance(value, Config):
        return value.to_record()
    return _list_state_fields(value) if isinstance(value, RunState) else vars(value)
