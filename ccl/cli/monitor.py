"""`--monitor`: the run continues in the background, whatever happens to the view."""

from pathlib import Path

from ccl.api.background import CONSOLE_FILE, start_detached
from ccl.api.control import is_active
from ccl.api.reports import format_final_message, read_state
from ccl.cli.flow_result import print_result
from ccl.tui import open_view


def run_watched(root: Path, directory: Path, arguments: list[str], verb: str = "run", as_json: bool = False) -> int:
    """Start `ccl VERB` with its record in `directory`, and watch it. Returns the exit status of the run last shown."""
    start_detached(root, arguments, directory, Path.cwd(), verb)
    shown = open_view(root, directory) or directory
    if is_active(shown):
        print(f"The run continues. `ccl watch {shown.name}` shows it again, and `ccl stop` ends it.")
        return 1
    state = read_state(shown)
    status = 1 if state.exit_code is None else state.exit_code
    if state.kind == "flow":
        print_result(shown, format_final_message(state), status, as_json)
    else:
        print(format_final_message(state))
    if "--pr" in arguments:
        print(f"The result of the pull request is at the end of {directory / CONSOLE_FILE}.")
    return status
