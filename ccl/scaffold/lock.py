"""`lock.json`: what ccl wrote, as it wrote it. It is the base of every merge, so none needs git's history."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ccl import __version__, jsontext
from ccl.changes import read_text
from ccl.errors import CclError
from ccl.project import LOCK, build_missing_scaffold_error

FORMAT = 2


@dataclass(frozen=True)
class Section:
    """ccl's part of a file that is the user's."""

    text: str
    gap: str = ""  # the line breaks that were inserted before it
    seed: str | None = None  # the rest of the file, if ccl created the file


@dataclass(frozen=True)
class Entry:
    """An item of a list in settings.json."""

    path: list[str]
    value: Any


@dataclass(frozen=True)
class Container:
    """A list or object of settings.json that was empty (`was` is its text) or absent. The empty path is the file."""

    path: list[str]
    was: str | None


@dataclass
class TrackedFiles:
    """The text of each file that a user may edit, and the SHA-256 of each generated one."""

    files: dict[str, str] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)

    @property
    def paths(self) -> list[str]:
        """The paths of both kinds."""
        return [*self.files, *self.digests]


@dataclass
class Export(TrackedFiles):
    """The files and the settings of one kind of `ccl export`."""

    settings: dict[str, Any] = field(default_factory=dict)


@dataclass
class Lock(TrackedFiles):
    """Everything that `upgrade` and `uninstall` need to know."""

    version: int = FORMAT
    ccl: str = __version__
    stack: str = ""
    reasons: list[str] = field(default_factory=list)
    scripts: str = ""
    answers: dict[str, str | None] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    containers: list[Container] = field(default_factory=list)
    sections: dict[str, Section] = field(default_factory=dict)
    exports: dict[str, Export] = field(default_factory=dict)

    @property
    def is_newer(self) -> bool:
        """Whether a later ccl than this one wrote it."""
        return parse_version(self.ccl) > parse_version(__version__)

    @property
    def is_outdated(self) -> bool:
        """Whether an earlier ccl than this one wrote it."""
        return self.ccl != __version__ and not self.is_newer

    @property
    def loop_script(self) -> str:
        """The path of `loop.sh` in the project."""
        return f"{self.scripts}/loop.sh"

    def format_json(self) -> str:
        """Return the file's text. The versions come first, because lib/launcher.sh reads the first `ccl` key."""
        return jsontext.dump({"version": self.version, "ccl": self.ccl} | asdict(self))


def read_lock(root: Path) -> Lock | None:
    """Return the lock of the project in `root`, if it has one."""
    text = read_text(root / LOCK)
    if text is None:
        return None
    try:
        data = jsontext.parse(text)
        if data["version"] > FORMAT:
            raise _build_newer_scaffold_error(data["ccl"], data.get("scripts", "scripts"))
        data["entries"] = [Entry(**entry) for entry in data["entries"]]
        data["containers"] = [Container(**container) for container in data["containers"]]
        data["sections"] = {path: Section(**section) for path, section in data["sections"].items()}
        data["exports"] = {kind: Export(**export) for kind, export in data.get("exports", {}).items()}
        return Lock(**data)
    except (json.JSONDecodeError, AttributeError, KeyError, TypeError) as error:
        fix = f"Restore it (`git checkout -- {LOCK}`), or delete it and run `ccl init --backup`."
        raise CclError(f"{LOCK} is damaged: {error}\n{fix}") from error


def require_lock(root: Path) -> Lock:
    """Return the lock of the project in `root`. Raises `CclError` if ccl is not set up there."""
    lock = read_lock(root)
    if not lock:
        raise build_missing_scaffold_error(root)
    return lock


def require_current_lock(root: Path) -> Lock:
    """Like `require_lock`, and raises `CclError` if another version of ccl wrote the scaffold."""
    lock = require_lock(root)
    reject_newer_lock(lock)
    if lock.is_outdated:
        raise CclError(f"The scaffold is from ccl {lock.ccl}, and this is {__version__}.\nRun `ccl upgrade`.")
    return lock


def reject_newer_lock(lock: Lock) -> None:
    """Raise `CclError` if a later ccl wrote `lock`."""
    if lock.is_newer:
        raise _build_newer_scaffold_error(lock.ccl, lock.scripts)


def find_loop_script(root: Path) -> Path:
    """Return the project's `loop.sh`. Raises `CclError`, with the fix, unless this version of ccl can run it."""
    path = root / require_current_lock(root).loop_script
    if not path.is_file():
        raise CclError(f"{path} is missing. Run `ccl init`, which restores it.")
    return path


def parse_version(text: str) -> tuple[int, ...]:
    """Return the first version number in `text`, in a form that sorts."""
    number = re.search(r"\d+(\.\d+)+", text)
    return tuple(map(int, number[0].split("."))) if number else ()


def _build_newer_scaffold_error(version: str, scripts: str) -> CclError:
    fix = f"Update ccl, or start a run with `bash {scripts}/loop.sh`, which uses the project's own version."
    return CclError(f"The scaffold is from ccl {version}, and this is {__version__}.\n{fix}")
