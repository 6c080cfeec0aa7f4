"""The format of `flow.toml`."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Discriminator, Field, Tag, ValidationError
from pydantic_core import ErrorDetails

from ccl.agents.request import READ_ONLY_TOOLS
from ccl.flows.errors import build_flow_error, suggest_name

MAX_COUNT = 1000  # rounds, items, and KB in a chunk
_TOOLS = {*READ_ONLY_TOOLS, "WebSearch", "WebFetch", "Skill", "Bash", "Edit"}
_JSON_TYPES = ("string", "integer", "number", "boolean", "array", "object")


def _validate_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,29}", name):
        raise ValueError("must be a letter and then letters, digits or _, 30 at most")
    return name


def _validate_tool(rule: str) -> str:
    tool = rule.partition("(")[0]
    if tool in ("Write", "NotebookEdit") or rule == "Edit":
        raise ValueError('code is changed by a step of kind "code". To let a role write notes, give "Edit(notes/**)"')
    if rule == "Bash":
        raise ValueError('name the commands, as in "Bash(git log *)"')
    if tool not in _TOOLS and not tool.startswith("mcp__"):
        raise ValueError(f"{tool} is not a tool.{suggest_name(tool, _TOOLS)}")
    return rule


def _convert_field(field: Any) -> Any:
    if isinstance(field, str):
        return {"type": "string", "description": field}
    if not isinstance(field, dict) or field.get("type") not in _JSON_TYPES:
        raise ValueError(f"must be a description, or a JSON Schema whose type is one of {', '.join(_JSON_TYPES)}")
    return field


def _validate_limit(limit: Any) -> Any:
    if not (isinstance(limit, str) or (type(limit) is int and 0 < limit <= MAX_COUNT)):
        raise ValueError(f"must be a whole number from 1 to {MAX_COUNT}, or the name of a variable")
    return limit


Name = Annotated[str, AfterValidator(_validate_name)]
Limit = Annotated[int | str, BeforeValidator(_validate_limit)]
_OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Role(_Table):
    """A role of a flow, and the agents that are assigned to it."""

    count: Annotated[Literal["one", "optional", "many"], _AnyCase] = "one"
    agents: Annotated[list[str] | None, _OneOrMore] = None
    instructions: str = ""
    tools: Annotated[list[Annotated[str, AfterValidator(_validate_tool)]], _OneOrMore] = list(READ_ONLY_TOOLS)
    skills: Annotated[list[str], _OneOrMore] = []
    mcp: dict[str, Any] = {}
    model: str | None = None
    turns: int = Field(20, gt=0)


class _Step(_Table):
    name: Name
    when: str | None = None


class AgentStep(_Step):
    """What the steps that call an agent have in common."""

    role: str
    agent: str | None = None
    prompt: str = "{{ prompt }}"


class FieldsStep(AgentStep):
    """A step that says what its answer must hold."""

    fields: dict[Name, Annotated[dict[str, Any], BeforeValidator(_convert_field)]] = Field(
        {"text": {"type": "string", "minLength": 1, "description": "Your whole answer. Nothing else is passed on."}},
        min_length=1,
    )


class Call(FieldsStep):
    """One call of an agent."""

    kind: str = "call"


class FanOut(FieldsStep):
    """A call for each item of a list, in parallel."""

    kind: str
    over: str
    about: str = ""


class Reduce(FieldsStep):
    """Calls that merge a list in batches, level by level, until one answer is left."""

    kind: str
    over: str
    batch_kb: Limit = 100


class Route(AgentStep):
    """A call that hands out briefs to the agents of another role."""

    kind: str
    to: str
    limit: Limit = 4


class Repeat(_Step):
    """Steps that run again: for each item of a list, or up to a limit, or until a condition holds."""

    kind: str
    steps: list["Step"] = Field(min_length=1)
    over: str | None = None
    limit: Limit | None = None
    until: str | None = None
    unmet: Annotated[Literal["partial", "stop"], _AnyCase] = "partial"
    about: str = ""


class Code(_Step):
    """A task for `loop.sh`."""

    kind: str
    prompt: str = "{{ prompt }}"
    options: dict[str, Any] = {}


def _get_kind(step: Any) -> str:
    return str(step.get("kind", "call") if isinstance(step, dict) else "call").lower().replace("_", "-")


Step = Annotated[
    Annotated[Call, Tag("call")]
    | Annotated[FanOut, Tag("fan-out")]
    | Annotated[Reduce, Tag("reduce")]
    | Annotated[Route, Tag("route")]
    | Annotated[Repeat, Tag("repeat")]
    | Annotated[Code, Tag("code")],
    Discriminator(_get_kind),
]
_KINDS: dict[str, type[_Step]] = {
    "call": Call,
    "fan-out": FanOut,
    "reduce": Reduce,
    "route": Route,
    "repeat": Repeat,
    "code": Code,
}


class FlowSpec(_Table):
    """A whole flow, with every layer merged."""

    version: Literal[1] = 1
    description: str = ""
    result: str | None = None
    vars: dict[Name, Any] = {}
    roles: dict[Name, Role] = {}
    steps: list[Step] = Field(min_length=1)


def walk_steps(steps: Sequence[Step]) -> Iterator[Step]:
    """Yield each step, and those inside it."""
    for step in steps:
        yield step
        if isinstance(step, Repeat):
            yield from walk_steps(step.steps)


def parse_spec(table: dict[str, Any], source: str) -> FlowSpec:
    """Check a flow's shape, and name every error in it."""
    try:
        return FlowSpec.model_validate(table)
    except ValidationError as error:
        raise build_flow_error(source, [_format_error(detail, table) for detail in error.errors()]) from None


def _format_error(error: ErrorDetails, table: Any) -> str:
    """Return `error` in the user's terms: steps by name and not by number, and the key that was probably meant."""
    location: list[str] = []
    keys = {*FlowSpec.model_fields, "extends"}
    parts = iter(error["loc"])
    for part in parts:
        if isinstance(part, int) and location[-1:] == ["steps"]:
            table = table["steps"][part]
            name = table.get("name") if isinstance(table, dict) else None
            location = [f"step {name or part + 1}"]
            keys = set(_KINDS.get(str(next(parts, "")), Call).model_fields)
        elif isinstance(part, str) and part != "[key]":
            location.append(part)
    if location[0] == "roles":
        keys = set(Role.model_fields)
    problem = {
        "extra_forbidden": f"no such key.{suggest_name(location[-1], keys)}",
        "missing": "is missing.",
        "union_tag_invalid": f"no such kind.{suggest_name(_get_kind(error['input']), _KINDS)}",
        "model_type": "must be a table.",
    }.get(error["type"], error["msg"].removeprefix("Value error, ").replace("Input should", "must"))
    return f"{'.'.join(location)}: {problem}"
