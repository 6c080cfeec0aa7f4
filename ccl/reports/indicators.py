"""The verdict and the key figures at the top of the HTML page."""

from pathlib import Path
from typing import NamedTuple

from ccl.event_log.events import Proof
from ccl.event_log.state import RunState
from ccl.git import Git
from ccl.reports.checks import Level, get_judged_state, get_test_tally, list_latest_gates, summarize_gates
from ccl.text import format_count, format_duration, format_usd

_ANSWER_HEADLINES = {"answered": "Answered", "planned": "The plan is ready", "partial": "Answered in part"}


class Indicator(NamedTuple):
    """A short result, whose `level` decides its color."""

    level: Level
    headline: str
    detail: str = ""


def build_verdict(root: Path, state: RunState, status: str) -> Indicator:
    """Return whether the work can be merged."""
    reason = state.reason or ""
    if state.undone:
        return Indicator("neutral", "Undone", f"The run's work was reverted, and is kept in {state.undone.ref}.")
    if status == "running":
        return Indicator("neutral", "Not yet: still running", "This page shows the run so far.")
    if headline := _ANSWER_HEADLINES.get(status):
        return Indicator("warning" if state.exit_code else "success", headline, reason)
    if state.kind in ("flow", "planning"):
        return Indicator("failure", "Not finished", reason)
    if state.exit_code not in (0, 3):
        return Indicator("failure", "Not ready to merge", reason or "The run's process ended without an outcome.")
    if state.exit_code == 3:
        return Indicator("warning", "Look before you merge", reason)
    if tip := _find_unjudged_tip(Git(root), state):
        detail = f"{reason} That holds for {state.head:.7}; {state.branch} is at {tip:.7}."
        return Indicator("warning", "The branch has moved on", detail)
    if status == "approved":
        return Indicator("warning", "Passed, with a check switched off", reason)
    return Indicator("success", "Ready to commit" if state.head == state.base else "Ready to merge", reason)


def _find_unjudged_tip(git: Git, state: RunState) -> str:
    if state.head == state.base or not git.resolve_object(state.head):
        return ""
    tip = git.resolve_object(f"refs/heads/{state.branch}")
    return "" if tip == state.head else tip


def build_indicators(state: RunState) -> dict[str, Indicator]:
    """Return the key figures by their label."""
    totals = {"Cost": _summarize_cost(state)}
    if state.kind in ("flow", "planning"):
        return totals
    if tasks := state.tasks:
        done_count = sum(task.state == "done" for task in tasks)
        level: Level = "success" if done_count == len(tasks) else "failure"
        totals = {"Tasks": Indicator(level, f"{done_count:,} of {len(tasks):,}", "done"), **totals}
    judged = get_judged_state(state)
    proof = next((each.proof for each in reversed(judged.rounds) if each.proof), None)
    gates = tests = Indicator("warning", "Not run", "on this version")
    if proof and proof.tree == judged.tree:
        gates, tests = _summarize_gates(judged), _summarize_tests(judged, proof)
    return {"Gates": gates, "Tests": tests, "Review": _summarize_review(judged), **totals}


def _summarize_cost(state: RunState) -> Indicator:
    budget = f"of {format_usd(state.config.token_budget)}; " if state.config.token_budget else ""
    count = format_count(len(state.steps), "step") if state.steps else format_count(state.iterations, "round")
    detail = f"{budget}{count}, {format_duration(state.seconds)}"
    return Indicator("neutral", format_usd(state.cost_usd, state.cost_estimated), detail)


def _summarize_gates(state: RunState) -> Indicator:
    summaries = summarize_gates(list_latest_gates(state))
    if failed := [summary.name for summary in summaries if summary.level == "failure"]:
        return Indicator("failure", f"{len(failed)} failing", ", ".join(failed))
    names = ", ".join(summary.name + " (advisory)" * (summary.level == "warning") for summary in summaries)
    return Indicator("success", "Passing", names) if summaries else Indicator("warning", "None", "no gate is set")


def _summarize_tests(state: RunState, proof: Proof) -> Indicator:
    gates = [gate for gate in list_latest_gates(state) if (gate.name, gate.trial) == ("test", "gates")]
    tests = get_test_tally(gates)
    if not gates or (tests and not tests.ran and gates[0].ok):
        return Indicator("warning", "None ran", "" if state.config.tests else "switched off")
    if proof.accept:
        return Indicator("warning", "Changed", "they pass only as changed")
    level: Level = "failure" if not gates[0].ok else "warning" if tests and tests.failed else "success"
    if not tests:
        return Indicator(level, "Pass" if gates[0].ok else "Fail", "by exit status alone")
    counts = {"fixed": tests.fixed, "added": tests.added, "flaky": tests.flaky, "skipped": tests.skipped}
    detail = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    return Indicator(level, f"{tests.passed:,} of {tests.passed + tests.failed:,} pass", detail)


def _summarize_review(state: RunState) -> Indicator:
    if not (review := state.review):
        return Indicator("warning", "Not run", "on this version" if state.config.review else "switched off")
    open_count = sum(finding.open for finding in state.findings)
    detail = f"{open_count} open, {len(state.findings) - open_count} closed" if state.findings else "no findings"
    return Indicator("success", "Passed", detail) if review.passed else Indicator("failure", "Rejected", detail)
