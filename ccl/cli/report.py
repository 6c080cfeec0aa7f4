"""`ccl report`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ccl.cli.app import AsJson, command
from ccl.cli.records import LogDir, RunId
from ccl.project import find_project


class _Format(StrEnum):
    md = "md"
    json = "json"
    html = "html"


@command("report")
def print_report(
    run: RunId = None,
    format: Annotated[
        _Format, typer.Option(case_sensitive=False, help="html is one self-contained page.")
    ] = _Format.md,
    as_json: AsJson = False,
    transcript: Annotated[bool, typer.Option("--transcript", help="Add the agents' conversations.")] = False,
    log_dir: LogDir = None,
) -> None:
    """Print a run's outcome, evidence and changes."""
    from ccl.api.history import find_record
    from ccl.api.reports import export_report

    root = find_project(Path())
    print(export_report(root, find_record(root, run, log_dir), "json" if as_json else format.value, transcript))
