"""Writes, upgrades, exports and removes the scaffold. Each function returns its plan; with `dry_run`, it only plans."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ccl.api.agents import Agent, list_agents
from ccl.api.status import Status, get_status
from ccl.config.options import Config
from ccl.config.resolver import get_log_directory
from ccl.errors import CclError
from ccl.project import find_project, format_path
from ccl.scaffold.lock import Export, Lock, read_lock, require_current_lock

# The modules that render import Jinja, which `status` and `list_agents` must not wait for.
if TYPE_CHECKING:
    from ccl.scaffold.lifecycle import Answers, ExistingMode
    from ccl.scaffold.plan import DesiredExport, Plan

__all__ = [
    "Agent",
    "Status",
    "export",
    "get_status",
    "init",
    "list_agents",
    "list_exports",
    "list_stacks",
    "uninstall",
    "upgrade",
]


def init(
    directory: Path = Path(),
    *,
    stack: str | None = None,
    model: str | None = None,
    gates: "Answers | None" = None,
    existing: "ExistingMode" = "merge",
    dry_run: bool = False,
) -> "Plan":
    """Set ccl up in the project that holds `directory`. What is not given is as last given, or else detected."""
    from ccl.scaffold.lifecycle import plan_init

    given = {key: value for key, value in {"stack": stack, "model": model}.items() if value} | dict(gates or {})
    return _install_scaffold(plan_init(find_project(directory), given, existing, _render_export), dry_run)


def upgrade(directory: Path = Path(), *, dry_run: bool = False) -> "Plan":
    """Bring the scaffold and the exports to this version of ccl, with the recorded choices and the user's edits."""
    from ccl.scaffold.lifecycle import plan_upgrade

    return _install_scaffold(plan_upgrade(find_project(directory), _render_export), dry_run)


def uninstall(directory: Path = Path(), *, dry_run: bool = False) -> "Plan":
    """Remove what ccl added, except what the user has edited and the records of runs."""
    from ccl.scaffold.git_state import list_work_trees, remove_git_state
    from ccl.scaffold.lifecycle import apply_plan, plan_uninstall
    from ccl.scaffold.migrations import restore_moved_files

    root = find_project(directory)
    plan = plan_uninstall(root)
    _reject_running_run(root, "uninstall")
    if any((log_directory := _find_log_directory(root)).glob("*")):
        plan.notes.append(f"Kept the records of your runs in {format_path(root, log_directory)}/.")
    trees = list_work_trees(root)
    has_records = any(_list_records(tree.root) for tree in trees)  # before `log_dir` is removed with the config
    plan.notes += restore_moved_files(root, dry_run)
    if not dry_run:
        apply_plan(plan)
        copies = remove_git_state(trees[0].git_directory) if trees and not has_records else []
        plan.notes += [f"Kept {format_path(root, path)}, which holds a version of your files." for path in copies]
    return plan


def export(
    kind: str, directory: Path = Path(), *, settings: Mapping[str, Any] | None = None, dry_run: bool = False
) -> "Plan":
    """Write the files for `docker`, `k8s` or `github`. A setting that is not given is as it was last given."""
    from ccl.export.settings import list_unpushed_notes, resolve_settings
    from ccl.scaffold.lifecycle import apply_plan
    from ccl.scaffold.plan import build_export_plan

    root = find_project(directory)
    lock = require_current_lock(root)
    resolved = resolve_settings(root, kind, lock.exports.get(kind, Export()).settings, dict(settings or {}))
    plan = build_export_plan(root, lock, kind, _render_export(root, kind, resolved))
    plan.notes += list_unpushed_notes(root, resolved)
    if not dry_run:
        apply_plan(plan)
    return plan


def list_exports(directory: Path = Path()) -> dict[str, Export]:
    """Return the settings and the files of each kind that is exported."""
    return (read_lock(find_project(directory)) or Lock()).exports


def list_stacks(directory: Path = Path()) -> list[str]:
    """Return the names of the stacks that `init` offers: ccl's, the user's and the project's."""
    from ccl.scaffold.detect import list_stack_names

    return list_stack_names(find_project(directory))


def _render_export(root: Path, kind: str, settings: dict[str, Any]) -> "DesiredExport":
    from ccl.export.render import render_export

    return render_export(root, kind, settings)


def _install_scaffold(plan: "Plan", dry_run: bool) -> "Plan":
    from ccl.scaffold.lifecycle import apply_plan
    from ccl.scaffold.migrations import restore_moved_files

    if old := read_lock(plan.root):
        if old.is_outdated:
            _reject_running_run(plan.root, "upgrade")
        plan.notes += restore_moved_files(plan.root, dry_run)
    if not dry_run:
        apply_plan(plan)
    return plan


def _reject_running_run(root: Path, action: str) -> None:
    from ccl.event_log.log import is_running
    from ccl.scaffold.migrations import find_live_legacy_run

    records = _list_records(root)
    if run := next((record.name for record in records if is_running(record)), find_live_legacy_run(root, records)):
        raise CclError(f"Cannot {action}: run {run} is still running. Wait for it to end, or stop it.")


def _list_records(root: Path) -> list[Path]:
    from ccl.event_log.records import list_run_directories

    return list_run_directories(_find_log_directory(root))


def _find_log_directory(root: Path) -> Path:
    try:
        return get_log_directory(root)
    except CclError:  # an invalid config must not prevent `init --backup` or `uninstall`
        return get_log_directory(root, Config())
