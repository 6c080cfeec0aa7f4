"""The shims that are loaded into pytest and Node, and the records that they write."""

from collections.abc import Iterator
from pathlib import Path

from ccl.project import TEMPLATES
from ccl.verification.inventory import Result
from ccl.verification.runners.adapter import Interference, Record, Runner


def read_shim_source(name: str) -> str:
    """Return the source of the shim `name`, such as `node.cjs`."""
    return (TEMPLATES / "runners" / f"{name}.shim").read_text(encoding="utf-8")


def read_shim_records(results_directory: Path, format_name: str) -> Iterator[Record]:
    """Yield the records of a shim. Each process writes one file, with lines of KIND, FILE and NAME between tabs."""
    for path in sorted(filter(Path.is_file, results_directory.glob(f"{format_name}-*.tsv"))):
        with path.open(encoding="utf-8", errors="replace") as stream:
            for line in stream:
                match line.removesuffix("\n").split("\t"):
                    case ["runner", _, name]:
                        yield Runner(name)
                    case ["interference", _, description]:
                        yield Interference(description)
                    case ["pass" | "fail" | "skip" | "broken" as status, file, name]:
                        yield Result(status, file, name)
