"""Runs `loop.sh` for a task, and serves its requests. lib/engine.sh is the other end of the two pipes.

A request is its number of words and then the words. A reply is a status, NAME=VALUE pairs and an empty word. Each ends
in a NUL.
"""

import os
import re
import select
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ccl.engine.calls import wait_for_reset
from ccl.engine.policy import RunResult
from ccl.engine.task import RateLimited, TaskRun
from ccl.errors import RunAborted
from ccl.event_log.records import REPORT_FILE
from ccl.processes.runner import POLL_SECONDS, signal_group

RATE_LIMIT_STATUS = 75

_STDERR = 2


def execute_task(task: TaskRun, finish: Callable[[RunResult], None]) -> RunResult:
    """Drive `task` by the run's copy of `loop.sh`. `finish` records the result, which the script cannot choose."""
    try:
        task.prepare_workspace()
        return _ScriptServer(task, finish).serve_script()
    finally:
        if not task.state.outcome:
            task.work.save_unfinished()


class _ScriptServer:
    def __init__(self, task: TaskRun, finish: Callable[[RunResult], None]) -> None:
        self._task, self._finish = task, finish
        self._result: RunResult | None = None

    def serve_script(self) -> RunResult:
        with self._start_script() as (process, requests, replies):
            for words in self._read_requests(process, requests):
                status = self._handle_request(words)
                with suppress(BrokenPipeError):
                    os.write(replies, os.fsencode("\0".join([str(status), *self._list_variables(), "", ""])))
        if self._result and self._task.state.outcome:
            return self._result
        return RunResult(
            "error", f"loop.sh exited with status {process.returncode} before `finish_run`. --debug traces it."
        )

    def _handle_request(self, words: list[str]) -> int:
        """Return the request's exit status. After the end of the run, every step fails."""
        task = self._task
        try:
            match words:
                case ["state"]:
                    return 0
                case _ if task.state.outcome:
                    return 1
                case ["is_finished"]:
                    return int(
                        not self._result and (task.replays_round or not isinstance(task.decide_next(), RunResult))
                    )
                case ["stop", reason]:
                    self._result = RunResult("stopped", reason)
                case ["round"]:
                    return int(bool(self._result) or not task.start_round())
                case ["wait"]:
                    wait_for_reset(task.session, task.recorder)
                case ["finish"]:
                    self._finish_run()
                case _:
                    return int(not self._run_step(words[1:]))
        except RateLimited:
            return RATE_LIMIT_STATUS
        return 0

    def _run_step(self, words: list[str]) -> bool:
        match words:
            case ["code"]:
                return self._task.run_coder()
            case ["gates"]:
                return self._task.run_gates()
            case ["gate", name, command] if re.fullmatch(r"[\w .-]{1,60}", name) and command:
                return self._task.run_added_gate(name, command)
            case ["review"]:
                return self._task.run_reviewer()
            case ["review", "--agent", agent]:
                return self._task.run_reviewer(agent)
            case ["supervise"]:
                return self._task.run_supervisor()
        steps = "code, gates, gate NAME COMMAND, review [--agent NAME] and supervise"
        raise RunAborted("setup", f"loop.sh has `run_step {' '.join(words)}`. The steps are {steps}.")

    def _finish_run(self) -> None:
        decision = self._result or self._task.decide_next()
        if not isinstance(decision, RunResult):
            decision = RunResult("stopped", "loop.sh ended the run before the task was done.")
        self._result = decision
        self._task.work.save_unfinished()
        self._finish(decision)

    def _list_variables(self) -> list[str]:
        """The run's state, as docs/loop.md lists it."""
        task, state, run = self._task, self._task.state, self._task.session.state
        limit = state.last_call if state.last_call and state.last_call.termination == "limit" else None
        variables = {
            "run_id": run.id,
            "task_title": state.task.title.replace("\0", ""),
            "round": state.iterations - task.replays_round,
            "cost_cents": round(run.cost_usd * 100),
            "elapsed_seconds": int(run.seconds),
            "changed_file_count": len(state.files),
            "failed_gate_count": len(state.rounds[-1].failed_gates) if state.rounds else 0,
            "open_finding_count": sum(finding.is_blocking for finding in state.findings),
            "branch": state.branch,
            "commit": state.head,
            "workspace": state.workspace,
            "reset_time": int(limit.resets_at or 0) if limit else "",
            "outcome": state.outcome or "",
            "report": task.recorder.directory / REPORT_FILE,
        }
        return [f"{name}={value}" for name, value in variables.items()]

    @contextmanager
    def _start_script(self) -> Iterator[tuple["subprocess.Popen[bytes]", int, int]]:
        """The script is the user's own, so it runs in their checkout. Its output is progress, and goes to stderr."""
        session = self._task.session
        (requests, script_requests), (script_replies, replies) = os.pipe(), os.pipe()
        hidden = session.state.config.hidden_variables
        environment = {name: value for name, value in os.environ.items() if name not in hidden}
        environment |= {"CCL_ENGINE": f"{script_requests} {script_replies}", session.processes.marker: "script"}
        command = ["bash", *["-x"] * ("CCL_DEBUG" in environment), str(self._task.workspace.scaffold.script)]
        process = subprocess.Popen(
            command,
            cwd=session.root,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=_STDERR,
            pass_fds=(script_requests, script_replies),
            start_new_session=True,
        )
        os.close(script_requests)
        os.close(script_replies)
        try:
            yield process, requests, replies
        finally:
            signal_group(process.pid, signal.SIGKILL)
            process.wait()
            os.close(requests)
            os.close(replies)

    def _read_requests(self, process: "subprocess.Popen[bytes]", requests: int) -> Iterator[list[str]]:
        """Yield each request, until the script has exited. A command of its own may keep the pipe open."""
        buffer = b""
        while True:
            if not self._task.state.outcome:
                self._task.session.processes.raise_if_aborted()
            count, *words = buffer.split(b"\0")
            if words and len(words) > int(count):
                buffer = b"\0".join(words[int(count) :])
                yield list(map(os.fsdecode, words[: int(count)]))
            elif select.select([requests], [], [], POLL_SECONDS)[0] and (data := os.read(requests, 65536)):
                buffer += data
            elif _has_exited(process) or (self._task.session.processes.abort and self._task.state.outcome):
                return


def _has_exited(process: "subprocess.Popen[bytes]") -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(POLL_SECONDS / 10)
    return process.returncode is not None
