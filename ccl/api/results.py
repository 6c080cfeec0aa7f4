"""What a run returns."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ccl.errors import CclError
from ccl.event_log.records import read_state
from ccl.reports.history import Run, read_run

if TYPE_CHECKING:
    from ccl.config.plans import Plan
    from ccl.flows.record import Failure


@dataclass(frozen=True)
class Result(Run):
    """A run that has ended. `values`, `failures` and `skipped` come from a flow, and `plan_file` from `ccl.plan`."""

    exit_code: int = 1
    files: tuple[str, ...] = ()
    answer: Any = None
    values: dict[str, Any] = field(default_factory=dict)
    failures: tuple["Failure", ...] = ()
    skipped: dict[str, str] = field(default_factory=dict)
    plan_file: str | None = None

    @cached_property
    def plan(self) -> "Plan":
        """The plan that `ccl.plan` wrote."""
        from ccl.config.plans import Plan

        if not self.plan_file:
            raise CclError(f"Run {self.id} made no plan. It ended as {self.outcome}: {self.reason}")
        return Plan.load(self.plan_file)

    @property
    def ok(self) -> bool:
        """Whether the command would exit 0."""
        return self.exit_code == 0


def read_result(directory: Path) -> Result:
    """Return the result of the run whose record is in `directory`."""
    state = read_state(directory)
    return Result(
        **vars(read_run(str(directory), state.id)),
        **(_read_flow_fields(directory) if state.kind == "flow" else {}),
        exit_code=1 if state.exit_code is None else state.exit_code,
        files=tuple(state.files),
        answer=state.answer,
        plan_file=str(Path(state.answer["path"]).absolute()) if state.outcome == "planned" else None,
    )


def _read_flow_fields(directory: Path) -> dict[str, Any]:
    from ccl.flows import record  # only a flow pays for this import

    return vars(record.read_results(directory))
