"""Tells a run's own changes to the repository from those that the user made meanwhile."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ccl.event_log import events
from ccl.event_log.events import Event
from ccl.event_log.layout_migrations import get_worktree_run_id
from ccl.event_log.reducer import apply_event
from ccl.event_log.state import RunState


class Revision(NamedTuple):
    """The commit of the run's branch ("" before the first), and a tree or commit with its files."""

    head: str
    tree: str


class Move(NamedTuple):
    """A contiguous part of the run's work. `delivered_to` is the branch with which its files reached a checkout."""

    before: Revision
    after: Revision
    round: int
    delivered_to: str | None = None

    @property
    def has_commits(self) -> bool:
        """Whether it moved the branch."""
        return self.before.head != self.after.head


def list_moves(history: Iterable[Event], round_number: int) -> list[Move]:
    """Return the run's moves after the round `round_number` (0 is the start) that are not undone, oldest first."""
    tracker = _MoveTracker()
    for event in history:
        tracker.apply_event(event)
    moves: list[Move] = []
    for move in (move for move in tracker.list_moves() if move.round > round_number):
        if moves and (moves[-1].after, moves[-1].delivered_to) == (move.before, move.delivered_to):
            move = moves.pop()._replace(after=move.after)
        moves.append(move)
    return moves


def _reduce_to_commits(move: Move) -> Move:
    """The resume of a migrated run commits its work, and replaces its trees, which held the user's untracked files."""
    before, after = move.before.head, move.after.head
    return move._replace(before=Revision(before, before), after=Revision(after, after))


class _MoveTracker:
    def __init__(self) -> None:
        self._state = RunState()
        self._moves: list[Move] = []
        self._is_resuming = False  # a plan has not yet recorded where it found its branch

    def list_moves(self) -> list[Move]:
        state = self._state
        if not (state.checkpoint and state.config.commit):
            return self._moves
        before, after = Revision(state.head, state.tree), Revision(state.checkpoint, state.tree)
        return [*self._moves, Move(before, after, max(len(state.rounds), 1))]

    def apply_event(self, event: Event) -> None:
        self._revise_moves(event)
        author, inner = self._find_author(event)
        before = Revision(author.head, author.tree)
        apply_event(self._state, event)
        after = Revision(author.head, author.tree)
        if (start := self._exclude_user_changes(inner, before, after, author)) and start != after:
            self._moves.append(Move(start, after, max(len(self._state.rounds), 1)))
        is_migration = isinstance(event, events.PlanChange) and event.delivered_tree
        if author.is_delivered or is_migration or get_worktree_run_id(Path(author.workspace)):
            self._mark_delivered(author.branch)

    def _revise_moves(self, event: Event) -> None:
        match event:
            case events.Resume():
                self._is_resuming = True
            case events.Undo():
                self._moves = [move for move in self._moves if move.round <= event.round]
            case events.Work(external=True) if event.head != self._state.head:
                self._moves = self.list_moves()  # a checkpoint that the user has built on stays in the history
            case events.PlanChange(first_tree=str()) if self._state.config.commit:
                self._moves = [_reduce_to_commits(move) for move in self._moves if move.has_commits]

    def _find_author(self, event: Event) -> tuple[RunState, Event]:
        """A flow changes the repository through its task steps. A plan records the merges of its steps itself."""
        if self._state.kind == "flow" and isinstance(event, events.StepEvent) and event.name in self._state.steps:
            return self._state.steps[event.name], event.event
        return self._state, event

    def _exclude_user_changes(
        self, event: Event, before: Revision, after: Revision, author: RunState
    ) -> Revision | None:
        """Return where the run's share of the change from `before` to `after` starts, or None if it has no share."""
        match event:
            case events.Commit():
                return before
            case events.Work(external=True):  # after a crash, these are edits that the coder had not yet recorded
                return before if author.resumed_from == "crash" and before.head == after.head else None
            case events.Work() if author.in_place and before.head != after.head:  # the user committed meanwhile
                return Revision(after.head, after.head if author.config.commit else before.tree)
            case events.Work():
                return before
            case events.PlanChange(head=str(), base=None):
                was_resuming, self._is_resuming = self._is_resuming, False
                return None if was_resuming else before
        return None

    def _mark_delivered(self, branch: str) -> None:
        for index in reversed(range(len(self._moves))):
            if self._moves[index].delivered_to is not None:
                return
            self._moves[index] = self._moves[index]._replace(delivered_to=branch)
