"""The workspace of a flow's calls, for those that may write, and for all that follow a change."""

import json
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ccl.agents.request import AgentContext
from ccl.engine.session import Session
from ccl.errors import CclError
from ccl.event_log.events import Kept, Location, PlanChange
from ccl.event_log.records import replace_file
from ccl.event_log.state import RunState
from ccl.text import format_line
from ccl.workspace.branches import create_branch, find_free_branch
from ccl.workspace.delivery import apply_change, commit_change
from ccl.workspace.filesystem import read_status
from ccl.workspace.repository import stage_paths
from ccl.workspace.scaffold import is_below
from ccl.workspace.start import capture_dirty_tree
from ccl.workspace.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class _Contents:
    """What the checkout at `path` holds. It was populated at `time_ns`, by the file system's clock.

    `tree` has all its files as last captured, and `code_tree` is the result of the `code` steps among them. `old` and
    `new` have only the files that calls have changed since the last delivery.
    """

    path: str
    time_ns: int
    tree: str
    code_tree: str
    old: str
    new: str


class CallWorkspace:
    """One checkout that all calls share. `edit_patterns` are those of the flow's `Edit(...)` rules."""

    def __init__(self, session: Session, edit_patterns: Sequence[str]) -> None:
        self._session, self._state, self._repository = session, session.state, session.repository
        self._edit_patterns, self._lock = edit_patterns, threading.Lock()
        self._file = session.storage.directory / "calls.json"
        self._is_prepared = False

    def open_context(self, can_write: bool, code: RunState | None) -> AgentContext | None:
        """Return where a call runs after the step `code`, or None if the user's checkout has all that it must see."""
        with self._lock:
            if not (can_write or code or self._file.exists()):
                return None
            workspace = self._workspace
            if code and code.tree != self._read_contents().code_tree:
                self._check_out_code(code.tree)
            if not self._is_prepared:
                self._prepare_checkout(code.head if code else self._state.base)
        environment = workspace.build_environment(workspace.coder, self._state.config)
        scaffold = workspace.scaffold.directory
        return AgentContext(directory=workspace.coder.path, scaffold=scaffold, shell_environment=environment)

    def capture_changes(self) -> None:
        """Add what calls have written to the undelivered change."""
        if not self._file.exists():
            return
        git, graft_paths, contents = self._workspace.coder.git, self._repository.graft_paths, self._read_contents()
        stage_paths(git, self._list_written_paths(contents.time_ns))
        tree = git("write-tree")
        paths = {*git.list_changed_paths(contents.tree, tree)}
        unknown = paths - {*git.list_changed_paths(contents.old, contents.new)}
        old = graft_paths(contents.old, self._add_original_files(contents.tree, tree), unknown)
        self._write_contents(replace(contents, tree=tree, old=old, new=graft_paths(contents.new, tree, paths)))

    def deliver_changes(self) -> str:
        """Apply the captured change to the user's files. Returns "", or a sentence that says where else it is."""
        if not self._file.exists() or (contents := self._read_contents()).old == contents.new:
            return ""
        paths, note = self._repository.git.list_changed_paths(contents.old, contents.new), ""
        try:
            if self._state.config.worktree:
                raise CclError("--worktree never changes the checkout.")
            apply_change(self._repository, contents.old, contents.new)
        except CclError as error:
            note = self._keep_on_branch(contents, paths, format_line(str(error), 500))
        self._session.record_event(PlanChange(files=sorted({*self._state.files, *paths})))
        self._write_contents(replace(contents, old=contents.new))
        return note

    @cached_property
    def _workspace(self) -> Workspace:
        path = self._read_contents().path if self._file.exists() else ""
        workspace = self._session.storage.open_pool().acquire_workspace(path)
        if not (path and workspace.is_populated):
            self._populate_checkout(workspace)
        return workspace

    def _populate_checkout(self, workspace: Workspace) -> None:
        repository, status = self._repository, self._repository.read_status()
        tree = capture_dirty_tree(
            repository, self._session.script, repository.get_tree(status.commit), status.dirty_paths
        )
        workspace.release_task()
        workspace.populate_coder(tree)
        workspace.coder.path.touch()
        path, time_ns, empty = (
            str(workspace.coder.path),
            workspace.coder.path.stat().st_ctime_ns,
            repository.get_tree(""),
        )
        self._write_contents(
            _Contents(path=path, time_ns=time_ns, tree=tree, code_tree=self._state.first_tree, old=empty, new=empty)
        )
        self._session.record_event(Location(workspace=path))

    def _prepare_checkout(self, head: str) -> None:
        checkout = self._workspace.coder
        self._workspace.prepare_coder(head, self._state.branch or self._state.from_branch)
        # The user's uncommitted work is to show in a call's `git diff`.
        self._repository.open_work_tree(checkout.path, checkout.path / ".git/index")(
            "read-tree", self._repository.get_tree(head)
        )
        self._is_prepared = True

    def _check_out_code(self, code_tree: str) -> None:
        self.capture_changes()
        contents = self._read_contents()
        paths = self._repository.git.list_changed_paths(contents.code_tree, code_tree)
        tree = self._repository.graft_paths(contents.tree, code_tree, paths)
        self._workspace.coder.update_files(tree)
        self._write_contents(replace(contents, tree=tree, code_tree=code_tree))
        self._is_prepared = False

    def _list_written_paths(self, since_ns: int) -> list[str]:
        """Ignored files count, and caches if a rule names them. The deletion of an ignored file does not."""
        workspace, checkout = self._workspace, self._workspace.coder
        untracked = workspace.list_untracked(checkout)
        paths = [*untracked.files, *untracked.secrets]
        if flags := [f"--exclude={pattern.removeprefix('./')}" for pattern in self._edit_patterns]:
            matches = checkout.git.list_entries("ls-files", "-z", "--others", "--ignored", *flags)
            paths += [path for path in matches if not is_below(path, untracked.dependencies)]
        written = [
            path for path in paths if (status := read_status(checkout.path / path)) and status.st_ctime_ns >= since_ns
        ]
        return [
            path for path in (*checkout.list_modified_paths(), *written) if not workspace.scaffold.is_protected(path)
        ]

    def _add_original_files(self, old: str, new: str) -> str:
        """Return the tree `old` with the user's version of each of their ignored files that `new` adds."""
        snapshot = self._workspace.snapshot
        added = self._repository.git.list_changed_paths(old, new, "--diff-filter=A")
        with self._repository.open_index(old, snapshot.directory / "files") as git:
            stage_paths(git, snapshot.files.keys() & added)
            return git("write-tree")

    def _keep_on_branch(self, contents: _Contents, paths: list[str], obstacle: str) -> str:
        repository = self._repository
        commit = commit_change(repository, self._state, contents.old, contents.new)
        if not create_branch(
            repository, name := find_free_branch(repository, f"{self._state.task.slug}-files"), commit
        ):
            raise CclError(f"Cannot create the branch {name} for the files that the calls wrote. A resume tries again.")
        for path in paths:
            self._session.record_event(Kept(path=path, why="not applied to your files", copy=f"{name}:{path}"))
        return (
            f"{obstacle} The files that the calls wrote are on the branch {name}: `git diff {name}^ {name}` shows them."
        )

    def _read_contents(self) -> _Contents:
        return _Contents(**json.loads(self._file.read_bytes()))

    def _write_contents(self, contents: _Contents) -> None:
        replace_file(self._file, json.dumps(vars(contents)))
