"""`ccl plan`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ccl.cli.app import AsJson, command
from ccl.cli.output import can_prompt, print_json
from ccl.cli.run import PASS_ON, Yes
from ccl.errors import CclError


@command("plan", context_settings=PASS_ON, options_metavar="[OPTIONS] [GOAL_FILE]")
def make_plan(
    context: typer.Context,
    source: Annotated[str | None, typer.Option("--input", metavar="FILE|URL", help="A file or a GitHub issue.")] = None,
    prompt: Annotated[str | None, typer.Option(metavar="TEXT", help="The goal itself.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Where the plan goes.")] = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Turn a goal into a plan. Each config key is a flag too."""
    from ccl.api.launching import RunArguments, find_root, parse_arguments
    from ccl.api.plans import launch_planning
    from ccl.cli.approval import ask_for_approval

    root, arguments = find_root(Path()), parse_arguments(context.args)
    sources = (*arguments.files, *filter(None, [source]))
    if len(sources) > 1 or arguments != RunArguments(arguments.files, arguments.settings):
        raise CclError("Give one goal, and only options that are config keys. `ccl run --resume` resumes a plan.")
    if "--monitor" in context.args:
        raise CclError("--monitor is for running a plan. `ccl watch` in another terminal shows the planning.")
    if not sources and prompt is None and can_prompt():
        import questionary

        prompt = questionary.text("What do you want done?").unsafe_ask()
    approver = ask_for_approval if can_prompt() and not yes else None
    job = launch_planning(root, replace(arguments, files=sources, prompt=prompt), output, approver)
    status = job.execute()
    print(job.final_message, file=sys.stderr if as_json else sys.stdout)
    if as_json and status == 0:
        answer = dict(job.state.answer)
        print_json(answer.pop("plan") | answer)
    raise typer.Exit(status)
