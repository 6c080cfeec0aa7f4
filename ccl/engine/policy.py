"""The one policy: what follows a round. Pure functions of the run's state, whatever `loop.sh` did or skipped."""

from typing import Any, NamedTuple

from ccl.config.options import Config
from ccl.engine.stalls import find_repeated_denials, find_stall, is_struggling
from ccl.event_log.state import Round, RunState
from ccl.text import format_count


class RunResult(NamedTuple):
    """How a run ends. `answer` is kept in its summary."""

    outcome: str
    reason: str
    answer: Any = None


class NextRound(NamedTuple):
    """The run goes on. `needs_advice`: the supervisor should be called first."""

    escalated: bool = False
    needs_advice: bool = False


def decide_next(state: RunState, can_pay: bool = True) -> RunResult | NextRound:
    """Return the outcome that the evidence about the current commit supports, or that another round is due."""
    current = state.last_round
    if state.last_call and state.last_call.termination == "limit":
        return RunResult("limit", "A usage limit was reached, and loop.sh did not wait for its reset.")
    if not current:
        return _plan_round(state)
    if not current.coder or not current.commit:
        return _report_skipped_step("code")
    if current.coder.status == "blocked":
        if _has_new_round(state) and not (current.coder.wants_help and _may_escalate(state)):
            return RunResult("blocked", f"The coder cannot go on: {current.coder.summary}")
        return _plan_round(state)
    if not current.commit.ok or state.has_undelivered_message:
        return _plan_round(state)
    if _is_idle(state):
        if _has_new_round(state) and state.config.zero_diff_halt and current.coder.finished:
            return RunResult("no-change", f"The coder changed nothing. It said: {current.coder.summary}")
        return _plan_round(state)
    if _has_failed(state, current):
        return _plan_round(state)
    if skipped := _find_skipped_step(state, current):
        return _report_skipped_step(skipped)
    continues = not state.config.stop_on_pass and state.iterations < state.config.iterations and can_pay
    return (
        NextRound()
        if continues and (current.commit.changed or not state.config.zero_diff_halt)
        else _classify_success(state, current)
    )


def is_ready_for_gates(state: RunState) -> bool:
    """Whether the current round has a commit that is worth judging."""
    current = state.last_round
    if not (current and current.coder and current.commit and current.commit.ok):
        return False
    return current.coder.status != "blocked" and not state.has_undelivered_message and not _is_idle(state)


def is_ready_for_review(state: RunState) -> bool:
    """Whether nothing has failed yet, so that a review is worth its cost."""
    if not is_ready_for_gates(state):
        return False
    current = state.rounds[-1]
    return not (current.failed_gates or (current.proof and not current.proof.passed) or _has_new_test_changes(state))


def get_stronger_model(config: Config) -> str | None:
    """Return the model after `config.model` in the escalation order, unless the coder's is pinned."""
    order = config.escalation
    return order[order.index(config.model) + 1] if config.model in order[:-1] and not config.coder.model else None


def _has_new_round(state: RunState) -> bool:
    """A round that the user has answered by resuming does not end the run a second time."""
    return state.iterations > state.resumed_round_count


def _is_idle(state: RunState) -> bool:
    """Whether the tree is untouched, and nothing is known to fail on it."""
    proof, baseline = state.rounds[-1].proof, state.baseline.gates if state.baseline else []
    passed_before = not state.task.checks and all(gate.ok or gate.name == "lint" for gate in baseline)
    return state.tree == state.start_tree and (passed_before or bool(proof and proof.passed))


def _has_failed(state: RunState, current: Round) -> bool:
    if not is_ready_for_review(state):
        return True
    if state.config.review:
        return bool(state.review and not state.review.passed)
    return not (current.coder and current.coder.finished)


def _has_new_test_changes(state: RunState) -> bool:
    """Whether the coder has not yet been asked about some change to the tests."""
    *earlier, current = state.rounds
    asked = {glob for each in earlier if each.proof for glob in each.proof.accept}
    return bool(current.proof and not current.adopted and set(current.proof.accept) - asked)


def _find_skipped_step(state: RunState, current: Round) -> str | None:
    """Return a step whose evidence the final commit lacks. One that failed on an earlier commit is needed again."""
    if not current.proof or current.proof.tree != state.tree:
        return "gates"
    latest = {gate.name: gate for each in state.rounds for gate in each.added_gates}
    if name := next((name for name, gate in latest.items() if not gate.ok), None):
        return f"gate {name}"
    if not state.config.review:
        return None
    if agent := next((finding.agent for finding in state.findings if finding.is_blocking and finding.agent), None):
        return f"review --agent {agent}"
    return None if state.review and not any(finding.is_blocking for finding in state.findings) else "review"


def _report_skipped_step(step: str) -> RunResult:
    return RunResult("error", f"loop.sh did not run `run_step {step}` on the final commit, so nothing is verified.")


def _classify_success(state: RunState, current: Round) -> RunResult:
    config, test_gate = state.config, current.test_gate
    if current.proof and current.proof.accept:
        return RunResult("tests-changed", "The tests pass, but only as this run changed them.")
    if config.tests and not test_gate:
        return RunResult("untested", "No test command is set, so nothing proves the change.")
    if config.tests and test_gate and test_gate.tests and test_gate.tests.ran == 0:
        return RunResult("untested", "The test command ran no tests, so nothing proves the change.")
    if config.tests and config.review:
        return RunResult("verified", "The gates pass, the tests are intact, and the review passed.")
    return RunResult("approved", "Every check that is switched on passes.")


def _may_escalate(state: RunState) -> bool:
    was_escalated = state.last_round and state.last_round.escalated
    return not was_escalated and bool(state.config.supervisor_enabled or get_stronger_model(state.config))


def _plan_round(state: RunState) -> RunResult | NextRound:
    """Return another round, unless that would be futile or over the limit."""
    current = state.last_round
    if not current:
        return NextRound()
    if rules := find_repeated_denials(state):
        return RunResult("blocked", f"The coder keeps needing what it may not run: {', '.join(rules)}.")
    if not _may_escalate(state) and (stall := find_stall(state)):
        return RunResult("stuck", stall)
    if _has_new_round(state) and current.advice and current.advice.needs_author:
        return RunResult("blocked", f"The supervisor says: {current.advice.cause} {current.advice.advice}")
    if state.iterations >= state.config.iterations:
        rounds = f"Not done after {format_count(state.iterations, 'round')}."
        return RunResult("iterations", "The change does not pass as it is." if current.adopted else rounds)
    if not is_struggling(state):
        return NextRound()
    # Two pieces of advice in a row that did not help are enough.
    had_enough_advice = current.advice or sum(bool(each.advice) for each in state.rounds[-3:-1]) == 2
    return NextRound(escalated=True, needs_advice=state.config.supervisor_enabled and not had_enough_advice)
