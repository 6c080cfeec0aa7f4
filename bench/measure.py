"""Runs commands in scratch projects, and takes their time and memory."""

import shutil
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from tests.project import Project

Key = TypeVar("Key")


class Broken(Exception):
    """A job did not do what it was meant to, so its figures would mean nothing."""


@dataclass(frozen=True)
class Bench:
    """A section's scratch directory. A quick bench only shows that the section works."""

    directory: Path
    quick: bool

    def size(self, full: int) -> int:
        """The size of a large input."""
        return max(full // 20, 10) if self.quick else full

    def project(self, like: Project | None = None) -> Project:
        """A new repository with a HOME of its own: empty, or a copy."""
        project = Project(Path(tempfile.mkdtemp(dir=self.directory)))
        if like:
            shutil.copytree(like.root, project.root, dirs_exist_ok=True)
        return project

    def medians(self, trials: Mapping[Key, Callable[[], float]], repeats: int) -> dict[Key, float]:
        """Each trial's median. They take turns, so a slow spell of the machine falls on all alike."""
        turns = [{key: trial() for key, trial in trials.items()} for _ in range(1 if self.quick else repeats)]
        return {key: statistics.median(turn[key] for turn in turns) for key in trials}


class Usage(NamedTuple):
    """Wall time, and the peak megabytes of a command's processes: of git's, and of all the others."""

    seconds: float
    own: float
    git: float


def timed(
    project: Project,
    command: Sequence[str],
    *,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    status: int = 0,
    user: int | None = None,
    started: Callable[[int], None] = lambda pid: None,
) -> float:
    """The seconds that a command takes in the project's clean environment. It must end with `status`."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        with subprocess.Popen(
            command,
            cwd=project.root,
            env=project.env | dict(env or {}),
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            user=user,
            group=user,
            extra_groups=None if user is None else [],
        ) as process:
            started(process.pid)
            process.communicate(stdin.encode())
        seconds = time.perf_counter() - start
        if process.returncode != status:
            output.seek(0)
            ending = output.read()[-1500:].decode(errors="replace")
            raise Broken(f"`{' '.join(command)[:200]}` exited {process.returncode}:\n{ending}")
    return seconds


def watched(project: Project, command: Sequence[str], env: Mapping[str, str] | None = None) -> Usage:
    """Like `timed`, with memory."""
    with Sampler() as sampler:
        return sampler.usage(timed(project, command, env=env, started=sampler.start))


class Sampler:
    """Notes the memory of a process and its descendants every 50 ms. Without Linux's /proc it is 0."""

    def __init__(self) -> None:
        self._samples, self._ended = [(0.0, 0.0)], threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._ended.set()

    def start(self, pid: int) -> None:
        """Follow this process until the `with` block ends."""

        def sample() -> None:
            while not self._ended.wait(0.05):
                self._samples.append(_megabytes(pid))

        threading.Thread(target=sample).start()

    def usage(self, seconds: float) -> Usage:
        """The peaks so far."""
        return Usage(seconds, max(own for own, _ in self._samples), max(git for _, git in self._samples))


def _megabytes(top: int) -> tuple[float, float]:
    """Proportional set sizes, in which a page that several processes share counts once."""
    own, git, pids = 0.0, 0.0, [top]
    for pid in pids:  # grows with each one's children
        directory = Path(f"/proc/{pid}")
        with suppress(OSError, IndexError):  # it has ended
            pids += [int(child) for file in directory.glob("task/*/children") for child in file.read_text().split()]
            size = int((directory / "smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1000
            own, git = (own, git + size) if (directory / "comm").read_text() == "git\n" else (own + size, git)
    return own, git
