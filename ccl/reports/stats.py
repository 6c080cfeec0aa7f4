"""The success rate of runs, and the cost of a verified task."""

from collections import Counter
from statistics import median
from typing import NamedTuple

from ccl.reports.history import Run


class Stats(NamedTuple):
    """Figures over many runs. One that is undefined, such as a rate of no runs, is None.

    `attempts` are the tasks and plans that have ended, and `successes` those of them that exited 0.
    The cost per verified task counts what every run cost, the failed ones too.
    """

    runs: int
    outcomes: dict[str, int]
    attempts: int
    successes: int
    success_rate: float | None
    cost_usd: float
    cost_estimated: bool
    verified_tasks: int
    cost_per_verified_task_usd: float | None
    median_rounds: float | None
    median_seconds: float | None


def compute_stats(runs: list[Run]) -> Stats:
    """Return the figures of `runs`. Flows count in `runs`, `outcomes` and `cost_usd` alone."""
    ended = [run for run in runs if run.kind != "flow" and run.outcome not in ("running", "damaged")]
    attempts = [run for run in ended if run.kind != "planning"]
    successes = sum(run.outcome in ("verified", "approved") for run in attempts)
    verified = [run for run in attempts if run.outcome == "verified" and run.tasks]
    task_count = sum(run.tasks for run in verified)
    return Stats(
        runs=len(runs),
        outcomes=dict(Counter(run.outcome for run in runs).most_common()),
        attempts=len(attempts),
        successes=successes,
        success_rate=round(successes / len(attempts), 4) if attempts else None,
        cost_usd=round(sum(run.cost_usd or 0 for run in runs), 6),
        cost_estimated=any(run.cost_estimated for run in runs),
        verified_tasks=task_count,
        cost_per_verified_task_usd=round(sum(run.cost_usd or 0 for run in ended) / task_count, 6)
        if task_count
        else None,
        median_rounds=round(median(run.iterations / run.tasks for run in verified), 1) if task_count else None,
        median_seconds=round(median(run.seconds / run.tasks for run in verified), 1) if task_count else None,
    )
