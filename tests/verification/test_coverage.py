"""Reading the recorded reports of real coverage tools."""

import os

import pytest

from ccl.verification.coverage import read_coverage
from tests.verification.samples import FIXTURES, backdate_file, write_files


@pytest.fixture
def read_percentage(tmp_path):
    (tmp_path / "started").touch()
    return lambda *globs: read_coverage(tmp_path, globs, tmp_path / "started")


def copy_reports(root, *names):
    write_files(root, {f"é part/out/{name}": (FIXTURES / "coverage" / name).read_bytes() for name in names})


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("coverage.json", 80),
        ("cobertura.xml", 80),
        ("coverage-summary.json", 66.66),
        ("lcov.info", 66.66),
        ("jacoco.xml", 33.33),
        ("go.out", 50),
    ],
)
def test_coverage_formats(tmp_path, read_percentage, name, expected):
    copy_reports(tmp_path, name)
    assert read_percentage(f"é part/o*/{name}") == expected


def test_coverage_sums_reports_and_counts_each_once(tmp_path, read_percentage):
    copy_reports(tmp_path, "coverage.json", "cobertura.xml", "go.out")
    assert read_percentage("**/out/*", "absent.xml") == 71.42
    write_files(tmp_path, {"go.out": "mode: set\nm/a.go:1.1,2.2 3 0\nm/a.go:3.1,4.2 1 0\nm/a.go:1.1,2.2 3 1\n"})
    assert read_percentage("**/go.out", "./go.out") == 66.66


def test_a_missing_or_stale_report_gives_no_percentage(tmp_path, read_percentage):
    assert read_percentage("absent.xml") is None
    copy_reports(tmp_path, "go.out")
    assert read_percentage("*/out/go.out") == 50
    backdate_file(tmp_path / "é part/out/go.out")
    assert read_percentage("*/out/go.out") is None


@pytest.mark.parametrize("name", ["coverage.json", "cobertura.xml", "lcov.info"])
def test_a_truncated_report_gives_no_percentage(tmp_path, read_percentage, name):
    copy_reports(tmp_path, "go.out")
    for content in ((FIXTURES / "coverage" / name).read_bytes()[:-40], b"", b"{}"):
        write_files(tmp_path, {"truncated": content})
        assert read_percentage("truncated", "*/out/go.out") is None


def test_a_report_from_earlier_in_the_same_second_is_stale(tmp_path, read_percentage):
    copy_reports(tmp_path, "go.out")
    os.utime(tmp_path / "é part/out/go.out", (0, 1000.2))
    os.utime(tmp_path / "started", (0, 1000.7))
    assert read_percentage("**/go.out") is None


def test_a_recursive_glob_skips_dependencies_and_hidden_directories(tmp_path, read_percentage):
    report = (FIXTURES / "coverage/go.out").read_bytes()
    write_files(tmp_path, {"node_modules/a/go.out": report, ".cache/go.out": report})
    assert read_percentage("**/go.out") is None
    assert read_percentage(".cache/go.out") == 50
