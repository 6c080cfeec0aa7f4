"""Which of ccl's files a team-mate's clone would lack."""

import os
import shlex
from pathlib import Path

from ccl.git import Git, join_nul
from ccl.project import LOCK, SETTINGS
from ccl.scaffold.layout import resolve_path
from ccl.scaffold.lock import Lock


def find_clone_problems(root: Path, lock: Lock) -> list[tuple[str, str]]:
    """Return each cause that keeps some of ccl's files out of a clone, with its fix."""
    targets = [resolve_path(root / path) for path in (*lock.paths, *lock.sections, SETTINGS, LOCK)]
    inside = [target.relative_to(root).as_posix() for target in targets if target.is_relative_to(root)]
    causes = []
    if len(inside) < len(targets):
        cause = ".claude leads out of the repository, so ccl's files in it will not reach a clone."
        causes.append((cause, "To share them, make it a plain directory."))
    # The index is slow to read in a large repository, and matters only for files that a pattern matches.
    if _group_ignored_paths(root, inside, "--no-index"):
        for rule, names in _group_ignored_paths(root, inside).items():
            common = os.path.commonpath(names)
            subject = common if len(names) == 1 else f"{len(names)} of ccl's files" + (common and f" in {common}/")
            add = shlex.join(_collapse_paths(names))
            fix = f"To share ccl's set-up, narrow that pattern or run `git add -f {add}`."
            causes.append((f"git ignores {subject} ({rule}), which will not reach a clone.", fix))
    return causes


def _group_ignored_paths(root: Path, paths: list[str], *flags: str) -> dict[str, list[str]]:
    """Return the ignored paths, by the rule that ignores them."""
    result = Git(root).run("check-ignore", "--verbose", "--stdin", "-z", *flags, input=join_nul(paths))
    fields = iter(os.fsdecode(result.stdout).split("\0"))
    ignored: dict[str, list[str]] = {}
    for file, line, pattern, path in zip(fields, fields, fields, fields, strict=False):
        if not pattern.startswith("!"):
            ignored.setdefault(f"`{pattern}` at {file}:{line}", []).append(path)
    return ignored


def _collapse_paths(paths: list[str]) -> list[str]:
    """Replace the `paths` in ccl's own directories by those directories. Others may hold private files."""
    directories = (".claude/ccl/", "scripts/ccl/", "scripts/lib/")
    return list(dict.fromkeys(next(filter(path.startswith, directories), path) for path in paths))
