"""`go test`: the verbose log, or the output of `-json` if the command asks for that."""

import json
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from ccl.verification.inventory import Result, Status
from ccl.verification.logs import find_lines
from ccl.verification.runners.adapter import Adapter, Record, Runner

_KEYWORDS = ('"Action":"', "=== RUN   ", "--- ", ".test]", "ok  \t", "FAIL\t", "?   \t")
_STATUSES: dict[str, Status] = {"pass": "pass", "fail": "fail", "skip": "skip"}
_JSON_RESULT = re.compile(r'\{.*"Action":"(?:pass|fail|skip)"')
_TEST_START = re.compile(r"=== RUN   ([^ ]+)$")
_TEST_END = re.compile(r"--- (PASS|FAIL|SKIP): ([^ ]+) \([\d.]+s\)$")
_TEST_BUILD_HEADER = re.compile(r"# [^ ]+ \[([^ ]+)\.test\]$")
_PACKAGE_END = re.compile(r"(ok  |FAIL|\?   )\t([^ \t]+)(?:[\t ](?:\[|\(cached\)|[\d.]+s)|$)")


class GoAdapter(Adapter):
    """GOFLAGS makes the log verbose and bypasses the test cache. `-json` there would also change `go list`."""

    def request_results(self, environment: Mapping[str, str]) -> dict[str, str]:
        flags = environment.get("GOFLAGS") or _read_stored_flags(environment)
        return {"GOFLAGS": f"{flags} -test.v=true -test.count=1"}

    def read_results(self, log: Path) -> Iterator[Record]:
        parser = _LogParser()
        for line in find_lines(log, *_KEYWORDS):
            yield from parser.parse_line(line)
        yield from parser.finish_log()


def _read_stored_flags(environment: Mapping[str, str]) -> str:
    """Return the GOFLAGS of `go env -w`, which the variable would override.

    Running `go env` instead could download and execute a toolchain that the checkout's go.mod names.
    """
    home = environment.get("HOME", "")
    if sys.platform == "darwin":
        config_directory = f"{home}/Library/Application Support"
    else:
        config_directory = environment.get("XDG_CONFIG_HOME") or f"{home}/.config"
    path = Path(environment.get("GOENV") or f"{config_directory}/go/env")
    if not path.is_absolute():  # GOENV=off
        return ""
    try:
        lines = path.read_text(encoding="utf-8", errors="surrogateescape").splitlines()
    except OSError:
        return ""
    return next((line.removeprefix("GOFLAGS=") for line in lines if line.startswith("GOFLAGS=")), "")


class _LogParser:
    """The verbose log names a package after its tests."""

    def __init__(self) -> None:
        self._pending: list[Result] = []
        self._latest_indexes: dict[str, int] = {}
        self._packages_with_tests: set[str] = set()
        self._packages_with_failures: set[str] = set()
        self._broken_packages: set[str] = set()
        self._has_package = self._has_names = self._has_unnamed_tests = False

    def parse_line(self, line: str) -> Iterator[Result]:
        """Yield the results that `line` completes."""
        if _JSON_RESULT.match(line):
            yield from self._parse_event(line)
        elif start := _TEST_START.search(line):
            self._has_names = True
            self._latest_indexes[start[1]] = len(self._pending)
            # A test that never gets a status has panicked, timed out or ended the process.
            self._pending.append(Result("fail", "", start[1]))
        elif (end := _TEST_END.search(line)) and end[2] in self._latest_indexes:
            self._pending[self._latest_indexes[end[2]]] = Result(_STATUSES[end[1].lower()], "", end[2])
        elif line.startswith("--- FAIL: ") and not self._pending:
            self._has_unnamed_tests = True
        elif header := _TEST_BUILD_HEADER.match(line):
            self._packages_with_tests.add(header[1])
        elif summary := _PACKAGE_END.match(line):
            yield from self._parse_summary(line, summary[1].rstrip(), summary[2])

    def finish_log(self) -> Iterator[Record]:
        """Yield the runner, and the packages that failed without a failing test."""
        # Without -v, passing tests have no names, and a failing test would count as missing once it is fixed.
        if self._has_package and (self._has_names or not self._has_unnamed_tests):
            yield Runner("go")
            for package in sorted(self._broken_packages):
                # A package without tests is never named again once it builds, so it cannot be the result's file.
                yield Result("broken", package if package in self._packages_with_tests else "", package)

    def _parse_event(self, line: str) -> Iterator[Result]:
        try:
            event = json.loads(line)
            status = _STATUSES[event["Action"]]
        except (ValueError, KeyError, TypeError, RecursionError):
            return  # a test's own output
        package = str(event.get("Package", ""))
        if test := event.get("Test"):
            yield self._record_result(status, package, str(test))
        elif package:
            self._finish_package(package, status == "fail")

    def _parse_summary(self, line: str, outcome: str, package: str) -> Iterator[Result]:
        yield from (self._record_result(status, package, name) for status, _, name in self._pending)
        if not line.endswith(" failed]"):
            self._packages_with_tests.add(package)
        if outcome == "ok" and not self._pending and "no tests to run" not in line:
            self._has_unnamed_tests = True
        self._finish_package(package, outcome == "FAIL")
        self._pending, self._latest_indexes = [], {}

    def _record_result(self, status: Status, package: str, name: str) -> Result:
        if status == "fail":
            self._packages_with_failures.add(package)
        return Result(status, package, name)

    def _finish_package(self, package: str, has_failed: bool) -> None:
        self._has_package = True
        if has_failed and package not in self._packages_with_failures:
            self._broken_packages.add(package)


ADAPTER = GoAdapter
