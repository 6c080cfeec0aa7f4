"""File operations for directories that untrusted code has written to. None follows a symbolic link."""

import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

_COPY_CHUNK_BYTES = 1 << 30


def walk_directory(
    directory: str | Path, prefix: str = "", should_enter: Callable[[str], bool] = lambda path: True
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield `prefix` plus the relative path of everything below `directory`, parents first."""
    for entry in list_directory(directory):
        path = prefix + entry.name
        yield path, entry
        if entry.is_dir(follow_symlinks=False) and should_enter(path):
            yield from walk_directory(entry.path, f"{path}/", should_enter)


def list_directory(directory: str | Path) -> list[os.DirEntry[str]]:
    """Return the entries of `directory`, or none if it is gone or unreadable."""
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError), os.scandir(directory) as entries:
        return list(entries)
    return []


def read_status(path: str | Path) -> os.stat_result | None:
    """Return the status of `path` itself, or None if it does not exist."""
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None


def list_parents(path: str) -> Iterator[str]:
    """Yield the directories above the relative `path`, innermost first."""
    while path := path.rpartition("/")[0]:
        yield path


def remove_path(path: str | Path) -> None:
    """Delete a file or a whole directory, also where a test left it read-only."""
    if not (status := read_status(path)):
        return
    if not stat.S_ISDIR(status.st_mode):
        os.unlink(path)
        return
    make_writable(path, status)
    for entry in list_directory(path):
        remove_path(entry.path) if entry.is_dir(follow_symlinks=False) else os.unlink(entry.path)
    os.rmdir(path)


def make_writable(directory: str | Path, status: os.stat_result) -> None:
    """Give the owner full access to `directory`."""
    if status.st_mode & stat.S_IRWXU != stat.S_IRWXU:
        os.chmod(directory, status.st_mode | stat.S_IRWXU)


def make_directory(root: Path, path: str, verified: set[str]) -> None:
    """Make `path` and its parents below `root` real, writable directories. `verified` holds those that already are."""
    if not path or path in verified:
        return
    make_directory(root, path.rpartition("/")[0], verified)
    target = f"{root}/{path}"
    if (status := read_status(target)) and stat.S_ISDIR(status.st_mode):
        make_writable(target, status)
    else:
        remove_path(target)
        os.mkdir(target)
    verified.add(path)


def write_file(root: Path, path: str, content: bytes | None, mode: int = 0o644) -> None:
    """Replace `path` below `root` with a regular file. None deletes it."""
    make_directory(root, path.rpartition("/")[0], set())
    remove_path(root / path)
    if content is not None:
        (root / path).write_bytes(content)
        (root / path).chmod(mode)


def read_file(root: Path, path: str) -> bytes | None:
    """Return the content of `path`, or None unless it is a regular file that is really below `root`."""
    file = root / path
    return file.read_bytes() if file.is_file() and file.resolve().is_relative_to(root.resolve()) else None


def copy_file(source: str | Path, target: str | Path, status: os.stat_result) -> None:
    """Copy a regular file with its mode and time to the new path `target`. APFS, Btrfs and XFS share the blocks."""
    try:
        _clone_file(source, target, status.st_size)
    except OSError:
        shutil.copyfile(source, target)
    os.chmod(target, stat.S_IMODE(status.st_mode))
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


if sys.platform == "darwin":
    import ctypes

    _LIBC = ctypes.CDLL(None)

    def _clone_file(source: str | Path, target: str | Path, size: int) -> None:
        if _LIBC.clonefile(os.fsencode(source), os.fsencode(target), 0):
            raise OSError

else:

    def _clone_file(source: str | Path, target: str | Path, size: int) -> None:
        with open(source, "rb", 0) as reader, open(target, "wb", 0) as writer:
            while size > 0 and (copied := os.copy_file_range(reader.fileno(), writer.fileno(), _COPY_CHUNK_BYTES)):
                size -= copied
