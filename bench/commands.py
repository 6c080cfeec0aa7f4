"""How long each command takes to answer."""

import sys
from collections.abc import Callable
from functools import partial

from bench.inputs import finished_run, repository
from bench.measure import Bench, timed
from bench.tables import duration, judged, table
from ccl.mock_api.model import ScriptedModel, reply_in_order
from tests.project import PATH, Project
from tests.samples import NODE

MOST_TIMES_TINY = 1.5
# Each command's most, in times an empty Typer command.
COMMANDS = {
    "--help": 1.3,
    "status": 1.3,
    "history": 1.3,
    "config": 1.3,
    "init --no-interactive": 2.5,
    "config get model": None,
    "report": None,
    "report --format html": None,
    "watch": None,
    "tasks plan.md": None,
    "undo --dry-run": None,
    "flow list": None,
    "export docker --dry-run": None,
    "agent list": None,
    "run task.md --dry-run": None,
    "upgrade --dry-run": None,
    "uninstall --dry-run": None,
    "doctor": None,
}
_EMPTY = "import typer\napp = typer.Typer()\napp.command()(lambda: None)\napp()"


def commands(bench: Bench) -> str:
    """Each command in a tiny and in a large repository, beside an empty Typer command."""
    files = bench.size(30_000)
    projects = {size: repository(bench, size) for size in (0, files)}
    # `init` has the most to detect in a project with a manifest, and needs one that is not set up.
    unset = {size: repository(bench, size, NODE) for size in projects}
    for project in projects.values():
        finished_run(project)
        project.write({"plan.md": "## Task 1: Add a note\n"})
    empty = partial(timed, projects[0], [sys.executable, "-c", _EMPTY])
    rows = []
    for line, most in COMMANDS.items():
        trials = {size: _trial((unset if line.startswith("init") else projects)[size], line) for size in projects}
        times = bench.medians({None: empty, **trials}, repeats=15 if most else 3)
        base, tiny, large = times.values()
        ratios = judged(tiny / base, most), judged(large / tiny, MOST_TIMES_TINY if most else None)
        rows.append([f"`ccl {line}`", duration(base), duration(tiny), ratios[0], duration(large), ratios[1]])
    return table(["Command", "Empty Typer", "Tiny repository", "To Typer", f"{files:,} files", "To tiny"], rows)


def _trial(project: Project, line: str) -> Callable[[], float]:
    def trial() -> float:
        if line.startswith("init"):
            project.git("clean", "-qdfx")
        with ScriptedModel(reply_in_order()) as model:  # `doctor` starts claude
            return timed(project, ["ccl", *line.split()], env=model.build_environment(project.home, PATH))

    return trial
