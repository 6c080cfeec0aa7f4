"""`ccl run`."""

from typing import Annotated

import typer

from ccl.cli.app import command
from ccl.config.options import format_help

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for approval. The plan then has no authority.")]

# What a command does not know is an option of the run.
PASS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}


@command(
    "run",
    context_settings=PASS_ON,
    options_metavar="[OPTIONS] [TASK_OR_PLAN]",
    epilog=f"\b\nOptions of the loop:\n{format_help()}",
)
def run(
    context: typer.Context,
    plan: Annotated[bool, typer.Option("--plan", help="Take the text as a goal: plan it, then run the plan.")] = False,
    yes: Yes = False,
    pr: Annotated[bool, typer.Option("--pr", help="Push the finished run, and open a pull request.")] = False,
) -> None:
    """Work on a task or a plan until it is verified."""
    from ccl.cli.execution import execute_run

    raise typer.Exit(execute_run(context.args, plan=plan, yes=yes, pr=pr))
