"""`ccl steer`."""

from pathlib import Path
from typing import Annotated

import typer

from ccl.cli.app import AsJson, command
from ccl.cli.output import print_json, print_table, read_stdin
from ccl.errors import CclError
from ccl.project import find_project
from ccl.text import format_count, format_line


@command("steer")
def steer_run(
    words: Annotated[list[str] | None, typer.Argument(metavar="TEXT", help="The message, or - to read it.")] = None,
    run: Annotated[str | None, typer.Option("--run", metavar="RUN", help="The run, if several are running.")] = None,
    list_pending: Annotated[bool, typer.Option("--list", help="List the messages that are not yet delivered.")] = False,
    cancel: Annotated[str | None, typer.Option(metavar="ID", help="Remove a pending message, or `all`.")] = None,
    as_json: AsJson = False,
) -> None:
    """Send the coder a message, which it gets at its next tool call."""
    from ccl.api import control

    if bool(words) + list_pending + bool(cancel) != 1:
        raise CclError('Give one of: a message (ccl steer "keep the old name"), --list, or --cancel ID.')
    directory = control.find_active_run(find_project(Path()), run, allow_ended=not words)
    if words:
        text = read_stdin(2 * control.MESSAGE_LIMIT_BYTES) if words == ["-"] else " ".join(words)
        message = control.send_message(directory, text.strip())
        print(f"Message {message.id} waits for the coder's next tool call, in run {directory.name}.")
    elif cancel:
        print(f"Cancelled {format_count(control.cancel_messages(directory, cancel), 'message')}.")
    elif as_json:
        print_json([{"id": message.id, "text": message.text} for message in control.list_pending_messages(directory)])
    elif pending := control.list_pending_messages(directory):
        print_table([("ID", "MESSAGE"), *((message.id, format_line(message.text, 100)) for message in pending)])
    else:
        print("No message is pending.")
