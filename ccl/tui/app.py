"""The screen of `ccl watch`. Whatever blocks runs in a thread, which passes its result back to the app."""

import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from rich.terminal_theme import TerminalTheme
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import ContentSwitcher, Input, Markdown, Static

from ccl.api.control import list_active_runs, list_pending_messages
from ccl.api.reports import create_markdown_parser, render_report
from ccl.api.watching import ActivityLine, LineKind, Update, follow_run, get_input_history_path, read_diff
from ccl.errors import CclError
from ccl.event_log.state import RunState
from ccl.text import strip_control_characters
from ccl.tui.commands import COMMAND_NAMES, CommandHandler, accepts_follow_up
from ccl.tui.header import render_footer, render_header
from ccl.tui.lines import LineView
from ccl.tui.prompt import Prompt
from ccl.tui.sidebar import render_sidebar
from ccl.tui.views import render_activity_line, render_diff

_VIEWS = ("activity", "diff", "report")
_LINE_LIMIT = 3_000
_WIDE_COLUMN_COUNT = 70  # from this width on, there is room for the sidebar, the run's id and the key hints
_PLACEHOLDERS = {"running": "Steer the coder, or /help", "replay": "Esc skips to the end", "loading": ""}
_COLORS = [
    *((17, 20, 24), (246, 124, 120), (76, 194, 115), (226, 171, 61)),
    *((92, 155, 245), (190, 155, 245), (86, 190, 214), (228, 232, 237)),
]


class WatchApp(App[None]):
    """Shows one run at a time, and takes text and commands for it."""

    CSS_PATH = "app.tcss"
    TITLE = "ccl watch"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "cycle_view(1)", priority=True),
        Binding("shift+tab", "cycle_view(-1)", priority=True),
        Binding("pageup", "scroll_page(-1)", priority=True),
        Binding("pagedown", "scroll_page(1)", priority=True),
        Binding("ctrl+r", "toggle_reasoning", priority=True),
        Binding("ctrl+c", "quit", priority=True),
        Binding("escape", "escape"),
    ]

    def __init__(self, root: Path, directory: Path | None, replay_speed: float | None = None) -> None:
        # Without this, Textual answers NO_COLOR with shades of grey.
        super().__init__(ansi_color=bool(os.environ.get("NO_COLOR")))
        self.ansi_theme_dark = TerminalTheme(_COLORS[0], _COLORS[7], _COLORS, [(62, 70, 82), *_COLORS[1:]])
        self.root, self.directory = root, directory
        self.state: RunState | None = None
        self.status = "loading" if directory else ""
        self._replay_speed = replay_speed
        self._lines: deque[ActivityLine] = deque(maxlen=_LINE_LIMIT)
        self._rendered_line_count = 0
        self._shows_reasoning = True
        self._view = _VIEWS[0]
        self._render_keys: dict[str, object] = {}  # for each view, the inputs of its last rendering
        self._was_running = False  # when the user started to type
        self._stop_following = threading.Event()
        self._commands = CommandHandler(self)
        self._command_executor, self._render_executor = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._prompt = Prompt(get_input_history_path(root), COMMAND_NAMES)
        self._activity, self._diff = LineView("activity", auto_scroll=True), LineView("diff")
        self._report = Markdown(parser_factory=create_markdown_parser, open_links=False)
        self._heading, self._sidebar, self._keys = Static(id="heading"), Static(), Static(id="keys")

    def compose(self) -> ComposeResult:
        yield self._heading
        with Horizontal(id="body"):
            with ContentSwitcher(initial=self._view):
                yield self._activity
                yield self._diff
                yield VerticalScroll(self._report, id="report", can_focus=False)
            yield VerticalScroll(self._sidebar, id="sidebar", can_focus=False)
        yield Horizontal(Static(">", id="prompt-symbol"), self._prompt, id="line")
        yield self._keys

    def on_mount(self) -> None:
        self._prompt.focus()
        self.set_interval(1, self._handle_tick)
        if self.directory:
            self._start_following(self.directory, self._replay_speed)
        self._draw_screen()

    def _handle_tick(self) -> None:
        if self.status == "running":
            self._draw_screen()
        elif not self.directory:
            self._render_executor.submit(self._report_errors, self._attach_to_new_run)

    def _attach_to_new_run(self) -> None:
        with suppress(CclError):
            if (active := list_active_runs(self.root)) and not self.directory:
                self.show_run(active[0])

    def on_unmount(self) -> None:
        self._stop_following.set()
        self._render_executor.shutdown(wait=False, cancel_futures=True)
        self._command_executor.shutdown(wait=False)

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw_screen)

    def show_note(self, text: str) -> None:
        """Add a note to the activity. Any thread may call this."""
        self.call_later(self._add_note, "note", text)

    def show_run(self, directory: Path, replay_speed: float | None = None) -> None:
        """Show the run in `directory`. Any thread may call this."""
        is_shown = directory == self.directory and not replay_speed and self.status != "replay"
        self.directory = directory
        if not is_shown:
            self.call_later(self._start_following, directory, replay_speed)

    def close_view(self) -> None:
        """Exit the app. Any thread may call this."""
        self.call_later(self.exit)

    def _start_following(self, directory: Path, replay_speed: float | None) -> None:
        self._stop_following.set()
        self._stop_following = stop = threading.Event()
        self.state, self.status = None, "loading"
        self._lines.clear()
        self._activity.replace_lines([])

        def forward_updates() -> None:
            for update in follow_run(directory, stop, color=True, speed=replay_speed):
                self.call_later(self._apply_update, stop, update)

        threading.Thread(target=self._report_errors, args=(forward_updates,), daemon=True).start()

    def _report_errors(self, function: Callable[[], None], typed_text: str = "") -> None:
        """An expected error is a line on the screen. A bug closes the view with its traceback."""
        try:
            function()
        except (CclError, OSError) as error:
            self.call_later(self._add_note, "error", str(error))
            self.call_later(self._prompt.restore_text, typed_text)
        except Exception as error:
            self.call_later(_raise_error, error)

    def _apply_update(self, stop: threading.Event, update: Update) -> None:
        if not stop.is_set():
            self.state, self.status = update.state, update.status
            self._add_lines(update.lines)
            self._draw_screen()

    def _add_note(self, kind: LineKind, text: str) -> None:
        self._add_lines([ActivityLine(kind, strip_control_characters(text))])
        self._select_view(_VIEWS[0])
        self._activity.scroll_end(animate=False, x_axis=False)

    def _add_lines(self, lines: list[ActivityLine]) -> None:
        self._lines += lines
        self._rendered_line_count += len(lines)
        if self._rendered_line_count > 2 * _LINE_LIMIT:
            self._rebuild_activity()
        else:
            self._activity.append_lines(map(render_activity_line, filter(self._is_visible, lines)))

    def _rebuild_activity(self) -> None:
        self._rendered_line_count = len(self._lines)
        self._activity.replace_lines(map(render_activity_line, filter(self._is_visible, self._lines)))

    def _is_visible(self, line: ActivityLine) -> bool:
        return self._shows_reasoning or line.kind != "reasoning"

    def _draw_screen(self) -> None:
        is_wide = self.size.width >= _WIDE_COLUMN_COUNT
        self._heading.update(render_header(self.state, self.status, is_wide), layout=False)
        self._keys.update(render_footer(_VIEWS, self._view, self._shows_reasoning, is_wide), layout=False)
        self._prompt.placeholder = self._get_placeholder()
        for sidebar in self.query("#sidebar"):
            sidebar.display = bool(self.state) and self._view == _VIEWS[0] and is_wide
        if self.state and self._view == _VIEWS[0]:
            self._sidebar.update(render_sidebar(self.state, self.status, self._list_messages(), self.size.height - 4))
        elif self.state:
            self._draw_view(self.state, self._view)

    def _list_messages(self) -> list[str]:
        with suppress(OSError):
            if self.directory and self.status != "replay":
                return [message.text for message in list_pending_messages(self.directory)]
        return []

    def _get_placeholder(self) -> str:
        if self.status in _PLACEHOLDERS:
            return _PLACEHOLDERS[self.status]
        if self.state and accepts_follow_up(self.state):
            return "Type a follow-up to resume this run, /new GOAL, or /help"
        return "Type a goal to start a run, or /help"

    def _draw_view(self, state: RunState, view: str) -> None:
        """The diff and the report are rendered only while they are visible, and only when the run has changed."""
        is_coding = self.status == "running" and state.phase == "code"
        edited_paths = state.last_round.written if is_coding and state.last_round else []
        key: list[object] = [self.directory, state.tree, state.head, state.phase, self.status, state.undone]
        key += [step.outcome for step in state.steps.values()]
        key += [state.updated] if edited_paths and view == "diff" else []
        if self._render_keys.get(view) == key:
            return
        self._render_keys[view] = key

        def render_view() -> None:
            if self._render_keys[view] is not key:  # a later rendering is queued
                return
            if view == "diff":
                self.call_later(self._diff.replace_lines, list(render_diff(read_diff(self.root, state, edited_paths))))
            else:
                self.call_later(self._report.update, render_report(state))

        self._render_executor.submit(self._report_errors, render_view)

    def _select_view(self, view: str) -> None:
        self._view = self.query_one(ContentSwitcher).current = view
        self._draw_screen()

    def on_input_changed(self, event: Input.Changed) -> None:
        self._was_running = bool(event.value) and (self._was_running or self.status == "running")

    def on_input_submitted(self) -> None:
        text, was_running, self._was_running = self._prompt.take_text(), self._was_running, False
        if text:
            self._add_note("input", f"> {text}")
        self._command_executor.submit(self._report_errors, lambda: self._commands.handle_input(text, was_running), text)

    def action_cycle_view(self, step: int) -> None:
        self._select_view(_VIEWS[(_VIEWS.index(self._view) + step) % len(_VIEWS)])

    def action_scroll_page(self, step: int) -> None:
        view = self.query_one(f"#{self._view}")
        view.scroll_relative(y=step * (view.size.height - 1), animate=False)

    def action_toggle_reasoning(self) -> None:
        self._shows_reasoning = not self._shows_reasoning
        self._rebuild_activity()
        self._draw_screen()

    def action_escape(self) -> None:
        if self.directory and self.status == "replay":
            self._start_following(self.directory, None)
        else:
            self._prompt.value = ""


def _raise_error(error: Exception) -> None:
    raise error
