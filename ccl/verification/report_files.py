"""Finds the test and coverage reports that a command wrote, and streams those in XML."""

import fnmatch
import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.parsers import expat

_BLOCK_LENGTH = 1 << 20
# XML forbids these, but some runners copy them from a test's output into the report.
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


def find_reports(root: Path, globs: Sequence[str]) -> list[Path]:
    """Return the files that match `globs`, which are relative to `root`.

    A glob that starts with `*` or contains `**` searches the whole tree except `node_modules` and hidden entries,
    and its `*` also matches `/`.
    """
    names: set[str] = set()
    recursive_globs = []
    for pattern in (pattern.removeprefix("./") for pattern in globs):
        if pattern.startswith("*") or "**" in pattern:
            recursive_globs += [pattern, pattern.replace("**/", "", 1)]
        else:
            names.update(glob.glob(pattern, root_dir=root))  # noqa: PTH207 - Path.glob's `*` matches hidden entries
    if recursive_globs:
        names.update(filter(re.compile("|".join(map(fnmatch.translate, recursive_globs))).match, _walk_files(root)))
    return sorted(path for path in {root / name for name in names} if path.is_file())


def find_fresh_reports(root: Path, globs: Sequence[str], started: Path) -> list[Path]:
    """Return those of `find_reports` that are not older than the marker file `started`; none if that is missing."""
    if not started.exists():
        return []
    start_time = started.stat().st_mtime_ns
    return [path for path in find_reports(root, globs) if path.stat().st_mtime_ns >= start_time]


def read_xml_tags(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield the name and attributes of each tag, up to the first syntax error. An end tag's name starts with `/`.

    This uses expat directly, because ElementTree would hold a report's captured test output in memory.
    """
    tags: list[tuple[str, dict[str, str]]] = []
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda name, attributes: tags.append((name, attributes))
    parser.EndElementHandler = lambda name: tags.append((f"/{name}", {}))
    with path.open(encoding="utf-8", errors="replace") as stream:
        try:
            while text := stream.read(_BLOCK_LENGTH):
                parser.Parse(_CONTROL_CHARACTERS.sub(" ", text))
                yield from tags
                tags.clear()
            parser.Parse("", True)
        except expat.ExpatError:
            pass  # Callers detect a truncated report by its missing end tags.
    yield from tags


def _walk_files(root: Path) -> Iterator[str]:
    """Yield the relative paths of the regular files below `root`. Symbolic links are not followed."""
    prefixes = [""]
    while prefixes:
        prefix = prefixes.pop()
        for entry in _list_directory(root / prefix):
            if entry.is_dir(follow_symlinks=False):
                prefixes.append(f"{prefix}{entry.name}/")
            elif entry.is_file(follow_symlinks=False):
                yield prefix + entry.name


def _list_directory(directory: Path) -> list[os.DirEntry[str]]:
    try:
        return [entry for entry in os.scandir(directory) if entry.name != "node_modules" and entry.name[0] != "."]
    except OSError:
        return []
