"""Processes that last as long as a run: each reads a pipe that closes when the engine ends, however it ends."""

import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

# A line on the pipe means that the engine has cleaned up by itself.
_WATCHDOG = 'read -r line || { "$1" -m ccl.processes.descendants "$2"; touch -c "$3"; rm -rf "$4"; }'
_SLEEP_INHIBITORS = (
    ("caffeinate", "-i", "cat"),
    ("systemd-inhibit", "--what=idle:sleep", "--who=ccl", "--why=A run is in progress", "--no-ask-password", "cat"),
)


@contextmanager
def watch_engine(marker: str, timestamp_file: Path, temporary_directory: Path) -> Iterator[None]:
    """If the engine is killed: terminate the processes with `marker`, touch one path and delete the other."""
    arguments = [sys.executable, marker, str(timestamp_file), str(temporary_directory)]
    with _hold_process(["sh", "-c", _WATCHDOG, "ccl-watchdog", *arguments]):
        yield


@contextmanager
def inhibit_sleep() -> Iterator[None]:
    """Keep the machine awake, where it has a program for that."""
    if command := next((command for command in _SLEEP_INHIBITORS if shutil.which(command[0])), None):
        with _hold_process(command):
            yield
    else:
        yield


@contextmanager
def _hold_process(command: Sequence[str]) -> Iterator[None]:
    null = subprocess.DEVNULL
    process = subprocess.Popen(
        command, cwd="/", stdin=subprocess.PIPE, stdout=null, stderr=null, start_new_session=True
    )
    try:
        yield
    finally:
        with suppress(subprocess.TimeoutExpired):
            process.communicate(b"\n", timeout=1)
        process.kill()
