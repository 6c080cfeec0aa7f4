"""`ccl history`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ccl.cli.app import AsJson, command
from ccl.cli.output import can_prompt, print_json, print_table
from ccl.cli.records import LogDir, Yes, print_notes, require_confirmation
from ccl.errors import CclError
from ccl.project import find_project
from ccl.text import format_count, format_duration, format_line, format_list, format_usd

if TYPE_CHECKING:
    from ccl.api.history import Round, Run, Step
    from ccl.api.undo import PruneCandidate

_REVIEW_LABELS = {True: "passed", False: "rejected", None: "-"}
_DEFAULT_KEEP_COUNT = 20
_LISTING_LIMIT = 20


@command("history")
def show_history(
    run: Annotated[str | None, typer.Argument(metavar="RUN", help="Only the runs whose id starts so.")] = None,
    as_json: AsJson = False,
    last: Annotated[int | None, typer.Option("--last", metavar="N", min=1, help="Only the latest N runs.")] = None,
    log_dir: LogDir = None,
    stats: Annotated[bool, typer.Option("--stats", help="Show the success rate and the cost of a task.")] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Delete RUN, or all runs but the latest.")] = False,
    keep: Annotated[
        int | None, typer.Option(metavar="N", min=0, help=f"Runs that --prune leaves: {_DEFAULT_KEEP_COUNT}.")
    ] = None,
    with_copies: Annotated[
        bool, typer.Option("--with-copies", help="Also prune runs that hold copies of your files.")
    ] = False,
    yes: Yes = False,
) -> None:
    """List the runs, and break the latest down by round."""
    from ccl.api.history import history

    if prune and (stats or last or as_json):
        raise CclError("--prune goes with none of --stats, --last and --json. --keep N says how many runs stay.")
    if not prune and (keep is not None or with_copies):
        raise CclError("--keep and --with-copies are options of --prune.")
    runs = history(last=last, log_dir=log_dir, run_id=run or "")
    if prune:
        _prune_runs(runs[(0 if run else _DEFAULT_KEEP_COUNT) if keep is None else keep :], with_copies, yes)
    elif stats:
        _print_stats(runs, as_json)
    elif as_json:
        print_json([vars(r) | {"rounds": [*map(vars, r.rounds)], "steps": [*map(vars, r.steps)]} for r in runs])
    elif runs:
        _print_runs(runs)
        _print_details(runs[0], with_reason=bool(run))
    else:
        print("No runs yet. Start one with `ccl run task.md`.")


def _print_runs(runs: list["Run"]) -> None:
    print_table([("RUN", "OUTCOME", "ROUNDS", "COST", "BRANCH", "TASK"), *map(_format_run, runs)])


def _format_run(run: "Run") -> tuple[str, ...]:
    cost = "unknown" if run.cost_usd is None else format_usd(run.cost_usd, run.cost_estimated)
    task = run.task if run.kind == "task" else f"{run.kind}: {run.task}"
    cells = (run.id, f"{run.outcome}{', undone' * run.undone}", str(run.iterations), cost, run.branch, task)
    return tuple(format_line(str(cell), 50) for cell in cells)


def _print_details(run: "Run", with_reason: bool) -> None:
    if run.rounds:
        print()
        print_table([("ROUND", "COST", "GATES", "REVIEW", "CODER"), *map(_format_round, run.rounds)])
    if run.steps:
        print()
        print_table([("STEP", "OUTCOME", "ROUNDS", "COST"), *map(_format_step, run.steps)])
    if with_reason:
        print(f"\n{format_line(run.reason or run.outcome, 500)}\nRecord: {format_line(run.folder, 500)}")


def _format_round(entry: "Round") -> tuple[str, ...]:
    failed = [name for name, ok in (entry.gates or {}).items() if not ok]
    gates = "-" if not entry.gates else f"failed: {format_list(failed)}" if failed else "passed"
    summary = format_line(entry.summary, 50)
    return str(entry.number), format_usd(entry.cost_usd), gates, _REVIEW_LABELS[entry.review], summary


def _format_step(step: "Step") -> tuple[str, ...]:
    return format_line(step.name, 50), step.outcome or "-", str(step.iterations), format_usd(step.cost_usd)


def _print_stats(runs: list["Run"], as_json: bool) -> None:
    from ccl.api.stats import compute_stats

    stats = compute_stats(runs)
    if as_json:
        print_json(stats._asdict())
        return
    outcomes = ", ".join(f"{count:,} {format_line(name, 20)}" for name, count in stats.outcomes.items())
    rows = [("Runs", f"{stats.runs:,}" + f" ({outcomes})" * bool(outcomes))]
    if stats.success_rate is not None:
        rows.append(("Success rate", f"{stats.success_rate:.0%} ({stats.successes:,} of {stats.attempts:,})"))
    rows.append(("Cost", format_usd(stats.cost_usd, stats.cost_estimated)))
    if stats.cost_per_verified_task_usd is not None:
        cost = format_usd(stats.cost_per_verified_task_usd, stats.cost_estimated)
        tasks, rounds = format_count(stats.verified_tasks, "task"), format_count(stats.median_rounds or 0, "round")
        rows.append(("Cost per verified task", f"{cost} ({tasks}; failed runs included)"))
        rows.append(("Median verified task", f"{rounds}, {format_duration(stats.median_seconds or 0)}"))
    print_table(rows)


def _prune_runs(runs: list["Run"], with_copies: bool, yes: bool) -> None:
    from ccl.api.undo import list_prune_candidates, prune_runs

    root = find_project(Path())
    candidates = list_prune_candidates(root, runs)
    _print_warnings(candidates)
    if not with_copies and (holder_count := sum(bool(candidate.copies) for candidate in candidates)):
        with_copies = can_prompt() and not yes and typer.confirm("Delete these copies too?")
        if not with_copies:
            holders = format_count(holder_count, "run")
            print(f"Left {holders} with copies. --with-copies prunes those too.", file=sys.stderr)
    selected = [run for run, copies, obstacle in candidates if not obstacle and (with_copies or not copies)]
    if not selected:
        hint = f" The latest {_DEFAULT_KEEP_COUNT} runs stay unless --keep says otherwise."
        print("Nothing to prune." + hint * (not runs))
        return
    if not yes:
        _confirm_pruning(selected)
    result = prune_runs(root, selected, with_copies)
    print_notes([f"Its workspace stays for {format_line(str(path), 500)}" for path in result.remaining_files])
    print_notes([f"{name} stays: it is checked out, or has later commits." for name in result.remaining_branches])
    print(f"Pruned {format_count(len(result.runs), 'run')}.")


def _print_warnings(candidates: list["PruneCandidate"]) -> None:
    for run, copies, obstacle in candidates:
        if obstacle:
            print(f"Run {run.id} stays: {obstacle}.", file=sys.stderr)
        elif copies:
            print(f"Run {run.id} holds what may be the only copy of files of yours:", file=sys.stderr)
            print(*(f"  {format_line(str(path), 500)}" for path in copies), sep="\n", file=sys.stderr)


def _confirm_pruning(runs: list["Run"]) -> None:
    _print_runs(runs[:_LISTING_LIMIT])
    if len(runs) > _LISTING_LIMIT:
        print(f"and {len(runs) - _LISTING_LIMIT:,} older")
    require_confirmation(f"Delete {format_count(len(runs), 'run')}? They can then be neither resumed nor undone.")
