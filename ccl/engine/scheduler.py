"""The one scheduler: runs the tasks of a plan and the calls of a flow side by side."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def run_jobs(
    job_count: int,
    take_ready: Callable[[], Iterable[Job]],
    execute: Callable[[Job], Result],
    on_result: Callable[[Job, Result], None],
) -> None:
    """Run jobs until none is ready or running. Only `execute` runs in other threads.

    `take_ready` is consumed lazily, and must not yield a job twice. After an exception no job starts. Those that are
    running finish and are reported, and then the first exception is raised.
    """
    running: dict[Future[Result], Job] = {}
    errors: list[BaseException] = []
    with ThreadPoolExecutor(job_count, "ccl-job") as pool:
        while True:
            for job in () if errors else islice(take_ready(), job_count - len(running)):
                running[pool.submit(execute, job)] = job
            if not running:
                break
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                try:
                    on_result(running.pop(future), future.result())
                except Exception as error:
                    errors.append(error)
    if errors:
        raise errors[0]


def map_jobs(job_count: int, execute: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """Return the result of each of the independent `jobs`, in their order."""
    indexes, results = iter(range(len(jobs))), dict[int, Result]()
    run_jobs(job_count, lambda: indexes, lambda index: execute(jobs[index]), results.__setitem__)
    return [results[index] for index in range(len(jobs))]
