"""What the user asked of a plan's run, as its start event stores it."""

from typing import TypedDict, cast

from ccl.event_log.state import RunState


class PlanRequest(TypedDict, total=False):
    """Either the `document` of a plan and its absolute `file`, or a `goal` and the `output` file of its plan.

    `goal` has the fields of a `Goal`. `given` has the value of `--branch`.
    """

    document: str
    file: str | None
    goal: dict[str, str]
    output: str | None
    given: dict[str, str]


def get_request(state: RunState) -> PlanRequest:
    """Return the request that started the run."""
    return cast(PlanRequest, state.data)
