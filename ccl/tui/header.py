"""The top two lines and the last line of the screen. Text is never read as markup."""

import time
from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from ccl.api.watching import format_cost
from ccl.event_log.state import RunState
from ccl.text import format_count, format_duration, format_line, format_usd

_PHASE_LABELS = {"code": "coding", "commit": "committing", "review": "reviewing"}
_EXIT_COLORS: dict[int | None, str] = {0: "green", 3: "yellow"}
_GAUGE_WIDTH = 8


def render_header(state: RunState | None, status: str, is_wide: bool) -> RenderableType:
    """Return the status and the task, and below them the run's progress and cost."""
    if not state and status == "loading":
        return Text(" loading ", "bold reverse")
    if not state:
        return Group(Text.assemble((" ccl ", "bold reverse"), " No run yet"), Text("Type a goal to start one.", "dim"))
    label, color = _get_badge(state, status)
    title = Text.assemble((f" {label} ", f"bold reverse {color}"), " ", (format_line(state.task.title, 200), "bold"))
    return Group(
        _justify_texts(title, Text(format_line(state.id, 30) * is_wide, "dim")),
        _justify_texts(Text(" · ").join(_list_progress(state, status)), _render_cost(state)),
    )


def render_footer(views: tuple[str, ...], current_view: str, shows_reasoning: bool, is_wide: bool) -> RenderableType:
    """Return the tabs and the key hints."""
    tabs = [(f" {view} ", "bold reverse" if view == current_view else "dim") for view in views]
    hints = {"Tab": "view", "^R": f"{'hide' if shows_reasoning else 'show'} reasoning", "^C": "close"}
    keys = Text("  ").join(Text.assemble((key, "bold"), (f" {text}", "dim")) for key, text in hints.items())
    return _justify_texts(Text.assemble(*tabs), keys if is_wide else Text())


def _get_badge(state: RunState, status: str) -> tuple[str, str]:
    if status == "running":
        pause_label = "paused" if state.phase == "paused" else "pausing"
        conditions = {"stopping": state.stopping, pause_label: state.paused, "waiting": bool(state.wait)}
        return next(((label, "yellow") for label, holds in conditions.items() if holds), (status, "cyan"))
    if status == "replay":
        return status, "magenta"
    return ("undone", "magenta") if state.undone else (status, _EXIT_COLORS.get(state.exit_code, "red"))


def _list_progress(state: RunState, status: str) -> Iterator[Text]:
    is_live = status in ("running", "replay") and not state.outcome
    now = time.time() if status == "running" else state.updated
    if is_live and state.wait:
        cause = "usage limit: resumes" if state.wait.limit else "API error: next try"
        yield Text(f"{cause} in {_format_countdown(state.wait.until - now)}", "bold yellow")
    elif state.tasks:
        yield Text(f"{sum(task.state == 'done' for task in state.tasks)}/{len(state.tasks)} tasks done")
    elif state.kind != "task":
        yield Text(format_count(len(state.steps), "step"))
    elif not is_live:
        yield Text(format_count(state.iterations, "round"))
    else:
        if state.iterations:
            yield Text(f"round {state.iterations}/{state.config.iterations}")
        yield Text(format_line(_PHASE_LABELS.get(state.phase or "", state.phase or "starting"), 20), "cyan")
    if state.model:
        yield Text.assemble(format_line(state.model, 30), (" ↑escalated" * state.escalated, "bold yellow"))
    is_counting = is_live and state.phase != "paused"
    yield Text(format_duration(state.seconds + max(now - state.updated, 0) * is_counting), "dim")


def _format_countdown(seconds: float) -> str:
    minutes, remainder = divmod(max(round(seconds), 0), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{remainder:02}"


def _render_cost(state: RunState) -> Text:
    cost, budget = Text(format_cost(state), "bold"), state.config.token_budget
    if not budget:
        return cost
    share = state.cost_usd / budget
    width = min(round(share * _GAUGE_WIDTH), _GAUGE_WIDTH)
    color = "red" if share >= 1 else "yellow" if share >= 0.8 else "green"
    return Text.assemble(
        cost, f" of {format_usd(budget)} ", ("━" * width, color), ("─" * (_GAUGE_WIDTH - width), "dim")
    )


def _justify_texts(left: Text, right: Text) -> Table:
    row = Table.grid(expand=True, padding=(0, 1))
    row.add_column(ratio=1, no_wrap=True)
    row.add_column(justify="right", no_wrap=True)
    row.add_row(left, right)
    return row
