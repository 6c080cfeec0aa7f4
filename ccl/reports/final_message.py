"""The last lines that a run prints."""

from pathlib import Path

from ccl.event_log.state import RunState
from ccl.reports.figures import format_totals
from ccl.reports.next_steps import explain_unchanged_checkout, get_next_command
from ccl.text import strip_control_characters, truncate_text


def format_final_message(state: RunState) -> str:
    """Return the outcome, where the work is, and the next command."""
    obstacle = explain_unchanged_checkout(state)
    rows = {
        "cost": format_totals(state),
        "branch": state.branch if state.branch_kept else "",
        "checkout": obstacle and f"unchanged. {obstacle}",
        "workspace": state.workspace if _is_workspace_relevant(state) else "",
        "report": state.report,
        "next": get_next_command(state),
    }
    heading = f"{state.outcome or 'unfinished'}: {truncate_text(state.reason or '', 2000)}"
    lines = [heading, *(f"  {label:9} {value}" for label, value in rows.items() if value)]
    return strip_control_characters("\n".join(lines))


def _is_workspace_relevant(state: RunState) -> bool:
    if not state.workspace or not Path(state.workspace).exists():
        return False
    return state.exit_code != 0 or any(Path(kept.copy).is_relative_to(state.workspace) for kept in state.kept)
