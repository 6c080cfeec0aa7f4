"""Runs the user's lifecycle commands in the background. They never affect the run."""

import json
import os
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ccl.event_log import events
from ccl.event_log.events import Event, Json
from ccl.event_log.state import RunState
from ccl.processes.runner import signal_group

_TIMEOUT_SECONDS = 10


class Notifier:
    """Turns the events of the run in `directory` into notices. The commands run in `root`, the user's checkout."""

    def __init__(self, root: Path, directory: Path) -> None:
        self._root, self._log = root, directory / "notify.log"
        self._phases: dict[str, str | None] = {}
        self._is_waiting = False
        self._threads: list[threading.Thread] = []

    def handle_event(self, event: Event, state: RunState) -> None:
        """Start the commands that `event` sets off. `state` includes it."""
        for notice in self._list_notices(event, state):
            if command := getattr(state.config, f"on_{notice['event']}"):
                run = {"id": state.id, "kind": state.kind, "task": state.task.title, "branch": state.branch}
                totals = {"round": state.iterations, "cost_usd": state.cost_usd, "seconds": state.seconds}
                hidden = state.config.hidden_variables
                environment = {name: value for name, value in os.environ.items() if name not in hidden}
                arguments = (command, json.dumps(notice | run | totals), environment)
                self._threads.append(threading.Thread(target=self._run_command, args=arguments, daemon=True))
                self._threads[-1].start()

    def wait_for_commands(self) -> None:
        """A container would end them together with ccl."""
        for thread in self._threads:
            thread.join()

    def _list_notices(self, event: Event, state: RunState) -> Iterator[Json]:
        step, inner = (event.name, event.event) if isinstance(event, events.StepEvent) else ("", event)
        if isinstance(inner, events.Phase | events.End):
            if ended := self._phases.get(step):
                yield {"event": "phase", "phase": ended} | ({"step": step} if step else {})
            self._phases[step] = inner.name if isinstance(inner, events.Phase) else None
        if isinstance(event, events.SessionEvent):
            yield {"event": "start", "resumed": isinstance(event, events.Resume)}
        was_waiting, self._is_waiting = self._is_waiting, bool(state.wait and state.wait.limit)
        if state.wait and self._is_waiting and not was_waiting:
            yield {"event": "wait", "until": int(state.wait.until)}
        if isinstance(event, events.End):
            yield {
                "event": "end",
                "outcome": state.outcome,
                "reason": state.reason,
                "exit_code": state.exit_code,
                "report": state.report,
            }

    def _run_command(self, command: str, notice: str, environment: dict[str, str]) -> None:
        with suppress(OSError), self._log.open("ab", buffering=0) as log:
            process = subprocess.Popen(
                ["bash", "-c", command],
                cwd=self._root,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            try:
                process.communicate(f"{notice}\n".encode(), _TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                signal_group(process.pid, signal.SIGKILL)
            if status := process.wait():
                log.write(f"ccl: this ended with status {status if status > 0 else 128 - status}: {command}\n".encode())
