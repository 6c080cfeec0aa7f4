"""The state of a run: what the reducer makes of its events. `summary.json` is its stored form."""

from dataclasses import dataclass, field
from typing import Any

from ccl.config.options import Config
from ccl.event_log.events import (
    CallResult,
    Delivery,
    ExistingWork,
    GateResult,
    Json,
    Kept,
    PlanTask,
    Proof,
    RunKind,
    TaskDescription,
    TodoItem,
    Undo,
)

_EXIT_CODES = {
    **dict.fromkeys(["verified", "approved", "answered", "planned"], 0),
    "setup": 2,
    **dict.fromkeys(["tests-changed", "untested", "partial"], 3),
}


def get_exit_code(outcome: str) -> int:
    """Return the exit status of `outcome`, for a run that no signal ended."""
    return _EXIT_CODES.get(outcome, 1)


@dataclass(kw_only=True)
class Finding:
    """`agent` is the further reviewer that raised it, or "" for the configured one."""

    id: str = ""
    severity: str
    problem: str
    file: str | None = None
    line: int | None = None
    round: int = 0
    open: bool = True
    agent: str = ""

    @property
    def location(self) -> str:
        """`FILE:LINE`, `FILE`, or "" if it names no file."""
        return f"{self.file}:{self.line}" if self.file and self.line else self.file or ""

    @property
    def is_blocking(self) -> bool:
        """Whether it keeps the run from succeeding."""
        return self.open and self.severity != "suggestion"


@dataclass(kw_only=True)
class Requirement:
    requirement: str
    met: bool


@dataclass(kw_only=True)
class Review:
    """`blockers` holds the ids of the blocking findings."""

    tree: str
    passed: bool
    blockers: list[str] = field(default_factory=list)
    requirements: list[Requirement] = field(default_factory=list)


@dataclass(kw_only=True)
class CoderResult:
    """`finished` is false for a coder that a limit cut off."""

    termination: str = "answered"
    finished: bool = True
    status: str = "done"
    summary: str = ""
    subject: str | None = None
    wants_help: bool = False


@dataclass(kw_only=True)
class Advice:
    cause: str | None = None
    advice: str | None = None
    needs_author: bool = False


@dataclass(kw_only=True)
class RoundCommit:
    """`changed`: the tree differs from that at the start of the round."""

    ok: bool
    head: str
    tree: str
    changed: bool
    output: str | None = ""
    signature: str = ""


@dataclass(kw_only=True)
class Round:
    """An `adopted` round has no coder: its change existed before the run. `written` names the edited files."""

    number: int
    start_tree: str
    escalated: bool = False
    adopted: bool = False
    cost_usd: float = 0
    coder: CoderResult | None = None
    commit: RoundCommit | None = None
    gates: list[GateResult] = field(default_factory=list)
    proof: Proof | None = None
    review: Review | None = None
    advice: Advice | None = None
    denied: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    unanswered_count: int = 0

    @property
    def test_gate(self) -> GateResult | None:
        """The test gate on the commit itself."""
        return next((gate for gate in reversed(self.gates) if (gate.name, gate.trial) == ("test", "gates")), None)

    @property
    def added_gates(self) -> list[GateResult]:
        """The gates that `loop.sh` added, without the build that prepared their checkout."""
        return [gate for gate in self.gates if gate.trial == "script" and gate.name not in ("setup", "build")]

    @property
    def failed_gates(self) -> list[GateResult]:
        """The gates that failed and count. A failure of the original tests is judged by `proof.accept`."""
        return [gate for gate in self.gates if not (gate.ok or gate.advisory or gate.trial == "originals")]


@dataclass(kw_only=True)
class Baseline:
    gates: list[GateResult]
    checksum: str = ""


@dataclass(kw_only=True)
class ActiveCall:
    """`estimate` is the sum of the requests so far, and `request_usd` the last of them."""

    role: str
    agent: str
    program: str
    session: str | None = None
    estimate: float = 0
    request_usd: float | None = None
    resets_at: float | None = None
    result: CallResult | None = None


@dataclass(kw_only=True)
class FinishedCall:
    """`is_final`: the call is not to be retried."""

    role: str
    program: str
    termination: str
    is_final: bool
    cost_usd: float
    text: str = ""
    cause: str | None = None
    resets_at: float | None = None


@dataclass(kw_only=True)
class Conversation:
    """A conversation that the next call of the same agent continues. `total` is its running cost."""

    role: str
    agent: str
    session: str | None = None
    total: float | None = None
    round: int = 0
    attempt_count: int = 0
    waited_seconds: float = 0


@dataclass(kw_only=True)
class Wait:
    until: float
    limit: bool


@dataclass(kw_only=True)
class RunState:
    """See `events.Start` for the fields that it sets, and docs/records.md for the documented ones."""

    id: str = ""
    version: int = 0
    kind: RunKind = "task"
    task: TaskDescription = field(default_factory=TaskDescription)
    config: Config = field(default_factory=Config)
    file_config: Json | None = None
    billing: str = ""
    pid: int = 0
    data: Json = field(default_factory=dict)
    brief: str = ""
    examples: list[str] = field(default_factory=list)
    existing: ExistingWork | None = None

    outcome: str | None = None
    reason: str | None = None
    exit_code: int | None = None
    answer: Any = None
    program: str = "ccl run"
    report: str = ""
    tainted: bool = False
    undone: Undo | None = None
    resumed_from: str = ""  # what the last resume followed: an outcome, `crash` or `undo`

    started: float = 0
    updated: float = 0
    seconds: float = 0
    iterations: int = 0
    cost_usd: float = 0
    cost_estimated: bool = False
    cost_unknown: bool = False
    budget_warning_time: float | None = None

    base: str = ""
    head: str = ""
    checkpoint: str = ""
    start_tree: str = ""
    first_tree: str = ""
    tree: str = ""
    files: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    dependencies_changed: bool = False
    branch: str = ""
    branch_kept: bool = False
    target_branch: str = ""  # the checked-out branch that delivery fast-forwards; "": it switches to `branch`
    from_branch: str = ""
    checkout_commit: str = ""
    workspace: str = ""
    in_place: bool = False
    delivery: Delivery | None = None
    delivered_tree: str = ""  # the last tree that reached the user's checkout
    kept: list[Kept] = field(default_factory=list)

    phase: str | None = None
    model: str | None = None
    escalated: bool = False
    stopping: bool = False
    paused: bool = False
    wait: Wait | None = None
    call: ActiveCall | None = None
    last_call: FinishedCall | None = None
    conversation: Conversation | None = None
    todo: list[TodoItem] = field(default_factory=list)

    baseline: Baseline | None = None
    rounds: list[Round] = field(default_factory=list)
    pending_gates: list[GateResult] = field(default_factory=list)
    gate_start_time: float | None = None
    is_proof_reusable: bool = False
    resumed_round_count: int = 0  # the rounds before the user last intervened; stall detection ignores them
    reviews: dict[str, Review] = field(default_factory=dict)  # the latest of each agent
    reviewed_tree: str = ""  # a tree whose change earlier steps of a plan have reviewed
    findings: list[Finding] = field(default_factory=list)
    lessons: list[str] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)
    has_undelivered_message: bool = False

    steps: dict[str, "RunState"] = field(default_factory=dict)
    event_count: int = 0
    document: str | None = None
    plan_file: str | None = None
    tasks: list[PlanTask] | None = None
    replans: int = 0
    judged: str | None = None  # the step whose gates and review stand for the whole run
    reviewed: bool = True
    accept: list[str] = field(default_factory=list)

    @property
    def last_round(self) -> Round | None:
        """The current round."""
        return self.rounds[-1] if self.rounds else None

    @property
    def is_delivered(self) -> bool:
        """Whether the work of the last session is in the user's checkout."""
        return self.in_place or bool(self.delivery and not self.delivery.obstacle)

    @property
    def review(self) -> Review | None:
        """All reviews of the current tree, combined."""
        reviews = [review for review in self.reviews.values() if review.tree == self.tree]
        if not reviews:
            return Review(tree=self.tree, passed=True) if self.reviewed_tree == self.tree != "" else None
        return Review(
            tree=self.tree,
            passed=all(review.passed for review in reviews),
            blockers=[blocker for review in reviews for blocker in review.blockers],
            requirements=[requirement for review in reviews for requirement in review.requirements],
        )

    @property
    def remaining_seconds(self) -> float | None:
        """What is left of `time_limit`."""
        limit = self.config.time_limit
        return limit.seconds - self.seconds if limit and limit.seconds else None

    @property
    def remaining_usd(self) -> float | None:
        """What is left of `token_budget`."""
        return None if self.config.token_budget is None else self.config.token_budget - self.cost_usd
