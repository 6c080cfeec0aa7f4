"""The questions of `ccl init`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import questionary

from ccl.project import find_project

if TYPE_CHECKING:
    from ccl.scaffold.plan import Plan

_EXISTING_MODES = {
    "merge": "Merge: keep your files and add ccl's",
    "overwrite": "Overwrite: replace the files that are at ccl's paths, such as agents/coder.md",
    "backup": "Back up .claude/, then overwrite",
}


def ask_existing_mode() -> Any:
    """What to do with the project's `.claude/`; None if it has nothing in it."""
    if not any((find_project(Path()) / ".claude").glob("*")):
        return None
    choices = [questionary.Choice(title, value) for value, title in _EXISTING_MODES.items()]
    return questionary.select("This project already has a .claude/ directory.", choices).unsafe_ask()


def confirm_choices() -> bool:
    """Whether the user accepts the set-up shown."""
    return bool(questionary.confirm("Set up with these?", auto_enter=False).unsafe_ask())


def ask_corrections(plan: "Plan", preview: "partial[Plan]", stacks: list[str]) -> "partial[Plan]":
    """Ask for the stack, gates and model. Returns `preview` with the answers that differ from its own."""
    stack = questionary.select("Stack", stacks, default=plan.lock.stack).unsafe_ask()
    if stack != plan.lock.stack:
        preview = partial(preview, stack=stack)
        plan = preview()
    gates = dict(preview.keywords.get("gates", {}))
    for gate in ("build", "lint", "test"):
        default = plan.config.get("gates", {}).get(gate) or ""
        if (answer := _ask_text(f"{gate.title()} command (empty for none)", default)) != default:
            gates[gate] = answer or None
    return partial(preview, gates=gates, model=_ask_text("Model (empty for the default)", plan.config.get("model", "")))


def _ask_text(question: str, default: str) -> str:
    return str(questionary.text(question, default=default).unsafe_ask()).strip()
