"""Runs gates in the gates' checkout, and records their results."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ccl.event_log.events import GateResult, GateStart, TestTally, Trial
from ccl.event_log.recorder import Recorder
from ccl.processes.runner import Command, ProcessResult, ProcessRunner
from ccl.text import read_tail
from ccl.verification.excerpt import compute_failure_signature, extract_excerpt
from ccl.verification.inventory import TestInventory
from ccl.verification.runners import read_results, request_results
from ccl.workspace.filesystem import remove_path
from ccl.workspace.workspace import Workspace

_LOG_LIMIT_BYTES = 1 << 20
_OUTPUT_LIMIT_BYTES = 512 << 20
_STOPPED_STATUS = 124


class GateRun(NamedTuple):
    """A command that has run as the gate `name`."""

    name: str
    command: str
    status: int
    stopped: str


class GateRunner:
    """`directory` is for temporary files. The output of the last command is in `log`."""

    def __init__(self, workspace: Workspace, recorder: Recorder, processes: ProcessRunner, directory: Path) -> None:
        self.workspace, self.state, self.record_event = workspace, recorder.state, recorder.record_event
        self.checkout, self.directory, self.log = workspace.gates, directory, directory / "gate.log"
        self.record_directory, self._processes = recorder.directory, processes
        self.trial: Trial = "baseline"

    @property
    def test_command(self) -> str:
        """The test gate, or "" if no tests run."""
        return (self.state.config.tests and self.state.config.gates.test) or ""

    def start_trial(self, trial: Trial, tree: str) -> None:
        """Reset the checkout to `tree` and the user's files."""
        self.trial = trial
        self.workspace.reset_gates(tree, self.state.head, self.state.branch, self.state.config.build_caches)

    def run_gate(self, name: str, command: str | None) -> bool:
        """Run a gate that its exit status decides. One with no `command` passes."""
        if not command:
            return True
        run = self.run_command(name, command)
        gate = self.record_gate(run, ok=run.status == 0)
        return gate.ok or gate.advisory

    def run_build(self) -> bool:
        """Run the build gate, unless it is switched off."""
        return not self.state.config.build_gate or self.run_gate("build", self.state.config.gates.build)

    def run_tests(self) -> tuple[GateRun, TestInventory]:
        """Run the test command, and read each test's result."""
        results, formats, root = self.directory / "results", self.state.config.results, self.checkout.path
        remove_path(results)
        results.mkdir()
        run = self.run_command(
            "test", self.test_command, request_results(results, formats, root, self._build_environment())
        )
        return run, read_results(results, self.log, formats, root, run.status)

    def run_command(self, name: str, command: str, environment: Mapping[str, str] | None = None) -> GateRun:
        """Run the shell `command` as the gate `name`. The caller records its result."""
        self.record_event(GateStart(name=name, command=command))
        relocated = self.workspace.get_relocator(self.checkout).relocate_text(command)
        return GateRun(name, command, *self._run_process(["bash", "-c", relocated], environment))

    def run_hook(self, arguments: Sequence[str]) -> str:
        """Run a command that is no gate. Returns "" if it succeeds, and else what is worth reading of its output."""
        status = self._run_process(arguments).status
        return (status and (extract_excerpt(self.log, self.checkout.path) or f"It exited with status {status}.")) or ""

    def record_gate(
        self,
        run: GateRun,
        *,
        ok: bool,
        remark: str = "",
        tests: TestTally | None = None,
        failed_tests: Sequence[tuple[str, str]] = (),
        figure: float | None = None,
    ) -> GateResult:
        """Record the result of the last command. Lint is advisory if it failed at the baseline."""
        state = self.state
        saved_log = f"gates/{state.iterations}-{run.name}-{state.event_count}.log"
        (self.record_directory / saved_log).write_text(read_tail(self.log, _LOG_LIMIT_BYTES), "utf-8")
        output = "" if ok else "\n".join(filter(None, [extract_excerpt(self.log, self.checkout.path), remark]))
        failed_before = state.baseline and any(gate.name == "lint" and not gate.ok for gate in state.baseline.gates)
        gate = GateResult(
            trial=self.trial,
            **run._asdict(),
            ok=ok,
            advisory=not ok and run.name == "lint" and self.trial == "gates" and bool(failed_before),
            log=saved_log,
            output=output,
            signature="" if ok else compute_failure_signature("\n".join([output, *map("\t".join, failed_tests)])),
            tests=tests,
            figure=figure,
        )
        self.record_event(gate)
        return gate

    def _build_environment(self) -> dict[str, str]:
        return self.workspace.build_environment(self.checkout, self.state.config) | {
            "CI": "true",
            "CCL_RUN": self.state.id,
        }

    def _run_process(self, arguments: Sequence[str], environment: Mapping[str, str] | None = None) -> ProcessResult:
        timeout = self.state.config.gate_timeout
        command = Command(arguments, self.checkout.path, environment or self._build_environment(), stdout=self.log)
        command = command._replace(timeout=timeout.seconds if timeout else None, owns_directory=True)
        self._processes.raise_if_aborted()
        result = self._processes.run(command, get_stop_reason=self._check_output_size)
        self._processes.raise_if_aborted()
        if not result.stopped:
            return result
        with self.log.open("a") as log:
            log.write(f"\n[ccl stopped this command: {result.stopped}]\n")
        return ProcessResult(_STOPPED_STATUS, result.stopped)

    def _check_output_size(self) -> str:
        return "too much output" if os.path.getsize(self.log) > _OUTPUT_LIMIT_BYTES else ""  # noqa: PTH202
