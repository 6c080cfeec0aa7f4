"""A session's copy of what steers a run: config, scripts, prompts and agents. No edit to it takes effect."""

import shutil
from codecs import BOM_UTF8
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ccl.errors import CclError
from ccl.path_lists import ListName, match_paths, read_path_list, read_patterns
from ccl.project import TEMPLATES
from ccl.workspace.filesystem import remove_path, write_file
from ccl.workspace.mirror import scan_files

_PROTECTED_PATHS = (
    *(f".claude/{name}" for name in ("agents", "ccl", "hooks", "rules", "settings.json", "settings.local.json")),
    ".claudeignore",
    ".mcp.json",
)
MEMORY_FILES = ("CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md")


def list_protected_paths(root: Path, script: Path) -> list[str]:
    """Return the files and directories of the scaffold whose `loop.sh` is `script`."""
    helpers = (script.parent / "lib" / helper.name for helper in (TEMPLATES / "project/scripts/lib").glob("*.sh"))
    return [*_PROTECTED_PATHS, *(path.relative_to(root).as_posix() for path in (script, *helpers))]


def find_blocking_edits(root: Path, script: Path, dirty_paths: Iterable[str], task_file: str) -> list[str]:
    """Return the `dirty_paths` that keep a run from starting: all but the task and what `init` and `upgrade` change."""
    memory_targets = [(root / name).resolve() for name in MEMORY_FILES]
    exempt = [*list_protected_paths(root, script), *MEMORY_FILES, ".claude", task_file]
    exempt += [path.relative_to(root).as_posix() for path in memory_targets if path.is_relative_to(root)]
    exempt += [script.with_name(name).relative_to(root).as_posix() for name in ("lib", ".gitignore", ".gitattributes")]
    return [path for path in dirty_paths if not path.endswith(".pyc") and not is_below(path, exempt)]


def is_below(path: str, parents: Iterable[str]) -> bool:
    """Whether `path` is one of `parents`, or inside one."""
    return any(path == parent or path.startswith(f"{parent}/") for parent in parents if parent)


class Scaffold:
    """Copies the scaffold of `root` to `directory`. A memory file counts if it is among the `uncommitted` paths."""

    def __init__(self, root: Path, script: Path, directory: Path, uncommitted: Iterable[str]) -> None:
        self.directory, self.script = directory, directory / script.relative_to(root)
        self.paths = [*list_protected_paths(root, script), *sorted(set(MEMORY_FILES) & set(uncommitted))]
        remove_path(directory)
        for path in self.paths:
            _copy_following_links(root / path, directory / path)
        # The user's own helpers are copied too, for loop.sh to source. bash cannot read a BOM or CRLF.
        for source in (script, *script.parent.glob("lib/*.sh")):
            content = source.read_bytes().removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
            write_file(directory, source.relative_to(root).as_posix(), content, source.stat().st_mode)
        self.files = {
            path: file for path, file in scan_files(directory).items() if file.is_directory or self.is_protected(path)
        }
        self.ignored_patterns = read_patterns(directory / ".claudeignore")
        self.get_patterns = cache(lambda name: read_path_list(directory, name))

    def is_protected(self, path: str) -> bool:
        """Whether `path` is part of the scaffold."""
        return is_below(path, self.paths)

    def match_list(self, name: ListName, paths: Iterable[str]) -> set[str]:
        """Return the `paths` that are in the path list `name`."""
        return match_paths(self.get_patterns(name), paths)


def _copy_following_links(source: Path, target: Path) -> None:
    try:
        if source.is_dir():
            shutil.copytree(source, target, ignore_dangling_symlinks=True)
        elif source.is_file():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, target)
    except OSError as error:
        raise CclError(f"Cannot copy {source}, which steers the run: {error}") from error
