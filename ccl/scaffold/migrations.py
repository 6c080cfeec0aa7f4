"""All that knows what release 0.1 left in a project: its scaffold, its live runs, and the files that it moved."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from itertools import count
from pathlib import Path
from typing import NamedTuple

from ccl.changes import Draft
from ccl.config.layers import get_config_path
from ccl.config.migrations import migrate_config_text
from ccl.errors import CclError
from ccl.path_lists import PROJECT_LISTS, STANDALONE_LISTS, read_builtin_list
from ccl.project import CONFIG
from ccl.scaffold.git_state import DISPLACED_DIRECTORY, WorkTree, list_work_trees
from ccl.scaffold.layout import is_writable
from ccl.scaffold.lock import FORMAT, Lock
from ccl.scaffold.merge import compute_digest, merge_text, normalize_newlines
from ccl.scaffold.render import CONFIG_SCHEMA, Files, render_path_list

SAVED_SUFFIX = ".ccl-0.1"

_PROMPTS = ".claude/ccl/prompts/"
_GUARD, _GUARD_LIBRARY = ".claude/ccl/hooks/guard.sh", ".claude/ccl/hooks/patterns.sh"


def migrate_scaffold(draft: Draft, lock: Lock, desired: Files, notes: list[str]) -> Lock:
    """Draft what a three-way merge cannot do for a 0.1 scaffold. Returns the lock that is the base of the rest."""
    if lock.version == FORMAT:
        return lock
    migration = _ScaffoldMigration(draft, deepcopy(lock), desired, notes)
    migration.migrate_files()
    return migration.lock


class _ScaffoldMigration(NamedTuple):
    draft: Draft
    lock: Lock
    desired: Files
    notes: list[str]

    def migrate_files(self) -> None:
        for path in sorted({*self.lock.files, *self.desired}):
            if path.startswith(f"{self.lock.scripts}/") or path == _GUARD_LIBRARY or self._has_guard_conflict(path):
                self._replace_script(path)
            elif path.startswith(_PROMPTS) and (text := self._read_edited_text(path)) is not None:
                self._keep_prompt(path, text)
            elif path.startswith(PROJECT_LISTS) and (text := self._read_edited_text(path)) is not None:
                self._keep_path_list(path, text)
        if self.lock.files.pop(CONFIG_SCHEMA, None) and (schema := self.draft.read(CONFIG_SCHEMA)):
            self.lock.digests[CONFIG_SCHEMA] = compute_digest(schema)
        for path in (CONFIG, str(get_config_path(self.draft.root, "user"))):
            self._migrate_config(path)

    def _read_edited_text(self, path: str) -> str | None:
        is_editable = is_writable(self.draft.root, path) and (self.draft.root / path).is_file()
        text = self.draft.read(path) if is_editable else None
        return None if text is None or normalize_newlines(text) == self.lock.files.get(path) else text

    def _has_guard_conflict(self, path: str) -> bool:
        """A conflict would keep 0.1's guard, which lets every call pass once patterns.sh is removed."""
        if path != _GUARD:
            return False
        result = merge_text(self.lock.files.get(path), self.draft.read(path), str(self.desired[path]), "upgrade")
        return result.status == "conflict"

    def _replace_script(self, path: str) -> None:
        """No script of 0.1 works with the engine, so none is merged, and a deleted one is restored."""
        file = self.draft.root / path
        if path in self.desired and (file.is_symlink() or file.is_dir()):
            raise CclError(f"{path} is a link or a directory, and the upgrade must replace it. Move it away.")
        if (text := self._read_edited_text(path)) is not None:
            saved_path = self._save_copy(path, text)
            self.notes.append(f"Your version of {path} cannot run in this release. It is saved as {saved_path}.")
            self.lock.files[path] = normalize_newlines(text)
        elif not file.exists():
            self.lock.files.pop(path, None)

    def _save_copy(self, path: str, text: str) -> str:
        candidates = (path + SAVED_SUFFIX + (f".{number}" if number > 1 else "") for number in count(1))
        saved_path = next(name for name in candidates if not os.path.lexists(self.draft.root / name))
        self.draft.write(saved_path, text)
        return saved_path

    def _keep_prompt(self, path: str, text: str) -> None:
        del self.lock.files[path]
        self.draft.write(path, convert_prompt(text) if path.endswith(".md") else text)
        self.notes.append(f"Kept {path}, which you edited. It overrides the one that ccl now holds.")

    def _keep_path_list(self, path: str, text: str) -> None:
        name = Path(path).name
        if name in STANDALONE_LISTS or path not in self.lock.files:
            return
        self.draft.write(path, render_path_list(name, convert_path_list(read_builtin_list(name), text)))
        self.notes.append(f"Rewrote {path}, which you edited, as changes to ccl's built-in list.")
        del self.lock.files[path]
        if path in self.desired:
            self.lock.files[path] = str(self.desired[path])

    def _migrate_config(self, path: str) -> None:
        """A config file that cannot be written stays: a removed option does not stop a run."""
        if os.access((self.draft.root / path).resolve().parent, os.W_OK) and (text := self.draft.read(path)):
            self.draft.write(path, migrate_config_text(text))


def convert_prompt(text: str) -> str:
    """Return the Jinja template with the output of the 0.1 prompt `text`, whose only syntax is the first `{{}}`."""
    literals = (re.sub(r"\{(?=[{%#]|\Z)", '{{ "{" }}', literal) for literal in text.split("{{}}", 1))
    return "{{ text }}".join(literals)


def convert_path_list(builtin_text: str, text: str) -> list[str]:
    """Return the lines that, after the list `builtin_text`, match what the whole 0.1 list `text` matched."""
    builtin, patterns = _list_patterns(builtin_text), _list_patterns(text)
    negations = [f"!{pattern}" for pattern in builtin if pattern not in patterns]
    # The last match decides, and a negation may overlap a pattern that stays, so those are repeated after it.
    if negations or (patterns[: len(builtin)] != builtin and any(line.startswith("!") for line in patterns)):
        return negations + patterns
    return [pattern for pattern in patterns if pattern not in builtin or patterns.count(pattern) > 1]


def _list_patterns(text: str) -> list[str]:
    lines = normalize_newlines(text).removeprefix("\ufeff").split("\n")
    return [line for line in lines if line.strip() and not line.startswith("#")]


def find_live_legacy_run(root: Path, run_directories: list[Path]) -> str | None:
    """Return the id or the pid of a running 0.1 run: one of `run_directories`, or one that has locked a work tree."""
    run_ids = (directory.name for directory in run_directories if _has_liveness_reader(directory))
    pids = (_find_lock_owner(tree.git_directory / "ccl/lock") for tree in list_work_trees(root))
    return next(run_ids, None) or next((f"with pid {pid}" for pid in pids if pid), None)


def _has_liveness_reader(run_directory: Path) -> bool:
    """A session of 0.1 names a FIFO that has a reader for as long as the session lasts."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        events = (run_directory / "events.jsonl").read_bytes()
        start = events.rfind(b'\n{"type":"resume"') + 1
        pipe = Path(json.loads(events[start : events.index(b"\n", start)])["alive"])
        os.close(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK))
        return pipe.is_fifo()
    return False


def _find_lock_owner(lock_file: Path) -> int | None:
    if not lock_file.is_file():
        return None
    import psutil

    with suppress(ValueError, IndexError, psutil.Error):
        pid = int(lock_file.read_text().split()[0])
        if any(argument.endswith("loop.sh") for argument in psutil.Process(pid).cmdline()):  # pids are reused
            return pid
    return None


def restore_moved_files(root: Path, dry_run: bool) -> list[str]:
    """Restore the files that a killed 0.1 run had moved out of a work tree. Returns the notes for the user."""
    trees = list_work_trees(root)
    notes: list[str] = []
    for tree in trees:
        for store in (tree.git_directory / "ccl/node_modules/aside", tree.root.parent / "held/aside"):
            if (store / "journal").is_file() and not _find_lock_owner(tree.git_directory / "ccl/lock"):
                notes += _restore_store(store, tree, trees[0].git_directory / DISPLACED_DIRECTORY, dry_run)
    return notes


def _restore_store(store: Path, tree: WorkTree, displaced_directory: Path, dry_run: bool) -> Iterator[str]:
    for slot, path in _read_journal(store, tree.root):
        yield f"Restoring {path}, which a killed run had moved."
        if not dry_run and (displaced := _restore_file(slot, path, displaced_directory)):
            yield f"The file that was at {path} is now {displaced}."
    if not dry_run:
        shutil.rmtree(store)


def _read_journal(store: Path, root: Path) -> list[tuple[Path, Path]]:
    """Return each move that was not undone, last first. `N.absent` in place of the slot `N` means there was no file."""
    fields = os.fsdecode((store / "journal").read_bytes()).split("\0")[:-1]
    moves = [(store / number, root / path) for number, path in zip(fields[::2], fields[1::2], strict=False)]
    return [move for move in reversed(moves) if os.path.lexists(move[0]) or move[0].with_suffix(".absent").exists()]


def _restore_file(slot: Path, path: Path, displaced_directory: Path) -> Path | None:
    """Move `slot` to `path`. Returns the new location of what was at `path`, which the user may have edited."""
    displaced = None
    if os.path.lexists(path):
        candidates = (displaced_directory / str(number) for number in count(1))
        displaced = _move_path(path, next(each for each in candidates if not each.exists()) / path.name)
    if os.path.lexists(slot):
        _move_path(slot, path)
        os.utime(path, follow_symlinks=False)  # build tools must see that it changed again
    slot.with_suffix(".absent").unlink(missing_ok=True)
    return displaced


def _move_path(source: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)
    return target
