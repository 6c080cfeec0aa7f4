"""`ccl watch`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ccl.cli.app import command
from ccl.cli.output import can_prompt
from ccl.cli.records import LogDir, RunId
from ccl.project import find_project


@command("watch")
def watch_run(
    run: RunId = None,
    replay: Annotated[bool, typer.Option("--replay", help="Play the run back from its start.")] = False,
    speed: Annotated[float, typer.Option(metavar="N", min=0.01, help="How much faster a replay is than the run.")] = 5,
    log_dir: LogDir = None,
) -> None:
    """Watch a run live and steer it, or replay one. Closing the view leaves the run running."""
    from ccl.api.control import find_default_run, is_active, list_active_runs
    from ccl.api.history import find_record
    from ccl.tui import open_view

    root = find_project(Path())
    directory = None
    if not run:
        directory = next(iter(list_active_runs(root, log_dir)), None) if log_dir else find_default_run(root)
    if not directory and (run or replay or log_dir or not can_prompt()):
        directory = find_record(root, run, log_dir)
    if directory and not can_prompt():
        _print_progress(directory)
    elif (shown := open_view(root, directory, speed if replay else None)) and is_active(shown):
        print(f"Run {shown.name} continues. `ccl watch` shows it again, and `ccl stop` ends it.", file=sys.stderr)


def _print_progress(directory: Path) -> None:
    """Without a terminal, print the run's own lines until it ends."""
    from threading import Event

    from ccl.api.watching import follow_run

    for update in follow_run(directory, Event(), color=False):
        for line in update.lines:
            if line.kind not in ("prose", "reasoning"):
                print(line.text)
        if update.status != "running":
            return
