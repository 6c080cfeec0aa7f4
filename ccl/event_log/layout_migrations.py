"""Where release 0.1 stored a run's files outside its record. No other module knows that layout."""

import filecmp
from pathlib import Path

_COPY_PATTERN = "kept/**/*.kept"


def get_shared_object_store(common_directory: Path) -> Path:
    """Return the object store that all 0.1 runs shared for their uncommitted trees."""
    return common_directory / "ccl/objects"


def is_shared_store_in_use(common_directory: Path) -> bool:
    """Whether any 0.1 run is left in the repository. Only those have a `snapshot` directory."""
    patterns = ("ccl/runs/*/snapshot", "worktrees/*/ccl/runs/*/snapshot")
    return any(any(common_directory.glob(pattern)) for pattern in patterns)


def get_worktree_run_id(path: Path) -> str:
    """Return the id of the run for which 0.1 made the git worktree `path`, or "" for any other directory.

    The worktree's parent directory belongs to that run too.
    """
    return path.parent.name if path.parts[-4:-2] == ("ccl", "worktrees") else ""


def list_private_directories(git_directory: Path, run_id: str) -> list[Path]:
    """Return the directories that a run may have in the git directory of the work tree that it worked in."""
    return [git_directory / "ccl/runs" / run_id, _get_originals_directory(git_directory, run_id)]


def list_kept_copies(directory: Path) -> list[Path]:
    """Return the copies of the user's files in a record or a private directory."""
    return sorted(directory.glob(_COPY_PATTERN))


def list_changed_originals(root: Path, git_directory: Path, run_id: str) -> list[Path]:
    """Return the copies of ignored files from the start of a run that differ from the files in `root` now."""
    directory = _get_originals_directory(git_directory, run_id)
    pairs = ((copy, root / copy.relative_to(directory)) for copy in directory.rglob("*") if copy.is_file())
    return sorted(copy for copy, file in pairs if not (file.is_file() and filecmp.cmp(copy, file, shallow=False)))


def _get_originals_directory(git_directory: Path, run_id: str) -> Path:
    return git_directory / "ccl/node_modules/originals" / run_id
