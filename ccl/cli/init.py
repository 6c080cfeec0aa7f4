"""`ccl init`."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ccl.cli.app import MODELS, DryRun, command
from ccl.cli.output import build_setup_rows, can_prompt, print_plan, print_table
from ccl.errors import CclError

if TYPE_CHECKING:
    from ccl.scaffold.plan import Plan


def _list_stacks() -> list[str]:
    from ccl.api.scaffolding import list_stacks

    return list_stacks()


@command("init")
def init(
    stack: Annotated[
        str | None,
        typer.Option(
            "--stack", "-s", metavar="STACK", help="Use this stack, not the detected one.", autocompletion=_list_stacks
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option("--model", "-m", metavar="MODEL", help="Model of every role.", autocompletion=lambda: MODELS),
    ] = None,
    merge: Annotated[bool, typer.Option("--merge", help="Keep your files and add ccl's (the default).")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the files that are at ccl's paths.")] = False,
    backup: Annotated[bool, typer.Option("--backup", help="Copy .claude/ aside, then overwrite.")] = False,
    no_interactive: Annotated[bool, typer.Option("--no-interactive", "--yes", "-y", help="Ask nothing.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Set ccl up in this repository."""
    from ccl.api import scaffolding

    if merge and (overwrite or backup):
        raise CclError("Choose one of --merge, --overwrite and --backup.")
    existing = "backup" if backup else "overwrite" if overwrite else "merge" if merge else None
    choices: dict[str, Any] = {"stack": stack, "model": model, "existing": existing or "merge"}
    preview = partial(scaffolding.init, dry_run=True, **choices)
    if can_prompt() and not no_interactive:
        plan = _run_interview(preview, ask_existing=not existing)(dry_run=dry_run)
    else:
        plan = preview(dry_run=dry_run)
        _print_choices(plan)
    print_plan(plan, dry_run)
    if not plan.changes:
        print("Already set up; nothing to change.")
    if not plan.config.get("gates", {}).get("test"):
        fix = "Give one with `ccl config set gates.test COMMAND`."
        print(f"note: With no test command, a run can only end as `untested`. {fix}", file=sys.stderr)
    if plan.conflicts:
        raise typer.Exit(1)
    if not dry_run:
        print("\nNext: describe a task in task.md, then `ccl run task.md`.")


def _run_interview(preview: "partial[Plan]", ask_existing: bool) -> "partial[Plan]":
    """Return `preview` with the arguments that the user has confirmed."""
    from ccl.cli import interview

    if ask_existing:
        preview = partial(preview, existing=interview.ask_existing_mode() or "merge")
    while True:
        _print_choices(plan := preview())
        if interview.confirm_choices():
            return preview
        preview = interview.ask_corrections(plan, preview, _list_stacks())


def _print_choices(plan: "Plan") -> None:
    print_table(build_setup_rows(plan.lock.stack, plan.lock.reasons, plan.config))
    print()
