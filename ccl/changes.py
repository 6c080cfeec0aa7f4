"""Changes to files: drafted in memory, shown as a diff, and written all or not at all."""

import os
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from ccl.errors import CclError


class Change(NamedTuple):
    """One file's text before and after; None is no file. The path is relative to the project."""

    path: str
    before: str | None
    after: str | None
    executable: bool = False

    @property
    def verb(self) -> str:
        """`create`, `update` or `remove`."""
        return "create" if self.before is None else "remove" if self.after is None else "update"

    def diff(self) -> str:
        """The change as a unified diff."""
        from difflib import unified_diff

        old, new = ((text or "").splitlines(keepends=True) for text in (self.before, self.after))
        source = os.devnull if self.before is None else f"a/{self.path}"
        target = os.devnull if self.after is None else f"b/{self.path}"
        lines = unified_diff(old, new, source, target)
        return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


class Draft:
    """A project as it will be once its changes are written."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._changes: dict[str, Change] = {}

    @property
    def changes(self) -> list[Change]:
        """What differs from the disk, in the order drafted."""
        return [change for change in self._changes.values() if change.before != change.after]

    def read(self, path: str) -> str | None:
        """The drafted text, or else that on disk."""
        if path not in self._changes:
            text = read_text(self.root / path)
            self._changes[path] = Change(path, text, text)
        return self._changes[path].after

    def write(self, path: str, text: str | None, executable: bool = False) -> None:
        """Draft a file's text; None removes it."""
        self.read(path)
        self._changes[path] = self._changes[path]._replace(after=text, executable=executable)


def read_text(path: Path) -> str | None:
    """A file's text, in a form that is written back byte for byte. None where there is no file."""
    try:
        return path.read_bytes().decode(errors="surrogateescape")
    except (FileNotFoundError, NotADirectoryError):
        return None


def list_missing_directories(path: Path) -> list[Path]:
    """The directories that writing `path` makes, outermost first."""
    return [directory for directory in reversed(path.parents) if not directory.exists()]


def apply_changes(root: Path, changes: Iterable[Change]) -> None:
    """Write each file atomically, through any links. If one fails, or on Ctrl-C, undo the others."""
    with ExitStack() as undo:
        for change in changes:
            path = (root / change.path).resolve()
            if read_text(path) != change.before:
                raise CclError(f"{change.path} changed while ccl was running. Nothing was changed; try again.")
            try:
                mode = None if change.before is None else path.stat().st_mode
                for directory in list_missing_directories(path):
                    directory.mkdir()
                    undo.callback(directory.rmdir)
                _write_file(path, change.after, mode, change.executable)
                undo.callback(_write_file, path, change.before, mode)
            except OSError as error:
                raise CclError(f"Cannot write {change.path}: {error.strerror}. Nothing was changed.") from error
        undo.pop_all()


def _write_file(path: Path, text: str | None, mode: int | None, executable: bool = False) -> None:
    if text is None:
        path.unlink()
        return
    temporary = path.with_name(f".ccl-{os.getpid()}.tmp")
    try:
        temporary.touch(0o777 if executable else 0o666, exist_ok=False)
        with temporary.open("wb") as file:
            if mode is not None:
                temporary.chmod(mode)
            file.write(text.encode(errors="surrogateescape"))
        temporary.replace(path)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise
