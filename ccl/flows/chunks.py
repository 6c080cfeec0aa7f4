"""Turns `--files` into chunks of about one size, with each byte of each file in exactly one."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ccl.errors import CclError
from ccl.event_log.records import replace_file
from ccl.git import Git
from ccl.path_lists import find_denied_paths

MAX_CHUNK_COUNT = 1000
_TAG_LENGTH = len('<file path="">\n\n</file>\n')


class FilePart(NamedTuple):
    """A file, or the bytes of a long one that begin at `line`. With no `end`, the rest of it."""

    path: str
    start: int = 0
    end: int | None = None
    line: int = 1


@dataclass(frozen=True)
class Chunk:
    """What one call reads. `name` is enough to tell its files, since chunks follow the order of paths."""

    name: str
    files: list[str]
    _copy: Path

    @property
    def text(self) -> str:
        """Each file, in a tag that names it."""
        return self._copy.read_text("utf-8")

    def __str__(self) -> str:
        return self.name


def select_files(root: Path, directory: Path, globs: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """Return the files that `globs` match from `directory`, and those that are left out, each with the reason."""
    excluded = [f":(glob,exclude){glob[1:]}" for glob in globs if glob.startswith("!")]
    found: set[str] = set()
    for glob in [glob for glob in globs if not glob.startswith("!")] or ["."]:
        patterns = [f":(glob){glob}", *excluded]
        # What git ignores counts only where nothing else can be meant, as in logs/*.log.
        matches = _list_matches(directory, "-co", patterns) or _list_matches(directory, "-io", patterns)
        if not matches:
            raise CclError(f"--files {glob} matches no file. `*` stays in one directory; `**/*.py` goes into all.")
        found.update(matches)
    paths = sorted(found)
    skipped = dict.fromkeys(sorted(find_denied_paths(root, paths)), "secret or in .claudeignore")
    skipped |= {
        path: reason for path in paths if path not in skipped and (reason := _explain_unreadable(f"{root}/{path}"))
    }
    if len(skipped) == len(paths):
        raise CclError(f"--files matches nothing that agents may read: {paths[0]} is {skipped[paths[0]]}.")
    return [path for path in paths if path not in skipped], skipped


def pack_chunks(root: Path, paths: Sequence[str], size: int) -> list[list[FilePart]]:
    """Pack files in order, so that neighbours stay together. Only a file larger than a chunk is cut."""
    chunks: list[list[FilePart]] = []
    free_bytes = 0
    for path in paths:
        for part, length in _split_file(root, path, size):
            length += len(path) + _TAG_LENGTH
            if length > free_bytes:
                chunks.append([])
                free_bytes = size
            chunks[-1].append(part)
            free_bytes -= length
            if len(chunks) > MAX_CHUNK_COUNT:
                raise CclError(
                    f"--files needs over {MAX_CHUNK_COUNT} calls. Match fewer files, or raise --var chunk_kb."
                )
    return chunks


def copy_chunk(root: Path, parts: Sequence[FilePart], copy: Path) -> Chunk:
    """Return a chunk whose text is stored in `copy`, so that an edit before a resume repeats no call."""
    if not copy.exists():
        copy.parent.mkdir(exist_ok=True)
        replace_file(copy, "\n".join(_read_tagged_part(root, part) for part in parts))
    first, last = (f"{part.path}:{part.line}" if part.start else part.path for part in (parts[0], parts[-1]))
    name = first if len(parts) == 1 else f"{len(parts)} files, {first} to {last}"
    return Chunk(name, [part.path for part in parts], copy)


def _read_tagged_part(root: Path, part: FilePart) -> str:
    with (root / part.path).open("rb") as file:
        file.seek(part.start)
        content = file.read(-1 if part.end is None else part.end - part.start).decode("utf-8-sig", "replace")
    extent = f' part="from line {part.line}"' if part.start or part.end else ""
    return f'<file path="{part.path}"{extent}>\n' + content.removesuffix("\n") + "\n</file>"


def _split_file(root: Path, path: str, size: int) -> Iterator[tuple[FilePart, int]]:
    total, start, line = (root / path).stat().st_size, 0, 1
    while total - start > size:
        with (root / path).open("rb") as file:
            file.seek(start)
            block = file.read(size + 1)
        # At the end of a line, or else before the first byte of a character.
        length = block.rfind(b"\n", 0, size) + 1 or next((at for at in range(size, 0, -1) if block[at] >> 6 != 2), size)
        yield FilePart(path, start, start + length, line), length
        start, line = start + length, line + block.count(b"\n", 0, length)
    yield FilePart(path, start, None, line), total - start


def _list_matches(directory: Path, flag: str, patterns: Sequence[str]) -> list[str]:
    git = Git(directory).run("ls-files", "-z", "--full-name", "--exclude-standard", flag, "--", *patterns)
    if git.returncode:
        raise CclError(f"--files takes files of this repository. {git.stderr.decode(errors='replace').strip()}")
    return os.fsdecode(git.stdout).split("\0")[:-1]


def _explain_unreadable(name: str) -> str | None:
    path = Path(name)
    if path.is_symlink() or not path.is_file():  # a link may lead out of the project, or to a secret
        return "not a regular file"
    try:
        with path.open("rb", buffering=0) as file:
            return "binary" if b"\0" in file.read(8000) else None
    except OSError:
        return "not readable"
