"""What `ccl run`, `ccl review` and `loop.sh` do with their arguments. It loads no Typer."""

import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from ccl.api import launching
from ccl.config.options import format_help


def execute_script(script: str, words: list[str]) -> int:
    """Run as `bash SCRIPT WORD...` asks, in the repository that holds `script`."""
    return execute_run(words, root=launching.find_root(Path(script).parent), program=shlex.join(["bash", script]))


def execute_run(
    words: list[str],
    *,
    root: Path | None = None,
    program: str = "ccl run",
    plan: bool = False,
    yes: bool = False,
    pr: bool = False,
) -> int:
    """Start or resume the run that `words` describe, print how it ended, and return its exit status."""
    arguments = launching.parse_arguments(words)
    if arguments.help:
        print(f"Usage: {program} [OPTIONS] TASK_FILE\n\n{format_help()}")
        return 0
    if arguments.debug:
        os.environ["CCL_DEBUG"] = "1"
    root, is_interactive = root or launching.find_root(Path()), sys.stdin.isatty() and sys.stdout.isatty()
    if arguments.dry_run:
        print(launching.describe_options(root, arguments))
        return 0
    if pr:
        from ccl.api.pull_requests import check_pull_request

        check_pull_request(root)
    approver = None
    if is_interactive and not yes and (plan or arguments.resume is not None):
        from ccl.cli.approval import ask_for_approval

        approver = ask_for_approval
    job = launching.launch_run(root, arguments, plan, approver)
    job.program = program
    if is_interactive and launching.is_monitored(root, arguments):
        if not (plan and approver):
            from ccl.cli.monitor import run_watched

            return run_watched(root, job.directory, [*["--plan"] * plan, *["--pr"] * pr, *words])
        print("note: Approving the plan needs this terminal. `ccl watch` in another shows the run.", file=sys.stderr)
    status = job.execute()
    with suppress(OSError):  # a closed pipe or terminal must not change the exit status
        _print_result(job, status, may_be_flow=arguments.resume is not None or bool(arguments.record))
    if pr:
        _open_pull_request(root, job.directory, status)
    return status


def _print_result(job: launching.Job, status: int, may_be_flow: bool) -> None:
    if may_be_flow:
        from ccl.api.results import read_result

        if read_result(job.directory).kind == "flow":
            from ccl.cli.flow_result import print_result

            return print_result(job.directory, job.final_message, status)
    return print(job.final_message)


def _open_pull_request(root: Path, directory: Path, status: int) -> None:
    from ccl.api.pull_requests import open_pull_request

    if status in (0, 3):
        print(f"  pull request  {open_pull_request(root, directory)}")
    else:
        print("ccl: the run did not finish, so nothing was pushed. Add --pr when you resume.", file=sys.stderr)
