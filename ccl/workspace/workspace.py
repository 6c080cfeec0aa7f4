"""The two checkouts of a task: one that the coder works in, and one in which the gates judge its commits."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from ccl.config.options import Config
from ccl.path_lists import find_denied_paths
from ccl.workspace.checkout import Checkout
from ccl.workspace.filesystem import read_file, remove_path
from ccl.workspace.mirror import FileSet, scan_files
from ccl.workspace.python import build_python_variables
from ccl.workspace.relocation import Relocator
from ccl.workspace.repository import LOCATION_VARIABLES, Repository, stage_paths
from ccl.workspace.scaffold import Scaffold
from ccl.workspace.snapshot import Snapshot, capture_setup, scan_dependency
from ccl.workspace.storage import discard_path, forget_added_paths, read_added_paths, record_checkout_path
from ccl.workspace.untracked import UntrackedPaths, classify_untracked, list_untracked_entries

_READY_FILE = "ready"
_COPYING_FILE = "copying"  # exists while a dependency directory of the coder's may be incomplete
# Cargo takes the build of one checkout for that of another if they share a target directory.
_SHARED_BUILD_VARIABLES = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR")
# `setup` would install into the environment that one of these names.
_ACTIVATION_VARIABLES = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "CONDA_PREFIX")


class CapturedWork(NamedTuple):
    """The tree of the coder's work, and the paths that it wrote which no commit may hold."""

    tree: str
    left_out: list[str]


class Workspace:
    """The checkouts in the directory `slot`. Each has the project's name, which some tools use."""

    def __init__(self, repository: Repository, scaffold: Scaffold, snapshot: Snapshot, slot: Path) -> None:
        self.repository, self.scaffold, self.slot = repository, scaffold, slot
        location = Path(*repository.root.parts[1:][-snapshot.depth :])
        self.coder, self.gates = (
            Checkout(repository, slot / name / location, slot / f"{name}.index", snapshot.depth)
            for name in ("coder", "gates")
        )
        record_checkout_path(slot, self.coder.path)
        self._user_snapshot = snapshot
        self.snapshot = Snapshot(slot / "setup", scaffold) if Snapshot.exists(slot / "setup") else snapshot

    @property
    def is_populated(self) -> bool:
        """Whether the coder's checkout is complete, and holds the work of its current task."""
        return (self.slot / _READY_FILE).exists() and self.coder.path.is_dir()

    @property
    def has_setup(self) -> bool:
        """Whether the checkouts get what `setup` made."""
        return self.snapshot is not self._user_snapshot

    def release_task(self) -> None:
        """Forget the current task, so that another can reuse the copies."""
        remove_path(self.slot / _READY_FILE)
        self.discard_setup()

    def populate_coder(self, tree: str) -> None:
        """Give the coder a fresh checkout of `tree`."""
        self.coder.reset_files(tree, self._list_files(), self.get_relocator(self.coder))
        (self.slot / _READY_FILE).touch()

    def prepare_coder(self, head: str, branch: str) -> None:
        """Before a call: restore the scaffold and any dependency directory that is gone, and set the git HEAD."""
        was_interrupted = (self.slot / _COPYING_FILE).exists()
        missing: FileSet = {}
        for path, dependency in self.snapshot.dependencies.items():
            if was_interrupted or not (self.coder.path / path).exists():
                missing |= dependency
        if missing or was_interrupted:
            self._copy_to_coder(missing)
        for path in self._list_scaffold_paths() - self.scaffold.files.keys():
            remove_path(self.coder.path / path)
        self.coder.mirror.restore_files(self.scaffold.files, self.get_relocator(self.coder))
        self.coder.set_head(head, branch)

    def reset_gates(self, tree: str, head: str, branch: str, preserved: Collection[str] = ()) -> Checkout:
        """Return the gates' checkout, with only `tree` and the user's files in it. `preserved` names build caches."""
        self.gates.reset_files(tree, self._list_files(), self.get_relocator(self.gates), preserved)
        self.gates.set_head(head, branch)
        return self.gates

    def adopt_setup(self) -> None:
        """Treat what `setup` has just made in the gates' checkout like files that the user had."""
        capture_setup(self.gates.path, self.list_untracked(self.gates), self.snapshot, self.slot / "setup")
        self.snapshot = Snapshot(self.slot / "setup", self.scaffold)
        if self.is_populated:
            self._copy_to_coder(self._list_files())

    def discard_setup(self) -> None:
        """Go back to the user's own files."""
        discard_path(self.slot / "setup", self.slot / "trash")
        self.snapshot = self._user_snapshot

    def drop_copies(self) -> None:
        """Free the disk space that a resume can restore."""
        discard_path(self.slot / "gates", self.slot / "trash")
        if self.is_populated and not self.has_installed_dependencies():
            for path in self.snapshot.dependencies:
                discard_path(self.coder.path / path, self.slot / "trash")

    def capture_work(self, artifacts: Collection[str] = (), written: Collection[str] = ()) -> CapturedWork:
        """Return the coder's work. The `artifacts`, which the gates make too, count only if `written`."""
        coder, added = self.coder, set(read_added_paths(self.slot))
        modified = coder.list_modified_paths()
        stage_paths(coder.git, self.select_deliverable(modified))  # first, as a directory may have replaced a file
        untracked = self.list_untracked(coder)
        new = {path for path in untracked.files if path not in self.snapshot.files and not _is_directory(coder, path)}
        new = {path for path in new - added if path in written or path not in artifacts}
        visible = coder.find_unignored_paths(new)
        if ignored := new - visible:
            visible |= ignored & set(coder.list_staged_paths())
        stage_paths(coder.git, visible)
        forget_added_paths(self.slot, set(modified))
        secrets = {*untracked.secrets, *self.scaffold.match_list("secrets", modified)} - self.snapshot.files.keys()
        edited = coder.mirror.find_edited_paths(self.snapshot.files | self._user_snapshot.siblings)
        left_out = {*(new - visible), *secrets, *edited}
        return CapturedWork(coder.git("write-tree"), sorted(left_out - added))

    def list_untracked(self, checkout: Checkout) -> UntrackedPaths:
        """Return what `checkout` has beside its index and the scaffold."""
        entries = list_untracked_entries(checkout.git)
        return classify_untracked(checkout.path, entries, self.scaffold, self.scaffold.is_protected)

    def select_deliverable(self, paths: Iterable[str]) -> list[str]:
        """Return the `paths` that a commit may change: not the scaffold, a secret, or a file of the user's."""
        uncopied = (path for path in paths if path not in self.snapshot.files and path not in self.scaffold.files)
        own = [path for path in uncopied if not self.scaffold.is_protected(path)]
        secrets = self.scaffold.match_list("secrets", own)
        return [path for path in own if path not in secrets]

    def list_scaffold_edits(self) -> dict[str, bytes | None]:
        """Return the scaffold's files that the coder has changed or added, with their content."""
        contents = {path: read_file(self.coder.path, path) for path in sorted(self._list_scaffold_paths())}
        return {path: new for path, new in contents.items() if new != read_file(self.scaffold.directory, path)}

    def list_untracked_edits(self, left_out: Iterable[str]) -> dict[str, bytes | None]:
        """Return the user's untracked files among `left_out`, with their new content. Omits ignored files."""
        paths = self.coder.find_unignored_paths({path for path in left_out if path in self.snapshot.files})
        paths -= find_denied_paths(self.scaffold.directory, paths)
        return {path: content for path in sorted(paths) if (content := read_file(self.coder.path, path)) is not None}

    def has_installed_dependencies(self) -> bool:
        """Whether the coder has added to the dependency directories, or changed them."""
        coder, known = self.coder, self.snapshot.dependencies
        for path in self.list_untracked(coder).dependencies:
            original = _drop_bytecode(known.get(path, {}))
            current = _drop_bytecode(scan_dependency(path, coder.path / path, self.scaffold))
            if current.keys() - original.keys() or any(coder.mirror.find_edited_paths(original)):
                return True
        return False

    def get_relocator(self, checkout: Checkout) -> Relocator:
        """Return what points the user's absolute paths at `checkout`."""
        return Relocator(self.snapshot.origins, checkout.path)

    def build_environment(self, checkout: Checkout, config: Config) -> dict[str, str]:
        """Return the environment of the project's commands in `checkout`: its own programs first, and no model key."""
        relocator = self.get_relocator(checkout)
        hidden = {*config.hidden_variables, *LOCATION_VARIABLES, *_SHARED_BUILD_VARIABLES}
        hidden |= {*_ACTIVATION_VARIABLES} if config.worktree else set()
        variables = {name: relocator.relocate_text(value) for name, value in os.environ.items() if name not in hidden}
        variables |= {name: os.environ[name] for name in ("HOME", "XDG_DATA_HOME") if name in os.environ}
        directories = [str(checkout.path / name) for name in config.bin_dirs]
        variables["PATH"] = os.pathsep.join([*directories, variables.get("PATH", os.defpath)])
        has_virtualenv = any((checkout.path / path / "pyvenv.cfg").exists() for path in self.snapshot.dependencies)
        root = self.repository.root
        return variables | build_python_variables(root, checkout.path, config.source_dirs, variables, has_virtualenv)

    def _copy_to_coder(self, files: FileSet) -> None:
        (self.slot / _COPYING_FILE).touch()
        self.coder.mirror.restore_files(files, self.get_relocator(self.coder))
        remove_path(self.slot / _COPYING_FILE)

    def _list_files(self) -> FileSet:
        files = self.snapshot.files | self._user_snapshot.siblings
        for dependency in self.snapshot.dependencies.values():
            files |= dependency
        return files | self.scaffold.files

    def _list_scaffold_paths(self) -> set[str]:
        """Return the files that the coder's checkout has where the scaffold is."""
        paths = set()
        for path in self.scaffold.paths:
            location = self.coder.path / path
            if location.resolve() == location:
                below = scan_files(location, f"{path}/")
                paths |= (
                    {path} if location.is_file() else {name for name, file in below.items() if not file.is_directory}
                )
        return paths


def _is_directory(checkout: Checkout, path: str) -> bool:
    return (checkout.path / path).is_dir() and not (checkout.path / path).is_symlink()


def _drop_bytecode(files: FileSet) -> FileSet:
    return {path: file for path, file in files.items() if "__pycache__" not in path}
