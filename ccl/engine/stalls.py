"""Detects a run that makes no progress. Pure functions of the run's state."""

from collections.abc import Iterator, Sequence

from ccl.event_log.state import Round, RunState


def list_recent_rounds(state: RunState, count: int) -> Sequence[Round]:
    """Return the last `count` rounds since the user last intervened, or none if there are fewer."""
    rounds = state.rounds[state.resumed_round_count :][-count:]
    return rounds if len(rounds) == count else ()


def find_stall(state: RunState) -> str | None:
    """Return why the run is stuck, if it is."""
    return next(_list_stalls(state), None)


def is_struggling(state: RunState) -> bool:
    """Whether the next round needs advice or a stronger model."""
    asks_for_help = any(current.coder and current.coder.wants_help for current in list_recent_rounds(state, 1))
    repeats = _repeats_failure(list_recent_rounds(state, 2)) or _find_lasting_findings(state, 2)
    return bool(asks_for_help or repeats or find_stall(state))


def find_repeated_denials(state: RunState) -> list[str]:
    """Return the rules that the coder lacked in two rounds without progress."""
    rounds = list_recent_rounds(state, 2)
    if rounds and (not _has_changed(rounds[1]) or _have_same_signature(rounds)):
        return [rule for rule in rounds[0].denied if rule in rounds[1].denied]
    return []


def _list_stalls(state: RunState) -> Iterator[str]:
    two, three = list_recent_rounds(state, 2), list_recent_rounds(state, 3)
    if state.config.zero_diff_halt and two and not any(map(_has_changed, two)):
        yield "The coder changed nothing in two rounds."
    if not state.config.stop_on_no_progress:
        return
    if _repeats_failure(two) and all(
        each.test_gate and each.test_gate.tests and each.test_gate.tests.only_known for each in two
    ):
        yield "The same tests still fail as they did before the run."
    if _repeats_failure(three):
        yield "The same failure came three rounds running."
    if three and _returns_to_earlier_tree(*three):
        yield "The coder went back to an earlier version of the change."
    if findings := _find_lasting_findings(state, 3):
        yield f"The reviewer raised {', '.join(findings)} three times running."


def _has_changed(current: Round) -> bool:
    return bool(current.commit and current.commit.changed)


def _get_signature(current: Round) -> str:
    if current.commit and not current.commit.ok:
        return current.commit.signature
    added_gates = (gate.signature for gate in current.gates if gate.trial == "script")
    return "".join([current.proof.signature if current.proof else "", *added_gates])


def _have_same_signature(rounds: Sequence[Round]) -> bool:
    signatures = set(map(_get_signature, rounds))
    return len(signatures) == 1 and "" not in signatures


def _repeats_failure(rounds: Sequence[Round]) -> bool:
    """A coder that was cut off in mid-work is not repeating itself."""
    return _have_same_signature(rounds) and all(each.coder and each.coder.finished for each in rounds)


def _returns_to_earlier_tree(first: Round, second: Round, third: Round) -> bool:
    """Restoring tests that the second round changed is no stall."""
    is_same = first.commit and third.commit and first.commit.tree == third.commit.tree
    return bool(is_same and _has_changed(third) and not (second.proof and second.proof.accept))


def _find_lasting_findings(state: RunState, count: int) -> list[str]:
    """Return the findings that the last `count` reviews all raised, while their number did not fall."""
    rounds = state.rounds[state.resumed_round_count :]
    reviews = [each.review.blockers for each in rounds if each.review][-count:]
    if len(reviews) < count or not rounds[-1].review or len(reviews[-1]) < len(reviews[0]):
        return []
    return [finding for finding in reviews[0] if all(finding in blockers for blockers in reviews)]
