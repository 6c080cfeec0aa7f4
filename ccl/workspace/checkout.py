"""A directory with the files of a tree, copies of the user's files, and a git repository of its own."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from ccl.git import join_nul
from ccl.workspace.filesystem import list_directory, list_parents, make_writable, read_status, remove_path, write_file
from ccl.workspace.mirror import Mirror, SourceFile
from ccl.workspace.relocation import Relocator
from ccl.workspace.repository import Repository

# What its own repository takes from the user's config. The rest may hold remotes and credentials.
_INHERITED_SETTINGS = (
    *("user.name", "user.email", "filter.", "hooks.", "core.autocrlf", "core.eol", "core.filemode"),
    *("core.symlinks", "core.ignorecase", "core.precomposeunicode"),
)


class Checkout:
    """`git` reads and writes its files through the user's git directory and the private `index`.

    Its own `.git` is for the commands that run in it. That borrows the user's objects, and cannot change them.
    It also owns the `depth` directories above `path`, which hold the copies of path dependencies.
    """

    def __init__(self, repository: Repository, path: Path, index: Path, depth: int) -> None:
        self.path, self.git = path, repository.open_work_tree(path, index)
        self.mirror = Mirror(path, repository.raise_if_aborted)
        self._repository, self._index, self._depth = repository, index, depth
        remove_path(f"{index}.lock")  # a crash may have left it

    def reset_files(
        self, tree: str, files: Mapping[str, SourceFile], relocator: Relocator, preserved: Collection[str] = ()
    ) -> None:
        """Leave only `tree`, then `files` on top of it, and the directories in `preserved`."""
        if (status := read_status(self.path)) and not self.path.is_symlink() and self.path.is_dir():
            make_writable(self.path, status)
        else:
            remove_path(self.path)
            self.path.mkdir(parents=True)
        if list_directory(self.path):
            listing = ("ls-tree", "-r", "-z", "--full-tree", "--name-only")
            directories = {*self.git.list_entries(*listing, "-d", tree)}  # submodules are among them
            directories |= {path for path, file in files.items() if file.is_directory}
            directories |= {parent for path in (*directories, *preserved) for parent in list_parents(path)}
            expected = {*self.git.list_entries(*listing, tree), *files}
            _remove_others(str(self.path), "", expected, directories, set(preserved))
            for level, child in enumerate([self.path, *self.path.parents][: self._depth], 1):
                prefix = "../" * level
                _remove_others(str(child.parent), prefix, expected, directories, {prefix + child.name})
        self.git("read-tree", "--reset", "-u", tree)
        self.mirror.restore_files(files, relocator)

    def update_files(self, tree: str) -> None:
        """Make the tracked files those of `tree`, and leave the others."""
        self.git("read-tree", "--reset", "-u", tree)

    def list_tracked_paths(self) -> list[str]:
        """Return the paths in the index."""
        return self.git.list_entries("ls-files", "-z")

    def list_modified_paths(self) -> list[str]:
        """Return the tracked files that differ from the index. Python rewrites committed bytecode whenever it runs."""
        paths = dict.fromkeys(self.git.list_entries("ls-files", "-z", "--modified"))
        return [path for path in paths if not (path.endswith(".pyc") and (self.path / path).exists())]

    def find_unignored_paths(self, paths: set[str]) -> set[str]:
        """Return the untracked `paths` that git does not ignore."""
        if not paths:
            return set()
        result = self.git.run("check-ignore", "--no-index", "-z", "--stdin", input=join_nul(f"./{p}" for p in paths))
        return paths - {path[2:] for path in os.fsdecode(result.stdout).split("\0")}

    def list_staged_paths(self) -> list[str]:
        """Return the paths in the index of its own repository. An index is data: reading it runs nothing."""
        git = self._repository.open_work_tree(self.path, self.path / ".git/index")
        return [path for path in git.query("ls-files", "-z", "--cached").split("\0") if path]

    def set_head(self, commit: str, branch: str) -> None:
        """Point its own repository at `commit`, with the private index as its index. Creates it if need be."""
        if (self.path / ".git").is_symlink() or not (self.path / ".git/objects/info/alternates").is_file():
            self._create_repository()
        ref = f"refs/heads/{branch or 'ccl/work'}"
        write_file(self.path, ".git/HEAD", os.fsencode(f"ref: {ref}\n"))
        write_file(self.path, f".git/{ref}", f"{commit}\n".encode() if commit else None)
        write_file(self.path, ".git/index.lock", None)
        write_file(self.path, ".git/index", self._index.read_bytes())
        # Git compares the content of files that are as new as the index.
        status = self._index.stat()
        os.utime(self.path / ".git/index", ns=(status.st_atime_ns, status.st_mtime_ns))

    def _create_repository(self) -> None:
        repository, directory = self._repository, self.path / ".git"
        remove_path(directory)
        for name in ("objects/info", "refs/heads", "info"):
            (directory / name).mkdir(parents=True)
        (directory / "config").write_bytes(os.fsencode(_format_config(repository.settings)))
        refs = "".join(f"{commit} {name}\n" for name, commit in repository.refs.items())
        (directory / "packed-refs").write_bytes(os.fsencode(refs))
        for name in ("shallow", "info/exclude", "info/attributes"):
            if (repository.common_directory / name).is_file():
                (directory / name).write_bytes((repository.common_directory / name).read_bytes())
        stores = b"".join(bytes(store.resolve()) + b"\n" for store in repository.object_directories)
        (directory / "objects/info/alternates").write_bytes(stores)


def _format_config(settings: Mapping[str, str]) -> str:
    values = {key: value for key, value in settings.items() if key.startswith(_INHERITED_SETTINGS)}
    values |= {"gc.auto": "0", "maintenance.auto": "false", "commit.gpgsign": "false"}
    if object_format := settings.get("extensions.objectformat"):
        values |= {"core.repositoryformatversion": "1", "extensions.objectformat": object_format}
    lines = []
    for key, value in values.items():
        section, _, name = key.rpartition(".")
        section, _, subsection = section.partition(".")
        lines.append(
            f"[{section}{f' {_quote_value(subsection)}' if subsection else ''}] {name} = {_quote_value(value)}\n"
        )
    return "".join(lines)


def _quote_value(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _remove_others(directory: str, prefix: str, files: set[str], directories: set[str], preserved: set[str]) -> None:
    for entry in list_directory(directory):
        path = prefix + entry.name
        if not entry.is_dir(follow_symlinks=False):
            if path not in files:
                remove_path(entry.path)
        elif path in directories:
            make_writable(entry.path, entry.stat(follow_symlinks=False))
            _remove_others(entry.path, f"{path}/", files, directories, preserved)
        elif path not in preserved:
            remove_path(entry.path)
