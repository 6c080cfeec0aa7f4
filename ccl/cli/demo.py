"""`ccl demo`."""

from pathlib import Path

import typer

from ccl.cli.app import command


@command("demo")
def demo() -> None:
    """Show a run with a scripted model: no key, network or cost."""
    from tempfile import mkdtemp

    from ccl.api.diagnostics import run_demo

    directory = Path(mkdtemp(prefix="ccl-demo-"))
    print("The model in this demo is scripted, so nothing is billed and the costs shown are made up.")
    print("Claude Code, its tools and hooks, the tests and the loop are real.")
    status = run_demo(directory)
    print(f"\nThe sample project and the run's report are in {directory / 'slugs'}.")
    raise typer.Exit(status)
