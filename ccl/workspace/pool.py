"""The workspaces of one run. Its tasks share one snapshot, and a task reuses the copies of one that has finished."""

import itertools
import random
import re
import threading
from pathlib import Path

from ccl.event_log.records import RUN_ID
from ccl.workspace.mirror import list_signatures
from ccl.workspace.repository import Repository
from ccl.workspace.scaffold import MEMORY_FILES, Scaffold, is_below
from ccl.workspace.snapshot import Snapshot, capture_user_files
from ccl.workspace.storage import discard_path, list_slots, mark_activity, read_added_paths
from ccl.workspace.workspace import Workspace


class WorkspacePool:
    """Takes the snapshot for a checkout of `tree`, unless `storage` has one. `records` are left out of it."""

    def __init__(
        self, repository: Repository, script: Path, storage: Path, *, tree: str, commit_only: bool, records: list[Path]
    ) -> None:
        root, directory = repository.root, storage / "snapshot"
        self.repository, self.storage = repository, storage
        uncommitted = repository.git.list_entries("ls-files", "-z", "-om", "--", *MEMORY_FILES)
        self.scaffold = Scaffold(root, script, storage / "scaffold", uncommitted)
        excluded = [
            path.relative_to(root).as_posix() for path in (*records, storage.parent) if path.is_relative_to(root)
        ]
        excluded += [".claude/logs", ".claude/worktrees"]

        def is_excluded(path: str) -> bool:
            return self.scaffold.is_protected(path) or is_below(path, excluded) or bool(re.search(f"/{RUN_ID}$", path))

        if not Snapshot.exists(directory):
            capture_user_files(
                repository, tree, self.scaffold, directory, commit_only=commit_only, is_excluded=is_excluded
            )
        self._snapshot = Snapshot(directory, self.scaffold)
        self._signatures = {path: list_signatures(path) for path in (self.scaffold.directory, directory)}
        self._workspaces: list[Workspace] = []
        self._released: list[Workspace] = []
        self._lock = threading.Lock()

    def acquire_workspace(self, path: str = "") -> Workspace:
        """Return the workspace whose coder works in `path`, if that still exists, or else an unused one."""
        with self._lock:
            slot = next((slot for slot in list_slots(self.storage) if Path(path).is_relative_to(slot)), None)
            if not slot:
                if self._released:
                    return self._released.pop()
                # A random name, since another step may have recorded that of a workspace which is gone.
                slots = (self.storage / f"{random.randrange(10**6):06}" for _ in itertools.count())
                slot = next(slot for slot in slots if not slot.exists())
                slot.mkdir()
            self._workspaces = [workspace for workspace in self._workspaces if workspace.slot != slot]
            self._workspaces.append(Workspace(self.repository, self.scaffold, self._snapshot, slot))
            return self._workspaces[-1]

    def release_workspace(self, workspace: Workspace) -> None:
        """Let another task use `workspace`, unless it holds a person's files."""
        if not read_added_paths(workspace.slot):
            workspace.release_task()
            with self._lock:
                self._released.append(workspace)

    def is_intact(self, includes_snapshot: bool) -> bool:
        """Whether the scaffold is as it was copied, and with `includes_snapshot` the user's files too."""
        directories = [self.scaffold.directory, *[self._snapshot.directory] * includes_snapshot]
        return all(list_signatures(directory) == self._signatures[directory] for directory in directories)

    def shrink_storage(self) -> None:
        """Delete what an unfinished run does not need for a resume."""
        for workspace in self._workspaces:
            if workspace in self._released:
                discard_path(workspace.slot, self.storage / "trash")
            else:
                workspace.drop_copies()
        mark_activity(self.storage)
