"""Finds what would stop a run, and what would go wrong in one without a word."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from ccl import __version__
from ccl.config.resolver import resolve_config
from ccl.doctor.agents import check_agents
from ccl.doctor.check import Check, convert_error
from ccl.doctor.commands import check_commands
from ccl.doctor.machine import check_machine
from ccl.doctor.scaffold import check_scaffold
from ccl.doctor.settings import check_settings
from ccl.errors import CclError
from ccl.project import find_project
from ccl.scaffold.lock import read_lock


def run_checks(directory: Path = Path(), *, live: bool = False) -> Iterator[Check]:
    """Check the machine and the project that holds `directory`. With `live`, also smoke-test a run."""
    root = find_project(directory)
    yield from check_machine(root)
    try:
        lock = read_lock(root)
    except CclError as error:
        yield convert_error("scaffold", error, "Update ccl.")
        return
    if not lock:
        yield Check("scaffold", "fail", f"ccl is not set up in {root}.", "Run `ccl init`.")
        return
    if not all(map(shutil.which, ("bash", "git"))):
        return
    yield from check_scaffold(root, lock)
    try:
        config = resolve_config(root).config
    except CclError as error:
        yield convert_error("config", error, "Correct it there, or with `ccl config set` or `ccl config unset`.")
        return
    yield Check("config", "ok", "every option is valid")
    yield from check_agents(root, config)
    yield from check_settings(root, config)
    yield from check_commands(root, config)
    if live and lock.ccl == __version__ and shutil.which("claude"):
        from ccl.doctor.live import run_smoke_test

        yield from run_smoke_test(root, config)
