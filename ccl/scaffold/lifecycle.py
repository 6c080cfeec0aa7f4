"""Plans `init`, `upgrade` and `uninstall`, and applies a plan."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from ccl import changes, jsontext
from ccl.errors import CclError
from ccl.project import CONFIG, GATES
from ccl.scaffold import layout
from ccl.scaffold.backup import allocate_backup_directory, create_backup
from ccl.scaffold.clones import find_clone_problems
from ccl.scaffold.detect import detect_profile
from ccl.scaffold.lock import Lock, read_lock, reject_newer_lock, require_lock
from ccl.scaffold.plan import DesiredExport, DesiredState, Plan, build_plan
from ccl.scaffold.profile import Formatter, Profile
from ccl.scaffold.render import render_files, render_sections

ExistingMode = Literal["merge", "overwrite", "backup"]
Answers = Mapping[str, str | None]
# Takes the project's root, the kind of export and its settings.
ExportRenderer = Callable[[Path, str, dict[str, Any]], DesiredExport]


def plan_init(root: Path, given: Answers, existing: ExistingMode, render_export: ExportRenderer) -> Plan:
    """Plan the scaffold. `given` has the stack, model and gates; the others are as last given, or else detected."""
    layout.check_claude_directory(root)
    old = read_lock(root) or Lock()
    reject_newer_lock(old)
    answers = old.answers | dict(given)
    profile = _replace_gates(detect_profile(root, answers.get("stack")), answers)
    desired = replace(
        _build_desired_state(root, old, profile, answers),
        explicit_keys=[["gates", key] if key in GATES else [key] for key in given],
        exports=_render_exports(root, old, render_export) if old.is_outdated else {},
    )
    plan = build_plan(root, old, desired, "merge" if existing == "merge" else "overwrite")
    if existing == "backup" and plan.changes and (root / ".claude").exists():
        plan.backup = allocate_backup_directory(root)
        plan.notes.append(f"The backup of your earlier files is {plan.backup.name}/.")
    return plan


def plan_upgrade(root: Path, render_export: ExportRenderer) -> Plan:
    """Plan the scaffold and the exports of this version of ccl, with the recorded choices and the user's edits."""
    layout.check_claude_directory(root)
    old = require_lock(root)
    reject_newer_lock(old)
    profile = replace(detect_profile(root, old.stack), reasons=old.reasons)
    if CONFIG in old.files:
        config = jsontext.parse(old.files[CONFIG])
        formatters = [Formatter(**formatter) for formatter in config["formatters"]]
        profile = replace(_replace_gates(profile, config["gates"]), setup=config["setup"], formatters=formatters)
    desired = _build_desired_state(root, old, profile, old.answers)
    return build_plan(root, old, replace(desired, exports=_render_exports(root, old, render_export)), "upgrade")


def plan_uninstall(root: Path) -> Plan:
    """Plan the removal of what ccl added, except what the user has edited."""
    old = read_lock(root)
    if not old:
        raise CclError(f"ccl is not set up in {root}, so there is nothing to remove.")
    return build_plan(root, old, None, "upgrade")


def apply_plan(plan: Plan) -> None:
    """Write the changes of `plan`, all or none, and add the notes that depend on the result."""
    with create_backup(plan.root, plan.backup, plan.changes) if plan.backup else nullcontext():
        changes.apply_changes(plan.root, plan.changes)
    for directory in reversed(plan.lock.folders):
        if layout.is_writable(plan.root, directory):
            with suppress(OSError):  # it is not empty
                layout.resolve_path(plan.root / directory).rmdir()
    if not plan.lock.files:
        return
    if (plan.root / ".git").exists():
        plan.notes += [f"{cause} {fix}" for cause, fix in find_clone_problems(plan.root, plan.lock)]
    else:
        plan.notes.append("This directory is not a git repository, which a run needs. Run `git init` and commit.")


def _replace_gates(profile: Profile, commands: Answers) -> Profile:
    gates: dict[str, Any] = {gate: commands[gate] for gate in GATES if gate in commands}
    return replace(profile, **gates)


def _build_desired_state(root: Path, old: Lock, profile: Profile, answers: Answers) -> DesiredState:
    scripts = layout.choose_scripts_directory(root, old)
    sections = render_sections(profile, scripts)
    sections[layout.choose_memory_file(root, old)] = sections.pop("CLAUDE.md")
    lock = Lock(stack=profile.stack, reasons=profile.reasons, scripts=scripts, answers=dict(answers))
    return DesiredState(lock, render_files(root, profile, answers.get("model"), scripts), sections, profile.stop_check)


def _render_exports(root: Path, lock: Lock, render_export: ExportRenderer) -> dict[str, DesiredExport]:
    return {kind: render_export(root, kind, export.settings) for kind, export in lock.exports.items()}
