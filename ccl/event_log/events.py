"""The events of a run. docs/records.md describes their stored form."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

FORMAT_VERSION = 2

Json = dict[str, Any]  # an object whose shape a config or an answer's schema decides

RunKind = Literal["task", "plan", "planning", "flow", "call"]
# What a task knows of the commits that exist at its start: `ccl review`, or a merge of a plan.
ExistingWork = Literal["unreviewed", "reviewed", "unfinished"]
# What a gate ran on: the start, the commit, or the commit with some files substituted.
Trial = Literal["baseline", "gates", "originals", "examples", "coverage", "script"]
TaskStatus = Literal["pending", "running", "done", "failed", "blocked"]
OrderName = Literal["stop", "interrupt", "pause", "unpause", "reset", "model", "budget"]


@dataclass(kw_only=True)
class Event:
    """`time` is in epoch seconds, and is set when the event is appended."""

    type: ClassVar[str]
    time: float = 0


@dataclass(kw_only=True)
class TaskDescription:
    """A run's snapshot of its task. `file` is relative to the repository, or "" for a task from elsewhere."""

    title: str = ""
    text: str = ""
    file: str = ""
    slug: str = "task"
    checks: list[str] = field(default_factory=list)
    may_change_tests: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class SessionEvent(Event):
    """`file_config` is the config without flags, from which a resume tells the keys that the user has corrected."""

    config: Json = field(default_factory=dict)
    file_config: Json | None = None
    billing: str = ""
    pid: int = 0


@dataclass(kw_only=True)
class Start(SessionEvent):
    """The first event.

    `base` is the commit that the work starts from, or "" in a repository without commits. The change is judged
    against `start_tree`. `first_tree` differs from that only where there is `existing` work. `from_branch` and
    `checkout_commit` describe the user's checkout. `data` is what a plan or a flow needs for a resume.
    """

    type = "start"
    version: int = FORMAT_VERSION
    kind: RunKind = "task"
    id: str
    task: TaskDescription = field(default_factory=TaskDescription)
    base: str = ""
    start_tree: str = ""
    first_tree: str = ""
    branch: str = ""
    target_branch: str = ""
    from_branch: str = ""
    checkout_commit: str = ""
    workspace: str = ""
    in_place: bool = False  # only in a migrated record: the run works in the user's checkout, until it is resumed
    existing: ExistingWork | None = None
    brief: str = ""
    examples: list[str] = field(default_factory=list)
    data: Json = field(default_factory=dict)


@dataclass(kw_only=True)
class Resume(SessionEvent):
    """A new session. `message` is for the coder."""

    type = "resume"
    message: str = ""


@dataclass(kw_only=True)
class End(Event):
    """`signal` is the exit status of an interrupted run. `program` starts the next command in the final message."""

    type = "end"
    outcome: str
    reason: str = ""
    signal: int | None = None
    program: str = "ccl run"
    report: str = ""
    tainted: bool = False
    branch_kept: bool = False
    answer: Any = None


@dataclass(kw_only=True)
class Phase(Event):
    """`name` is baseline, code, commit, gates, review, supervise or paused; None ends the pause of a plan."""

    type = "phase"
    name: str | None


@dataclass(kw_only=True)
class RoundStart(Event):
    type = "round"
    escalated: bool = False


@dataclass(kw_only=True)
class CallStart(Event):
    """`agent` is set for a further reviewer, which `loop.sh` names."""

    type = "call"
    role: str
    model: str
    program: str = "claude"
    agent: str = ""
    escalated: bool = False


@dataclass(kw_only=True)
class CallSession(Event):
    type = "session"
    id: str
    model: str | None = None


@dataclass(kw_only=True)
class CallResult(Event):
    """`total` is the running cost of the conversation, and `own` that of this call, where the program reports it."""

    type = "result"
    termination: str
    answer: Json | None = None
    cause: str | None = None
    text: str = ""
    total: float | None = None
    own: float | None = None
    priced: bool = True
    unpriced: bool = False
    denied: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class CallEnd(Event):
    """`stopped` is why ccl ended the process. `budget_shared`: its budget was a share of what the run has left."""

    type = "called"
    status: int = 0
    stopped: str = ""
    stderr: str = ""
    budget_shared: bool = False


@dataclass(kw_only=True)
class Usage(Event):
    """The estimated cost of one request."""

    type = "usage"
    usd: float


@dataclass(kw_only=True)
class ToolUse(Event):
    type = "tool"
    name: str
    writes: bool = False
    detail: str = ""


@dataclass(kw_only=True)
class Thought(Event):
    type = "thought"
    text: str
    reasoning: bool = False


@dataclass(kw_only=True)
class TodoItem:
    text: str
    status: str = "pending"


@dataclass(kw_only=True)
class TodoChange(Event):
    """A whole list (`items`), a new item (`text`), or the new `status` of the item at `index`."""

    type = "todo"
    items: list[TodoItem] | None = None
    text: str | None = None
    index: int | None = None
    status: str | None = None


@dataclass(kw_only=True)
class ToolDenied(Event):
    type = "denied"
    name: str


@dataclass(kw_only=True)
class ApiRetry(Event):
    type = "retry"
    status: int | None = None
    error: str | None = None


@dataclass(kw_only=True)
class RateLimit(Event):
    type = "limit"
    resets_at: float


@dataclass(kw_only=True)
class WaitStart(Event):
    """`limit` tells a wait for a usage limit from a backoff."""

    type = "wait"
    seconds: float
    limit: bool = False


@dataclass(kw_only=True)
class WaitEnd(Event):
    type = "waited"


@dataclass(kw_only=True)
class Suspend(Event):
    """The machine slept for `seconds`, which do not count as the run's time."""

    type = "suspend"
    seconds: float


@dataclass(kw_only=True)
class Work(Event):
    """The tree in the workspace. `left_out` names the coder's files that are not in it.

    `dependencies`: the coder changed installed packages. `external`: the user made this change between two sessions.
    """

    type = "work"
    tree: str
    head: str
    left_out: list[str] = field(default_factory=list)
    dependencies: bool = False
    external: bool = False


@dataclass(kw_only=True)
class Commit(Event):
    """The commit of a round, or with `ok` false its rejection by a hook."""

    type = "commit"
    ok: bool
    tree: str
    head: str
    made: bool = False
    files: list[str] = field(default_factory=list)
    output: str | None = ""
    signature: str = ""


@dataclass(kw_only=True)
class Checkpoint(Event):
    """A commit of interrupted work, on top of `head`. No hook has checked it, and the next commit replaces it."""

    type = "checkpoint"
    commit: str


@dataclass(kw_only=True)
class Location(Event):
    """Where the work is from now on. A field that is None stays as it was."""

    type = "location"
    branch: str | None = None
    target_branch: str | None = None
    from_branch: str | None = None
    checkout_commit: str | None = None
    workspace: str | None = None


@dataclass(kw_only=True)
class Delivery(Event):
    """The user's checkout holds the work now, or `obstacle` says why it was left alone."""

    type = "delivery"
    obstacle: str = ""


@dataclass(kw_only=True)
class TestNames:
    """The first names in each class of a `TestTally`."""

    failed: list[str] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    known: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class TestTally:
    """`ran` is None if the runner names no tests. `only_known`: all that fails also failed at the baseline."""

    ran: int | None = None
    only_known: bool = False
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    flaky: int = 0
    fixed: int = 0
    added: int = 0
    missing: int = 0
    known: int = 0
    names: TestNames = field(default_factory=TestNames)


@dataclass(kw_only=True)
class GateStart(Event):
    type = "gating"
    name: str
    command: str


@dataclass(kw_only=True)
class GateResult(Event):
    """`log` is relative to the record. `figure` is a coverage percentage. `inherited`: an earlier step ran it."""

    type = "gate"
    trial: Trial
    name: str
    command: str
    ok: bool
    advisory: bool = False
    status: int = 0
    stopped: str = ""
    seconds: float = 0
    log: str | None = None
    output: str | None = ""
    signature: str = ""
    tests: TestTally | None = None
    figure: float | None = None
    inherited: bool = False


@dataclass(kw_only=True)
class BaselineEnd(Event):
    """`checksum` is that of the record's `baseline.json`."""

    type = "baseline"
    checksum: str = ""


@dataclass(kw_only=True)
class Proof(Event):
    """The result of the gates on `tree`. `accept` holds the globs that the user would have to permit.

    The original versions of `changed_files` fail on the new code, the `missing` tests no longer run, and
    `interference` says how the test runner was manipulated.
    """

    type = "proof"
    tree: str
    passed: bool
    signature: str = ""
    left_out: list[str] = field(default_factory=list)
    changed_tests: list[str] = field(default_factory=list)
    permitted: list[str] = field(default_factory=list)
    changed_files: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    interference: list[str] = field(default_factory=list)
    accept: list[str] = field(default_factory=list)
    hunks: str | None = ""


@dataclass(kw_only=True)
class Message(Event):
    """A steering message. `delivered`: the coder received it during its call."""

    type = "message"
    text: str
    delivered: bool = False


@dataclass(kw_only=True)
class Order(Event):
    type = "order"
    name: OrderName
    value: str = ""


@dataclass(kw_only=True)
class Kept(Event):
    """A file that is not in the commit. `copy` is where it can be found, or "" if it was deleted."""

    type = "kept"
    path: str
    why: str
    copy: str = ""


@dataclass(kw_only=True)
class Undo(Event):
    """`delivered` is false if all the work that it undid was undelivered."""

    type = "undo"
    round: int
    ref: str
    head: str
    tree: str
    delivered: bool = True


@dataclass(kw_only=True)
class Remark(Event):
    type = "remark"
    text: str


@dataclass(kw_only=True)
class PlanTask:
    """A task of a plan. `step` is the step that gave its `outcome`."""

    id: str
    title: str = ""
    depends_on: list[str] = field(default_factory=list)
    state: TaskStatus = "pending"
    why: str | None = None
    outcome: str | None = None
    step: str | None = None
    commit: str | None = None
    files: list[str] = field(default_factory=list)
    accept: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class TaskChange(Event):
    """The new state of a task of a plan."""

    type = "task"
    id: str
    state: TaskStatus
    why: str | None = None
    outcome: str | None = None
    step: str | None = None
    commit: str | None = None
    files: list[str] = field(default_factory=list)
    accept: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class PlanChange(Event):
    """New values of the same fields of a plan's or a flow's state. A field that is None stays as it was."""

    type = "plan"
    document: str | None = None
    plan_file: str | None = None
    tasks: list[PlanTask] | None = None
    replans: int | None = None
    branch: str | None = None
    base: str | None = None
    head: str | None = None
    start_tree: str | None = None
    first_tree: str | None = None
    delivered_tree: str | None = None
    tree: str | None = None
    files: list[str] | None = None
    judged: str | None = None
    reviewed: bool | None = None
    accept: list[str] | None = None
    has_undelivered_message: bool | None = None


@dataclass(kw_only=True)
class StepEvent(Event):
    """`event` happened in the step `name` of a plan or a flow."""

    type = "step"
    name: str
    event: Event
