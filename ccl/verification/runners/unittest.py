"""unittest, Django and nose2: the verbose log."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from ccl.verification.inventory import Result, Status
from ccl.verification.logs import find_lines, read_lines
from ccl.verification.runners.adapter import WHOLE_FILE, Adapter, Record, Runner

_DOTS = " ... "
_NO_DJANGO_TESTS = "Found 0 test(s)."
_TEST_PATTERN = r"([A-Za-z_][^ ]*+) \(([A-Za-z_][^ ()=]*+)\)"
_TEST = re.compile(_TEST_PATTERN)
_TEST_START = re.compile(_TEST_PATTERN + re.escape(_DOTS))
_FAILURE_HEADING = re.compile(f"(?:FAIL|ERROR|UNEXPECTED SUCCESS): {_TEST_PATTERN}")
_SEPARATOR = re.compile(r"={7,}$")
_SKIP_REASON = re.compile(r"""skipped ['"].""")
_TOTALS = re.compile(r"Ran (\d+) tests? in [\d.]+s$")
_NOSE_FUNCTION = re.compile(r"(FAIL: |ERROR: |)([A-Za-z_][\w.]*\.(test\w*+))( \.\.\. .*|)$", re.ASCII)
_PYTEST_SECTION = re.compile(r"=+ (FAILURES|ERRORS|PASSES|short test summary info) =+$")
_LOAD_FAILURE = re.compile(r"unittest\.loader\.[A-Za-z_]+\.(.*)")
_FIXTURE = re.compile(r"(.*?)\.([^.]+\.(?:setUp|tearDown)Class|(?:setUp|tearDown)Module)$")


class UnittestAdapter(Adapter):
    """The command must be verbose itself: `-v`, or Django's `-v 2`."""

    def request_results(self, environment: Mapping[str, str]) -> dict[str, str]:
        # Buffered output would be flushed in the middle of the runner's lines.
        return {"PYTHONUNBUFFERED": "1"}

    def read_results(self, log: Path) -> Iterator[Record]:
        if not any(find_lines(log, _DOTS, "Ran ", _NO_DJANGO_TESTS)):
            return
        session = _Session(self.root)
        for line in _drop_pytest_captures(read_lines(log)):
            if totals := _TOTALS.match(line):
                yield from session.finish_run(int(totals[1]))
                session = _Session(self.root)
            elif line == _NO_DJANGO_TESTS:
                yield Runner("unittest")
            else:
                session.parse_line(_expand_nose_name(line))
        yield from session.report_early_exit()


def _drop_pytest_captures(lines: Iterator[str]) -> Iterator[str]:
    """pytest prints its tests' captured output, which can be a nested run of unittest."""
    is_captured = False
    for line in lines:
        if section := _PYTEST_SECTION.match(line):
            is_captured = section[1].isupper()
        if not is_captured:
            yield line


def _expand_nose_name(line: str) -> str:
    """nose2 prints only the dotted name of a test function. Rewrite it in the form of a method."""
    if ".test" in line and (match := _NOSE_FUNCTION.match(line)) and bool(match[1]) != bool(match[4]):
        return match.expand(r"\1\3 (\2)\4")
    return line


def _get_test_id(test: re.Match[str]) -> str:
    """Before Python 3.11, the parentheses do not repeat the method's name."""
    method, location = test.groups()
    return location if location.endswith(f".{method}") else f"{location}.{method}"


class _Session:
    """One run of unittest. A test's output separates its name from its status, so the final sections name failures."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._test_ids: list[str] = []
        self._statuses: dict[str, Status] = {}
        self._discovered_ids: set[str] = set()
        self._ids_with_file: set[str] = set()
        self._current_id = self._previous_line = self._name_line = ""
        self._is_verbose = self._is_in_failures = self._has_current_passed = False

    def parse_line(self, line: str) -> None:
        """Update the statuses from `line`."""
        if (heading := _FAILURE_HEADING.match(line)) and _SEPARATOR.match(self._previous_line):
            self._is_in_failures = True
            self._current_id = _get_test_id(heading)
            if self._current_id not in self._statuses:
                self._test_ids.append(self._current_id)
            self._statuses[self._current_id] = "fail"
        elif self._is_in_failures:
            self._parse_traceback_line(line)
        elif not line.startswith("  "):
            self._parse_progress_line(line)
        self._previous_line = line

    def finish_run(self, test_count: int) -> Iterator[Record]:
        """Yield the records of a run that printed its totals."""
        # Without -v, passing tests have no names, and a failing test would count as missing once it is fixed.
        if self._is_verbose or not (self._test_ids or test_count):
            yield Runner("unittest")
            for test_id in self._test_ids:
                yield from self._build_results(test_id)

    def report_early_exit(self) -> Iterator[Record]:
        """Without the final sections, no test is known to have passed."""
        if self._is_verbose and self._test_ids[-1].rpartition(".")[2].startswith("test"):
            yield from (Runner("unittest"), Result("broken", "", "the run ended early"))

    def _parse_progress_line(self, line: str) -> None:
        # The first line of a test's docstring moves the dots to the line after its name.
        if self._name_line and _DOTS in line:
            line = self._name_line + line[line.index(_DOTS) :]
        # Before Python 3.11, a test with a failed subtest does not end its line.
        while start := _TEST_START.match(line):
            self._current_id = _get_test_id(start)
            self._test_ids.append(self._current_id)
            self._statuses[self._current_id] = "pass"
            self._is_verbose, self._has_current_passed = True, False
            line = line[start.end() :]
        self._name_line = line if line.endswith(")") and _TEST.fullmatch(line) else ""
        is_skip = line.endswith("expected failure") or (line.endswith(("'", '"')) and _SKIP_REASON.search(line))
        # A status without a name after "ok" belongs to the next class's setUpClass.
        if is_skip and not self._has_current_passed:
            self._statuses[self._current_id] = "skip"
        self._has_current_passed |= line == "ok"

    def _parse_traceback_line(self, line: str) -> None:
        """A module that failed to import recurs under the same name only if discovery found it in a file."""
        if line.startswith('  File "') and (module := self._current_id.partition("_FailedTest.")[2]):
            if line.endswith("in _find_test_path"):
                self._discovered_ids.add(self._current_id)
            if self._current_id in self._discovered_ids and f'/{module.replace(".", "/")}.py"' in line:
                self._ids_with_file.add(self._current_id)

    def _build_results(self, test_id: str) -> Iterator[Result]:
        status = self._statuses[test_id]
        if failure := _LOAD_FAILURE.match(test_id):
            if status == "fail":
                file = self._find_file(failure[1]) if test_id in self._ids_with_file else ""
                yield Result("broken", file, WHOLE_FILE)
        elif fixture := _FIXTURE.match(test_id):
            if status == "fail":
                yield Result("broken", self._find_file(fixture[1]), fixture[2])
        else:
            module, *names = test_id.rsplit(".", 2)
            yield Result(status, self._find_file(module), ".".join(names))

    def _find_file(self, module: str) -> str:
        """Return the path of `module` if that exists below the root, or else its dotted name."""
        path = module.replace(".", "/") + ".py"
        # Path.is_file raises OSError for a name that is too long.
        return path if os.path.isfile(self._root / path) else module  # noqa: PTH113


ADAPTER = UnittestAdapter
