"""Makes a run's commits. The user's hooks check each in the gates' checkout, and ccl then creates and signs it."""

import os
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ccl.event_log.events import Checkpoint
from ccl.event_log.recorder import Recorder
from ccl.event_log.state import RunState
from ccl.text import format_line, strip_control_characters
from ccl.workspace.branches import publish_commit
from ccl.workspace.filesystem import read_file
from ccl.workspace.mirror import scan_files
from ccl.workspace.relocation import Relocator
from ccl.workspace.repository import Repository, stage_paths
from ccl.workspace.workspace import Workspace

CHECKPOINT_TRAILER = "Ccl-Checkpoint"

_COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
_HOOK_ATTEMPTS = 3
_LINE_WIDTH = 72


class CheckedCommit(NamedTuple):
    """The tree and the message as the hooks left them. `rejection` is their output, if they refused the commit."""

    tree: str
    message: str
    rejection: str = ""


def format_commit_message(subject: str, body: str, run_id: str) -> str:
    """Return a message whose lines a commit-msg hook with a length limit accepts."""
    lines = (textwrap.fill(line, _LINE_WIDTH) for line in strip_control_characters(body).strip().split("\n"))
    return "\n\n".join(filter(None, [format_line(subject, _LINE_WIDTH), "\n".join(lines), f"Ccl-Run: {run_id}"]))


def run_commit_hooks(
    workspace: Workspace, state: RunState, message: str, run_command: Callable[[list[str]], str]
) -> CheckedCommit:
    """Have the hooks check `state.tree`. `run_command` runs in the gates' checkout, and returns a failure's output.

    Hooks that format often reject the commit when they change a file. That earns another attempt.
    """
    hooks, tree = workspace.repository.hooks_directory, state.tree
    if not any(os.access(hooks / name, os.X_OK) for name in _COMMIT_HOOKS):
        return CheckedCommit(tree, message)
    for _ in range(_HOOK_ATTEMPTS):
        checkout = workspace.reset_gates(tree, state.head, state.branch, state.config.build_caches)
        (checkout.path / ".git/ccl-message").write_text(message, "utf-8")
        options = ["--quiet", "--allow-empty", "--cleanup=whitespace", "--file=.git/ccl-message"]
        rejection = run_command(["git", "-c", f"core.hooksPath={_install_hooks(workspace)}", "commit", *options])
        changed = [
            *checkout.list_modified_paths(),
            *set(checkout.list_staged_paths()) - set(checkout.list_tracked_paths()),
        ]
        stage_paths(checkout.git, workspace.select_deliverable(changed))
        checked, tree = tree, checkout.git("write-tree")
        if tree == checked:
            edited = None if rejection else read_file(checkout.path, ".git/COMMIT_EDITMSG")
            return CheckedCommit(tree, os.fsdecode(edited) if edited else message, rejection)
    return CheckedCommit(
        tree, message, f"{rejection}\nThe commit hooks change these files every time: {', '.join(changed)}"
    )


def save_checkpoint(repository: Repository, recorder: Recorder) -> None:
    """Put work that no commit holds on the run's branch. It needs no hook or signing key, which could fail."""
    state = recorder.state
    if not state.config.commit or state.tree in (state.first_tree, repository.get_tree(state.checkpoint or state.head)):
        return
    message = format_commit_message(f"Unfinished: {state.task.title}", "A resume replaces this commit.", state.id)
    commit = repository.create_commit(state.tree, [state.head], f"{message}\n{CHECKPOINT_TRAILER}: true", sign=False)
    publish_commit(repository, recorder, commit)
    recorder.record_event(Checkpoint(commit=commit))


def _install_hooks(workspace: Workspace) -> Path:
    """Return the hooks' directory. The project's own run from the gates' copy, as they may name the user's checkout."""
    repository, gates = workspace.repository, workspace.gates
    hooks = Path(os.path.normpath(repository.hooks_directory))
    if hooks == Path(os.path.normpath(repository.common_directory / "hooks")):
        # What `setup` installs may lack a program that a hook takes from the user's virtualenv.
        relocator = Relocator({}, gates.path) if workspace.has_setup else workspace.get_relocator(gates)
        gates.mirror.restore_files(scan_files(hooks, ".git/hooks/"), relocator)
        return gates.path / ".git/hooks"
    if hooks.is_relative_to(repository.root) and not hooks.is_relative_to(repository.git_directory):
        copy = gates.path / hooks.relative_to(repository.root)
        return copy if copy.is_dir() else hooks
    return hooks
