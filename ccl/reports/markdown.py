"""The Markdown report of a run."""

from collections.abc import Iterator

from ccl.event_log.state import RunState
from ccl.reports.evidence import list_detail_sections, list_evidence
from ccl.reports.figures import format_totals
from ccl.reports.markup import escape_markdown, format_code, format_code_block, format_code_list, format_section
from ccl.reports.next_steps import explain_unchanged_checkout, get_next_command
from ccl.reports.progress import format_task_line
from ccl.text import format_usd, truncate_text

_FILE_LIMIT = 50


def render_report(state: RunState) -> str:
    """Return the text of `report.md`, without a last newline."""
    judged = state if state.kind == "task" else state.steps.get(state.judged or "")
    task_lines = map(format_task_line, state.tasks or ())
    command = get_next_command(state)
    blocks = [
        f"# {state.outcome or 'unfinished'}: {escape_markdown(state.task.title)}",
        escape_markdown(state.reason or ""),
        _describe_undo(state),
        format_section("Delivery", [_describe_delivery(state)]),
        format_section("Evidence", list_evidence(judged, state.branch) if judged else ()),
        format_section("Tasks", (f"- {line[:4]}{escape_markdown(line[4:])}" for line in task_lines)),
        *_list_details(state),
        format_section("Changed files", [format_code_list(state.files, _FILE_LIMIT)]),
        format_section("Kept copies", _list_kept_copies(state)),
        format_section("Rounds" if state.kind == "task" else "Steps", _list_rounds(state)),
        format_section("Next", [command and format_code_block(command, "sh")]),
    ]
    return "\n\n".join(filter(None, blocks))


def _describe_undo(state: RunState) -> str:
    if undo := state.undone:
        target = f"round {undo.round}" if undo.round else "the start"
        return f"**Undone** to {target}. What was undone is in {format_code(undo.ref)}."
    return ""


def _describe_delivery(state: RunState) -> str:
    if state.outcome and (obstacle := explain_unchanged_checkout(state)):
        location = f"on {format_code(state.branch)}" if state.branch_kept else "in the run's workspace"
        return f"The checkout is unchanged. {escape_markdown(obstacle)} The work is {location}."
    return ""


def _list_details(state: RunState) -> Iterator[str]:
    if state.kind == "task":
        yield from list_detail_sections(state)
    for name, step in state.steps.items():
        if step.kind == "task":
            yield from list_detail_sections(step, f"{escape_markdown(name)}: ")


def _list_kept_copies(state: RunState) -> Iterator[str]:
    files = [kept for each in (state, *state.steps.values()) for kept in each.kept]
    for kept in files[:_FILE_LIMIT]:
        yield f"- {format_code(kept.path)}: {kept.why}. Copy: {format_code(kept.copy) if kept.copy else 'none'}"
    if len(files) > _FILE_LIMIT:
        yield f"- and {len(files) - _FILE_LIMIT} more, listed in summary.json"


def _list_rounds(state: RunState) -> Iterator[str]:
    for each in state.rounds:
        summary = escape_markdown(truncate_text(each.coder.summary, 300)) if each.coder else "cut off"
        yield f"{each.number}. {format_usd(each.cost_usd)}{', escalated' * each.escalated}: {summary}"
    for name, step in state.steps.items():
        yield f"- {escape_markdown(name)}: {step.outcome or 'unfinished'}, {format_totals(step)}"
    yield from ("", f"{format_totals(state)}.")
