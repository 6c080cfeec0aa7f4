"""What a person needs after a run: why their checkout is unchanged, and the command to type next."""

import math
from shlex import quote

from ccl.event_log.state import RunState


def explain_unchanged_checkout(state: RunState) -> str:
    """Return why the run's work is not in the user's checkout, or "" if it is, or if there is no work."""
    has_work = (
        state.checkpoint or state.head != state.base or state.tree not in (state.first_tree, state.delivered_tree)
    )
    if state.is_delivered or state.undone or not has_work:
        return ""
    if state.delivery:
        return state.delivery.obstacle
    if state.config.worktree:
        return "--worktree never changes it."
    return f"Work is delivered only on exit {'0' if state.config.commit else '0 or 3'}."


def get_next_command(state: RunState) -> str:
    """Return the command to type next, or "" if there is none."""
    if state.tainted:
        return ""
    if state.undone:
        return f"git log -p {quote(state.undone.ref)}"
    if state.outcome == "planned":
        path = state.answer.get("path") if isinstance(state.answer, dict) else None
        return f"{state.program} {quote(path)}" if path else ""
    if state.outcome in ("answered", "partial") and state.tree == state.first_tree:
        return ""
    if state.exit_code == 0 or state.outcome == "untested":
        return _get_git_command(state)
    if state.outcome == "setup" and not state.baseline and not state.steps:
        return ""
    return f"{state.program} --resume {state.id} {_get_resume_flags(state)}".rstrip()


def _get_git_command(state: RunState) -> str:
    branch = quote(state.branch)
    if state.head == state.base:
        if state.checkpoint and not state.is_delivered:
            return f"git add --update && git cherry-pick --no-commit {branch}"
        return "" if state.existing else "git status"
    if not state.is_delivered:
        return f"git merge {branch}"
    if not state.base:
        return f"git log -p {branch}"
    if state.from_branch == state.branch:
        return f"git log -p {state.base[:12]}.."
    if not state.from_branch:
        return f"git diff {state.base[:12]} {branch}"
    return f"git switch {quote(state.from_branch)} && git merge {branch}"


def _get_resume_flags(state: RunState) -> str:
    current = state.last_round
    match state.outcome:
        case "tests-changed" if current and current.proof and current.proof.interference:
            return "--prompt 'your advice'"
        case "tests-changed" if globs := (current.proof.accept if current and current.proof else state.accept):
            return f"--may-change-tests {quote(','.join(globs))}"
        case "iterations":
            return f"--iterations {(state.iterations if state.kind == 'task' else state.config.iterations) + 10}"
        case "budget":
            return f"--token-budget {math.ceil(state.cost_usd * 2)}"
        case "time":
            return f"--time-limit {math.ceil(state.seconds / 30)}"
        case _ if state.kind == "plan" and _has_only_known_failures(state.steps.get(state.judged or "")):
            return "--allow-known-failures"
        case "blocked" if current and current.denied:
            return " ".join(f"--coder-allow {quote(rule)}" for rule in current.denied)
        case "stuck" if _has_only_known_failures(state):
            return "--allow-known-failures"
        case "blocked" | "no-change" | "stuck":
            return "--prompt 'your answer or advice'"
    return ""


def _has_only_known_failures(state: RunState | None) -> bool:
    gate = state.last_round.test_gate if state and state.last_round else None
    return bool(gate and gate.tests and gate.tests.only_known)
