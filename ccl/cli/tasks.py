"""`ccl tasks`."""

from pathlib import Path
from typing import Annotated

import typer

from ccl.cli.app import AsJson, command
from ccl.cli.output import print_json
from ccl.project import find_project


@command("tasks")
def show_tasks(
    name: Annotated[str | None, typer.Argument(metavar="RUN|PLAN", help="By default, the latest plan.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show each task of a plan, and how far it is."""
    from ccl.api.tasks import format_task_line, list_tasks

    tasks = list_tasks(find_project(Path()), name)
    if as_json:
        print_json([vars(task) for task in tasks])
    else:
        print(*map(format_task_line, tasks), sep="\n")
