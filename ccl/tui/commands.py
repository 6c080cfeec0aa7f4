"""What the input line does. Each method may block, and raises CclError to refuse."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal, Protocol

from ccl.api import control
from ccl.api.background import read_config, resume_detached, start_detached
from ccl.api.reports import export_report, get_status, infer_report_format, read_state
from ccl.api.undo import undo_run
from ccl.api.watching import format_cost, list_findings, list_latest_gates, summarize_gates
from ccl.errors import CclError
from ccl.event_log.state import RunState
from ccl.text import format_count, format_duration, format_line, format_usd

_HELP = {
    "/model NAME|auto": "Pin the coder's model, or unpin it",
    "/budget USD|off": "Set the run's budget",
    "/status": "Show where the run is",
    "/pause": "Pause after this phase",
    "/resume": "Resume after a pause or an end",
    "/reset": "Give the coder a fresh context",
    "/cancel [ID]": "Remove pending messages",
    "/stop [now]": "End after this phase, or at once",
    "/export [FILE]": "Save the report and transcript",
    "/undo [ROUND]": "Undo the run's changes",
    "/new GOAL": "Start a separate run",
    "/replay [SPEED]": "Play the run back",
    "/help": "Show this list",
    "/quit": "Close the view; the run continues",
}
COMMAND_NAMES = [usage.split()[0] for usage in _HELP]
_DEFAULT_REPLAY_SPEED = 5.0
# Words that must not start a run and spend money.
_ALIASES = dict.fromkeys(("q", ":q", "quit", "exit", "/exit"), "/quit") | dict.fromkeys(("?", "help"), "/help")


class View(Protocol):
    """What the commands need of the screen."""

    root: Path
    directory: Path | None
    state: RunState | None
    status: str

    def show_note(self, text: str) -> None: ...
    def show_run(self, directory: Path, replay_speed: float | None = None) -> None: ...
    def close_view(self) -> None: ...


def accepts_follow_up(state: RunState) -> bool:
    """Whether text resumes this ended run. Otherwise it is the goal of a new one."""
    is_discarded = state.tainted or (state.undone and not state.undone.round)
    return not is_discarded and bool(state.baseline or state.tasks)


class CommandHandler:
    """The commands of one view."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._flags: dict[str, str] = {}  # for the next run that is started here
        self._on_confirm: Callable[[], None] | None = None

    def handle_input(self, text: str, was_running: bool) -> None:
        """Act on a line. `was_running` is whether the run was running when the user started to type it."""
        on_confirm, self._on_confirm = self._on_confirm, None
        command = re.fullmatch(r"(/[A-Za-z]+)(?:\s+(.*))?", _ALIASES.get(text.lower(), text), re.DOTALL)
        if on_confirm and text.lower() in ("y", "yes"):
            on_confirm()
        elif on_confirm and text.lower() in ("", "n", "no"):
            self._view.show_note("Nothing was undone.")
        elif text.lower() in ("y", "n"):
            self._view.show_note("No question is open.")
        elif command and command[1].lower() in COMMAND_NAMES:
            getattr(self, f"_handle_{command[1][1:].lower()}")(command[2] or "")
        elif command:
            raise CclError(f"There is no command {command[1]}. /help lists them. To send it as text, put it in quotes.")
        elif text:
            self._handle_text(text, was_running)

    def _get_directory(self) -> Path:
        if not self._view.directory:
            raise CclError("There is no run yet. Type a goal to start one.")
        return self._view.directory

    def _get_state(self) -> RunState:
        state = None if self._view.status == "replay" else self._view.state
        return state or read_state(self._get_directory())

    def _find_active_directory(self) -> Path | None:
        directory = self._view.directory
        return directory if directory and control.is_active(directory) else None

    def _get_active_directory(self) -> Path:
        if directory := self._find_active_directory():
            return directory
        raise CclError("No run is running.")

    def _handle_text(self, text: str, was_running: bool) -> None:
        if directory := self._find_active_directory():
            control.send_message(directory, text)
        elif was_running:
            raise CclError("The run ended while you typed. Press Enter again to resume it with this text.")
        elif self._view.directory and accepts_follow_up(self._get_state()):
            self._start_run(f"--prompt={text}", resumed=self._view.directory)
        else:
            self._handle_new(text)

    def _start_run(self, *arguments: str, resumed: Path | None = None) -> None:
        self._view.show_note("Starting...")
        root, argv = self._view.root, [*arguments, *(f"{name}={value}" for name, value in self._flags.items())]
        self._view.show_run(resume_detached(root, resumed, argv) if resumed else start_detached(root, argv))
        self._flags.clear()

    def _handle_new(self, goal: str) -> None:
        if not goal:
            raise CclError("Say what the run should do: /new GOAL")
        self._start_run(f"--prompt={goal}")

    def _set_option(self, order: Literal["model", "budget"], flag: str, value: str | float | None) -> None:
        if directory := self._find_active_directory():
            control.send_order(directory, order, value)
        else:
            self._flags[flag] = str(value or "off")
            self._view.show_note(f"The next run gets {flag} {self._flags[flag]}.")

    def _handle_model(self, name: str) -> None:
        if not re.fullmatch(r"\w\S*", name):
            raise CclError("Name one model, such as /model opus, or /model auto to let the loop choose.")
        self._set_option("model", "--coder-model", None if name.lower() == "auto" else name)

    def _handle_budget(self, usd: str) -> None:
        if not usd:
            raise CclError("Give an amount in dollars, such as /budget 5, or /budget off.")
        self._set_option("budget", "--token-budget", read_config(self._view.root, token_budget=usd).token_budget)

    def _handle_status(self, _: str) -> None:
        directory, state = self._get_directory(), self._get_state()
        rows = _list_status_rows(state, get_status(directory, state.outcome))
        lines = [f"  {name:8}{format_line(value, 300)}" for name, value in rows.items() if value]
        lines += [f"  Pending {m.id}: {format_line(m.text, 200)}" for m in control.list_pending_messages(directory)]
        self._view.show_note("\n".join(lines))

    def _handle_pause(self, _: str) -> None:
        control.send_order(self._get_active_directory(), "unpause" if self._get_state().paused else "pause")

    def _handle_resume(self, _: str) -> None:
        if directory := self._find_active_directory():
            control.send_order(directory, "unpause")
        elif (state := self._get_state()).exit_code == 0 and not state.undone:
            raise CclError("The run is done. Type a follow-up to continue it.")
        else:
            self._start_run(resumed=self._get_directory())

    def _handle_reset(self, _: str) -> None:
        control.send_order(self._get_active_directory(), "reset")

    def _handle_cancel(self, message_id: str) -> None:
        count = control.cancel_messages(self._get_directory(), message_id or "all")
        self._view.show_note(f"Cancelled {format_count(count, 'message')}.")

    def _handle_stop(self, when: str) -> None:
        if when.lower().lstrip("-") not in ("", "now"):
            raise CclError("Use /stop to end after this phase, or /stop now.")
        control.stop_run(self._get_active_directory(), now=bool(when))

    def _handle_export(self, name: str) -> None:
        directory = self._get_directory()
        path = Path(name).expanduser() if name else directory / "report.html"
        if name and path.exists():
            raise CclError(f"{name} exists already. Choose another name.")
        report = export_report(self._view.root, directory, infer_report_format(path), with_transcript=True)
        path.write_text(f"{report}\n", "utf-8")
        self._view.show_note(f"Saved {path}")

    def _handle_undo(self, round_text: str) -> None:
        if round_text and not round_text.isdecimal():
            raise CclError("Use /undo to return to the start, or /undo ROUND with a round's number.")
        arguments = (self._view.root, self._get_directory(), int(round_text or 0))
        preview = undo_run(*arguments, dry_run=True)

        def apply_undo() -> None:
            result = undo_run(*arguments)
            notes = [note for note in result.notes if note not in preview.notes]
            self._view.show_note("\n".join([*notes, result.format_confirmation()]))

        self._on_confirm = apply_undo if preview.actions else None
        question = ["Undo? Type y or n."] * bool(preview.actions)
        self._view.show_note("\n".join([preview.format_preview(), *preview.notes, *question]))

    def _handle_replay(self, speed: str) -> None:
        if speed and not (re.fullmatch(r"\d*\.?\d+x?", speed) and float(speed.rstrip("x"))):
            raise CclError("Give a speed above 0, such as /replay 10.")
        self._view.show_run(self._get_directory(), float(speed.rstrip("x") or _DEFAULT_REPLAY_SPEED))

    def _handle_help(self, _: str) -> None:
        self._view.show_note("\n".join(f"  {usage:17}{text}" for usage, text in _HELP.items()))

    def _handle_quit(self, _: str) -> None:
        self._view.close_view()


def _list_status_rows(state: RunState, status: str) -> dict[str, str | None]:
    budget = state.config.token_budget
    return {
        "State": f"{status}, in phase {state.phase}" if status == "running" and state.phase else status,
        "Why": state.reason,
        "Used": f"{format_count(state.iterations, 'round')}, {format_duration(state.seconds)}",
        "Cost": format_cost(state) + (f" of {format_usd(budget)}" if budget else ""),
        "Model": f"{state.model or ''}{' (escalated)' * state.escalated}",
        "Gates": ", ".join(f"{gate.name} {gate.symbol}" for gate in summarize_gates(list_latest_gates(state))),
        "Open": format_count(sum(finding.open for _, finding in list_findings(state)), "finding"),
        "Branch": state.branch,
    }
