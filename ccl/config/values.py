"""Validates the value of an option, given as command-line text or as JSON."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any

from pydantic_core import CoreSchema, SchemaValidator, ValidationError
from pydantic_core import core_schema as schemas

from ccl import jsontext
from ccl.config.durations import parse_number, simplify_number
from ccl.config.kinds import KINDS, Kind, decode_value, split_comma_list
from ccl.config.names import find_closest_name
from ccl.config.options import Option
from ccl.errors import CclError

_MAX_COUNT = 1_000_000
_MAX_SECONDS = 1_000_000_000
_NULLABLE_KINDS = ("usd", "percent", "duration", "minutes", "command")


def validate_value(option: Option, value: Any, location: str) -> Any:
    """Return `value` in the JSON form of `option`. `location` names its origin in the error."""
    is_nullable = option.kind in _NULLABLE_KINDS or option.default is None
    if is_nullable and _is_off(value):
        return None
    try:
        return _build_validator(option.kind, option.choices).validate_python(value)
    except ValidationError:
        shown = json.dumps(value, ensure_ascii=False, default=repr)
        raise CclError(f"{location}: {shown} is not valid. It must be {_describe_expected(option, value)}") from None


def _describe_expected(option: Option, value: Any) -> str:
    if option.choices:
        return f"one of {', '.join(option.choices)}. Did you mean {find_closest_name(str(value), option.choices)}?"
    return f"{KINDS[option.kind].expected}."


@cache
def _build_validator(kind: Kind, choices: tuple[str, ...]) -> SchemaValidator:
    if not choices:
        return SchemaValidator(_build_schema(kind))
    spellings = {choice.lower(): choice for choice in choices}
    choice = _convert_text(lambda text: spellings.get(_fold_text(text)), schemas.literal_schema(list(choices)))
    return SchemaValidator(choice)


def _build_schema(kind: Kind) -> CoreSchema:
    # A NUL cannot be passed to a child process.
    string = schemas.str_schema(strict=True, pattern=r"^[^\x00]*$", regex_engine="python-re")
    match kind:
        case "switch":
            return _convert_text(_fold_text, schemas.bool_schema())
        case "count" | "amount":
            number = _build_number_schema(ge=int(kind == "count"), le=_MAX_COUNT)
            return schemas.chain_schema([number, schemas.int_schema()])
        case "score":
            return _build_number_schema(ge=0, le=1)
        case "usd":
            return _convert_text(lambda text: text.strip().removeprefix("$"), _build_number_schema(gt=0))
        case "percent":
            return _convert_text(lambda text: text.strip().removesuffix("%"), _build_number_schema(ge=0, le=100))
        case "duration" | "minutes":
            with_units = schemas.no_info_after_validator_function(_check_duration, string)
            return schemas.union_schema([_build_number_schema(ge=0, le=_MAX_SECONDS), with_units])
        case "text" | "command":
            return schemas.no_info_before_validator_function(_reject_off, string)
        case "list" | "additions":
            return schemas.no_info_before_validator_function(_parse_list, schemas.list_schema(string, strict=True))
        case "object":
            return _convert_text(jsontext.parse, schemas.dict_schema(string, schemas.dict_schema()))
        case "rows":
            members = {"files": schemas.list_schema(string), "command": string}
            required = {name: schemas.typed_dict_field(schema) for name, schema in members.items()}
            row = schemas.typed_dict_schema(required, extra_behavior="allow")
            return _convert_text(jsontext.parse, schemas.list_schema(row, strict=True))


def _build_number_schema(**bounds: Any) -> CoreSchema:
    number = schemas.float_schema(strict=True, allow_inf_nan=False, **bounds)
    simplified = schemas.no_info_after_validator_function(simplify_number, number)
    return _convert_text(lambda text: parse_number(text.strip()), simplified)


def _convert_text(convert: Callable[[str], Any], schema: CoreSchema) -> CoreSchema:
    """Return `schema`, with `convert` applied first to a value that is a string."""
    return schemas.no_info_before_validator_function(
        lambda value: convert(value) if isinstance(value, str) else value, schema
    )


def _fold_text(text: str) -> str:
    return text.strip().lower()


def _is_off(value: Any) -> bool:
    if isinstance(value, str):
        return _fold_text(value) in ("", "off", "none", "null")
    return value is None or value is False


def _reject_off(value: Any) -> Any:
    if _is_off(value):
        raise ValueError("this option cannot be switched off")
    return value


def _check_duration(text: str) -> str:
    if decode_value("duration", _fold_text(text)).seconds > _MAX_SECONDS:
        raise ValueError(f"the duration exceeds {_MAX_SECONDS} seconds")
    return _fold_text(text)


def _parse_list(value: Any) -> Any:
    if _is_off(value):
        return []
    if not isinstance(value, str):
        return value
    try:
        parsed = jsontext.parse(value)
    except ValueError:
        parsed = None
    return parsed if isinstance(parsed, list) else split_comma_list(value)
