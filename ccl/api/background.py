"""Starts runs that outlive this process and its terminal."""

import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from threading import Thread

from ccl.api.control import wait_for_exit
from ccl.config.options import Config
from ccl.config.resolver import Setting, get_log_directory, resolve_config
from ccl.errors import CclError
from ccl.event_log.records import allocate_run_directory, get_record_size, read_state
from ccl.text import strip_control_characters

CONSOLE_FILE = "console.log"

_POLL_SECONDS = 0.05


def start_detached(
    root: Path, arguments: Sequence[str], directory: Path | None = None, cwd: Path | None = None, verb: str = "run"
) -> Path:
    """Start `ccl VERB` with its record in `directory`, or resume the run there. Returns the record once it grows."""
    directory = directory or allocate_run_directory(get_log_directory(root))[1]
    size = get_record_size(directory)
    record_flags = [f"--record={directory}", *[f"--resume={directory.name}"] * bool(size)]
    command = [sys.executable, "-P", "-m", "ccl", verb, *record_flags, *arguments, "--no-monitor"]
    # The run creates its own directory, so its output starts beside that.
    directory.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=directory.parent, prefix=".") as output:
        process = subprocess.Popen(
            command, cwd=cwd or root, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
        while process.poll() is None and get_record_size(directory) == size:
            time.sleep(_POLL_SECONDS)
        if process.poll() and get_record_size(directory) == size:
            message = strip_control_characters(Path(output.name).read_text("utf-8", "replace"))
            raise CclError(message.strip().removeprefix("ccl: ") or "The run did not start.")
        with suppress(OSError):  # not every file system has hard links
            (directory / CONSOLE_FILE).unlink(missing_ok=True)
            (directory / CONSOLE_FILE).hardlink_to(output.name)
    Thread(target=process.wait, daemon=True).start()  # reaps it, if it ends before this process does
    return directory


def resume_detached(root: Path, directory: Path, arguments: Sequence[str]) -> Path:
    """Resume the ended run in `directory`. The rounds that it has used do not count against its round limit."""
    wait_for_exit(directory)
    state = read_state(directory)
    used_round_count = state.iterations if state.kind == "task" else 0
    round_limit = max(state.config.iterations, used_round_count + read_config(root).iterations)
    return start_detached(root, [f"--iterations={round_limit}", *arguments], directory)


def read_config(root: Path, **flags: str) -> Config:
    """Return the options that a new run with these `flags` would have. Raises `CclError` for an invalid value."""
    return resolve_config(root, [Setting(name.replace("_", "-"), value) for name, value in flags.items()]).config
