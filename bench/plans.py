"""What running a plan's tasks side by side saves."""

from bench.inputs import planned
from bench.measure import Bench, timed
from bench.tables import duration, judged, table

TASKS = 6
LEAST_SPEED_UP = 3


def parallel(bench: Bench) -> str:
    """Independent tasks whose coder takes 20 seconds, one at a time and all at once."""
    seconds, times = 1 if bench.quick else 20, []
    for jobs in (1, TASKS):
        project, env = planned(bench, TASKS, seconds)
        times.append(timed(project, ["ccl", "run", "plan.md", f"--jobs={jobs}"], env=env))
    share = judged(100 * times[1] / times[0], round(100 / LEAST_SPEED_UP, 1), "%", 1)
    row = [f"{TASKS} tasks of {seconds} s", *map(duration, times), share]
    return table(["Plan", "`--jobs 1`", f"`--jobs {TASKS}`", "Share of the time"], [row])
