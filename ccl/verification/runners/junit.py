"""Maven and Gradle: the JUnit XML reports that the run wrote."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from ccl.verification.inventory import Result, Status
from ccl.verification.logs import find_lines
from ccl.verification.report_files import find_fresh_reports, find_reports, read_xml_tags
from ccl.verification.runners.adapter import Adapter, Record, Runner

_MARKER_NAME = "started"
_REPORT_GLOBS = ("*/surefire-reports/TEST-*.xml", "*/failsafe-reports/TEST-*.xml", "*/test-results/*TEST-*.xml")
_STATUSES_BY_TAG: dict[str, Status] = {"skipped": "skip", "failure": "fail", "error": "fail"}
# The names of what fails or is skipped outside any test. They disappear once the class runs.
_SYNTHETIC_NAMES = ("", "initializationError", "classMethod", "executionError")
_NO_TESTS = re.compile(r"^\[INFO\] (?:No tests to run\.|Tests run: 0,)|:test NO-SOURCE$")
_UNREPORTED_TESTS = re.compile(r"^\[INFO\] (?:Tests are skipped|Tests run: [1-9])|:test (?:UP-TO-DATE|SKIPPED)$")
_COMPILATION_ERROR = re.compile(r"\[ERROR\] COMPILATION ERROR|Execution failed for task '.*:compile[A-Za-z]*'")


class JunitAdapter(Adapter):
    """A result's file is the outermost class."""

    def request_results(self, environment: Mapping[str, str]) -> dict[str, str]:
        # Gradle runs no tests while its last reports are up to date.
        if any(self.root.glob("[!.]*.gradle*")) or any(self.root.glob("[!.]*/[!.]*.gradle*")):
            for report in find_reports(self.root, ["**/build/test-results/*TEST-*.xml"]):
                report.unlink()
        (self.results_directory / _MARKER_NAME).touch()
        return {}

    def read_results(self, log: Path) -> Iterator[Record]:
        reports = find_fresh_reports(self.root, _REPORT_GLOBS, self.results_directory / _MARKER_NAME)
        for report in reports:
            yield from _read_report(report)
        if not reports:
            yield from _read_build_log(log)


def _read_report(report: Path) -> Iterator[Record]:
    status: Status = "pass"
    test_case: dict[str, str] = {}
    for tag, attributes in read_xml_tags(report):
        if tag == "testsuite":
            yield Runner("junit")
        elif tag == "testcase":
            status, test_case = "pass", attributes
        elif tag == "/testcase":
            yield from _build_results(status, test_case.get("classname", ""), test_case.get("name", ""))
        else:
            status = _STATUSES_BY_TAG.get(tag, status)


def _build_results(status: Status, class_name: str, name: str) -> Iterator[Result]:
    if name in (class_name, *_SYNTHETIC_NAMES):
        if status != "fail":
            return
        status = "broken"
    outer_class, separator, nested_class = class_name.partition("$")
    yield Result(status, outer_class, re.sub(r"[\t\n\r]", " ", f"{nested_class} > {name}" if separator else name))


def _read_build_log(log: Path) -> Iterator[Record]:
    """Find out why the build wrote no report."""
    has_no_tests = has_unreported_tests = False
    for line in find_lines(log, "[INFO] No tests", "[INFO] Tests ", ":test ", "COMPILATION ERROR", ":compile"):
        if _COMPILATION_ERROR.match(line):
            yield from (Runner("junit"), Result("broken", "", "the tests do not compile"))
            return
        has_no_tests |= bool(_NO_TESTS.search(line))
        has_unreported_tests |= bool(_UNREPORTED_TESTS.search(line))
    if has_no_tests and not has_unreported_tests:
        yield Runner("junit")


ADAPTER = JunitAdapter
