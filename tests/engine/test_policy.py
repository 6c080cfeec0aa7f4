"""The policy and the reducer are pure, so they are tested from events alone."""

from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccl.config.options import Config
from ccl.engine.policy import NextRound, decide_next, is_ready_for_gates, is_ready_for_review
from ccl.engine.retries import Retry, decide_retry
from ccl.event_log import events
from ccl.event_log.reducer import apply_event, reduce_events

NO_ESCALATION = {"supervisor": False, "escalation": []}


def record_start(**config):
    yield events.Start(id="run", config=Config().to_record() | config, base="c0", start_tree="start")
    yield events.GateResult(trial="baseline", name="test", command="t", ok=False)
    yield events.BaselineEnd()


def record_call(role, answer=None, termination="answered", denied=(), agent=""):
    yield events.CallStart(role=role, model="m", agent=agent)
    yield events.CallSession(id="s")
    yield events.Usage(usd=0.01)
    yield events.CallResult(termination=termination, answer=answer, total=0.25, denied=list(denied))
    yield events.CallEnd()


def record_work(tree, blocked=False, escalated=False, **options):
    yield events.RoundStart(escalated=escalated)
    yield from record_call("coder", {"status": "blocked" if blocked else "done", "summary": ""}, **options)
    yield events.Commit(ok=True, tree=tree, head=tree)


def record_gates(tree, failure="", accept=(), ran=1, known=False):
    tests = events.TestTally(ran=ran, only_known=known)
    yield events.Phase(name="gates")
    yield events.GateResult(trial="gates", name="test", command="t", ok=not failure, tests=tests)
    yield events.Proof(tree=tree, passed=not failure, signature=failure, accept=list(accept))


def record_round(tree, failure="", accept=(), ran=1, known=False, **options):
    """A round, up to its proof. `failure` is the signature of its failure."""
    return [*record_work(tree, **options), *record_gates(tree, failure, accept, ran, known)]


def record_review(*problems, severity="important", agent=""):
    findings = [{"severity": severity, "problem": problem} for problem in problems]
    return record_call("reviewer", {"verdict": "pass", "findings": findings}, agent=agent)


def record_advice(**fields):
    return record_call("supervisor", {"cause": "c", "advice": "a"} | fields)


def record_added_gate(ok):
    return [events.GateResult(trial="script", name="audit", command="a", ok=ok, signature="" if ok else "z")]


def record_resume(tree):
    return [events.End(outcome="stuck"), events.Resume(config=Config().to_record()), *record_gates(tree, "x")]


def build_state(config, steps):
    return reduce_events([*record_start(**config), *(event for step in steps for event in step)])


def get_next_step(state):
    """What the shipped loop.sh does next, or the outcome."""
    if state.config.review and is_ready_for_review(state) and not state.review:
        return "review"
    decision = decide_next(state)
    if isinstance(decision, NextRound):
        return "supervise" if decision.needs_advice else "round"
    return decision.outcome


work, review, advice, gate = record_round, record_review, record_advice, record_added_gate
TABLE = {
    "nothing yet": ({}, [], "round"),
    "passing": ({}, [work("a")], "review"),
    "failing": ({}, [work("a", "x")], "round"),
    "passed": ({}, [work("a"), review()], "verified"),
    "suggestion": ({}, [work("a"), review("p", severity="suggestion")], "verified"),
    "rejected": ({}, [work("a"), review("p")], "round"),
    "a review is of one tree": ({"stop_on_pass": False}, [work("a"), review(), work("b")], "review"),
    "a rejected tree is not reviewed again": ({}, [work("a"), review("p"), work("a")], "round"),
    "no review": ({"review": False}, [work("a")], "approved"),
    "no review of unfinished work": ({"review": False}, [work("a", termination="turns")], "round"),
    "no tests ran": ({}, [work("a", ran=0), review()], "untested"),
    "tests changed": ({}, [work("a", accept="t")], "round"),
    "asked once": ({}, [work("a", accept="t"), work("a", accept="t"), review()], "tests-changed"),
    "asked about another": ({}, [work("a", accept="t"), work("b", accept="tu")], "round"),
    "blocked": ({}, [work("a", blocked=True)], "blocked"),
    "all undone": ({}, [work("a", "x"), work("start")], "no-change"),
    "no change, continuing": ({"zero_diff_halt": False}, [work("start"), work("start")], "round"),
    "last round": ({"iterations": 1}, [work("a", "x")], "iterations"),
    "the last round is still reviewed": ({"iterations": 1}, [work("a")], "review"),
    "done with the last cent": ({"token_budget": 0.5}, [work("a"), review()], "verified"),
    "same failure twice": ({}, [work("a", "x"), work("b", "x")], "supervise"),
    "advised": ({}, [work("a", "x"), work("b", "x"), advice()], "round"),
    "advice did not help": ({}, [work("a", "x"), work("b", "x"), advice(), work("c", "x", escalated=True)], "stuck"),
    "advised to ask the author": ({}, [work("a", "x"), work("b", "x"), advice(needs_author=True)], "blocked"),
    "no advice that no round could use": ({"iterations": 2}, [work("a", "x"), work("b", "x")], "iterations"),
    "a stronger model first": ({"supervisor": False}, [work(tree, "x") for tree in "abc"], "round"),
    "same finding twice": ({}, [work("a"), review("p"), work("b"), review("p")], "supervise"),
    "same failure thrice": (NO_ESCALATION, [work(tree, "x") for tree in "abc"], "stuck"),
    "thrice, but cut off": ({}, [work(tree, "x", termination="turns") for tree in "abc"], "round"),
    "known failures twice": (NO_ESCALATION, [work(tree, "x", known=True) for tree in "ab"], "stuck"),
    "fewer known failures": ({}, [work(tree, tree, known=True) for tree in "abcde"], "round"),
    "flip": (NO_ESCALATION, [work(tree, tree) for tree in "aba"], "stuck"),
    "restored on request": ({}, [work("a", "x"), work("b", accept="t"), work("a", "x")], "round"),
    "a finding stays while others go": (
        {},
        [work("a"), review("p", "q", "r"), work("b"), review("p", "q"), work("c"), review("p")],
        "round",
    ),
    "denied once": (NO_ESCALATION, [work("a", "x", denied="d"), work("b", "x")], "round"),
    "denied with progress": ({}, [work("a", "x", denied="d"), work("b", "y", denied="d")], "round"),
    "denied without": ({}, [work("a", "x", denied="d"), work("b", "x", denied="d")], "blocked"),
    "a resume allows more rounds": ({}, [*(work(tree, "x") for tree in "abc"), record_resume("c")], "round"),
    "gates skipped": ({}, [record_work("a"), review()], "error"),
    "an added gate fails": ({}, [work("a"), gate(False), review()], "round"),
    "it fails thrice": (NO_ESCALATION, [step for tree in "abc" for step in (work(tree), gate(False))], "stuck"),
    "it is then skipped": ({}, [work("a"), gate(False), work("b"), review()], "error"),
    "it then passes": ({}, [work("a"), gate(False), work("b"), gate(True), review()], "verified"),
    "a second reviewer rejects": ({}, [work("a"), review(), review("p", agent="x")], "round"),
    "its finding outlasts the first": ({}, [work("a"), review("p", agent="x"), work("b"), review()], "error"),
    "it then approves": ({}, [work("a"), review("p", agent="x"), work("b"), review(), review(agent="x")], "verified"),
}  # fmt: skip


@pytest.mark.parametrize(("config", "steps", "expected"), TABLE.values(), ids=TABLE)
def test_policy(config, steps, expected):
    assert get_next_step(build_state(config, steps)) == expected


@pytest.mark.parametrize(
    ("terminations", "expected"),
    [
        (["answered"], None),
        (["turns"], None),
        (["reset"], Retry(0)),
        (["transient"], Retry(2)),
        (["transient"] * 3, Retry(8)),
        (["transient"] * 7, Retry(60)),
        (["transient"] * 8, "error"),
        (["limit"] * 8, "limit"),
        (["crash"] * 3, "error"),
        (["rejected"], "error"),
        (["setup"], "setup"),
    ],
)
def test_retries(terminations, expected):
    calls = [record_call("coder", termination=termination) for termination in terminations]
    decision = decide_retry(build_state({}, [[events.RoundStart()], *calls]))

    assert getattr(decision, "outcome", decision) == expected


rounds = st.fixed_dictionaries(
    {
        "tree": st.sampled_from(["start", "a", "b", "c"]),
        "failure": st.sampled_from(["", "", "x", "y"]),
        "accept": st.sampled_from(["", "", "t"]),
        "ran": st.sampled_from([0, 1, 1]),
        "termination": st.sampled_from(["answered", "answered", "turns"]),
        "findings": st.lists(st.sampled_from("pq"), max_size=2, unique=True),
        "skipped": st.sampled_from(["", "", "", "", "gates", "review"]),
    }
)
switches = ["review", "stop_on_pass", "stop_on_no_progress", "zero_diff_halt", "supervisor"]
configs = st.fixed_dictionaries({"iterations": st.integers(1, 6)} | dict.fromkeys(switches, st.booleans()))


def play_round(state, escalated, tree, termination, findings, skipped, **gates):
    """Yield the events of a loop.sh that may skip a step. The caller applies each before the next is made."""
    yield from record_work(tree, escalated=escalated, termination=termination)
    if skipped != "gates" and is_ready_for_gates(state) and not state.rounds[-1].proof:
        yield from record_gates(tree, **gates)
    if skipped != "review" and get_next_step(state) == "review":
        yield from record_review(*findings)
    if get_next_step(state) == "supervise":
        yield from record_advice()


def play_run(config, scripts):
    state, history = reduce_events(record_start(**config)), [*record_start(**config)]
    while isinstance(decision := decide_next(state), NextRound):
        for event in play_round(state, decision.escalated, **scripts[state.iterations]):
            event.time = len(history)
            apply_event(state, event)
            history.append(event)
    return state, decision, history


@settings(max_examples=300)
@given(configs, st.lists(rounds, min_size=6, max_size=6))
def test_every_run_ends_within_its_limit_and_succeeds_only_with_evidence(config, scripts):
    state, decision, history = play_run(config, scripts)

    assert state.iterations <= config["iterations"]
    if decision.outcome in ("verified", "approved"):
        proof = [event for event in history if isinstance(event, events.Proof)][-1]
        assert (proof.tree, proof.passed, proof.accept) == (state.tree, True, [])
        assert state.tree != "start"
        assert state.rounds[-1].test_gate.tests.ran == 1
        assert (decision.outcome == "verified") == config["review"]
        assert not config["review"] or (state.reviews[""].tree, state.reviews[""].blockers) == (state.tree, [])


@given(st.lists(rounds, min_size=6, max_size=6))
def test_a_record_cut_at_any_event_resumes_with_its_cost_and_rounds(scripts):
    history = play_run({"iterations": 4}, scripts)[2]
    for count in range(3, len(history) + 1):
        before = reduce_events(history[:count])
        after = deepcopy(before)
        apply_event(after, events.Resume(time=9000, config=before.config.to_record()))

        assert after.cost_usd == pytest.approx(sum(each.cost_usd for each in after.rounds))
        assert after.cost_usd > 0 if before.call else after.cost_usd == before.cost_usd
        assert after.cost_estimated or not isinstance(history[count - 1], events.CallStart | events.Usage)
        assert after.seconds == before.seconds, "the time between two sessions is not the run's"
        assert after.iterations == sum(isinstance(event, events.RoundStart) for event in history[:count])
        assert len({finding.id for finding in after.findings}) == len(after.findings) <= 2
