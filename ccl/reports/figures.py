"""Formats the figures of a run, as progress lines and reports share them."""

from ccl.event_log.events import TestTally
from ccl.event_log.state import RunState
from ccl.text import format_count, format_duration, format_usd


def format_cost(state: RunState) -> str:
    """Return the cost so far, with a tilde while any part of it is an estimate."""
    is_call_estimated = state.call is not None and state.call.request_usd is not None
    return format_usd(state.cost_usd, state.cost_estimated or is_call_estimated)


def format_totals(state: RunState) -> str:
    """Return the cost, the round count and the duration."""
    cost = format_cost(state)
    if state.cost_unknown:
        cost += " (a provider's cost is unknown, and was estimated)"
    elif state.cost_estimated:
        cost += " (partly estimated)"
    rounds = [format_count(state.iterations, "round")] if state.iterations else []
    return ", ".join([cost, *rounds, format_duration(state.seconds, tenths=True)])


def format_tally(tests: TestTally | None) -> str:
    """Return the nonzero test counts, or "" if the runner names no tests."""
    if tests is None or tests.ran is None:
        return ""
    if tests.ran == tests.skipped == 0:
        return "no tests"
    counts = {"passed": tests.passed, "failed": tests.failed, "skipped": tests.skipped, "flaky": tests.flaky}
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count)
