"""How ccl is set up in a project."""

from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from ccl.config.options import Formatter
from ccl.config.resolver import resolve_config
from ccl.project import find_project
from ccl.scaffold.lock import require_lock


class Status(NamedTuple):
    """The configuration that a run would use. `scaffold` is the version of ccl that wrote the scaffold."""

    root: str
    stack: str
    reasons: list[str]
    gates: dict[str, str | None]
    setup: str | None
    formatters: list[Formatter]
    model: str
    iterations: int
    loop: str
    scaffold: str


def get_status(directory: Path = Path()) -> Status:
    """Return the status of the project that holds `directory`."""
    root = find_project(directory)
    lock, config = require_lock(root), resolve_config(root).config
    return Status(
        root=str(root),
        stack=config.stack,
        reasons=lock.reasons,
        gates=asdict(config.gates),
        setup=config.setup,
        formatters=list(config.formatters),
        model=config.model,
        iterations=config.iterations,
        loop=lock.loop_script,
        scaffold=lock.ccl,
    )
