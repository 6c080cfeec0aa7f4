"""Projects of any size, with a fake claude that costs next to nothing."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bench.measure import Bench, timed
from tests.fake_claude import FakeClaude, script_coder, script_reviewer
from tests.project import PATH, Project
from tests.runs import set_up
from tests.samples import SHELL, Sample

RUN = ["ccl", "run", "task.md"]
FIXES = script_coder(SHELL.fixed)


def repository(bench: Bench, files: int = 0, sample: Sample = SHELL) -> Project:
    """A project that is set up, and has so many further files in git, a hundred to a directory."""
    project = bench.project()
    for start in range(0, files, 100):
        directory = project.root / f"src/{start // 10_000}/{start // 100 % 100}"
        directory.mkdir(parents=True)
        for number in range(start, min(start + 100, files)):
            (directory / f"file{number}.txt").touch()
    ready: Project = set_up(project, sample)
    return ready


def install_fake_claude(
    project: Project, coder: Sequence[str] = (FIXES,), reviewer: Sequence[str] = ()
) -> dict[str, str]:
    """The variables under which `claude` follows these scripts. By default: one fix, and an approval."""
    directory = Path(tempfile.mkdtemp(dir=project.directory))
    FakeClaude(directory, coder=coder, reviewer=reviewer or [script_reviewer()])
    return {"ANTHROPIC_API_KEY": "dummy-key", "PATH": f"{directory}:{PATH}"}


def planned(bench: Bench, tasks: int, seconds: int = 0) -> tuple[Project, dict[str, str]]:
    """A green project with a plan.md of independent tasks, and a coder that takes so long to add a file."""
    project = repository(bench, sample=replace(SHELL, files=SHELL.files | SHELL.fixed))
    project.write({"plan.md": "".join(f"## Task {number}: Add a note\n\n" for number in range(1, tasks + 1))})
    return project, install_fake_claude(project, [script_coder(sh=f"sleep {seconds}; echo $$ >note$$-$RANDOM")])


def finished_run(project: Project) -> Path:
    """Do a run, and give its record."""
    timed(project, RUN, env=install_fake_claude(project))
    return last_record(project)


def last_record(project: Project) -> Path:
    """The directory of the project's latest run."""
    return max(Path(project.root).glob(".claude/logs/*/events.jsonl")).parent
