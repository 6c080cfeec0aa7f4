"""`ccl undo`."""

from pathlib import Path
from typing import Annotated

import typer

from ccl.cli.app import command
from ccl.cli.records import RunId, Yes, print_notes, require_confirmation


@command("undo")
def undo_changes(
    run: RunId = None,
    round: Annotated[
        int, typer.Option(metavar="N", min=0, help="Return to the end of this round.", show_default=False)
    ] = 0,
    yes: Yes = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be undone, and stop.")] = False,
) -> None:
    """Take back a run's changes. What is undone is kept under a ref, and your own work stays."""
    from ccl.api.history import find_record
    from ccl.api.undo import find_root, undo_run

    root = find_root(Path())
    directory = find_record(root, run)
    preview = undo_run(root, directory, round, dry_run=True)
    print(preview.format_preview())
    print_notes(preview.notes)
    if preview.actions and not dry_run:
        if not yes:
            require_confirmation("Undo?")
        result = undo_run(root, directory, round)
        print_notes([note for note in result.notes if note not in preview.notes])
        print(result.format_confirmation())
