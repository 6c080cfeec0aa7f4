"""Undoes a run's moves on one branch, and in the checkout that is on that branch."""

from pathlib import Path
from typing import NamedTuple

from ccl.errors import CclError
from ccl.event_log.state import RunState
from ccl.git import has_operation_in_progress
from ccl.reports.trees import ScratchGit
from ccl.text import format_line, format_list
from ccl.undo.merging import revert_change
from ccl.undo.moves import Move


class Target(NamedTuple):
    """Where to undo `moves`. `branch` is "" for a detached HEAD. `is_own`: the run itself committed to it."""

    branch: str
    checkout: Path | None
    is_own: bool
    moves: list[Move]


class Rewind:
    """Computes the new commit and files in a scratch store, so that nothing changes until all is known."""

    def __init__(self, scratch: ScratchGit, state: RunState, target: Target) -> None:
        self._scratch, self._git, self._state, self.target = scratch, scratch.repository, state, target
        self._tip = self._git.resolve_object(f"refs/heads/{target.branch}" if target.branch else "HEAD")
        self._tree = self._disk_tree = self._new_disk_tree = scratch.resolve_tree(self._tip)
        self.new_tip, self._new_tree = self._rewind_commits()
        self._needs_revert = self._new_tree != scratch.resolve_tree(self.new_tip)
        if target.checkout:
            self._rewind_files()
            self._check_checkout()
        changes = ((self._tree, self._new_tree), (self._disk_tree, self._new_disk_tree))
        self.files = sorted({path for change in changes for path in scratch.list_changed_paths(*change)})

    def _rewind_commits(self) -> tuple[str, str]:
        """Return the commit to reset to and the final tree. History is rewritten only if it is the run's alone."""
        tip, tree = self._tip, self._tree
        for before, after, *_ in (move for move in reversed(self.target.moves) if move.has_commits):
            if tip == after.head and tree == self._scratch.resolve_tree(tip) and self._is_private(before.head, tip):
                tip, tree = before.head, self._scratch.resolve_tree(before.head)
            else:
                tree = revert_change(self._scratch, tree, before.head, after.head)
        return tip, tree

    def _is_private(self, before: str, after: str) -> bool:
        command = ("rev-list", "--count", after, *[f"^{before}"] * bool(before))
        return self.target.is_own and self._git(*command) == self._git(*command, "--not", "--remotes")

    def _rewind_files(self) -> None:
        """Of an undelivered move, a checkout can hold only the commits."""
        scratch, changes = self._scratch, []
        for before, after, _, delivered_to in reversed(self.target.moves):
            names = (before.head, after.head) if delivered_to is None else (before.tree, after.tree)
            changes.append([scratch.resolve_tree(name) for name in names])
        self._paths = sorted({path for change in changes for path in scratch.list_changed_paths(*change)})
        self._disk_tree = self._new_disk_tree = scratch.snapshot_paths(self._tree, self._paths)
        for change in changes:
            self._new_disk_tree = revert_change(scratch, self._new_disk_tree, *change)

    def _check_checkout(self) -> None:
        git, scratch, run_paths = self._git, self._scratch, set(self._paths)
        if has_operation_in_progress(git.get_directory("--git-dir")):
            raise CclError("A git merge or rebase is in progress. Finish or abort it first.")
        for name in scratch.list_changed_paths(self._disk_tree, self._new_disk_tree, "--diff-filter=A"):
            related = [*(git.root / name).rglob("*"), *(git.root / parent for parent in Path(name).parents)]
            for file in (path for path in related if path.is_symlink() or path.is_file()):
                if (obstacle := file.relative_to(git.root).as_posix()) not in run_paths:
                    raise CclError(f"Nothing was undone: {obstacle} is in the way of {name}. Move it, and undo again.")
        staged = git.list_entries("diff-index", "--cached", "-z", "--name-only", self._tree) if self._tip else []
        if conflicts := sorted(set(staged) & set(scratch.list_changed_paths(self._tree, self._new_tree))):
            names = format_list(conflicts)
            raise CclError(f"Nothing was undone: you have staged changes to {names}. Commit or unstage them.")

    def list_actions(self) -> list[str]:
        """Describe what `apply_changes` does. The list is empty if it does nothing."""
        branch, actions = self.target.branch, []
        if self.new_tip != self._tip:
            actions.append(f"{branch} goes back to {self.new_tip[:7] or 'before its first commit'}.")
        if self._needs_revert:
            actions.append(f"{branch} gets a commit that reverts the run's. Its history stays as it is.")
        return [*actions, f"Files: {format_list(self.files)}"] if self.files else actions

    def create_backup(self, ref: str) -> None:
        """Point `ref` at the tip of the branch, with what is uncommitted of the run's files as a commit on top."""
        commit = self._tip
        if self._disk_tree != self._tree:
            message = f"Files before the undo of run {self._state.id}"
            commit = self._scratch.publish_commit(self._disk_tree, self._tip, message)
        self._git("update-ref", ref, commit, "")

    def apply_changes(self, round_number: int) -> None:
        """Change the index, the files and the branch. The index comes first, as another git may have locked it."""
        git, scratch = self._git, self._scratch
        tip = self._commit_revert(round_number) if self._needs_revert else self.new_tip
        if self.target.checkout:
            scratch.snapshot_paths(self._disk_tree, self._paths)
            scratch("read-tree", "--dry-run", "-m", "-u", self._disk_tree, self._new_disk_tree)
            if tip != self._tip:
                git("read-tree", "-i", "-m", self._tip, tip or git("mktree"))
            scratch("read-tree", "-m", "-u", self._disk_tree, self._new_disk_tree)
            git.run("update-index", "-q", "--refresh")
        if tip != self._tip:
            ref = f"refs/heads/{self.target.branch}"
            git("update-ref", "-m", "ccl undo", *([ref, tip] if tip else ["-d", ref]), self._tip)

    def _commit_revert(self, round_number: int) -> str:
        title = format_line(self._state.task.title, 60)
        subject = f'Revert "{title}"' + f" after round {round_number}" * bool(round_number)
        message = f"{subject}\n\nUndoes run {self._state.id}."
        return self._scratch.publish_commit(self._new_tree, self.new_tip, message, sign=True)
