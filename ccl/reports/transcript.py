"""The conversations of a run, from the prompts and streams in its record."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ccl.event_log.events import Json
from ccl.event_log.log import EVENTS_FILE
from ccl.text import strip_control_characters

_TOOL_TEXT_LIMIT = 4_000


class Entry(NamedTuple):
    """One message or tool call. `tool` is the name of the tool that was called, or that answered."""

    kind: Literal["prompt", "text", "reasoning", "tool", "result", "error", "answer"]
    text: str
    tool: str = ""

    @property
    def label(self) -> str:
        """The source of the entry."""
        labels = {"text": "Model", "tool": self.tool, "result": f"{self.tool} gave", "error": f"{self.tool} failed"}
        return labels.get(self.kind, self.kind.title())


class Call(NamedTuple):
    """One start of claude. `step` is "" in a run that has no steps."""

    step: str
    round: int
    role: str
    entries: list[Entry]

    @property
    def title(self) -> str:
        """Its step, round and role."""
        return ", ".join(filter(None, [self.step, f"round {self.round}" * bool(self.round), self.role]))


def read_transcript(directory: Path) -> list[Call]:
    """Return every call of a run, and of its steps in the order in which they started."""
    steps = sorted(directory.glob("steps/*/"), key=_read_start_time)
    return [*_read_calls(directory, ""), *(call for step in steps for call in _read_calls(step, step.name))]


def _read_start_time(step: Path) -> float:
    try:
        with (step / EVENTS_FILE).open("rb") as events:
            return float(json.loads(events.readline())["time"])
    except (OSError, ValueError, KeyError, TypeError):
        return 0


def _read_calls(record: Path, step: str) -> Iterator[Call]:
    names = (re.fullmatch(r"(\d*)-(.+)-(\d+)", path.stem) for path in record.glob("calls/*.prompt"))
    for name in sorted(filter(None, names), key=lambda name: int(name[3])):
        prompt = (record / f"calls/{name[0]}.prompt").read_text("utf-8", "replace")
        entries = [
            Entry("prompt", strip_control_characters(prompt).strip()),
            *_read_stream(record / f"calls/{name[0]}.jsonl"),
        ]
        yield Call(step, int(name[1] or 0), name[2], entries)


def _read_stream(path: Path) -> Iterator[Entry]:
    tools: dict[str, str] = {}
    for block in _read_blocks(path):
        kind = block.get("type")
        if kind == "tool_use":
            name = tools[str(block.get("id"))] = strip_control_characters(str(block.get("name")))
            text = _format_tool_input(block.get("input"))
            yield (
                Entry("answer", text) if name == "StructuredOutput" else Entry("tool", _truncate_tool_text(text), name)
            )
        elif kind == "tool_result":
            name = tools.get(str(block.get("tool_use_id")), "A tool")
            if name != "StructuredOutput" or block.get("is_error"):
                yield Entry(
                    "error" if block.get("is_error") else "result", _truncate_tool_text(_get_block_text(block)), name
                )
        elif kind in ("text", "thinking") and (text := strip_control_characters(str(block.get(kind) or "")).strip()):
            yield Entry("reasoning" if kind == "thinking" else "prompt" if block.get("by_user") else "text", text)


def _read_blocks(path: Path) -> Iterator[Json]:
    """A line that is not a message is skipped: a stream may be torn, or have a warning in it."""
    if not path.exists():
        return
    with path.open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            try:
                message = json.loads(line)
                yield from [{**block, "by_user": message["type"] == "user"} for block in message["message"]["content"]]
            except (ValueError, KeyError, TypeError):
                continue


def _get_block_text(block: Json) -> str:
    content = block.get("content") or block.get("text") or ""
    if isinstance(content, list):
        return "\n".join(_get_block_text(part) or f"[{part.get('type')}]" for part in content if isinstance(part, dict))
    return str(content)


def _format_tool_input(values: Any) -> str:
    """Strings stay as they are, since JSON would put a whole file on one line."""
    lines = []
    for name, value in values.items() if isinstance(values, dict) else ():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        lines.append(f"{name}:\n{text}" if "\n" in text else f"{name}: {text}")
    return strip_control_characters("\n".join(lines))


def _truncate_tool_text(text: str) -> str:
    excess = len(text) - _TOOL_TEXT_LIMIT
    return strip_control_characters(text[:_TOOL_TEXT_LIMIT]).rstrip() + (
        f"\n[{excess:,} more characters]" if excess > 0 else ""
    )
