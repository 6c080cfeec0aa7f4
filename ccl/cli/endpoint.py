"""`ccl endpoint`."""

import sys
from typing import Annotated

import typer

from ccl.cli.app import command


@command("endpoint")
def endpoint(
    url: Annotated[str, typer.Option("--url", metavar="URL", help="Base address, such as http://localhost:11434/v1.")],
    model: Annotated[str, typer.Option("--model", metavar="MODEL", help="The endpoint's name for the model.")],
    key_variable: Annotated[str | None, typer.Option(metavar="NAME", help="Variable that holds the key.")] = None,
    prices: Annotated[
        tuple[float, float] | None, typer.Option(metavar="IN OUT", help="Dollars for a million tokens.")
    ] = None,
) -> None:
    """Have an OpenAI-compatible endpoint review or supervise.

    This is a value for reviewer_command and supervisor_command.
    """
    from ccl.api.endpoints import request_completion

    reply = request_completion(sys.stdin.buffer.read().decode(errors="replace"), url, model, key_variable, prices)
    print(reply.text, file=sys.stderr if reply.status else sys.stdout)
    if reply.cost_usd is not None:
        print(f"cost_usd={reply.cost_usd:.8f}", file=sys.stderr)
    raise typer.Exit(reply.status)
