"""How long the Python API takes, beside the command line."""

import sys
from functools import partial

from bench.inputs import finished_run, install_fake_claude, repository
from bench.measure import Bench, timed
from bench.tables import duration, table
from tests.project import Project

# Each call, and the command that does the same.
CALLS = {
    "ccl.__version__": "--version",
    "ccl.history()": "history --json",
    "ccl.init(dry_run=True)": "init --no-interactive --dry-run",
    "assert ccl.run('task.md').ok": "run task.md",
}


def api(bench: Bench) -> str:
    """Each call in a new Python, so that its imports count."""
    files = bench.size(30_000)
    tiny, large = repository(bench), repository(bench, files)
    for project in (tiny, large):
        finished_run(project)
    rows = []
    for call, line in CALLS.items():
        python = [sys.executable, "-c", f"import ccl; {call}"]
        jobs = [(tiny, ["ccl", *line.split()]), (tiny, python), (large, python)]
        times = bench.medians({number: partial(_from_main, *job) for number, job in enumerate(jobs)}, repeats=3)
        rows.append([f"`{call}`", *map(duration, times.values())])
    return table(["After `import ccl`", "The same command", "Tiny repository", f"{files:,} files"], rows)


def _from_main(project: Project, command: list[str]) -> float:
    project.git("switch", "-q", "main")
    return timed(project, command, env=install_fake_claude(project))
