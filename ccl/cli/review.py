"""`ccl review`."""

from pathlib import Path
from typing import Annotated

import typer

from ccl.cli.app import command
from ccl.cli.run import PASS_ON


@command("review", context_settings=PASS_ON, options_metavar="[OPTIONS] [TASK_FILE]")
def review(
    context: typer.Context,
    base: Annotated[str | None, typer.Option(metavar="REF", help="By default, the default branch.")] = None,
    fix: Annotated[bool, typer.Option("--fix", help="Have the coder fix what is found.")] = False,
) -> None:
    """Gate and review the commits on this branch. Takes the options of `ccl run` too."""
    from ccl.api.launching import find_root, list_review_arguments
    from ccl.cli.execution import execute_run

    raise typer.Exit(execute_run(list_review_arguments(find_root(Path()), context.args, base, fix)))
