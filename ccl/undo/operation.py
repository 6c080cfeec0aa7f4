"""Undoes a run's changes, and leaves the user's own as they are."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from ccl.errors import CclError
from ccl.event_log.codec import encode_summary
from ccl.event_log.events import Undo
from ccl.event_log.log import EventReader, EventWriter, is_running
from ccl.event_log.records import REPORT_FILE, SUMMARY_FILE, list_running_runs, read_state, replace_file
from ccl.event_log.reducer import apply_event
from ccl.event_log.state import RunState
from ccl.git import Git
from ccl.reports.markdown import render_report
from ccl.reports.trees import open_scratch_git
from ccl.text import format_line, format_list
from ccl.undo import branches
from ccl.undo.moves import Revision, list_moves
from ccl.undo.rewind import Rewind
from ccl.undo.storage import StorageIndex
from ccl.undo.targets import list_targets


@dataclass
class UndoResult:
    """What an undo does. `ref` keeps the undone work, if there is any. `notes` say what is not undone."""

    run_id: str
    round: int
    ref: str = ""
    actions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def format_preview(self) -> str:
        """Return what to show before the undo."""
        target = f"round {self.round} of run {self.run_id}" if self.round else f"the start of run {self.run_id}"
        if not self.actions:
            return f"There is nothing to undo: no change of the run's is left after {target}."
        return "\n  ".join([f"Back to {target}:", *self.actions])

    def format_confirmation(self) -> str:
        """Return what to show after the undo."""
        if not self.actions:
            return self.format_preview()
        return f"Undone. What was there is kept in {self.ref}" if self.ref else "Undone."


def undo_run(root: Path, directory: Path, round_number: int = 0, dry_run: bool = False) -> UndoResult:
    """Return to the end of a round, or with 0 to the start. If later work conflicts, nothing is changed."""
    if is_running(directory):
        raise CclError(f"Cannot undo run {directory.name}: it is running. End it: ccl stop --now {directory.name}")
    with ExitStack() as stack:
        writer = None if dry_run else stack.enter_context(EventWriter(directory))  # its lock prevents a resume
        operation = _UndoOperation(Git(root), directory, round_number, stack)
        if writer and operation.result.actions:
            operation.apply_changes(writer)
    return operation.result


class _UndoOperation:
    """The constructor only reads, and raises every refusal."""

    def __init__(self, git: Git, directory: Path, round_number: int, stack: ExitStack) -> None:
        self._git, self._directory, self._round = git, directory, round_number
        self._state = state = read_state(directory)
        _check_round(state, round_number)
        self._moves = list_moves(EventReader(directory).read_events(), round_number)
        rewinds = (
            Rewind(stack.enter_context(open_scratch_git(target.checkout or git.root, state)), state, target)
            for target in list_targets(git, state, self._moves)
        )
        self._rewinds = [rewind for rewind in rewinds if rewind.list_actions()]
        is_undelivered = bool(self._moves) and self._moves[-1].delivered_to is None
        self._has_uncommitted_work = is_undelivered and branches.has_uncommitted_work(git, state)
        self._has_patch_branch = is_undelivered and self._is_patch_branch()
        self._deletes_branches = not round_number and not self._is_branch_reused()
        self._steps = branches.list_step_branches(git, state) if self._deletes_branches else {}
        self._unchanged_steps = [name for name, step in self._steps.items() if branches.is_branch_unchanged(git, step)]
        self._index = StorageIndex(git.root)
        self.result = UndoResult(state.id, round_number, self._find_ref(), self._list_actions(), self._list_notes())

    def _find_ref(self) -> str:
        """Return the first undo ref that this creates: the run's, or else that of a step."""
        names = [self._state.id] * bool(self._rewinds or self._has_patch_branch or self._has_uncommitted_work)
        names += [f"{self._state.id}+{name}" for name in self._unchanged_steps]
        return next(branches.generate_undo_refs(self._git, names[0])) if names else ""

    def _is_patch_branch(self) -> bool:
        """With `--no-commit`, a change that could not be applied is one commit on a branch, whatever its rounds."""
        git, state = self._git, self._state
        if state.config.commit or not state.checkpoint:
            return False
        return branches.is_branch_unchanged(git, state) and state.branch not in branches.list_worktrees(git).values()

    def _is_branch_reused(self) -> bool:
        """Once a run's branch is deleted, a later run may take its name, and with it the names of a plan's steps."""
        others = (other for other in list_running_runs(self._directory.parent) if other != self._directory)
        return any(read_state(other).branch == self._state.branch for other in others)

    def _list_actions(self) -> list[str]:
        git, state, actions = self._git, self._state, []
        for rewind in self._rewinds:
            actions += rewind.list_actions()
            if self._deletes_branches and branches.is_branch_redundant(
                git, state, rewind.target.branch, rewind.new_tip
            ):
                actions.append(f"{rewind.target.branch} is then deleted.")
        if self._has_uncommitted_work:
            actions.append("The run's uncommitted work is discarded. The checkout never had it.")
        if self._has_patch_branch:
            actions.append(f"{state.branch} is deleted. The checkout never had its work.")
        if names := [self._steps[name].branch for name in self._unchanged_steps]:
            actions.append(f"Deleted, with their work in refs/ccl/undo/{state.id}+STEP: {format_list(names)}")
        if not self._round and self._index.find_storage(state.id, self._directory).has_workspaces:
            actions.append("The run's workspaces are deleted, unless they hold files of yours.")
        return actions

    def _list_notes(self) -> list[str]:
        state, notes = self._state, []
        if commits := [move.after.head for move in self._moves if move.has_commits]:
            query = (
                "for-each-ref",
                "--format=%(refname:short)",
                "--contains",
                commits[0],
                "refs/heads",
                "refs/remotes",
            )
            own = {state.branch, *(r.target.branch for r in self._rewinds), *(s.branch for s in self._steps.values())}
            if others := sorted(set(self._git(*query).split()) - own):
                notes.append(f"The run's commits stay in {format_list(others)}.")
        if not state.outcome and state.in_place:
            notes.append("The run crashed. Edits that it had not yet recorded stay; `git status` shows them.")
        files = {path for rewind in self._rewinds for path in rewind.files}
        for kept in (kept for kept in state.kept if kept.copy and kept.path not in files and state.in_place):
            notes.append(format_line(f"{kept.path} is left as it is ({kept.why}). Copy: {kept.copy}", 600))
        return notes

    def apply_changes(self, writer: EventWriter) -> None:
        refs = branches.generate_undo_refs(self._git, self._state.id)
        if self._has_uncommitted_work:
            branches.archive_work(self._git, self._state, next(refs))
        for rewind in self._rewinds:
            rewind.create_backup(next(refs))
            rewind.apply_changes(self._round)
        if self._has_patch_branch:
            branches.archive_branch(self._git, self._state, next(refs))
        if not self._round:
            self._remove_storage()
        if self.result.ref:
            self._record_undo(writer)

    def _remove_storage(self) -> None:
        git, state, notes = self._git, self._state, self.result.notes
        storage = self._index.find_storage(state.id, self._directory)
        if files := self._index.remove_workspaces(storage):
            notes.append(f"A workspace stays, as it holds files of yours: {format_list(list(map(str, files)))}")
        if self._steps and (names := branches.archive_step_branches(git, state)):
            notes.append(f"These branches stay, as they are checked out or have later commits: {format_list(names)}")
        own_branches = [state.branch, *(rewind.target.branch for rewind in self._rewinds if rewind.target.is_own)]
        for branch in own_branches if self._deletes_branches else ():
            branches.delete_redundant_branch(git, state, branch)
        if state.kind == "plan" and not storage.copies:  # a task can be resumed, and needs them until it is pruned
            self._index.remove_directories(storage)
            self._index.remove_unused_objects()

    def _record_undo(self, writer: EventWriter) -> None:
        state = self._state
        head, tree = self._moves[0].before if self._moves else Revision(state.head, state.tree)
        ref, tree = self.result.ref, self._git.resolve_object(f"{tree}^{{tree}}") or tree
        is_delivered = any(move.delivered_to is not None for move in self._moves)
        # An undo is outside the run's own time, so it has the time of the run's last event.
        event = Undo(round=self._round, ref=ref, head=head, tree=tree, delivered=is_delivered, time=state.updated)
        writer.append_event(event)
        apply_event(state, event)
        replace_file(self._directory / REPORT_FILE, f"{render_report(state)}\n")
        replace_file(self._directory / SUMMARY_FILE, f"{encode_summary(state)}\n")


def _check_round(state: RunState, round_number: int) -> None:
    if not 0 <= round_number <= len(state.rounds):
        choices = f"Choose from 1 to {len(state.rounds)}, or leave" if state.rounds else "Leave"
        raise CclError(f"Run {state.id} has no round {round_number}. {choices} it out to return to the start.")
