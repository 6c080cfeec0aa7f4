"""A session's use of the run's storage: it opens the workspaces, and at the end delivers the work and frees them."""

import threading
import time
from pathlib import Path

from ccl.config.resolver import get_log_directory
from ccl.engine.policy import RunResult
from ccl.event_log.events import Kept
from ccl.event_log.recorder import Recorder
from ccl.event_log.state import get_exit_code
from ccl.processes.descendants import terminate_descendants
from ccl.workspace import storage
from ccl.workspace.delivery import deliver_commits, deliver_files
from ccl.workspace.pool import WorkspacePool
from ccl.workspace.repository import Repository

# After a power cut nothing marks the end of the run's activity, so each mark reaches this far into the future.
_ACTIVITY_MARGIN_SECONDS = 30


class RunStorage:
    """`marker` is the variable that the session's processes have."""

    def __init__(self, repository: Repository, script: Path, recorder: Recorder, marker: str) -> None:
        self._repository, self._script, self._recorder, self._marker = repository, script, recorder, marker
        self.directory = storage.get_storage_directory(recorder.state.id)
        self.activity_file = storage.get_activity_file(self.directory)
        self._pool: WorkspacePool | None = None
        self._pool_lock, self._mark_lock = threading.Lock(), threading.Lock()
        self._next_mark_time = float("inf")

    def open_pool(self) -> WorkspacePool:
        """Return the run's workspaces. The first call takes the snapshot of the user's files."""
        with self._pool_lock:
            self._pool = self._pool or self._create_pool()
            return self._pool

    def extend_activity(self) -> None:
        """Keep claiming the changes to the workspaces for the run. Call it often."""
        with self._mark_lock:
            if time.time() > self._next_mark_time:
                self._mark_activity()

    def deliver_work(self, exit_code: int) -> None:
        """Deliver the work of a run that ends with `exit_code`, if that is due. Only the first delivery counts."""
        state = self._recorder.state
        if state.delivery:
            return
        if state.config.commit and exit_code == 0 and state.head != state.base and not state.config.worktree:
            deliver_commits(self._repository, self._script, self._recorder)
        elif (
            not state.config.commit and exit_code in (0, 3) and state.tree != (state.delivered_tree or state.first_tree)
        ):
            deliver_files(self._repository, self._recorder)

    def close_storage(self, result: RunResult) -> RunResult:
        """Deliver finished work, and delete what no resume needs. Returns `result`."""
        state, exit_code = self._recorder.state, get_exit_code(result.outcome)
        with self._mark_lock:
            self._next_mark_time = float("inf")
        if self._pool:
            storage.mark_activity(self.directory)
        self.deliver_work(exit_code)
        if exit_code == 0 or not (state.iterations or state.steps):
            for file in storage.remove_run_storage(state.id):
                self._recorder.record_event(Kept(path=file.name, why="added to the workspace by hand", copy=str(file)))
        elif self._pool and result.outcome != "interrupted":
            self._pool.shrink_storage()
        return result

    def _create_pool(self) -> WorkspacePool:
        state, marker_file = self._recorder.state, self.directory / "marker"
        self.directory.mkdir(0o700, parents=True, exist_ok=True)
        if marker_file.exists() and terminate_descendants(marker_file.read_text()):  # even its watchdog was killed
            storage.mark_activity(self.directory)
        marker_file.write_text(self._marker)
        storage.record_added_files(self.directory)
        self._mark_activity()
        if state.resumed_from == "setup":  # the user has probably supplied what was missing
            storage.discard_path(self.directory / "snapshot", self.directory / "trash")
        records = [self._recorder.directory, get_log_directory(self._repository.root, state.config) / state.id]
        tree, commit_only = state.tree or self._repository.get_tree(state.base), state.config.worktree
        return WorkspacePool(
            self._repository, self._script, self.directory, tree=tree, commit_only=commit_only, records=records
        )

    def _mark_activity(self) -> None:
        storage.mark_activity(self.directory, _ACTIVITY_MARGIN_SECONDS)
        self._next_mark_time = time.time() + _ACTIVITY_MARGIN_SECONDS / 3
