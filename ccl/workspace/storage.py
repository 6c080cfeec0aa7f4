"""The directory that holds a run's workspaces, outside the project, and what a person has added to them."""

import json
import os
import subprocess
import time
import uuid
from contextlib import suppress
from itertools import islice
from pathlib import Path

from platformdirs.unix import Unix

from ccl.path_lists import match_paths, read_path_list
from ccl.workspace.filesystem import list_directory, read_status, remove_path, walk_directory

_ACTIVITY_FILE = "active-until"
_ADDED_FILES = "added.json"
_CHECKOUT_LINK = "checkout"
_BACKGROUND_FILE_COUNT = 2000
_NOT_ADDED_BY_HAND = (".git", "node_modules", ".venv", "__pycache__")


def get_storage_directory(run_id: str) -> Path:
    """Return a run's directory. It is under ~/.local/share on macOS too: a space would break script headers."""
    return _get_data_directory() / "workspaces" / run_id


def discard_path(path: Path, trash: Path) -> None:
    """Delete `path` by way of the name `trash`, so that a crash cannot leave a part of it in its place."""
    remove_path(trash)
    if read_status(path):
        path.rename(trash)
        if not trash.is_symlink() and any(islice(walk_directory(trash), _BACKGROUND_FILE_COUNT, None)):
            with suppress(OSError):  # a full disk
                _remove_in_background(trash)
        remove_path(trash)


def get_activity_file(storage: Path) -> Path:
    """Return the file whose modification time parts the run's changes to its workspaces from a person's."""
    return storage / _ACTIVITY_FILE


def mark_activity(storage: Path, margin_seconds: float = 0) -> None:
    """Claim all changes to the workspaces for the run, until `margin_seconds` from now."""
    file, until = get_activity_file(storage), time.time() + margin_seconds
    if storage.is_dir():
        file.touch()
        os.utime(file, (until, until) if margin_seconds else None)


def list_slots(storage: Path) -> list[Path]:
    """Return the directories of the workspaces in `storage`."""
    return [Path(entry.path) for entry in list_directory(storage) if entry.name.isdigit()]


def record_checkout_path(slot: Path, checkout: Path) -> None:
    """Note which directory in `slot` is the coder's `checkout`, as copies of path dependencies may be beside it."""
    remove_path(slot / _CHECKOUT_LINK)
    (slot / _CHECKOUT_LINK).symlink_to(checkout.relative_to(slot))


def record_added_files(storage: Path) -> None:
    """At the start of a session, note which files a person has written since the last one."""
    for slot in list_slots(storage):
        if paths := _find_later_paths(slot):
            (slot / _ADDED_FILES).write_text(json.dumps(sorted({*read_added_paths(slot), *paths})))


def read_added_paths(slot: Path) -> list[str]:
    """Return the noted paths that still exist, relative to the coder's checkout."""
    file = slot / _ADDED_FILES
    paths: list[str] = json.loads(file.read_bytes()) if file.exists() else []
    return [path for path in paths if os.path.lexists(_get_checkout_path(slot) / path)]


def forget_added_paths(slot: Path, committed: set[str]) -> None:
    """A person's edit of a `committed` file is part of the work, so it is no reason to keep the workspace."""
    if paths := read_added_paths(slot):
        (slot / _ADDED_FILES).write_text(json.dumps([path for path in paths if path not in committed]))


def list_added_files(run_id: str) -> list[Path]:
    """Return the files that a person has written in the workspaces of a run that is not running."""
    return [file for slot in list_slots(get_storage_directory(run_id)) for file in _list_slot_additions(slot)]


def remove_run_storage(run_id: str, force: bool = False) -> list[Path]:
    """Delete a run's workspaces. Without `force`, one with a person's files stays, and those files are returned."""
    storage = get_storage_directory(run_id)
    additions = {slot: [] if force else _list_slot_additions(slot) for slot in list_slots(storage)}
    kept = [path for slot, files in additions.items() if files for path in (slot, get_activity_file(storage))]
    for path in set(storage.glob("*")) - set(kept) if kept else [storage]:
        discard_path(path, storage.with_suffix(".trash"))
    for slot in filter(additions.get, additions):
        remove_path(slot / "gates")
    return [file for files in additions.values() for file in files]


def _get_data_directory() -> Path:
    return Unix("ccl").user_data_path.resolve()


def _get_checkout_path(slot: Path) -> Path:
    return (slot / _CHECKOUT_LINK).resolve()


def _remove_in_background(directory: Path) -> None:
    """Deleting dependencies can take ten times as long as copying them. It also deletes what a killed process left."""
    trash = _get_data_directory() / "trash"
    trash.mkdir(0o700, exist_ok=True)
    directory.rename(trash / uuid.uuid4().hex)
    script = '(rm -rf "$0"/* || { chmod -R u+rwx "$0"; rm -rf "$0"/*; }) </dev/null >/dev/null 2>&1 &'
    # Without the run's variables, the process is not among those that the run terminates.
    subprocess.run(["/bin/sh", "-c", script, trash], cwd="/", env={"PATH": os.defpath}, start_new_session=True)


def _list_slot_additions(slot: Path) -> list[Path]:
    paths = sorted({*read_added_paths(slot), *_find_later_paths(slot)})
    return [_get_checkout_path(slot) / path for path in paths]


def _find_later_paths(slot: Path) -> list[str]:
    """Return the files that changed after the run's last activity, apart from what tools write."""
    activity, checkout = read_status(get_activity_file(slot.parent)), _get_checkout_path(slot)
    if not activity or not checkout.is_dir() or activity.st_mtime > time.time():
        return []
    entries = walk_directory(checkout, should_enter=lambda path: path.rpartition("/")[2] not in _NOT_ADDED_BY_HAND)
    files = ((path, entry) for path, entry in entries if not entry.is_dir(follow_symlinks=False))
    paths = {path for path, entry in files if entry.stat(follow_symlinks=False).st_ctime_ns > activity.st_mtime_ns}
    generated = "\n".join(read_path_list(checkout, name) for name in ("caches", "dependencies"))
    return sorted(paths - match_paths(generated, paths))
