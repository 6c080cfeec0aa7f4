"""Keeps copies of the user's files in a checkout, and restores those that something has changed."""

import os
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ccl.workspace.filesystem import copy_file, make_directory, read_status, remove_path, walk_directory
from ccl.workspace.relocation import Relocator


class SourceFile(NamedTuple):
    """A file, link or directory to copy. `is_shared`: a checkout gets a link to it in place of a copy."""

    source: str
    status: os.stat_result
    is_shared: bool = False

    @property
    def is_directory(self) -> bool:
        """Whether it is a real directory."""
        return stat.S_ISDIR(self.status.st_mode)


FileSet = dict[str, SourceFile]  # by the path in a checkout


def scan_files(directory: Path, prefix: str = "") -> FileSet:
    """Return everything below `directory`, under paths that start with `prefix`."""
    files = {}
    for path, entry in walk_directory(directory, prefix):
        with suppress(FileNotFoundError):
            files[path] = SourceFile(entry.path, entry.stat(follow_symlinks=False))
    return files


def list_signatures(directory: Path) -> dict[str, tuple[int, ...]]:
    """Return a value that changes whenever anything below `directory` does."""
    return {path: _get_signature(file.status) for path, file in scan_files(directory).items()}


def _get_signature(status: os.stat_result) -> tuple[int, ...]:
    """A program can forge a file's size and modification time, but not its change time."""
    return status.st_ino, status.st_ctime_ns, status.st_mtime_ns, status.st_size


class Mirror:
    """Copies files into `root`. It remembers each copy's signature, so it copies only what has changed since."""

    def __init__(self, root: Path, raise_if_aborted: Callable[[], None]) -> None:
        self._root, self._raise_if_aborted = root, raise_if_aborted
        self._copies: dict[str, tuple[SourceFile, tuple[int, ...]]] = {}

    def restore_files(self, files: Mapping[str, SourceFile], relocator: Relocator) -> None:
        """Make each of `files` what its source is."""
        verified: set[str] = set()
        for path, file in files.items():
            self._raise_if_aborted()
            make_directory(self._root, path if file.is_directory else path.rpartition("/")[0], verified)
            target = f"{self._root}/{path}"
            status = None if file.is_directory else read_status(target)
            if file.is_directory or (status and self._copies.get(path) == (file, _get_signature(status))):
                continue
            if not (status and _has_same_content(file, target, status)):
                remove_path(target)
                # The user may have deleted a dependency since it was listed, or may not be able to read it.
                with suppress(FileNotFoundError, PermissionError):
                    _copy_source(path, file, target, relocator)
            if status := read_status(target):
                self._copies[path] = file, _get_signature(status)

    def find_edited_paths(self, files: Mapping[str, SourceFile]) -> Iterator[str]:
        """Yield the regular `files` whose copy is gone or has another modification time."""
        for path, file in files.items():
            if stat.S_ISREG(file.status.st_mode) and not file.is_shared:
                status = read_status(f"{self._root}/{path}")
                if not status or status.st_mtime_ns != file.status.st_mtime_ns:
                    yield path


def _has_same_content(file: SourceFile, target: str, status: os.stat_result) -> bool:
    """A committed scaffold is in the checkout already. Writing it again would make git read it again."""
    if not stat.S_ISREG(status.st_mode) or (status.st_mode, status.st_size) != (
        file.status.st_mode,
        file.status.st_size,
    ):
        return False
    with suppress(OSError):
        return not file.is_shared and Path(target).read_bytes() == Path(file.source).read_bytes()
    return False


def _copy_source(path: str, file: SourceFile, target: str, relocator: Relocator) -> None:
    if file.is_shared:
        os.symlink(file.source, target)
    elif stat.S_ISLNK(file.status.st_mode):
        os.symlink(relocator.relocate_link(path, os.readlink(file.source), file.source), target)
    elif not stat.S_ISREG(file.status.st_mode):
        return
    elif (content := relocator.relocate_file(path, file.source, file.status.st_size)) is None:
        copy_file(file.source, target, file.status)
    else:
        Path(target).write_bytes(content)
        os.chmod(target, stat.S_IMODE(file.status.st_mode))
        os.utime(target, ns=(file.status.st_atime_ns, file.status.st_mtime_ns))
