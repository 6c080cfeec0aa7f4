"""`cargo test`: the log."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ccl.verification.inventory import Result, Status
from ccl.verification.logs import find_lines
from ccl.verification.runners.adapter import Adapter, Record, Runner

_KEYWORDS = ("Running ", "Doc-tests ", "running ", "test ", "failures:", "successes:", "    ", "could not compile")
_BINARY_START = re.compile(r" +Running (?:unittests )?(?>(.*?) \()(.*)-[0-9a-f]+(?:\.exe)?\)$")
_DOCTESTS_START = re.compile(r" +Doc-tests ([^ ]+)$")
_TESTS_START = re.compile(r"running \d+ tests?$")
_TEST_PREFIX = re.compile(r"test (?=[^ ])")
_TEST_MODE = re.compile(r" - (?:should panic|compile fail|compile)$")
_DOCTEST_LINE_NUMBER = re.compile(r" ?\(line \d+\)$")
_NO_PASSES = re.compile(r"test result: \S+ 0 ")


class CargoAdapter(Adapter):
    """Cargo names each test by default, so nothing is requested."""

    def read_results(self, log: Path) -> Iterator[Record]:
        target = _Target("", "")
        for line in find_lines(log, *_KEYWORDS):
            if binary := _BINARY_START.match(line):
                yield from target.finish_run()
                target = _Target(binary[1], binary[2].rpartition("/")[2])
            elif doctests := _DOCTESTS_START.match(line):
                yield from target.finish_run()
                target = _Target(target.file, doctests[1])
            elif line.startswith("error: could not compile `"):
                # No test runs after this, so the failure belongs to no single file.
                yield from (Runner("cargo"), Result("broken", "", "the tests do not compile"))
            elif target.name:
                yield from target.parse_line(line)
        yield from target.finish_run()


@dataclass
class _Target:
    """One test binary. A test's output can separate its name from its status, so the final list names the failures."""

    file: str
    name: str
    section: str = ""  # "" unless the binary is running
    tests: list[str] = field(default_factory=list)
    statuses: dict[str, Status | None] = field(default_factory=dict)

    def parse_line(self, line: str) -> Iterator[Record]:
        """Yield the records that `line` completes."""
        if _TESTS_START.match(line):
            self.section = "tests"
        elif self.section and line in ("failures:", "successes:"):
            self.section = line
        elif self.section and line.startswith("test result: "):
            # With --quiet, passing tests have no names.
            if self.tests or _NO_PASSES.match(line):
                yield Runner("cargo")
            yield from self._flush_results(default="pass")
        elif self.section == "tests":
            self._parse_test_line(line)
        elif self.section == "failures:" and line.startswith("    ") and line[4:] in self.statuses:
            self.statuses[line[4:]] = "fail"

    def finish_run(self) -> Iterator[Record]:
        """Yield the records of a binary that ended without its summary."""
        if self.section:
            yield from (Runner("cargo"), Result("broken", self.file, f"{self.name} crashed"))
            yield from self._flush_results(default="fail")

    def _parse_test_line(self, line: str) -> None:
        if (prefix := _TEST_PREFIX.search(line)) and (end := line.find(" ... ", prefix.end())) >= 0:
            test = _TEST_MODE.sub("", line[prefix.end() : end])
            self.tests.append(test)
            self.statuses[test] = "skip" if " ... ignored" in line else "pass" if line.endswith(" ... ok") else None

    def _flush_results(self, default: Status) -> Iterator[Result]:
        for test in self.tests:
            file, name = self.file, test
            if line_number := _DOCTEST_LINE_NUMBER.search(test):
                file, _, item = test[: line_number.start()].partition(" -")
                name = f"doc{item}"
            yield Result(self.statuses[test] or default, file, f"{self.name}::{name}")
        self.section, self.tests, self.statuses = "", [], {}


ADAPTER = CargoAdapter
