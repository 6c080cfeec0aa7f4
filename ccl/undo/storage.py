"""What a run stores outside its record: workspaces, worktrees, and directories in the git directory."""

from pathlib import Path
from typing import NamedTuple

from ccl.errors import CclError
from ccl.event_log import layout_migrations
from ccl.event_log.records import read_state
from ccl.git import Git
from ccl.path_lists import match_paths, read_path_list
from ccl.reports.history import read_run_id
from ccl.undo.branches import list_worktrees
from ccl.workspace.filesystem import remove_path
from ccl.workspace.repository import get_private_directory
from ccl.workspace.storage import get_storage_directory, remove_run_storage


class Worktree(NamedTuple):
    """A git worktree of a run, and the files in it that a person has written."""

    path: Path
    edited_files: list[Path]


class RunStorage(NamedTuple):
    """`copies` are those of the user's files in the record, in `directories`, and for `worktrees`."""

    run_id: str
    directories: list[Path]
    worktrees: list[Worktree]
    copies: list[Path]

    @property
    def has_workspaces(self) -> bool:
        """Whether any workspace or worktree is left."""
        return bool(self.worktrees) or get_storage_directory(self.run_id).exists()


class StorageIndex:
    """Finds and deletes the storage of many runs, with a constant number of git calls for most of them."""

    def __init__(self, root: Path) -> None:
        self.git = Git(root)
        self.is_repository = bool(self.git.query("rev-parse", "--git-dir"))
        self._worktrees: dict[str, Path] = {}
        if self.is_repository:
            self._common_directory, self._git_directory = self.git.get_directory(), self.git.get_directory("--git-dir")
            self._worktrees = {layout_migrations.get_worktree_run_id(path): path for path in list_worktrees(self.git)}

    def find_storage(self, run_id: str, record: Path) -> RunStorage:
        """Return the storage of the run whose record is `record`, and that of its steps."""
        storage = RunStorage(run_id, [], [], layout_migrations.list_kept_copies(record))
        self._add_run(storage, run_id, record)
        for step in record.glob("steps/*/"):
            storage.copies.extend(layout_migrations.list_kept_copies(step))
            self._add_run(storage, read_run_id(step), step)
        return storage

    def _add_run(self, storage: RunStorage, run_id: str, record: Path) -> None:
        if not (run_id and self.is_repository):
            return
        git_directory = self._git_directory
        if worktree := self._worktrees.get(run_id):
            storage.worktrees.append(Worktree(worktree, _list_edited_files(worktree, record)))
            git_directory = Path(Git(worktree).query("rev-parse", "--absolute-git-dir") or git_directory)
        directories = {get_private_directory(self._common_directory, run_id)}
        directories.update(layout_migrations.list_private_directories(git_directory, run_id))
        for directory in filter(Path.is_dir, directories):
            storage.directories.append(directory)
            storage.copies.extend(layout_migrations.list_kept_copies(directory))
        storage.copies.extend(layout_migrations.list_changed_originals(self.git.root, git_directory, run_id))

    def remove_workspaces(self, storage: RunStorage, force: bool = False) -> list[Path]:
        """Delete the workspaces and worktrees, and return the files of a person for whose sake any stays.

        With `force`, only a worktree with edits stays.
        """
        remaining = remove_run_storage(storage.run_id, force)
        for path, edited_files in storage.worktrees:
            git_directory = Git(path).query("rev-parse", "--absolute-git-dir")  # git deletes it with the worktree
            copies = [copy for copy in storage.copies if git_directory and copy.is_relative_to(git_directory)]
            if files := edited_files or ([] if force else copies):
                remaining += files
            else:
                remove_path(path.parent)
                self.git("worktree", "remove", "--force", "--force", str(path))
        return remaining

    def remove_directories(self, storage: RunStorage) -> None:
        """Delete the run's directories in the git directory."""
        for directory in storage.directories:
            remove_path(directory)

    def remove_unused_objects(self) -> None:
        """Delete the shared object store, if no run that uses it is left."""
        if self.is_repository and not layout_migrations.is_shared_store_in_use(self._common_directory):
            remove_path(layout_migrations.get_shared_object_store(self._common_directory))


def _list_edited_files(worktree: Path, record: Path) -> list[Path]:
    """Return the uncommitted files that are newer than the run's last event, apart from what tools write."""
    try:
        end_time = read_state(record).updated
    except CclError:
        end_time = 0
    if not worktree.is_dir():
        return []
    command = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored")
    paths = {entry[3:] for entry in Git(worktree).list_entries(*command)}
    later = {path for path in paths if (file := worktree / path).exists() and file.lstat().st_mtime > end_time}
    generated = f"{read_path_list(worktree, 'caches')}\n{read_path_list(worktree, 'dependencies')}"
    return [worktree / path for path in sorted(later - match_paths(generated, later))]
