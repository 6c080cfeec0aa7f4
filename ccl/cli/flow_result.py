"""Prints the result of a flow, whichever command ran it."""

import sys
from dataclasses import asdict, replace
from pathlib import Path

from ccl.cli.output import print_json
from ccl.text import strip_control_characters


def print_result(directory: Path, final_message: str, status: int, as_json: bool = False) -> None:
    """Print how the flow in `directory` ended, with only the answer on stdout."""
    from ccl.api.results import read_result

    result = replace(read_result(directory), exit_code=status)
    print(final_message, file=sys.stderr)
    if as_json:
        print_json(asdict(result))
    elif result.answer is not None:
        # An agent may have read what a stranger wrote, so its text must not control the terminal.
        print(strip_control_characters(result.answer) if sys.stdout.isatty() else result.answer)
