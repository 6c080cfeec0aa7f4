"""A view of one directory that costs the same in a repository of any size."""

import os
import re
import shlex
from collections import deque
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

_MAX_ENTRIES = 2_000  # of one directory
_MAX_DIRECTORIES = 600  # of one search, and so is the next
_MAX_FILES = 12_000
_DEPENDENCY_DIRECTORIES = {
    "node_modules",
    "bower_components",
    "vendor",
    "third_party",
    "site-packages",
    "__pycache__",
    "target",
}
_WILDCARDS = {"**/": r"(?:.*/)?", "*": r"[^/\n]*", "{": "(?:", ",": "|", "}": ")"}


class Fact(NamedTuple):
    """Something found: the evidence in words, and the shell text that stands for it in a command."""

    why: str
    value: str = ""


class Listing(NamedTuple):
    """The names in one directory."""

    files: list[str]
    directories: list[str]


class Directory:
    """A directory of the repository. Views made with `/` share what they have read, and what they could not."""

    def __init__(self, path: Path, top: "Directory | None" = None) -> None:
        self.path = path
        self.top: Directory = top or self
        self.name = path.relative_to(self.top.path).as_posix()
        self.problems: dict[str, str] = top.problems if top else {}
        self._views: dict[Path, Directory] = top._views if top else {path: self}
        self._cache: dict[object, Any] = {}

    def __truediv__(self, name: str) -> "Directory":
        path = self.path / name
        if path not in self._views:
            self._views[path] = Directory(path, self.top)
        return self._views[path]

    @property
    def parents(self) -> list["Directory"]:
        """The directories above this one, nearest first, up to the top of the repository."""
        return [self.top / str(parent) for parent in Path(self.name).parents]

    def format_path(self, file: str) -> str:
        """A file's path from the top of the repository, for messages."""
        return file if self is self.top else f"{self.name}/{file}"

    def find_files(self, glob: str) -> list[str]:
        """The files that match, shallowest first, in any letter case. Knows `*`, `**/` and `{a,b}`."""
        head, slash, rest = glob.partition("/")
        if not re.search(r"[*{]", glob):
            return [glob] if os.path.isfile(self.path / glob) else []  # noqa: PTH113 (pathlib raises without access)
        if head == "**":
            return _compile_glob(glob).findall(self._descendants)
        if not slash:
            return _compile_glob(glob).findall("\n".join(self._listing.files))
        directories = self.find_directories(head) if re.search(r"[*{]", head) else [self / head]
        return [f"{directory.path.name}/{file}" for directory in directories for file in directory.find_files(rest)]

    def find_directories(self, glob: str) -> list["Directory"]:
        """The directories in this one whose name matches, less hidden ones and installed dependencies."""
        return [
            self / name for name in _compile_glob(glob).findall("\n".join(self._listing.directories))[:_MAX_DIRECTORIES]
        ]

    def parse_file(self, file: str, parse: Callable[[str], T]) -> T | None:
        """A file as `parse` makes it out. A missing one is None; so is a broken one, which joins `problems`."""
        if (file, parse) not in self._cache:
            self._cache[file, parse] = self._parse_uncached(file, parse)
        parsed: T | None = self._cache[file, parse]
        return parsed

    def read_text(self, file: str) -> str:
        """A file's text; empty if there is none."""
        return self.parse_file(file, str) or ""

    def compute_once(self, compute: Callable[["Directory"], T]) -> T:
        """`compute(self)`, remembered."""
        if compute not in self._cache:
            self._cache[compute] = compute(self)
        result: T = self._cache[compute]
        return result

    def _parse_uncached(self, file: str, parse: Callable[[str], T]) -> T | None:
        if not os.path.isfile(self.path / file):  # noqa: PTH113
            return None
        try:
            text = (self.path / file).read_text("utf-8-sig", "replace")
            if "\0" in text:
                raise ValueError("it is not UTF-8 text")
            return parse(text)
        except (OSError, ValueError, SyntaxError, RecursionError) as error:
            self.problems[self.format_path(file)] = str(error)
            return None

    @cached_property
    def _listing(self) -> Listing:
        try:
            with os.scandir(self.path) as scan:
                entries = [entry for entry in islice(scan, _MAX_ENTRIES) if "\n" not in entry.name]
        except OSError:
            entries = []
        directories = {entry.name for entry in entries if entry.is_dir(follow_symlinks=False)}
        files = sorted(entry.name for entry in entries if entry.name not in directories)
        if "pyvenv.cfg" in files:
            return Listing([], [])
        return Listing(
            files, sorted(name for name in directories - _DEPENDENCY_DIRECTORIES if not name.startswith("."))
        )

    @cached_property
    def _descendants(self) -> str:
        """One path a line, so that a glob is a single regular expression search."""
        return "\n".join(islice(self._walk_files(), _MAX_FILES))

    def _walk_files(self) -> Iterator[str]:
        """Breadth first, and a sample of each directory, so that no one big directory uses up the search."""
        queue = deque([(self, "")])
        for _ in range(_MAX_DIRECTORIES):
            if not queue:
                return
            directory, prefix = queue.popleft()
            files, directories = directory._listing
            yield from (prefix + file for file in files[:200])
            if len(queue) < _MAX_DIRECTORIES:
                queue.extend((directory / name, f"{prefix}{name}/") for name in directories[:100])


Probe = Callable[[Directory, str], Fact | None]


def quote_path(name: str) -> str:
    """A relative path as one shell word that no program takes for an option."""
    return shlex.quote(f"./{name}" if name.startswith("-") else name)


@cache
def _compile_glob(glob: str) -> re.Pattern[str]:
    pieces = re.split(r"(\*\*/|[*{,}])", glob)
    body = "".join(_WILDCARDS.get(piece) or re.escape(piece) for piece in pieces)
    return re.compile(f"^(?=.)(?:{body})$", re.MULTILINE | re.IGNORECASE)
