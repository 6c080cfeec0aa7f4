"""Runs one child process under limits."""

import itertools
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, NamedTuple

import psutil

from ccl.errors import RunAborted
from ccl.processes.clock import ActiveClock
from ccl.processes.descendants import terminate_descendants

POLL_SECONDS = 0.1

_INTERRUPT_GRACE_SECONDS = 1.2
_DRAIN_TIMEOUT_SECONDS = 2


class Command(NamedTuple):
    """A process to start. Without `stdout`, its lines go to the `on_line` callback. `stderr` defaults to `stdout`.

    `owns_directory`: nobody else starts processes in `directory`, so any that appears there is a descendant.
    """

    arguments: Sequence[str]
    directory: Path
    environment: Mapping[str, str]
    stdin: Path | None = None
    stdout: Path | None = None
    stderr: Path | None = None
    timeout: float | None = None
    owns_directory: bool = False


class ProcessResult(NamedTuple):
    """`stopped` is why ccl ended the process, or "" if it exited by itself."""

    status: int
    stopped: str


class ProcessRunner:
    """Runs the children of one session, from any thread. Once `abort` is set, they all end."""

    def __init__(self) -> None:
        self.clock = ActiveClock()
        self.abort: RunAborted | None = None
        self.marker = f"CCL_PROCESS_{os.urandom(6).hex()}"
        self._numbers = itertools.count(1)

    def raise_if_aborted(self) -> None:
        """Raise `abort`, if it is set."""
        if self.abort:
            raise self.abort

    def run(
        self,
        command: Command,
        on_line: Callable[[bytes], None] = lambda line: None,
        get_stop_reason: Callable[[], str] = lambda: "",
    ) -> ProcessResult:
        """Run `command` until it exits or `get_stop_reason` returns a reason. No process that it started survives."""
        number, earlier_pids = str(next(self._numbers)), set(psutil.pids())
        process = _start_process(command, {self.marker: number})
        lines: SimpleQueue[bytes | None] = SimpleQueue()
        reader = threading.Thread(target=_read_lines, args=(process.stdout, lines), daemon=True)
        reader.start()
        threading.Thread(target=_report_exit, args=(process, lines), daemon=True).start()
        try:
            stopped = self._supervise_process(process, command.timeout, lines, on_line, get_stop_reason)
        finally:
            signal_group(process.pid, signal.SIGKILL)
            directory = command.directory if command.owns_directory else None
            terminate_descendants(self.marker, number, ignored_pids=earlier_pids, directory=directory)
        reader.join(_DRAIN_TIMEOUT_SECONDS)
        while not lines.empty():
            on_line(lines.get() or b"")
        return ProcessResult(process.returncode if process.returncode >= 0 else 128 - process.returncode, stopped)

    def _supervise_process(
        self,
        process: "subprocess.Popen[bytes]",
        timeout: float | None,
        lines: "SimpleQueue[bytes | None]",
        on_line: Callable[[bytes], None],
        get_stop_reason: Callable[[], str],
    ) -> str:
        """SIGINT comes first, because claude then still reports its cost and git removes its locks."""
        start, stop_time, stopped = self.clock.get_seconds(), 0.0, ""
        while True:
            with suppress(Empty):
                if (line := lines.get(timeout=POLL_SECONDS)) is None:
                    return stopped
                on_line(line)
            now = self.clock.get_seconds()
            if stopped and now - stop_time > _INTERRUPT_GRACE_SECONDS:
                signal_group(process.pid, signal.SIGKILL)
            elif not stopped:
                timed_out = "timeout" if timeout and now - start > timeout else ""
                if stopped := self.abort.outcome if self.abort else get_stop_reason() or timed_out:
                    stop_time = now
                    signal_group(process.pid, signal.SIGINT)


def signal_group(pid: int, number: int) -> None:
    """Send a signal to the process group of the session leader `pid`, if it still has members."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, number)


def _start_process(command: Command, variables: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    with ExitStack() as stack:
        return subprocess.Popen(
            command.arguments,
            cwd=command.directory,
            env={**command.environment, **variables, "PWD": str(command.directory)},
            stdin=stack.enter_context(command.stdin.open("rb")) if command.stdin else subprocess.DEVNULL,
            stdout=stack.enter_context(command.stdout.open("wb")) if command.stdout else subprocess.PIPE,
            stderr=stack.enter_context(command.stderr.open("wb")) if command.stderr else subprocess.STDOUT,
            start_new_session=True,
        )


def _read_lines(stream: IO[bytes] | None, lines: "SimpleQueue[bytes | None]") -> None:
    if stream:
        with stream:
            for line in stream:
                lines.put(line)


def _report_exit(process: "subprocess.Popen[bytes]", lines: "SimpleQueue[bytes | None]") -> None:
    process.wait()
    lines.put(None)
