"""The sidebar: pending messages, tasks or steps, gates, open findings and the coder's to-do list."""

from collections.abc import Iterator
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from ccl.api.watching import list_findings, list_latest_gates, summarize_gates
from ccl.event_log.state import RunState
from ccl.text import format_line

_LEVEL_COLORS = {"success": "green", "warning": "yellow", "failure": "red"}
_STATUS_SYMBOLS = {
    **dict.fromkeys(("done", "completed"), ("✓", "green")),
    **dict.fromkeys(("running", "in_progress"), ("▸", "cyan")),
    "failed": ("✗", "red"),
    "blocked": ("-", "yellow"),
    "pending": ("·", "dim"),
}


class _Row(NamedTuple):
    symbol: str
    color: str
    text: Text


def render_sidebar(state: RunState, status: str, pending_messages: list[str], height: int) -> RenderableType:
    """Return the sections that have rows."""
    is_live, limit = status in ("running", "replay"), max(height // 3, 3)
    running = [name for name, step in state.steps.items() if is_live and step.kind == "task" and not step.outcome]
    current, suffix = (state.steps[running[-1]], f" of {format_line(running[-1], 16)}") if running else (state, "")
    tasks: list[tuple[str, str]] = [(task.state, f"{task.id}: {task.title}") for task in state.tasks or ()]
    steps = [(_get_step_status(step, is_live), name) for name, step in state.steps.items()]
    messages = [_Row(">", "yellow", Text(format_line(text, 60))) for text in pending_messages]
    sections = {
        "Not yet delivered": _truncate_rows(messages, limit),
        "Tasks" if tasks else "Steps": _list_items(tasks or steps, limit),
        f"Gates{suffix}": list(_list_gates(current, is_live)),
        "Open findings": _truncate_rows(list(_list_open_findings(state)), limit // 2),
        f"To do{suffix}": _list_items([(item.status, item.text) for item in current.todo], limit),
    }
    blocks = [block for title, rows in sections.items() if rows for block in _render_section(title, rows)]
    return Group(*blocks[1:])


def _render_section(title: str, rows: list[_Row]) -> list[RenderableType]:
    table = Table.grid(padding=(0, 1))
    table.add_column(width=1)
    table.add_column(overflow="ellipsis", no_wrap=title in ("Tasks", "Steps"))
    for row in rows:
        table.add_row(Text(row.symbol, row.color), row.text)
    return [Text(), Text(title, "bold"), table]


def _truncate_rows(rows: list[_Row], limit: int, start: int = 0) -> list[_Row]:
    remainder = [_Row("", "", Text(f"and {len(rows) - limit:,} more", "dim"))] * (len(rows) > limit)
    return rows[start : start + limit] + remainder


def _get_step_status(step: RunState, is_live: bool) -> str:
    if not step.outcome:
        return "running" if is_live else "pending"
    return "failed" if step.exit_code else "done"


def _list_items(items: list[tuple[str, str]], limit: int) -> list[_Row]:
    """Of a long list, show the part around the running item, or else around the first that is not done."""
    symbols = [_STATUS_SYMBOLS.get(status, _STATUS_SYMBOLS["pending"]) for status, _ in items]
    ranks = [{"▸": 0, "✗": 1, "✓": 3}.get(symbol, 2) for symbol, _ in symbols]
    start = max(min(ranks.index(min(ranks)) - 1, len(items) - limit), 0) if items else 0
    rows = [
        _Row(symbol, color, Text(format_line(text, 80), "dim" * (symbol == "✓")))
        for (symbol, color), (_, text) in zip(symbols, items, strict=True)
    ]
    return _truncate_rows(rows, limit, start)


def _list_gates(state: RunState, is_live: bool) -> Iterator[_Row]:
    in_progress = is_live and not state.outcome and state.phase in ("gates", "baseline")
    for gate in summarize_gates(state.pending_gates if in_progress else list_latest_gates(state)):
        note = "advisory" if gate.level == "warning" else gate.score
        yield _Row(
            gate.symbol, _LEVEL_COLORS[gate.level], Text.assemble(format_line(gate.name, 20), (f" {note}", "dim"))
        )
    if in_progress:
        yield _Row("▸", "cyan", Text("running"))


def _list_open_findings(state: RunState) -> Iterator[_Row]:
    for step, finding in list_findings(state):
        if finding.open:
            name, color = format_line(f"{step} {finding.id}", 30), "red" if finding.is_blocking else "yellow"
            yield _Row("!", color, Text.assemble((name, color), " ", format_line(finding.problem, 70)))
