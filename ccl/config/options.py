"""Every option, declared once as a field of `Config`. Flags, help, the JSON Schema and the reference derive from it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Annotated, Any, NamedTuple, NotRequired, Self, TypedDict, get_args

from ccl.config.durations import Duration as Duration
from ccl.config.kinds import KINDS, Kind, decode_value, encode_value

CONFIG_VERSION = 1
ROLES = ("coder", "reviewer", "supervisor", "planner")

_MODES = ("acceptEdits", "dontAsk", "default", "auto", "plan")
_EFFORTS = ("low", "medium", "high", "xhigh", "max")
_REPORTS = ("coverage.json", "coverage.xml", "coverage.out", "coverage/coverage-summary.json", "coverage/lcov.info")
_MODELS = ("haiku", "sonnet", "opus")
_30_MINUTES, _6_HOURS = Duration.parse("30m"), Duration.parse("6h")
_UNSUPPORTED_KEYS = ("coder_command", "planner_command")  # these roles need Claude Code's tools

Strings = tuple[str, ...]


class Spec(NamedTuple):
    """Declares a field as an option. `key` is needed only where it differs from the field's name."""

    kind: Kind
    help: str
    choices: Strings = ()
    key: str = ""


class Formatter(TypedDict):
    """A `command` that runs in `dir` on each edited file that matches a glob in `files`."""

    files: list[str]
    command: str
    dir: NotRequired[str]


@dataclass(frozen=True)
class RoleSettings:
    """The options of one role. Their keys are `ROLE_FIELD`, such as `coder_turns`."""

    agent: Annotated[str, Spec("text", "Name of the agent that acts as ROLE.")]
    model: Annotated[str | None, Spec("text", "Model of the ROLE. Overrides `model`.")] = None
    turns: Annotated[int, Spec("count", "Maximum number of requests in one ROLE call.")] = 20
    effort: Annotated[str | None, Spec("text", "Reasoning effort of the ROLE.", _EFFORTS)] = None
    budget: Annotated[float | None, Spec("usd", "Maximum cost of one ROLE call.")] = None
    permission_mode: Annotated[str | None, Spec("text", "Permission mode of the ROLE only.", _MODES)] = None
    instructions: Annotated[str | None, Spec("text", "Text appended to the ROLE's system prompt.")] = None
    allow: Annotated[Strings, Spec("additions", "Additional tools the ROLE may use, such as `Bash(make *)`.")] = ()
    mcp: Annotated[
        Mapping[str, Mapping[str, Any]],
        Spec("object", "MCP servers of the ROLE, as under `mcpServers` in `.mcp.json`."),
    ] = field(default_factory=dict)
    command: Annotated[str | None, Spec("command", "Acts as ROLE instead of claude: prompt in, JSON out.")] = None


@dataclass(frozen=True)
class Gates:
    """The gate commands. Their keys are `gates.FIELD`."""

    build: Annotated[str | None, Spec("command", "Build gate.")] = None
    lint: Annotated[str | None, Spec("command", "Lint gate.")] = None
    test: Annotated[str | None, Spec("command", "Test gate.")] = None
    coverage: Annotated[str | None, Spec("command", "Writes a coverage report, for `coverage_threshold`.")] = None


@dataclass(frozen=True)
class Config:
    """The value of every option. `supervisor` holds that role's settings, so its switch is `supervisor_enabled`."""

    iterations: Annotated[int, Spec("count", "Maximum number of coder rounds.")] = 10
    model: Annotated[str, Spec("text", "Model of every role.")] = "sonnet"
    escalation: Annotated[Strings, Spec("list", "Models from weakest to strongest. Empty: never change model.")] = (
        _MODELS
    )
    supervisor_enabled: Annotated[
        bool, Spec("switch", "Have the supervisor find the cause when a failure repeats.", key="supervisor")
    ] = True
    permission_mode: Annotated[str, Spec("text", "Permission mode of the coder.", _MODES)] = "acceptEdits"
    commit: Annotated[
        bool,
        Spec("switch", "Commit each round. Off: start from the dirty tree, and apply the change to it at the end."),
    ] = True
    review: Annotated[bool, Spec("switch", "Have the reviewer judge the change. Off: success is `approved`.")] = True
    tests: Annotated[bool, Spec("switch", "Run the tests. Off: success is `approved`.")] = True
    build_gate: Annotated[bool, Spec("switch", "Run the build before the tests.")] = True
    allow_known_failures: Annotated[bool, Spec("switch", "Accept tests that already failed before the run.")] = False
    may_change_tests: Annotated[Strings, Spec("additions", "Globs of the tests that the run may change.")] = ()
    coverage_threshold: Annotated[float | None, Spec("percent", "Minimum line coverage, in percent.")] = None
    stop_on_pass: Annotated[bool, Spec("switch", "Stop at the first round that passes.")] = True
    stop_on_no_progress: Annotated[bool, Spec("switch", "Stop as `stuck` when rounds repeat.")] = True
    zero_diff_halt: Annotated[bool, Spec("switch", "Stop when the coder changes nothing.")] = True
    worktree: Annotated[
        bool, Spec("switch", "Start from the commit and `setup` alone, and leave the checkout on its branch.")
    ] = False
    monitor: Annotated[bool, Spec("switch", "Watch the run in `ccl watch`.")] = False
    jobs: Annotated[
        int, Spec("count", "Maximum number of concurrent tasks of a plan, or calls of a flow (there 4 unless set).")
    ] = 1
    plans_dir: Annotated[str, Spec("text", "Output directory of `ccl plan`.")] = "plans"
    plan_threshold: Annotated[float, Spec("score", "Score, from 0 to 1, below which a plan is revised.")] = 0.8
    plan_revisions: Annotated[int, Spec("amount", "Maximum number of revisions of a plan that scores too low.")] = 3
    replans: Annotated[
        int, Spec("amount", "Maximum number of failed tasks of a plan that the supervisor may split or rewrite.")
    ] = 2
    log_dir: Annotated[str, Spec("text", "Directory for run records.")] = ".claude/logs"
    token_budget: Annotated[float | None, Spec("usd", "Maximum cost of the whole run.")] = None
    time_limit: Annotated[Duration | None, Spec("minutes", "Maximum working time. A bare number is minutes.")] = None
    phase_timeout: Annotated[
        Duration | None, Spec("duration", "Timeout of one agent call, such as `90s`, `10m` or `1h`.")
    ] = None
    idle_timeout: Annotated[Duration | None, Spec("duration", "Timeout of an agent that produces no output.")] = (
        _30_MINUTES
    )
    gate_timeout: Annotated[
        Duration | None, Spec("duration", "Timeout of one gate, commit hook or shell command of the coder.")
    ] = _30_MINUTES
    max_wait: Annotated[Duration | None, Spec("duration", "Maximum wait of one call for a usage limit to reset.")] = (
        _6_HOURS
    )
    retries: Annotated[int, Spec("count", "Maximum number of attempts of a call after API or network errors.")] = 8
    coder: RoleSettings = RoleSettings("coder", turns=20)
    reviewer: RoleSettings = RoleSettings("reviewer", turns=8, permission_mode="dontAsk")
    supervisor: RoleSettings = RoleSettings("supervisor", turns=12, permission_mode="dontAsk")
    planner: RoleSettings = RoleSettings("planner", turns=30, permission_mode="dontAsk")
    on_start: Annotated[
        str | None, Spec("command", "Receives the event as JSON on stdin when a run starts or resumes.")
    ] = None
    on_phase: Annotated[str | None, Spec("command", "Receives the event as JSON on stdin when a phase ends.")] = None
    on_wait: Annotated[
        str | None, Spec("command", "Receives the event as JSON on stdin when a run starts to wait for a usage limit.")
    ] = None
    on_end: Annotated[str | None, Spec("command", "Receives the event as JSON on stdin when a run ends.")] = None
    gates: Gates = Gates()
    setup: Annotated[str | None, Spec("command", "Installs the dependencies in a fresh checkout.")] = None
    formatters: Annotated[
        tuple[Formatter, ...], Spec("rows", "Run on each edited file: a list of `files` (globs), `command` and `dir`.")
    ] = ()
    stack: Annotated[str, Spec("text", "Name of the stack that `ccl init` chose.")] = "generic"
    commands: Annotated[Strings, Spec("list", "Commands that the coder may run, with any arguments.")] = ()
    results: Annotated[Strings, Spec("list", "Formats in which the test gate reports each test.")] = ()
    coverage_reports: Annotated[Strings, Spec("additions", "Globs of the coverage reports.")] = _REPORTS
    bin_dirs: Annotated[Strings, Spec("list", "Project directories put first on `PATH`, such as `.venv/bin`.")] = ()
    source_dirs: Annotated[Strings, Spec("list", "Project directories put first on `PYTHONPATH`.")] = ()
    build_caches: Annotated[
        Strings, Spec("list", "Directories that carry over from one gate run to the next, such as Cargo's `target`.")
    ] = ()

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Invert `to_record`, without validation. Unknown keys are ignored, and missing keys have their default."""
        groups: dict[str, dict[str, Any]] = {}
        for option in OPTIONS:
            group, _, name = option.attribute.rpartition(".")
            groups.setdefault(group, {})[name] = decode_value(option.kind, record.get(option.key, option.default))
        values = groups.pop("")
        return cls(**values, **{name: type(getattr(cls, name))(**group) for name, group in groups.items()})

    def to_record(self) -> dict[str, Any]:
        """Return each key, such as `gates.test` or `coder_turns`, with its JSON value."""
        return {option.key: encode_value(attrgetter(option.attribute)(self)) for option in OPTIONS}

    def replace_values(self, values: Mapping[str, Any]) -> Self:
        """Return a copy with `values`, which are in the form of `to_record`."""
        return self.from_record({**self.to_record(), **values})

    def get_role(self, name: str) -> RoleSettings:
        """Return the settings of the role `name`, which is one of `ROLES`."""
        settings: RoleSettings = getattr(self, name)
        return settings

    @property
    def hidden_variables(self) -> Strings:
        """The variables that gates and the coder's commands do not see: the credentials of claude and of providers."""
        names = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"]
        for command in filter(None, (self.reviewer.command, self.supervisor.command)):
            words = re.findall(r"\b[A-Z][A-Z0-9_]*\b", command)
            names += [word for word in words if re.search("KEY|TOKEN|SECRET|PASS", word)]
            names += re.findall(r"""--key-variable[= ]+["']?([A-Za-z_]\w*)""", command)
        return tuple(dict.fromkeys(names))


class Option(NamedTuple):
    """A config key, which is also a flag and a `CCL_*` variable. `attribute` is its dotted path in `Config`."""

    key: str
    kind: Kind
    default: Any
    help: str
    choices: Strings
    attribute: str

    @property
    def flag(self) -> str:
        """The flag as help shows it."""
        name = self.key.replace("_", "-").replace(".", "-")
        return f"--[no-]{name}" if self.kind == "switch" else f"--{name} {KINDS[self.kind].metavar}"


def _list_options(defaults: Config | Gates | RoleSettings, group: str = "") -> Iterator[Option]:
    key_prefix = group and group + ("." if isinstance(defaults, Gates) else "_")
    for member in fields(defaults):
        default = getattr(defaults, member.name)
        if isinstance(default, Gates | RoleSettings):
            yield from _list_options(default, member.name)
            continue
        spec: Spec = get_args(member.type)[1]
        key, attribute = spec.key or key_prefix + member.name, f"{group}.{member.name}".lstrip(".")
        if key not in _UNSUPPORTED_KEYS:
            help_text = spec.help.replace("ROLE", group)
            yield Option(key, spec.kind, encode_value(default), help_text, spec.choices, attribute)


OPTIONS = tuple(_list_options(Config()))

ARGUMENTS = {
    "--prompt TEXT": "The task itself, instead of a file. With --resume: a message to the coder.",
    "--resume [ID]": "Resume the latest run, or this one.",
    "--branch NAME": "Work on this branch, which is created if it does not exist.",
    "--from REF": "Start a new branch at this commit.",
    "--base REF": "Judge the commits since this one as the run's change, before any coder is called.",
    "--record DIR": "Keep the run record in this directory. If it holds one, resume that run.",
    "--input-data FILE": "An example of the input. The coder must add a test that uses it.",
    "--expected-output FILE": "The expected output for that input.",
    "--solution-path PATH": "Path of the code to write.",
    "--test-path PATH": "Path of the tests to write.",
    "--dry-run": "Print each option with its value and source, and exit.",
}


def list_help_rows() -> list[tuple[str, str]]:
    """Return each flag with its help. The options that every role has are listed once."""
    templates = [option for option in _list_options(Config.coder, "ROLE") if option.key != "ROLE_command"]
    role_keys = {option.key.replace("ROLE", role) for option in templates for role in ROLES}
    options = [*(option for option in OPTIONS if option.key not in role_keys), *templates]
    legend = ("", f"ROLE is one of {', '.join(ROLES)}.")
    return [*ARGUMENTS.items(), *((option.flag, option.help) for option in options), legend]


def format_help() -> str:
    """Return the options of a run, one a line."""
    return "\n".join(f"  {flag:32}{text}" for flag, text in list_help_rows())


def build_json_schema() -> dict[str, Any]:
    """Return the JSON Schema of `ccl.json`, for editors."""
    properties: dict[str, Any] = {"$schema": {"type": "string"}, "version": {"const": CONFIG_VERSION}}
    for option in OPTIONS:
        group, _, name = option.key.rpartition(".")
        parent = properties.setdefault(group, _build_object_schema({}))["properties"] if group else properties
        constraints = {"enum": [*option.choices, None]} if option.choices else KINDS[option.kind].json_schema
        parent[name] = {"description": option.help, "default": option.default, **constraints}
    header = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "ccl.json"}
    return header | _build_object_schema(properties)


def _build_object_schema(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "additionalProperties": False}
