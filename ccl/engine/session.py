"""One process's work on a run, from its start or resume event to its end event: one record, budget and inbox."""

import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from types import FrameType
from typing import cast

from ccl.engine.budget import Budget
from ccl.engine.notifications import Notifier
from ccl.engine.policy import RunResult
from ccl.engine.storage import RunStorage
from ccl.errors import CclError, RunAborted
from ccl.event_log import inbox
from ccl.event_log.codec import encode_summary
from ccl.event_log.events import (
    End,
    Event,
    Message,
    Order,
    OrderName,
    Phase,
    RoundStart,
    SessionEvent,
    WaitEnd,
    WaitStart,
)
from ccl.event_log.recorder import Recorder
from ccl.event_log.records import REPORT_FILE, SUMMARY_FILE, replace_file
from ccl.event_log.state import RunState
from ccl.processes.runner import POLL_SECONDS, ProcessRunner
from ccl.processes.watchdog import inhibit_sleep, watch_engine
from ccl.project import format_path
from ccl.reports.final_message import format_final_message
from ccl.reports.markdown import render_report
from ccl.reports.progress import format_event
from ccl.workspace.filesystem import remove_path
from ccl.workspace.repository import Repository

_RUN_ORDERS = ("stop", "interrupt", "pause", "unpause", "model", "budget")
_LONGEST_PAUSE_SECONDS = 86400


class Session:
    """Nothing is written until `execute`. `work` does the run's job, in the thread that calls `execute`."""

    def __init__(
        self,
        repository: Repository,
        script: Path,
        directory: Path,
        opening: SessionEvent,
        work: Callable[["Session"], RunResult],
    ) -> None:
        self.repository, self.root, self.script, self.directory = repository, repository.root, script, directory
        self.opening, self._work = opening, work
        self.program = "ccl run"  # how the user starts a run, for the next command in the final message
        self.final_message = ""
        self.processes = ProcessRunner()
        repository.raise_if_aborted = self.processes.raise_if_aborted
        self.steps: dict[str, Recorder] = {}  # those that are running
        self.halt: RunAborted | None = None  # once it is set, nothing new starts
        self.is_tainted = False
        self._signal_status: int | None = None
        self._notifier = Notifier(self.root, directory)
        self._last_event_time = 0.0

    @property
    def state(self) -> RunState:
        """The state of the whole run."""
        return self.recorder.state

    def execute(self, show_progress: bool = True) -> int:
        """Record the run around its work, however that ends. Returns the exit status."""
        self._shows_progress = show_progress
        with ExitStack() as stack:
            stack.enter_context(_handle_signals(self.interrupt))
            self._open_record(stack)
            with self._monitor_run():
                self.finish(self.capture_result(lambda: self._work(self)))
        if not self._signal_status:
            self._notifier.wait_for_commands()
        return self.state.exit_code or 0

    def interrupt(self, number: int = signal.SIGTERM, frame: FrameType | None = None) -> None:
        """End the run at once, with its work kept. Any thread may call this, also before `execute`."""
        self._signal_status = self._signal_status or 128 + number
        self.processes.abort = RunAborted("interrupted", "Interrupted. The work so far is kept.")

    def record_event(self, event: Event) -> None:
        """Append an event of the run's own."""
        self.recorder.record_event(event)

    def capture_result(self, work: Callable[[], RunResult]) -> RunResult:
        """Return the result of `work`, or of the error that ends it."""
        try:
            return work()
        except KeyboardInterrupt:  # at a prompt, where no signal is sent
            self.interrupt(signal.SIGINT)
            return RunResult("interrupted", "Stopped at a prompt. The work so far is kept.")
        except RunAborted as error:
            return RunResult(error.outcome, error.reason)
        except CclError as error:
            return RunResult("setup", str(error))
        except OSError as error:
            return RunResult("error", f"A file operation failed: {error}. Your own files are untouched.")
        except Exception as error:
            traceback.print_exc()
            return RunResult("error", f"ccl itself failed: {error!r}")

    def finish(self, result: RunResult) -> None:
        """Deliver the work if it is done, free the workspaces, and record the end. Only the first call counts."""
        if self.state.outcome:
            return
        result = self.capture_result(lambda: self.storage.close_storage(result))
        is_interrupted = result.outcome == "interrupted"
        self.record_event(self.build_end_event(self.recorder, result, self._signal_status if is_interrupted else None))
        self.final_message = format_final_message(self.state)

    def build_end_event(self, recorder: Recorder, result: RunResult, signal_status: int | None = None) -> End:
        """Return the last event of the run, or of one of its steps."""
        state, report = recorder.state, format_path(Path.cwd(), recorder.directory / REPORT_FILE)
        has_branch = state.head != state.base or bool(state.checkpoint)
        return End(
            **result._asdict(),
            signal=signal_status,
            program=self.program,
            report=report,
            tainted=self.is_tainted,
            branch_kept=has_branch,
        )

    def check_limits(self, recorder: Recorder | None = None) -> None:
        """Raise `RunAborted` if the run must end. During a pause, the step of `recorder` waits here."""
        self._raise_if_stopped()
        if recorder and self.state.paused:
            max_wait = self.state.config.max_wait
            deadline = time.time() + (max_wait.seconds if max_wait else _LONGEST_PAUSE_SECONDS)
            recorder.record_event(Phase(name="paused"))
            while self.state.paused:
                if time.time() > deadline:
                    raise RunAborted("stopped", "The pause outlasted max_wait.")
                time.sleep(POLL_SECONDS)
                self._raise_if_stopped()
            recorder.record_event(Phase(name=None))

    def wait_seconds(self, recorder: Recorder, seconds: float, is_limit: bool) -> None:
        """Wait by the wall clock, so that time which a laptop sleeps counts."""
        deadline = time.time() + seconds
        recorder.record_event(WaitStart(seconds=seconds, limit=is_limit))
        try:
            while time.time() < deadline:
                self._raise_if_stopped()
                time.sleep(POLL_SECONDS)
        finally:
            recorder.record_event(WaitEnd())

    def write_files(self, recorder: Recorder, event: Event) -> None:
        """Keep a record's summary and report current."""
        if isinstance(event, End | RoundStart):
            write_summary(recorder.directory, recorder.state)

    def _raise_if_stopped(self) -> None:
        self._read_orders()
        self.processes.raise_if_aborted()
        if self.halt:
            raise self.halt
        if self.state.stopping:
            raise RunAborted("stopped", "Stopped on request. The work so far is kept.")

    def _open_record(self, stack: ExitStack) -> None:
        list(inbox.take_entries(self.directory, ("stop", "interrupt", "pause")))  # meant for a session that has ended
        self.recorder = Recorder(self.directory, self._handle_event, self.processes.clock.take_suspended_seconds)
        stack.callback(self.recorder.writer.close)
        self.opening.pid = os.getpid()
        self.record_event(self.opening)
        self.budget = Budget(self.state, self._raise_if_stopped)
        self.temporary_directory = Path(mkdtemp(prefix="ccl.")).resolve()
        stack.callback(remove_path, self.temporary_directory)
        self.storage = RunStorage(self.repository, self.script, self.recorder, self.processes.marker)
        stack.enter_context(watch_engine(self.processes.marker, self.storage.activity_file, self.temporary_directory))
        stack.enter_context(inhibit_sleep())

    def _handle_event(self, event: Event) -> None:
        self._last_event_time = self.processes.clock.get_seconds()
        self.write_files(self.recorder, event)
        self._notifier.handle_event(event, self.state)
        if self._shows_progress and (lines := format_event(event, self.state, _uses_color())):
            with suppress(OSError):  # a closed terminal must not end the run
                print(*lines, sep="\n", file=sys.stderr, flush=True)

    @contextmanager
    def _monitor_run(self) -> Iterator[None]:
        """Watch the inbox and the clock in a thread."""
        done = threading.Event()

        def monitor() -> None:
            while not done.wait(POLL_SECONDS):
                with suppress(OSError):  # on a full disk, the work itself will fail
                    self._read_orders()
                    self._follow_steps()
                    self.storage.extend_activity()

        thread = threading.Thread(target=monitor, name="ccl-monitor", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def _read_orders(self) -> None:
        """Take the orders for the whole run from the inbox, and apply the time limit."""
        elapsed, remaining = self.processes.clock.get_seconds() - self._last_event_time, self.state.remaining_seconds
        if remaining is not None and self.state.phase != "paused" and elapsed >= remaining:
            self.processes.abort = self.processes.abort or RunAborted("time", "The time limit is used up.")
        for entry in () if self.state.outcome else inbox.take_entries(self.directory, _RUN_ORDERS):
            if entry.kind == "interrupt":
                self.interrupt()
                continue
            for recorder in [self.recorder, *(list(self.steps.values()) if entry.kind == "model" else ())]:
                recorder.record_event(Order(name=cast(OrderName, entry.kind), value=entry.text))

    def _follow_steps(self) -> None:
        """In a plan or a flow: pass messages on to the running tasks, and stop the clock once all steps are paused."""
        if self.state.kind == "task" or self.state.outcome:
            return
        steps = list(self.steps.values())
        tasks = [step for step in steps if step.state.kind == "task"]
        for entry in inbox.take_entries(self.directory, (inbox.PENDING, "reset")):
            for task in tasks:
                inbox.write_entry(task.directory, entry.kind, entry.text, entry.id)
            if entry.kind == inbox.PENDING and not tasks:
                self.record_event(Message(text=entry.text))
        is_paused = self.state.paused and all(step.state.phase == "paused" for step in steps)
        if is_paused != (self.state.phase == "paused"):
            self.record_event(Phase(name="paused" if is_paused else None))


def write_summary(directory: Path, state: RunState) -> None:
    """Write the summary of `state`, and its report if it has ended. That comes first, so it is never the older."""
    if state.outcome:
        replace_file(directory / REPORT_FILE, render_report(state) + "\n")
    replace_file(directory / SUMMARY_FILE, encode_summary(state) + "\n")


def _uses_color() -> bool:
    return sys.stderr.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM", "dumb") != "dumb"


@contextmanager
def _handle_signals(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    """Send the signals that end a run to `handler`. Only the main thread can."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                    stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
