"""The input line, with the input history of this repository."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.suggester import SuggestFromList
from textual.widgets import Input

from ccl.text import strip_control_characters

_VERSION = 1
_HISTORY_LIMIT = 200
_NEWLINE = "⏎"


class Prompt(Input):
    """One line, with Up and Down for earlier ones. `file` keeps them; with None they last as long as the view."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("up", "recall(-1)"), Binding("down", "recall(1)")]

    def __init__(self, file: Path | None, commands: Iterable[str]) -> None:
        super().__init__(suggester=SuggestFromList(commands), select_on_focus=False, compact=True)
        self.cursor_blink = False
        self._file = file
        self._history = self._load_history()
        self._history_index = len(self._history)
        self._draft = ""

    def take_text(self) -> str:
        """Clear the line, add it to the history, and return its text."""
        typed, self.value = self.value, ""
        if typed.strip():
            known = self._load_history() or self._history  # another view may have added to the file
            self._history = [*(line for line in known if line != typed), typed][-_HISTORY_LIMIT:]
            self._save_history()
        self._history_index = len(self._history)
        return typed.replace(_NEWLINE, "\n").strip()

    def restore_text(self, text: str) -> None:
        """Offer rejected `text` for another attempt, unless something else is being typed."""
        if not self.value:
            self.insert_text_at_cursor(text.replace("\n", _NEWLINE))

    def action_recall(self, step: int) -> None:
        if self._history_index == len(self._history):
            self._draft = self.value
        self._history_index = min(max(self._history_index + step, 0), len(self._history))
        self.value = [*self._history, self._draft][self._history_index]
        self.cursor_position = len(self.value)

    def _on_paste(self, event: events.Paste) -> None:
        """Input would keep only the first line, so the text is made one line before it gets there."""
        event.text = strip_control_characters(_NEWLINE.join(event.text.splitlines())).expandtabs(4)

    def _load_history(self) -> list[str]:
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads(self._file.read_bytes()) if self._file else {}
            if stored["version"] == _VERSION:
                return [line for line in stored["lines"] if isinstance(line, str)]
        return []

    def _save_history(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.parent.mkdir(mode=0o700, exist_ok=True)
                temporary = self._file.with_suffix(f".{os.getpid()}")
                temporary.write_text(json.dumps({"version": _VERSION, "lines": self._history}))
                temporary.replace(self._file)
