"""Checks an answer that Claude Code has not checked against its schema."""

from typing import Any

from ccl.event_log.events import Json


def validate_answer(answer: object, schema: Json) -> Json | None:
    """Return `answer` if it fits `schema`. A null counts as an absent field, as many models write it."""
    from jsonschema import Draft7Validator  # slow to import, and a usual call does not need it

    if not isinstance(answer, dict):
        return None
    return next((value for value in (answer, _drop_nulls(answer)) if Draft7Validator(schema).is_valid(value)), None)


def _drop_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _drop_nulls(member) for key, member in value.items() if member is not None}
    return [_drop_nulls(item) for item in value] if isinstance(value, list) else value
