"""Where ccl's files go in a project that has files of its own."""

import os
import re
from pathlib import Path

from ccl.agents.files import AGENTS, read_agents
from ccl.changes import read_text
from ccl.errors import CclError
from ccl.project import get_claude_home
from ccl.scaffold.lock import Lock

_MEMORY_FILES = ("CLAUDE.md", ".claude/CLAUDE.md")


def check_claude_directory(root: Path) -> None:
    """Refuse a `.claude` that ccl cannot or must not write into."""
    directory = root / ".claude"
    if resolve_path(directory) == resolve_path(get_claude_home()):
        raise CclError(
            f"{directory} holds your Claude Code settings for every project. Run ccl in one project's directory."
        )
    if directory.is_symlink() and not directory.exists():
        raise CclError(f".claude is a link to {directory.readlink()}, which does not exist. Repair or remove the link.")


def check_parent_directories(root: Path, path: str) -> None:
    """Refuse a path that has a file where a directory must be."""
    for directory in Path(path).parents:
        if (root / directory).is_file():
            raise CclError(f"{directory} is a file, and ccl needs a directory of that name. Move the file away.")


def resolve_path(path: Path) -> Path:
    """Return the target of `path`. Unlike `Path.resolve`, this tolerates a cycle of links."""
    return Path(os.path.realpath(path))


def is_writable(root: Path, path: str) -> bool:
    """Whether a path stays in the project, or in the directory that its `.claude` is a link to."""
    target = resolve_path(root / path)
    return (
        target.is_relative_to(root) or target.is_relative_to(resolve_path(root / ".claude"))
    ) and not target.is_symlink()


def choose_scripts_directory(root: Path, lock: Lock) -> str:
    """Return `scripts`, or `scripts/ccl` where the user has a `loop.sh` or a `lib` there."""
    if lock.scripts:
        return lock.scripts
    if not is_writable(root, "scripts"):
        raise CclError(
            "ccl puts loop.sh in scripts/, and here that leads out of the project. Make it a plain directory."
        )
    for directory in ("scripts", "scripts/ccl"):
        is_occupied = any(os.path.lexists(root / directory / name) for name in ("loop.sh", "lib"))
        if not is_occupied or "launch_engine" in (read_text(root / directory / "lib/launcher.sh") or ""):
            return directory
    raise CclError("Both scripts/ and scripts/ccl/ have a loop.sh or a lib of yours. Move one of them away.")


def choose_memory_file(root: Path, lock: Lock) -> str:
    """Return the file that holds the project's instructions, or else one in the project that Claude Code reads too."""
    recorded = [path for path in lock.sections if not path.endswith((".gitignore", ".gitattributes"))]
    if recorded and (root / recorded[0]).exists():
        return recorded[0]
    for path in sorted(_MEMORY_FILES, key=lambda path: not (root / path).exists()):
        target = resolve_path(root / path)
        only_import = re.fullmatch(r"\ufeff?\s*@(\S*AGENTS\.md)\s*", read_text(target) or "")
        if only_import and (imported := resolve_path(target.parent / only_import[1])).is_file():
            target = imported if imported.is_relative_to(root) else target
        if target.is_relative_to(root):
            return target.relative_to(root).as_posix()
    return _MEMORY_FILES[0]


def build_memory_seed(root: Path, path: str) -> str:
    """Return the start of a new CLAUDE.md. It must import an AGENTS.md, which Claude Code would no longer read."""
    hides_agents = (root / "AGENTS.md").exists() and not any((root / name).exists() for name in _MEMORY_FILES)
    return f"@{'../' * path.count('/')}AGENTS.md\n" if hides_agents else ""


def find_user_agents(root: Path, lock: Lock) -> dict[str, str]:
    """Return the path of each of the user's agents, by name."""
    paths = ((agent.name, agent.path.relative_to(root).as_posix()) for agent in read_agents(root / AGENTS))
    return {name: path for name, path in paths if name and path not in lock.files}
