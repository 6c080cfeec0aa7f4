"""Figures, their targets, and the page that shows them."""

import os
import platform
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from tests.project import PATH

PAGE = Path(__file__).parents[1] / "docs/performance.md"


def table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A Markdown table. Short rows are filled up."""
    lines = [head, ["---"] * len(head), *([*row, *[""] * (len(head) - len(row))] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def judged(value: float, most: float | None, unit: str = "x", digits: int = 2) -> str:
    """A figure, with its target if it has one."""
    figure = f"{value:.{digits}f}{unit}"
    return figure if most is None else f"{figure}, {'met' if value <= most else '**missed**'} (≤ {most:g}{unit})"


def duration(seconds: float) -> str:
    """A time in the unit that suits it."""
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"


def hardware() -> str:
    """The machine, and the versions that bear on the figures."""
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else "")
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    programs = {"Claude Code": "claude", **{name: name for name in ("bash", "git", "jq", "node")}}
    versions = ", ".join(f"{name} {_version(program)}" for name, program in programs.items())
    return (
        f"{os.cpu_count()} cores ({model[1] if model else platform.machine()}), {gigabytes:.0f} GiB, "
        f"{platform.system()}; load {os.getloadavg()[0]:.1f} at the start.\n"
        f"Python {platform.python_version()}, {versions}.\n"
    )


def _version(program: str) -> str:
    text = subprocess.check_output([program, "--version"], env={"PATH": PATH}, text=True)  # the dev dependency's claude
    return str(re.findall(r"\d+(?:\.\d+)+", text)[0])


def placed(page: str, name: str, text: str) -> str:
    """The page, with `text` between the marks of this name."""
    start, end = f"<!-- bench: {name} -->\n", "<!-- /bench -->"
    before, found, rest = page.partition(start)
    if not found or end not in rest:
        raise SystemExit(f"bench: {PAGE.name} lacks the marks {start.strip()} and {end}.")
    return before + start + text + rest[rest.index(end) :]
