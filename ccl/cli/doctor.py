"""`ccl doctor`."""

import sys
from typing import Annotated

import typer

from ccl.cli.app import AsJson, command
from ccl.cli.output import colorize_text, print_json

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}
_MARGIN = "\n" + " " * 18


@command("doctor")
def doctor(
    live: Annotated[bool, typer.Option("--live", help="Also smoke-test a run in a copy, at no cost.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check that a run can work here, and say how to fix what cannot.

    Exits 1 if a check fails.
    """
    from ccl.api.diagnostics import run_checks

    if live:
        print("The smoke test comes last. It copies the project, which takes a while in a large one.", file=sys.stderr)
    checks = []
    for check in run_checks(live=live):
        checks.append(check)
        if not as_json:
            text = check.detail + (f"\nFix: {check.fix}" if check.fix else "")
            label = colorize_text(f"{check.status:6}", _COLOURS[check.status])
            print(f"{label}{check.name:12}" + text.replace("\n", _MARGIN))
    failures = sum(check.status == "fail" for check in checks)
    if as_json:
        print_json({"ok": not failures, "checks": [check._asdict() for check in checks]})
    else:
        print(f"\n{failures} of {len(checks)} checks failed." if failures else "\nReady to run.")
    raise typer.Exit(1 if failures else 0)
