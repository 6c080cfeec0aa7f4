"""Asks test runners for each test's result through the environment, and reads what they report."""

from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path

from ccl.errors import CclError
from ccl.verification.inventory import Result, TestInventory
from ccl.verification.runners.adapter import Adapter, Interference, Record, Runner

FORMATS = ("pytest", "unittest", "node", "go", "cargo", "junit")


def request_results(
    results_directory: Path, formats: Sequence[str], root: Path, environment: Mapping[str, str]
) -> dict[str, str]:
    """Return the whole environment for a test command that runs in `root`.

    `results_directory` must exist, be empty and be outside `root`.
    """
    variables = {**environment, "LOOP_RESULTS": str(results_directory)}
    # Inherited if ccl itself runs inside a test, where it would disable the shims.
    variables.pop("LOOP_RESULTS_RUNNER", None)
    for adapter in _load_adapters(formats, results_directory, root):
        variables |= adapter.request_results(variables)
    return variables


def read_results(
    results_directory: Path, log: Path, formats: Sequence[str], root: Path, exit_status: int
) -> TestInventory:
    """Return what a test command reported that ran with the environment from `request_results`."""
    adapters = _load_adapters(formats, results_directory, root)
    records = (record for adapter in adapters for record in adapter.read_results(log))
    return _build_inventory(records, root, exit_status)


def _load_adapters(formats: Sequence[str], results_directory: Path, root: Path) -> list[Adapter]:
    """Import only the modules of `formats`."""
    if unknown := [name for name in formats if name not in FORMATS]:
        raise CclError(f"Unknown test result format {unknown[0]!r}. Use one of: {', '.join(FORMATS)}.")
    return [import_module(f"{__name__}.{name}").ADAPTER(results_directory, root) for name in dict.fromkeys(formats)]


def _build_inventory(records: Iterable[Record], root: Path, exit_status: int) -> TestInventory:
    """Make paths relative to `root`, and deduplicate all but the results of tests, whose names need not be unique."""
    inventory = TestInventory(exit_status)
    prefix, real_prefix = f"{root}/", f"{root.resolve()}/"
    seen: set[tuple[type, Record]] = set()
    for record in records:
        if not isinstance(record, Result) or record.status == "broken":
            if (type(record), record) in seen:
                continue
            seen.add((type(record), record))
        match record:
            case Runner(name):
                inventory.runners.append(name)
            case Interference(description):
                inventory.interference.append(description)
            case Result(status, file, name):
                inventory.results.append(Result(status, file.removeprefix(real_prefix).removeprefix(prefix), name))
    return inventory
