"""Recorded output of real runners, and a tabular notation for inventories."""

import os
from pathlib import Path

from ccl.verification.inventory import TestInventory

FIXTURES = Path(__file__).parent.parent / "fixtures/results"


def get_log(name):
    return FIXTURES / f"logs/{name}.txt"


def write_files(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def backdate_file(path):
    os.utime(path, ns=(0, path.stat().st_mtime_ns - 5 * 10**9))


def parse_table(text):
    """Return the sorted rows of lines of `KIND | FILE | NAME`."""
    return sorted(tuple(cell.strip() for cell in line.split("|")) for line in text.strip().splitlines())


def list_rows(inventory: TestInventory):
    """Return `inventory` in the form of `parse_table`."""
    runners = [("runner", "", name) for name in inventory.runners]
    interference = [("interference", "", description) for description in inventory.interference]
    return sorted([*inventory.results, *runners, *interference])
