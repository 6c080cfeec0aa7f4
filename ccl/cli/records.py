"""What the commands that read a run's record share."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ccl.cli.output import can_prompt
from ccl.errors import CclError

RunId = Annotated[str | None, typer.Argument(metavar="RUN", help="A run's id, or its start. Default: the latest.")]
LogDir = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Read the records in this directory.", exists=True, file_okay=False)
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def require_confirmation(question: str) -> None:
    """Exit unless the user agrees. The default is no."""
    if not can_prompt():
        raise CclError("Confirmation requires a TTY, so nothing was changed. Pass --yes.")
    if not typer.confirm(question):
        print("Nothing was changed.", file=sys.stderr)
        raise typer.Exit(1)


def print_notes(notes: list[str]) -> None:
    """Print what the user should know beside the result."""
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
