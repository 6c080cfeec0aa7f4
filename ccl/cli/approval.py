"""Shows a person the draft of a plan, and asks what to do with it."""

import os
import shlex
import subprocess
import sys
from typing import TYPE_CHECKING

from ccl.errors import CclError

if TYPE_CHECKING:
    from ccl.api.plans import Planning

_CHOICES = _APPROVE, _ASK, _CHANGE, _EDIT, _KEEP = (
    "Approve",
    "Ask a question",
    "Request a change",
    "Edit it",
    "Keep it as a draft",
)


def ask_for_approval(planning: "Planning") -> bool:
    """Let the user question, change and edit the draft. Returns whether they approve it."""
    import questionary

    displayed_text = None
    while True:
        if displayed_text != (displayed_text := planning.plan.markdown()):
            _show_plan(planning)
        choice = questionary.select(f"The plan is in {planning.display_path}.", _CHOICES).unsafe_ask()
        if choice in (_APPROVE, _KEEP):
            return bool(choice == _APPROVE)
        if choice == _EDIT:
            _edit_plan(planning)
        elif not (text := questionary.text("Question" if choice == _ASK else "Change").unsafe_ask().strip()):
            continue
        elif choice == _ASK:
            _print_escaped(planning.ask_question(text))
        else:
            planning.draft_plan(text)


def _show_plan(planning: "Planning") -> None:
    planning.save_plan()
    _print_escaped(f"\n{planning.plan.markdown()}")
    for check in planning.list_unapproved_checks():
        _print_escaped(f"Approving lets this run, though the coder may not run it: {check}")


def _edit_plan(planning: "Planning") -> None:
    import questionary

    editor = shlex.split(os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi")
    while True:
        subprocess.run([*editor, planning.display_path], check=False)
        try:
            return planning.reload_plan()
        except CclError as error:
            print(error, file=sys.stderr)
            if not questionary.confirm("Edit it again?").unsafe_ask():
                raise


def _print_escaped(text: str) -> None:
    """What is approved must be what was seen, so no character may hide or move another."""
    print("".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text))
