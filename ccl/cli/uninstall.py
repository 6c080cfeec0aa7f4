"""`ccl uninstall`."""

import sys
from typing import Annotated

import typer

from ccl.cli.app import DryRun, command
from ccl.cli.output import can_prompt, print_plan
from ccl.errors import CclError


@command("uninstall")
def uninstall(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False, dry_run: DryRun = False
) -> None:
    """Remove what ccl added to this repository, keeping your edits."""
    from ccl.api import scaffolding

    plan = scaffolding.uninstall(dry_run=True)
    if not (yes or dry_run or can_prompt()):
        raise CclError("Confirmation requires a TTY. Pass --yes to remove ccl, or --dry-run to list the changes.")
    print_plan(plan, dry_run)
    if dry_run:
        return
    if not yes:
        import questionary

        if not questionary.confirm("Remove these?", default=False, auto_enter=False).unsafe_ask():
            print("Nothing was removed.")
            raise typer.Exit(1)
    for note in scaffolding.uninstall().notes:
        if note not in plan.notes:
            print(f"note: {note}", file=sys.stderr)
    print("ccl is removed from this project.")
