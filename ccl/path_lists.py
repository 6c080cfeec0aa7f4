"""Lists of patterns in .gitignore syntax. Git is the only matcher."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from ccl.errors import CclError
from ccl.git import Git, join_nul
from ccl.project import TEMPLATES

ListName = Literal["caches", "dependencies", "generated", "manifests", "secrets", "test-config", "tests"]

PROJECT_LISTS = ".claude/ccl/paths"
# The guard hook reads these without ccl, so a project's file holds the whole list, and a deleted line takes effect.
STANDALONE_LISTS = ("generated", "secrets")


def read_path_list(root: Path, name: ListName) -> str:
    """Return the list `name`. The file in `root` extends the built-in list, or replaces a standalone one."""
    path = root / PROJECT_LISTS / name
    if name in STANDALONE_LISTS and path.is_file():
        return read_patterns(path)
    return f"{read_builtin_list(name)}\n{read_patterns(path)}"


def read_builtin_list(name: str) -> str:
    """Return the built-in patterns of the list `name`."""
    return read_patterns(TEMPLATES / "paths" / name)


def read_patterns(path: Path) -> str:
    """Return the patterns in the file `path`, or "" if there is no such file."""
    return path.read_text("utf-8-sig", "surrogateescape") if path.is_file() else ""


def match_paths(patterns: str, paths: Iterable[str]) -> set[str]:
    """Return the `paths` that `patterns` match, in any letter case. A directory's path ends in a slash."""
    folded_paths = {path: path.lower() for path in paths}
    literals = _find_literals(patterns)
    candidates = [path for path, folded in folded_paths.items() if any(literal in folded for literal in literals)]
    if not candidates:
        return set()
    # An empty repository, so that no .gitignore of the project takes part.
    with TemporaryDirectory(prefix="ccl.") as name:
        directory = Path(name)
        for part in ("objects", "refs"):
            (directory / part).mkdir()
        (directory / "HEAD").write_text("ref: refs/heads/none\n")
        (directory / "patterns").write_bytes(os.fsencode(patterns))
        settings = ["-c", f"core.excludesFile={directory / 'patterns'}", "-c", "core.ignoreCase=true"]
        git = Git(directory, ["--git-dir=.", "--work-tree=.", *settings])
        result = git.run("check-ignore", "--no-index", "-z", "--stdin", input=join_nul(f"./{p}" for p in candidates))
    if result.returncode > 1:
        raise CclError(f"git check-ignore failed: {result.stderr.decode(errors='replace').strip()}")
    return {path[2:] for path in os.fsdecode(result.stdout).split("\0") if path}


def find_denied_paths(root: Path, paths: Iterable[str], further_patterns: str = "") -> set[str]:
    """Return the `paths` that agents may not read: secrets, and those in .claudeignore or `further_patterns`."""
    paths = list(paths)
    lists = {read_path_list(root, "secrets"), read_patterns(root / ".claudeignore"), further_patterns}
    return {path for patterns in lists for path in match_paths(patterns, paths)}


def convert_globs(globs: Iterable[str]) -> str:
    """Return `globs` as patterns in .gitignore syntax, which has no braces and no leading `./`."""
    return "\n".join(pattern for glob in globs for pattern in _expand_braces(re.sub(r"^\./", "/", glob)))


def escape_path(path: str) -> str:
    """Return the pattern that matches only `path`, relative to the top of the repository."""
    return "/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", path)


def _expand_braces(glob: str) -> Iterator[str]:
    if match := re.fullmatch(r"([^{]*)\{([^}]*)\}(.*)", glob):
        for choice in match[2].split(","):
            yield from _expand_braces(match[1] + choice + match[3])
    else:
        yield glob


@lru_cache(maxsize=32)
def _find_literals(patterns: str) -> frozenset[str]:
    """Return a substring that each pattern requires. Most paths hold none of them, and then git is not started."""
    lines = (line.rstrip() for line in patterns.lower().split("\n") if line.strip() and line[0] not in "#!")
    return frozenset(max(re.split(r"\[.*\]|[*?/\\]", line), key=len) for line in lines)
