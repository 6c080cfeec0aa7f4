"""Git for the trees that a record names, some of which are only in a run's private object store."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ccl.errors import CclError
from ccl.event_log.layout_migrations import get_shared_object_store
from ccl.event_log.state import RunState
from ccl.git import Git
from ccl.path_lists import find_denied_paths
from ccl.workspace.repository import Repository, get_private_directory, stage_paths


class ScratchGit(Git):
    """Git with a temporary index and object store, which also reads the objects of the user and of the run.

    The git directory and its config are always those of `repository`, so `work_tree` may be a coder's workspace.
    """

    def __init__(self, repository: Git, state: RunState, scratch: Path, work_tree: Path) -> None:
        self.repository, self.scratch = repository, scratch
        self._store = Repository(repository.root)
        common = self._store.common_directory
        private = (get_private_directory(common, run.id) / "objects" for run in (state, *state.steps.values()))
        self._store.use_object_store(scratch / "store", get_shared_object_store(common), *set(private))
        git = self._store.open_work_tree(work_tree, scratch / "index")
        super().__init__(work_tree, [*git.flags, "--literal-pathspecs"], git.env)

    def resolve_tree(self, name: str) -> str:
        """Return the tree of a commit or tree. That of "", the parent of the first commit, is empty."""
        tree = self.resolve_object(f"{name}^{{tree}}") if name else self("mktree")
        if not tree:
            raise CclError(f"This repository does not have the run's files ({name[:12]}). Was it made in another?")
        return tree

    def snapshot_paths(self, tree: str, paths: list[str]) -> str:
        """Return `tree` with `paths` as they are in the work tree. The index then holds it."""
        self("read-tree", tree)
        stage_paths(self, paths)
        return self("write-tree")

    def find_denied_paths(self, paths: list[str], start_tree: str) -> set[str]:
        """Return the `paths` that are secrets, or in .claudeignore as it is now or in `start_tree`."""
        earlier = self.run("cat-file", "blob", f"{start_tree}:.claudeignore").stdout
        return find_denied_paths(self.repository.root, paths, earlier.decode("utf-8-sig", "surrogateescape"))

    def publish_commit(self, tree: str, parent: str, message: str, sign: bool = False) -> str:
        """Commit `tree`, and copy the new objects into the user's store, so that a ref may name the commit."""
        commit = self._store.create_commit(tree, [parent], message, sign=sign)
        self._store.publish_objects(commit, parent)
        return commit


@contextmanager
def open_scratch_git(root: Path, state: RunState, work_tree: Path | None = None) -> Iterator[ScratchGit]:
    """Yield a `ScratchGit` for the repository in `root`, and delete its files afterwards."""
    with TemporaryDirectory(prefix="ccl.") as scratch:
        yield ScratchGit(Git(root), state, Path(scratch), (work_tree or root).absolute())
