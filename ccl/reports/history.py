"""Lists past and present runs. An ended run is read from `summary.json`, which is much quicker than its events."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ccl.errors import CclError
from ccl.event_log.codec import encode_summary
from ccl.event_log.events import Json
from ccl.event_log.log import EVENTS_FILE
from ccl.event_log.records import RUN_ID, build_no_run_error, find_run, get_status, read_saved_summary, read_state


@dataclass(frozen=True)
class Round:
    """One round of a run. `gates` and `review` are None where the round did not get that far."""

    number: int
    cost_usd: float
    summary: str
    gates: dict[str, bool] | None
    review: bool | None


@dataclass(frozen=True)
class Step:
    """One step of a plan or a flow. `outcome` is None if it has not ended."""

    name: str
    outcome: str | None
    iterations: int
    cost_usd: float


@dataclass(frozen=True)
class Run:
    """A run, whose record is in `folder`. `outcome` can also be `running` or `damaged`. `tasks` is 0 for a flow."""

    id: str
    outcome: str
    folder: str
    kind: str = "task"
    task: str = ""
    reason: str = ""
    branch: str = ""
    iterations: int = 0
    cost_usd: float | None = None
    cost_estimated: bool = False
    started: float = 0
    seconds: float = 0
    tasks: int = 0
    undone: bool = False
    rounds: tuple[Round, ...] = ()
    steps: tuple[Step, ...] = ()


def list_runs(log_directory: Path, last: int | None = None, run_id: str = "") -> list[Run]:
    """Return the `last` runs whose id starts with `run_id`, newest first. Copies of one record count once."""
    records = [(path, name) for path, name in _find_records(str(log_directory)) if name.startswith(run_id)]
    if run_id and not records:
        raise build_no_run_error(log_directory, run_id)
    # An id holds the second at which its run started, so the older records need not be read.
    start_times = sorted({name[:15] for _, name in records}, reverse=True)[:last]
    runs: dict[tuple[str, float], Run] = {}
    for run in (read_run(path, name) for path, name in records if name[:15] >= start_times[-1]):
        runs[run.id, run.started] = max(run, runs.get((run.id, run.started), run), key=lambda copy: copy.seconds)
    return sorted(runs.values(), key=lambda run: (run.id[:15], run.started), reverse=True)[:last]


def find_nested_run(log_directory: Path, run_id: str | None = None) -> Path:
    """Like `find_run`, but the record may be at any depth, under any name."""
    records = [(name, path) for path, name in _find_records(str(log_directory)) if name.startswith(run_id or "")]
    return Path(max(records)[1]) if records else find_run(log_directory, run_id)


def read_run(directory: str, fallback_id: str) -> Run:
    """Return the run in `directory`. One whose record is damaged has the id `fallback_id`."""
    try:
        summary = read_saved_summary(directory) or json.loads(encode_summary(read_state(Path(directory))))
        return _parse_run(directory, summary)
    except (CclError, OSError, ValueError, LookupError, TypeError, AttributeError):
        return Run(fallback_id, "damaged", directory)


def read_run_id(directory: Path) -> str:
    """Return the id in a record whose directory has another name, such as a step's, or "" if it has none."""
    try:
        with (directory / EVENTS_FILE).open(encoding="utf-8", errors="replace") as file:
            match = re.search(f'"id": ?"({RUN_ID})"', file.readline())
    except OSError:
        return ""
    return match[1] if match else ""


def _find_records(directory: str, visited_links: frozenset[str] = frozenset()) -> Iterator[tuple[str, str]]:
    """Yield each record at or below `directory`, with its id. The steps of a run are part of it, and not searched."""
    name = directory.rpartition(os.sep)[2]
    if os.access(f"{directory}/{EVENTS_FILE}", os.F_OK):
        yield directory, name if re.fullmatch(RUN_ID, name) else read_run_id(Path(directory)) or name
        return
    try:
        children = [entry for entry in os.scandir(directory) if entry.is_dir()]
    except OSError:
        return
    for entry in children:
        target = {os.path.realpath(entry)} if entry.is_symlink() else set()
        if not target & visited_links:  # links may form a cycle
            yield from _find_records(entry.path, visited_links | target)


def _parse_run(directory: str, summary: Json) -> Run:
    kind = summary["kind"]
    return Run(
        id=str(summary["id"]),
        outcome=str(summary["outcome"] or get_status(Path(directory), None)),
        folder=directory,
        kind=kind,
        task=str(summary["task"]["title"]),
        reason=summary.get("reason") or "",
        branch=summary.get("branch") or "",
        iterations=int(summary["iterations"]),
        cost_usd=round(summary["cost_usd"], 6),
        cost_estimated=bool(summary["cost_estimated"]),
        started=float(summary["started"]),
        seconds=round(summary["seconds"], 1),
        tasks=len(summary.get("tasks") or ()) if kind == "plan" else int(kind == "task"),
        undone=bool(summary.get("undone")),
        rounds=tuple(map(_parse_round, summary["rounds"])),
        steps=tuple(
            Step(name, step["outcome"], step["iterations"], round(step["cost_usd"], 6))
            for name, step in (summary.get("steps") or {}).items()
        ),
    )


def _parse_round(entry: Json) -> Round:
    gates: dict[str, bool] = {}
    for gate in entry["gates"]:
        name = "original tests" if gate["trial"] == "originals" else gate["name"]
        gates[name] = gates.get(name, True) and gate["ok"]
    coder, review = entry.get("coder") or {}, entry.get("review") or {}
    cost = round(entry["cost_usd"], 6)
    return Round(entry["number"], cost, coder.get("summary") or "", gates or None, review.get("passed"))
