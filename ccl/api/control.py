"""Finds a running run, steers it and stops it."""

import time
from pathlib import Path

from ccl.config.resolver import get_log_directory
from ccl.errors import CclError
from ccl.event_log.inbox import MESSAGE_LIMIT_BYTES, cancel_message, list_pending_messages, send_message, send_order
from ccl.event_log.log import is_running
from ccl.event_log.records import find_run, list_run_directories, list_running_runs, read_saved_summary, read_state
from ccl.text import format_line

__all__ = [
    "MESSAGE_LIMIT_BYTES",
    "cancel_messages",
    "find_active_run",
    "find_default_run",
    "is_active",
    "list_active_runs",
    "list_pending_messages",
    "send_message",
    "send_order",
    "stop_run",
    "wait_for_exit",
]

_EXIT_TIMEOUT_SECONDS = 60
_POLL_SECONDS = 0.05


def is_active(directory: Path) -> bool:
    """Whether the run reads its inbox. After its end event, its process may still wait for lifecycle commands."""
    return is_running(directory) and not read_saved_summary(directory)


def list_active_runs(root: Path, log_dir: Path | None = None) -> list[Path]:
    """Return the records of the active runs, newest first."""
    return list(filter(is_active, list_running_runs(log_dir or get_log_directory(root))))


def find_default_run(root: Path) -> Path | None:
    """Return the latest active run, or else the latest run, if there is one."""
    directories = list_run_directories(get_log_directory(root))
    return next(filter(is_active, directories), directories[0] if directories else None)


def find_active_run(root: Path, run_id: str | None = None, allow_ended: bool = False) -> Path:
    """Return the run `run_id`, or else the only active run. With `allow_ended`, it may be one that has ended."""
    active = [] if run_id else list_active_runs(root)
    if len(active) > 1:
        rows = (f"  {directory.name}  {format_line(read_state(directory).task.title, 60)}" for directory in active)
        raise CclError("\n".join(["Several runs are running. Name one by its id:", *rows]))
    if not (active or run_id or allow_ended):
        raise CclError("No run is running. `ccl run --resume --prompt TEXT` resumes the latest, with a message.")
    directory = active[0] if active else find_run(get_log_directory(root), run_id)
    if not (allow_ended or is_active(directory)):
        raise CclError(f"Run {directory.name} has ended. `ccl run --resume {directory.name}` resumes it.")
    return directory


def cancel_messages(directory: Path, message_id: str) -> int:
    """Remove the pending message `message_id`, or `all` of them. Returns how many were still pending."""
    if message_id.lower() == "all":
        return sum(cancel_message(directory, message.id) for message in list_pending_messages(directory))
    if not cancel_message(directory, message_id):
        advice = "`ccl steer --list` shows the pending ones."
        raise CclError(f"No message {message_id} is pending: it may have been delivered. {advice}")
    return 1


def stop_run(directory: Path, now: bool = False) -> None:
    """End a run after its phase. With `now`, interrupt it and wait for its exit. It can be resumed."""
    send_order(directory, "interrupt" if now else "stop")
    if now:
        wait_for_exit(directory)


def wait_for_exit(directory: Path) -> None:
    """Wait until no process writes the record in `directory`."""
    deadline = time.monotonic() + _EXIT_TIMEOUT_SECONDS
    while is_running(directory):
        if time.monotonic() > deadline:
            cause = f"Run {directory.name} has not exited after {_EXIT_TIMEOUT_SECONDS} seconds"
            raise CclError(f"{cause}. `ccl watch` shows it.")
        time.sleep(_POLL_SECONDS)
