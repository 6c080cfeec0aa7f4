"""Calls git. Every other module goes through this one."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from ccl.errors import CclError

_OPERATION_MARKERS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


class Git:
    """Runs git in the directory `root`. Input and output keep their bytes. `env` is the whole environment."""

    def __init__(self, root: Path, flags: Iterable[str] = (), env: Mapping[str, str] | None = None) -> None:
        self.root, self.flags, self.env = root, tuple(flags), env

    def run(self, *arguments: str, input: str = "") -> subprocess.CompletedProcess[bytes]:
        """Run a command, whatever its exit status. Its own session keeps Ctrl-C from ending it halfway."""
        command, data = ["git", "-C", str(self.root), *self.flags, *arguments], os.fsencode(input)
        return subprocess.run(
            command, env=self.env, input=data, capture_output=True, check=False, start_new_session=True
        )

    def read_output(self, *arguments: str, input: str = "") -> str:
        """Return the whole stdout of a command. Raises `CclError` if it fails."""
        result = self.run(*arguments, input=input)
        if result.returncode:
            raise CclError(f"git {arguments[0]} failed: {result.stderr.decode(errors='replace').strip()}")
        return os.fsdecode(result.stdout)

    def __call__(self, *arguments: str, input: str = "") -> str:
        """Like `read_output`, without the last newline."""
        return self.read_output(*arguments, input=input).removesuffix("\n")

    def query(self, *arguments: str) -> str:
        """Return the output of a command, or "" if it fails."""
        result = self.run(*arguments)
        return "" if result.returncode else os.fsdecode(result.stdout).removesuffix("\n")

    def list_entries(self, *arguments: str, input: str = "") -> list[str]:
        """Return the NUL-separated entries that a command prints."""
        return [entry for entry in self.read_output(*arguments, input=input).split("\0") if entry]

    def list_changed_paths(self, old: str, new: str, *flags: str) -> list[str]:
        """Return the paths that differ between two trees or commits."""
        if old == new:
            return []
        return self.list_entries("diff-tree", "-r", "-z", "--name-only", "--no-renames", *flags, old, new)

    def resolve_object(self, name: str) -> str:
        """Return the id of the object `name`, or "" if it does not exist."""
        return "" if name.startswith("-") else self.query("rev-parse", "-q", "--verify", f"{name}^{{object}}")

    def is_ancestor(self, ancestor: str, commit: str) -> bool:
        """Whether `ancestor` is in the history of `commit`."""
        return bool(commit and ancestor) and not self.run("merge-base", "--is-ancestor", ancestor, commit).returncode

    def get_branch(self) -> str:
        """Return the branch that is checked out, or "" for a detached HEAD."""
        return self.query("symbolic-ref", "-q", "HEAD").removeprefix("refs/heads/")

    def get_directory(self, flag: str = "--git-common-dir") -> Path:
        """Return one of git's own directories, by its `flag` of `git rev-parse`."""
        return (self.root / self("rev-parse", flag)).resolve()


def find_root(start: Path) -> Path:
    """Return the top directory of the git work tree that holds `start`."""
    try:
        result = Git(start).run("rev-parse", "--show-toplevel")
    except FileNotFoundError:
        raise CclError("git is not installed. Install it and try again.") from None
    if result.returncode:
        cause = result.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
        raise CclError(f"{start.absolute()}: {cause}\nRun ccl inside a git repository; `git init` makes one.")
    return Path(os.fsdecode(result.stdout.removesuffix(b"\n")))


def has_operation_in_progress(git_directory: Path) -> bool:
    """Whether a merge, cherry-pick, revert or rebase is unfinished in the work tree of `git_directory`."""
    return any((git_directory / name).exists() for name in _OPERATION_MARKERS)


def join_nul(paths: Iterable[str]) -> str:
    """Join paths as git reads them with `-z`."""
    return "".join(f"{path}\0" for path in paths)
