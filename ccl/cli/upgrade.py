"""`ccl upgrade`."""

import typer

from ccl import __version__
from ccl.cli.app import DryRun, command
from ccl.cli.output import print_plan


@command("upgrade")
def upgrade(dry_run: DryRun = False) -> None:
    """Update ccl's files in this repository, keeping your edits.

    Exits 1 if an edit conflicts. Your file then stays as it is, and the merge is written beside it.
    """
    from ccl.api import scaffolding

    plan = scaffolding.upgrade(dry_run=dry_run)
    print_plan(plan, dry_run)
    if plan.conflicts:
        raise typer.Exit(1)
    if not plan.changes:
        print(f"Already up to date with ccl {__version__}.")
    elif not dry_run:
        print(f"Upgraded to ccl {__version__}.")
