"""Reads line coverage from the reports of coverage.py, Istanbul, Cobertura, JaCoCo, lcov and Go."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ccl.verification.logs import read_lines
from ccl.verification.report_files import find_fresh_reports, read_xml_tags


class _Report(NamedTuple):
    format: str
    covered_count: int
    total_count: int


def read_coverage(root: Path, globs: Sequence[str], started: Path) -> float | None:
    """Return the percentage of lines covered, over the reports written since the marker file `started`.

    The result is None if there is no such report, or if one is truncated or invalid.
    """
    try:
        reports = Counter(map(_read_report, find_fresh_reports(root, globs, started)))
    except (OSError, ValueError, LookupError, TypeError, ArithmeticError, RecursionError):
        return None
    # Equal counts in different formats are one report, written twice.
    copy_counts: Counter[tuple[int, int]] = Counter()
    for (_, covered, total), copy_count in reports.items():
        copy_counts[covered, total] = max(copy_counts[covered, total], copy_count)
    covered_count = sum(covered for covered, _ in copy_counts.elements())
    total_count = sum(total for _, total in copy_counts.elements())
    # Rounded down, so that 79.999 does not reach a threshold of 80.
    return covered_count * 10_000 // total_count / 100 if total_count else None


def _read_report(path: Path) -> _Report:
    with path.open("rb") as stream:
        start = stream.read(6)
    parsers = {b"{": _read_json, b"<": _read_xml, b"mode: ": _read_go_profile}
    report = next((parser for prefix, parser in parsers.items() if start.startswith(prefix)), _read_lcov)(path)
    if not 0 <= report.covered_count <= report.total_count:
        raise ValueError(f"{path} has invalid line counts: {report}")
    return report


def _read_json(path: Path) -> _Report:
    document = json.loads(path.read_bytes())
    if totals := document.get("totals"):
        return _Report("coverage.py", int(totals["covered_lines"]), int(totals["num_statements"]))
    lines = document["total"]["lines"]
    return _Report("istanbul", int(lines["covered"]), int(lines["total"]))


def _read_xml(path: Path) -> _Report:
    """Cobertura's totals are on the root element. JaCoCo's are the last counters."""
    report = _Report("jacoco", 0, 0)
    for tag, attributes in read_xml_tags(path):
        if tag == "coverage":
            report = _Report("cobertura", int(attributes["lines-covered"]), int(attributes["lines-valid"]))
        elif tag == "counter" and attributes.get("type") == "LINE":
            covered_count = int(attributes["covered"])
            report = _Report("jacoco", covered_count, covered_count + int(attributes["missed"]))
        elif tag in ("/coverage", "/report"):
            return report
    raise ValueError(f"{path} is truncated or is not a coverage report")


def _read_go_profile(path: Path) -> _Report:
    """With -coverpkg, Go lists a block once for each test binary."""
    statement_counts: dict[str, int] = {}
    covered_blocks = set()
    lines = read_lines(path)
    next(lines)  # the mode
    for line in lines:
        block, statement_count, hit_count = line.rsplit(" ", 2)
        statement_counts[block] = int(statement_count)
        if int(hit_count):
            covered_blocks.add(block)
    return _Report("go", sum(statement_counts[block] for block in covered_blocks), sum(statement_counts.values()))


def _read_lcov(path: Path) -> _Report:
    covered_count = total_count = 0
    has_record = is_record_open = False
    for line in read_lines(path):
        if line.startswith("SF:"):
            has_record = is_record_open = True
        elif line.startswith("DA:"):
            total_count += 1
            covered_count += float(line.split(",")[1]) > 0
        elif line.startswith("end_of_record"):
            is_record_open = False
    if is_record_open or not has_record:
        raise ValueError(f"{path} is truncated or is not a coverage report")
    return _Report("lcov", covered_count, total_count)
