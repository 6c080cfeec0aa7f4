"""`ccl stop`."""

from pathlib import Path
from typing import Annotated

import typer

from ccl.cli.app import command
from ccl.project import find_project


@command("stop")
def stop_run(
    run: Annotated[str | None, typer.Argument(metavar="RUN", help="The run, if several are running.")] = None,
    now: Annotated[bool, typer.Option("--now", help="Do not wait for the end of the phase.")] = False,
) -> None:
    """End a run after its phase, or at once. Its work is kept, and it can be resumed."""
    from ccl.api import control

    directory = control.find_active_run(find_project(Path()), run)
    control.stop_run(directory, now)
    if now:
        print(f"Run {directory.name} has stopped. `ccl run --resume {directory.name}` resumes it.")
    else:
        print(f"Run {directory.name} will stop after this phase. `ccl stop --now` does not wait.")
