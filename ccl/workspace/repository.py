"""The user's repository, as a run reads it and adds objects to it.

Every git command of ccl's uses the user's git directory, also for a workspace's files. So their filters, ignore rules,
identity and signing apply, and no hook or setting that an agent wrote does.
"""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ccl.errors import CclError
from ccl.git import Git, join_nul

# These would point git, in a gate or an agent's shell, back at the user's repository.
LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")

_NO_HOOKS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=",
    "submodule.recurse=false",
    "gc.auto=0",
    "maintenance.auto=0",
)
_PLAIN_INDEX = (
    *("core.splitIndex=false", "core.sparseCheckout=false", "core.untrackedCache=false", "core.safecrlf=false"),
    *("core.ignoreStat=false", "core.trustctime=true", "core.checkStat=default"),
)


class CheckoutStatus(NamedTuple):
    """`commit` is "" before the first commit, and `branch` for a detached HEAD."""

    commit: str
    branch: str
    dirty_paths: list[str]


class TreeEntry(NamedTuple):
    mode: str
    id: str

    @property
    def is_submodule(self) -> bool:
        """Whether `id` is a commit of another repository."""
        return self.mode == "160000"


class Repository:
    """With `private_run_id`, new objects go to a store of that run's own, as they hold the user's uncommitted work."""

    def __init__(self, root: Path, private_run_id: str | None = None) -> None:
        self.root = root
        self.raise_if_aborted: Callable[[], None] = lambda: None  # a run sets this, so that a long copy can end early
        self._environment = {name: value for name, value in os.environ.items() if name not in LOCATION_VARIABLES}
        self._environment["GIT_OPTIONAL_LOCKS"] = "0"
        self._plain_git = Git(root, env=dict(self._environment))
        paths = self._plain_git("rev-parse", "--git-dir", "--git-common-dir", "--git-path", "hooks").split("\n")
        self.git_directory, self.common_directory, self.hooks_directory = (root / path for path in paths)
        self.object_directories = [self.common_directory / "objects"]
        self.git = Git(root, _list_flags(_NO_HOOKS), self._environment)
        if private_run_id:
            self.use_object_store(get_private_directory(self.common_directory, private_run_id) / "objects")

    def use_object_store(self, store: Path, *readable: Path) -> None:
        """Write new objects to `store` from now on. It also reads the user's objects, and those in `readable`."""
        (store / "info").mkdir(parents=True, exist_ok=True)
        others = (
            os.path.relpath(path.resolve(), store.resolve())
            for path in (*self.object_directories, *readable)
            if path.is_dir()
        )
        (store / "info/alternates").write_bytes(os.fsencode("".join(f"{path}\n" for path in others)))
        self.object_directories.append(store)
        self._environment["GIT_OBJECT_DIRECTORY"] = str(store)

    @cached_property
    def settings(self) -> dict[str, str]:
        """The user's git config, by lower-case key."""
        entries = (entry.partition("\n") for entry in self._plain_git.list_entries("config", "-z", "--list"))
        return {key: value if separator else "true" for key, separator, value in entries}

    @cached_property
    def refs(self) -> dict[str, str]:
        """The branches and tags at the time of the first use."""
        listing = self.git(
            "for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/remotes", "refs/tags"
        )
        return dict(line.split(" ") for line in listing.splitlines())

    def read_status(self) -> CheckoutStatus:
        """Return where the user's checkout is, and its tracked files with uncommitted changes."""
        flags = ("--porcelain=v2", "--branch", "--no-ahead-behind", "-z", "-uno", "--no-renames")
        entries = self.git.list_entries("status", *flags, "--ignore-submodules=untracked")
        headers = dict(entry[2:].split(" ", 1) for entry in entries if entry[0] == "#")
        commit, branch = (
            headers["branch.oid"].replace("(initial)", ""),
            headers["branch.head"].replace("(detached)", ""),
        )
        paths = [entry.split(" ", 8 if entry[0] == "1" else 10)[-1] for entry in entries if entry[0] != "#"]
        return CheckoutStatus(commit, branch, paths)

    def open_work_tree(self, directory: Path, index: Path) -> Git:
        """Return git for the files in `directory`, with an index of its own."""
        location = [f"--git-dir={self.git_directory}", f"--work-tree={directory}", "--no-replace-objects"]
        flags = [*location, *_list_flags(_NO_HOOKS + _PLAIN_INDEX)]
        return Git(directory, flags, self._environment | {"GIT_INDEX_FILE": str(index)})

    @contextmanager
    def open_index(self, tree: str, directory: Path | None = None) -> Iterator[Git]:
        """Yield git with a temporary index that holds `tree`. Its work tree is `directory`, or the user's checkout."""
        with TemporaryDirectory(prefix="ccl.") as temporary:
            git = self.open_work_tree(directory or self.root, Path(temporary, "index"))
            git("read-tree", tree)
            yield git

    def get_tree(self, commit: str) -> str:
        """Return the tree of `commit`. That of "", the commit before the first, is empty."""
        return self.git("rev-parse", f"{commit}^{{tree}}") if commit else self.git("mktree")

    def list_tree(self, tree: str) -> dict[str, TreeEntry]:
        """Return the files and submodules of `tree` by path."""
        entries = (entry.split("\t", 1) for entry in self.git.list_entries("ls-tree", "-r", "-z", "--full-tree", tree))
        return {path: TreeEntry(*facts.split()[::2]) for facts, path in entries}

    def read_blob(self, tree: str, path: str) -> bytes | None:
        """Return the file `path` of `tree` as a checkout has it, or None if there is no such file."""
        result = self.git.run("cat-file", "--filters", f"{tree}:{path}")
        return None if result.returncode else result.stdout

    def read_diff(self, old: str, new: str, context: int, paths: Collection[str] = ()) -> str:
        """Return the unified diff between two trees, with `context` lines around each change."""
        flags = ("-r", "-p", f"-U{context}", "-M", "--no-ext-diff", "--no-textconv")
        pathspecs = (f":(literal){path}" for path in paths)
        diff = self.git.read_output("-c", "core.quotePath=false", "diff-tree", *flags, old, new, "--", *pathspecs)
        return os.fsencode(diff).decode(errors="replace")

    def graft_paths(self, tree: str, source: str, paths: Collection[str]) -> str:
        """Return `tree` with `paths` as they are in the tree `source`."""
        if not paths:
            return tree
        entries, absent = self.list_tree(source), TreeEntry("0", "0" * len(tree))
        lines = sorted("{} {}\t{}".format(*entries.get(path, absent), path) for path in paths)
        with self.open_index(tree) as git:
            git("update-index", "-z", "--replace", "--index-info", input=join_nul(lines))
            return git("write-tree")

    def create_commit(self, tree: str, parents: Collection[str], message: str, *, sign: bool = True) -> str:
        """Return a new commit. With `sign`, it is signed if the user's config says so. No branch moves."""
        signs = sign and self.signs_commits
        flags = [flag for parent in parents if parent for flag in ("-p", parent)] + ["-S"] * signs
        identity = [] if self.has_identity else _list_flags(("user.name=ccl", "user.email=ccl@localhost"))
        try:
            return self.git(*identity, "commit-tree", *flags, tree, input=f"{message.rstrip()}\n")
        except CclError as error:
            advice = "\nCommits are signed here (commit.gpgSign). Make sure that `git commit -S` needs no input."
            raise CclError(f"{error}{advice * signs}") from None

    @cached_property
    def has_identity(self) -> bool:
        """Whether git knows the user's name and address."""
        return bool(self.git.query("var", "GIT_COMMITTER_IDENT"))

    @property
    def signs_commits(self) -> bool:
        """Whether `commit.gpgSign` is on."""
        return self.settings.get("commit.gpgsign", "").lower() in ("true", "yes", "on", "1")

    def publish_objects(self, commit: str, parent: str) -> None:
        """Copy what `commit` adds to `parent` from the private store to the user's, so that a branch may name it."""
        revisions = f"{commit}\n^{parent}\n" if parent else f"{commit}\n"
        pack = self.git.read_output("pack-objects", "-q", "--revs", "--stdout", input=revisions)
        self._plain_git("unpack-objects", "-q", input=pack)


def get_private_directory(common_directory: Path, run_id: str) -> Path:
    """Return the directory of a run in the repository's git directory."""
    return common_directory / "ccl/runs" / run_id


def stage_paths(git: Git, paths: Collection[str]) -> None:
    """Put `paths` into the index of `git` as they are on disk."""
    files = {path for path in paths if _is_file(git.root, path)}
    if removed := set(paths) - files:
        git("update-index", "--force-remove", "-z", "--stdin", input=join_nul(removed))
    if files:
        git("update-index", "--add", "--replace", "-z", "--stdin", input=join_nul(files))


def _is_file(root: Path, path: str) -> bool:
    """Whether git can hold `path`: a file, a link or a submodule, and not beyond a link."""
    file = root / path
    is_trackable = file.is_symlink() or file.is_file() or (file / ".git").exists()
    return is_trackable and file.parent.resolve() == (root.resolve() / path).parent


def _list_flags(settings: tuple[str, ...]) -> list[str]:
    return [word for setting in settings for word in ("-c", setting)]
