"""node:test, Jest, Vitest and Mocha: the records of a preloaded module."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from ccl.verification.inventory import Result
from ccl.verification.logs import find_lines
from ccl.verification.runners.adapter import Adapter, Record, Runner
from ccl.verification.runners.shims import read_shim_records, read_shim_source

_NO_TESTS_LINES = ("# tests 0", "\N{INFORMATION SOURCE} tests 0")
# Mocha loads every file before it runs any, and stops at the first that fails.
_MOCHA_LOAD_ERROR = " Exception during run: "


class NodeAdapter(Adapter):
    """The log is read only for events that the shim cannot observe."""

    def request_results(self, environment: Mapping[str, str]) -> dict[str, str]:
        # Under node_modules, the shim stays out of the project's coverage and stack traces.
        shim = self.results_directory / "node_modules" / "ccl.cjs"
        shim.parent.mkdir()
        shim.write_text(read_shim_source("node.cjs"), encoding="utf-8")
        escaped_path = str(shim).replace("\\", "\\\\").replace('"', '\\"')
        return {"NODE_OPTIONS": f'{environment.get("NODE_OPTIONS", "")} --require "{escaped_path}"'.lstrip()}

    def read_results(self, log: Path) -> Iterator[Record]:
        yield from read_shim_records(self.results_directory, "node")
        for line in find_lines(log, " tests 0", _MOCHA_LOAD_ERROR):
            if line in _NO_TESTS_LINES:
                yield Runner("node:test")
            elif line.startswith(_MOCHA_LOAD_ERROR):
                yield Result("broken", "", "Mocha could not load the tests")


ADAPTER = NodeAdapter
