"""Computes the changes that take a project from its lock and its files to a desired scaffold."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from ccl.agents.files import AGENTS
from ccl.changes import Change, Draft, list_missing_directories
from ccl.errors import CclError
from ccl.project import CONFIG, LOCK, SETTINGS
from ccl.scaffold import layout, settings
from ccl.scaffold.config_merge import merge_config, parse_config
from ccl.scaffold.lock import Export, Lock, Section, TrackedFiles
from ccl.scaffold.merge import MergeResult, MergeStatus, Policy, compare_digests, compute_digest, merge_text
from ccl.scaffold.migrations import migrate_scaffold
from ccl.scaffold.render import Files
from ccl.scaffold.sections import Document

CONFLICT_SUFFIX = ".ccl-merge"

_NOTES: dict[MergeStatus, str] = {
    "unmanaged": "Kept your own {path}.",
    "edited": "Kept {path}, which you edited.",
    "deleted": "Left out {path}, which you deleted.",
    "merged": "Merged your edits of {path}.",
    "conflict": "Your edits of {path} conflict with ccl's, so it is unchanged. "
    f"Resolve {{path}}{CONFLICT_SUFFIX} and move it over the file, or delete it.",
}


class DesiredExport(NamedTuple):
    """An export's settings, and the files rendered from them."""

    settings: dict[str, Any]
    files: Files


@dataclass(frozen=True)
class DesiredState:
    """A scaffold, with the start of the lock that will record it."""

    lock: Lock
    files: Files = field(default_factory=dict)
    sections: dict[str, str] = field(default_factory=dict)
    stop_check: str | None = None
    explicit_keys: list[list[str]] = field(default_factory=list)  # of ccl.json, given to this very command
    exports: Mapping[str, DesiredExport] = field(default_factory=dict)  # any other export stays as it is


@dataclass
class Plan:
    """The changes that take a project to the desired scaffold, and the notes for the user."""

    root: Path
    lock: Lock
    config: dict[str, Any] = field(default_factory=dict)  # ccl.json after the changes
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    backup: Path | None = None


def build_plan(root: Path, old: Lock, desired: DesiredState | None, policy: Policy) -> Plan:
    """Plan an `init` or an `upgrade`; if `desired` is None, an `uninstall`. Writes nothing."""
    planner = _Planner(root, old, desired, policy)
    planner.draft_scaffold()
    return planner.finish_plan()


def build_export_plan(root: Path, old: Lock, kind: str, export: DesiredExport) -> Plan:
    """Plan one export, and leave the scaffold as it is. Writes nothing."""
    plan = _Planner(root, old, DesiredState(replace(old), exports={kind: export}), "merge").finish_plan()
    if occupied := [path for path in export.files if path not in plan.lock.exports[kind].paths]:
        raise CclError(f"{occupied[0]} is yours, or leads out of the project. Move it away, and export again.")
    return plan


class _GeneratedChange(Change):
    def diff(self) -> str:
        return f"{self.verb} {self.path}\n"


class _Planner:
    def __init__(self, root: Path, old: Lock, desired: DesiredState | None, policy: Policy) -> None:
        self.root, self.old, self.desired, self.policy = root, old, desired, policy
        self.new = desired.lock if desired else Lock()
        self.plan = Plan(root, self.new)
        self.draft = Draft(root)
        self.generated_paths: set[str] = set()

    def draft_scaffold(self) -> None:
        files = self._assign_agent_paths(self.desired.files) if self.desired else {}
        sections = self.desired.sections if self.desired else {}
        if self.desired:
            self.old = migrate_scaffold(self.draft, self.old, files, self.plan.notes)
        self._draft_files(self.old, self.new, files)
        for path in sorted({*self.old.sections, *sections}):
            if self._check_writable(path):
                self._draft_section(path, sections.get(path))
        if self._check_writable(SETTINGS):
            self._draft_settings()

    def finish_plan(self) -> Plan:
        exports = self.desired.exports if self.desired else dict.fromkeys(self.old.exports, DesiredExport({}, {}))
        self.new.exports = self.old.exports | {kind: Export(settings=each.settings) for kind, each in exports.items()}
        for kind, export in exports.items():
            self._draft_files(self.old.exports.get(kind, Export()), self.new.exports[kind], export.files)
        self._draft_lock()
        self.plan.changes = [
            _GeneratedChange(*change) if change.path in self.generated_paths else change
            for change in self.draft.changes
        ]
        if self.desired:
            self.plan.config = parse_config(self.draft.read(CONFIG))
        return self.plan

    def _check_writable(self, path: str) -> bool:
        if self.desired:
            layout.check_parent_directories(self.root, path)
        if layout.is_writable(self.root, path):
            return True
        self.plan.notes.append(f"Left {path} alone: it leads out of the project.")
        return False

    def _assign_agent_paths(self, files: Files) -> Files:
        """Omit an agent whose name the user has taken, and rename one whose file defines another agent."""
        user_agents, assigned = layout.find_user_agents(self.root, self.old), {}
        for path, content in sorted(files.items()):
            directory, _, name = path.removesuffix(".md").rpartition("/")
            alternative = f"{directory}/ccl-{name}.md"
            if directory != AGENTS or user_agents.get(name) == path:
                assigned[path] = content
            elif name in user_agents:
                self.plan.notes.append(f"Your own agent in {user_agents[name]} is the {name}.")
            elif alternative in self.old.files or self._is_occupied(path):
                self.plan.notes.append(f"{path} defines no agent named {name}, so ccl's {name} is in {alternative}.")
                assigned[alternative] = content
            else:
                assigned[path] = content
        return assigned

    def _is_occupied(self, path: str) -> bool:
        file = self.root / path
        return file.is_symlink() or (file.exists() and path not in self.old.files and self.policy != "overwrite")

    def _draft_files(self, old: TrackedFiles, new: TrackedFiles, files: Files) -> None:
        for path in sorted({*old.paths, *files}):
            content = files.get(path)
            if not self._check_writable(path):
                continue
            if (self.root / path).is_symlink() or (self.root / path).is_dir():
                self._add_note(path, "unmanaged")
            elif isinstance(content, bytes) or (content is None and path in old.digests):
                self._draft_generated_file(path, old.digests.get(path), content, new)
            else:
                self._draft_text_file(path, old.files.get(path), content, new)

    def _draft_text_file(self, path: str, base: str | None, desired: str | None, new: TrackedFiles) -> None:
        current = self.draft.read(path)
        is_foreign = base is None and not path.startswith(".claude/")  # --overwrite does not extend to these
        if path == CONFIG and current and desired and self.desired and self.policy != "overwrite":
            result = MergeResult(merge_config(base, current, desired, self.desired.explicit_keys))
        else:
            result = merge_text(base, current, desired, "merge" if is_foreign else self.policy)
        if desired is not None and result.status != "unmanaged":
            new.files[path] = desired
        self._draft_result(path, result, executable=path.endswith(".sh") and (desired or "").startswith("#!"))

    def _draft_generated_file(self, path: str, base: str | None, content: bytes | None, new: TrackedFiles) -> None:
        self.generated_paths.add(path)
        text = None if content is None else content.decode(errors="surrogateescape")
        current, desired = (None if each is None else compute_digest(each) for each in (self.draft.read(path), text))
        status = compare_digests(base, current, desired, self.policy)
        if desired and status != "unmanaged":
            new.digests[path] = desired
        self._add_note(path, status)
        if not status:
            self.draft.write(path, text)

    def _draft_section(self, path: str, desired: str | None) -> None:
        record, text = self.old.sections.get(path), self.draft.read(path)
        if "\0" in (text or ""):
            self.plan.notes.append(f"Left {path} alone: it is not saved as UTF-8.")
            return
        document = Document(path, text)
        result = merge_text(record.text if record else None, document.body, desired, self.policy)
        if result.text == document.body:
            pass
        elif result.text is None:
            text = document.remove_section(record or Section(""))
        elif document.body is None:
            seed = layout.build_memory_seed(self.root, path) if path.endswith(".md") else ""
            text, record = document.append_section(result.text, seed)
        else:
            text = document.replace_section(result.text)
        if desired is not None and result.status != "unmanaged":
            self.new.sections[path] = replace(record or Section(""), text=desired)
        self._draft_result(path, result._replace(text=text))

    def _draft_settings(self) -> None:
        entries = []
        if self.desired:
            patterns = "\n".join(self.draft.read(path) or "" for path in settings.PATTERN_FILES)
            entries = settings.build_entries(patterns, self.desired.stop_check)
        text = settings.splice_entries(self.draft.read(SETTINGS), self.old, self.new, entries, self.policy)
        self.draft.write(SETTINGS, text)
        if not self.desired and ".claude/ccl/hooks/" in (text or ""):
            self.plan.notes.append(f"Kept a hook in {SETTINGS} that you edited. It runs a script of ccl's: remove it.")

    def _draft_lock(self) -> None:
        if not layout.is_writable(self.root, LOCK):
            raise CclError(f"{LOCK} leads out of the project. Make .claude/ccl a plain directory.")
        parents = {(self.root / change.path).parent for change in self.draft.changes if change.after is not None}
        created = {directory for parent in parents for directory in list_missing_directories(parent / "file")}
        self.new.folders = sorted({*self.old.folders, *(path.relative_to(self.root).as_posix() for path in created)})
        if not self.desired or self.new != self.old or self.draft.read(LOCK) is None:
            self.draft.write(LOCK, self.new.format_json() if self.desired else None)

    def _draft_result(self, path: str, result: MergeResult, executable: bool = False) -> None:
        self._add_note(path, result.status)
        if result.status == "conflict":
            self.plan.conflicts.append(path)
            path += CONFLICT_SUFFIX
            if os.path.lexists(self.root / path):
                raise CclError(f"{path} is left from an earlier upgrade. Resolve or delete it, and try again.")
        self.draft.write(path, result.text, executable)

    def _add_note(self, path: str, status: MergeStatus | None) -> None:
        if status:
            self.plan.notes.append(_NOTES[status].format(path=path))
