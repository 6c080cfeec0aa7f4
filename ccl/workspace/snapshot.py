"""What the user had at the start of a run beside the commit: untracked and ignored files, dependencies, submodules."""

import json
import os
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ccl.errors import CclError
from ccl.workspace.filesystem import copy_file, list_directory, read_status, remove_path
from ccl.workspace.mirror import FileSet, SourceFile, scan_files
from ccl.workspace.python import find_external_virtualenvs
from ccl.workspace.relocation import Relocator
from ccl.workspace.repository import Repository, TreeEntry
from ccl.workspace.scaffold import Scaffold
from ccl.workspace.siblings import find_siblings
from ccl.workspace.untracked import UntrackedPaths, classify_untracked, list_untracked_entries

LARGE_FILE_BYTES = 10 << 20
INCLUDE_FILE = ".worktreeinclude"

_MANIFEST = "manifest.json"
_UNUSED_IN_SIBLINGS = (".git", ".claude", ".venv", "venv")


class _Manifest(NamedTuple):
    """`dependencies` and `siblings` map a path in a checkout to the absolute path of its source."""

    origins: dict[str, str]
    dependencies: dict[str, str]
    siblings: dict[str, str]
    absent: list[str]


class Snapshot:
    """Reads what `capture_user_files` or `capture_setup` stored in `directory`.

    Dependencies are large and are seldom edited, so they are copied from where they are. `origins` maps each absolute
    path that the files may name to its relative path in a checkout. `absent` names the user's files that stay out.
    `siblings` are the files of path dependencies, which reach up to `depth` directories above a checkout.
    """

    def __init__(self, directory: Path, scaffold: Scaffold) -> None:
        manifest = _Manifest(**json.loads((directory / _MANIFEST).read_bytes()))
        self.directory, self.origins, self.absent = directory, manifest.origins, manifest.absent
        self.files: FileSet = {
            path: file._replace(is_shared=file.status.st_size > LARGE_FILE_BYTES and not file.is_directory)
            for path, file in scan_files(directory / "files").items()
        }
        self.dependencies: dict[str, FileSet] = {
            path: scan_dependency(path, Path(source), scaffold) for path, source in manifest.dependencies.items()
        }
        self.siblings: FileSet = {}
        for path, source in manifest.siblings.items():
            self.siblings |= _scan_sibling(path, Path(source).resolve(), scaffold)
        self.depth = max((path.split("/").count("..") for path in manifest.siblings), default=1)

    @staticmethod
    def exists(directory: Path) -> bool:
        """Whether a capture into `directory` has finished."""
        return (directory / _MANIFEST).exists()


def scan_dependency(path: str, source: Path, scaffold: Scaffold) -> FileSet:
    """Return the files of the dependency directory `path`, which is at `source`, without its caches."""
    if not source.exists():
        return {}
    files = {path: SourceFile(str(source.resolve()), source.stat()), **scan_files(source, f"{path}/")}
    children = (f"{path}/{entry.name}/" for entry in list_directory(source))
    caches = tuple(scaffold.match_list("caches", children)) if not scaffold.match_list("caches", [f"{path}/"]) else ()
    # Python would trust the compiled form of an editable install's finder, which names the user's checkout.
    return {
        name: file
        for name, file in files.items()
        if not f"{name}/".startswith(caches) and not ("editable" in name and name.endswith(".pyc"))
    }


def capture_user_files(
    repository: Repository,
    tree: str,
    scaffold: Scaffold,
    directory: Path,
    *,
    commit_only: bool,
    is_excluded: Callable[[str], bool],
) -> None:
    """Store in `directory` what a checkout of `tree` lacks. With `commit_only`, that is little more than submodules."""
    root, tracked = repository.root, repository.list_tree(tree)
    remove_path(directory)
    (directory / "files").mkdir(parents=True)
    entries = list_untracked_entries(repository.git) + _export_submodules(root, "", tracked, directory / "files")
    untracked = classify_untracked(root, entries, scaffold, lambda path: path in tracked or is_excluded(path))
    included = []
    if (root / INCLUDE_FILE).is_file():
        flags = ("-z", "--others", "--ignored", f"--exclude-from={root / INCLUDE_FILE}")
        included = [path for path in repository.git.list_entries("ls-files", *flags) if not is_excluded(path)]
    absent = [*untracked.secrets, *(entries if commit_only else ())]
    siblings = {path: os.path.normpath(root / path) for path in find_siblings(root, [*tracked, *untracked.files])}
    if commit_only:
        untracked = UntrackedPaths([], [], [])
    dependencies = {path: str(root / path) for path in untracked.dependencies}
    dependencies |= {} if commit_only else find_external_virtualenvs(root, tracked)
    sources = {"": str(root)} | dependencies | siblings
    origins = {origin: path for path, source in sources.items() for origin in (source, os.path.realpath(source))}
    _copy_paths(root, [*untracked.files, *included], directory / "files")
    _write_manifest(directory, _Manifest(origins, dependencies, siblings, sorted(set(absent) - set(included))))


def capture_setup(checkout: Path, untracked: UntrackedPaths, earlier: Snapshot, directory: Path) -> None:
    """Store in `directory` what is `untracked` in `checkout`, where `setup` has just run on top of `earlier`."""
    remove_path(directory)
    (directory / "files").mkdir(parents=True)
    _copy_paths(checkout, [*earlier.files, *untracked.files, *untracked.secrets], directory / "files")
    dependencies = {path: str(directory / "dependencies" / path) for path in untracked.dependencies}
    for path, target in dependencies.items():
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        (checkout / path).rename(target)
    origins = earlier.origins | {os.path.normpath(checkout / path): path for path in earlier.origins.values()}
    _write_manifest(directory, _Manifest(origins, dependencies, {}, earlier.absent))


def _scan_sibling(path: str, source: Path, scaffold: Scaffold) -> FileSet:
    """Return the files of the path dependency `path`, which is at `source`, without its caches and secrets."""
    entries = (entry.name for entry in list_directory(source))
    contents = classify_untracked(source, entries, scaffold, _UNUSED_IN_SIBLINGS.__contains__)
    files = {
        name: SourceFile(str(source / name), status)
        for name in ("", *contents.files)
        if (status := read_status(source / name))
    }
    for name in contents.dependencies:
        files |= scan_dependency(name, source / name, scaffold)
    return {f"{path}/{name}".removesuffix("/"): file for name, file in files.items()}


def _write_manifest(directory: Path, manifest: _Manifest) -> None:
    temporary = directory / "manifest.tmp"
    temporary.write_text(json.dumps(manifest._asdict()))
    temporary.rename(directory / _MANIFEST)


def _copy_paths(root: Path, paths: list[str], directory: Path) -> None:
    """A large file is made read-only, as every checkout links to this one copy."""
    relocator = Relocator({}, root)
    for path in dict.fromkeys(paths):
        source, target = root / path, directory / path
        with suppress(FileNotFoundError, PermissionError):  # the user goes on working, and may not own every file
            status = source.lstat()
            (target if stat.S_ISDIR(status.st_mode) else target.parent).mkdir(parents=True, exist_ok=True)
            if stat.S_ISLNK(status.st_mode):
                target.symlink_to(relocator.relocate_link(path, os.readlink(source), str(source)))
            elif stat.S_ISREG(status.st_mode):
                copy_file(source, target, status)
                if status.st_size > LARGE_FILE_BYTES:
                    target.chmod(status.st_mode & 0o555)


def _export_submodules(root: Path, prefix: str, tracked: Mapping[str, TreeEntry], directory: Path) -> list[str]:
    """Write each initialized submodule's recorded commit to `directory`. Returns their untracked entries."""
    untracked = []
    for name, entry in tracked.items():
        path = prefix + name
        if entry.is_submodule and read_status(root / path / ".git"):
            submodule = Repository(root / path)
            if not submodule.git.resolve_object(entry.id):
                raise CclError(f"The submodule {path} lacks commit {entry.id[:12]}. Run `git submodule update`.")
            (directory / path).mkdir(parents=True, exist_ok=True)
            with submodule.open_index(entry.id, directory / path) as git:
                git("checkout-index", "--all", "--force")
            untracked += list_untracked_entries(submodule.git, f"{path}/")
            untracked += _export_submodules(root, f"{path}/", submodule.list_tree(entry.id), directory)
    return untracked
