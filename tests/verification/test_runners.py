"""Reading the recorded output of real runners, and the environment that requests it."""

import shutil
import subprocess
import sys

import pytest

from ccl.errors import CclError
from ccl.verification.runners import FORMATS, read_results, request_results
from tests.verification.samples import FIXTURES, backdate_file, get_log, list_rows, parse_table, write_files

UNITTEST = """
    runner | | unittest
    pass | tests/test_a.py | A.test_doc
    pass | tests/test_a.py | A.test_pass
    fail | tests/test_a.py | A.test_fail
    fail | tests/test_a.py | A.test_sub
    skip | tests/test_a.py | A.test_skip
    skip | tests/test_a.py | A.test_xfail
    broken | tests/test_a.py | B.setUpClass
    broken | tests.test_broken | (the whole file)
"""
GO = """
    runner | | go
    pass | example.com/m/calc | TestPass
    pass | example.com/m/calc | TestTable/é_one
    pass | example.com/m/calc | ExampleAdd
    fail | example.com/m/calc | TestFail
    fail | example.com/m/calc | TestTable
    fail | example.com/m/calc | TestTable/two
    skip | example.com/m/calc | TestSkip
    fail | example.com/m/panics | TestPanic
"""
CARGO = """
    runner | | cargo
    pass | src/lib.rs | calc::tests::passes
    pass | src/lib.rs | calc::tests::inner::panics
    pass | src/lib.rs | calc::doc add
    fail | src/lib.rs | calc::tests::fails
    skip | src/lib.rs | calc::tests::skipped
    pass | tests/it.rs | it::outside
"""
LOGS = {
    "nose2": """
        runner | | unittest
        pass | test_a | test_f
        fail | test_a | test_g
        pass | test_a | A.test_a
        fail | test_a | A.test_b
    """,
    "unittest": UNITTEST,
    "unittest-3.9": UNITTEST,
    "django": UNITTEST,
    "go": GO + "broken | example.com/m/broken | example.com/m/broken",
    "go-json": GO + "broken | | example.com/m/broken",
    "cargo": CARGO,
    "cargo-nocapture": CARGO,
    "cargo-broken": "runner | | cargo \n broken | | the tests do not compile",
    "maven-broken": "runner | | junit \n broken | | the tests do not compile",
    "mocha-broken": "broken | | Mocha could not load the tests",
    "pytest": r"""
        runner | | pytest
        pass | tests/test_a.py | test_pass
        pass | tests/test_a.py | Case::test_u
        pass | tests/test_a.py | TestOuter::TestInner::test_p[c]
        fail | tests/test_a.py | TestOuter::TestInner::test_p[\xe9 - b]
        fail | tests/test_a.py | test_fail
        fail | tests/test_a.py | Case::test_sub
        broken | tests/test_broken.py | (the whole file)
    """,
}
JUNIT = """
    runner | | junit
    pass | app.CalcTest | passes
    fail | app.CalcTest | fails
    skip | app.CalcTest | skipped
    pass | app.RowsTest | Inner > row[a<b]
"""
REPORTS = {
    "maven": ("a b/target/surefire-reports", JUNIT + "broken | app.BrokenTest | app.BrokenTest"),
    "gradle": (
        "build/test-results/test",
        JUNIT
        + """broken | app.BrokenTest | initializationError
        pass | app.FiveTest | Inner > deep()
        pass | app.FiveTest | [1] 1
        fail | app.FiveTest | [2] 2""",
    ),
}


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture
def results_directory(tmp_path):
    (tmp_path / "results").mkdir()
    return tmp_path / "results"


@pytest.fixture
def read_rows(root, results_directory):
    request_results(results_directory, FORMATS, root, {})
    return lambda log, formats=FORMATS: list_rows(read_results(results_directory, log, formats, root, 1))


@pytest.mark.parametrize("log", sorted(FIXTURES.glob("logs/*")), ids=lambda log: log.stem)
def test_each_log_is_read_by_its_own_format_alone(root, read_rows, log):
    """A log that is not in `LOGS` names no tests, or its runner reports through a shim or a file."""
    write_files(root, {"tests/test_a.py": "\n"})
    assert read_rows(log) == parse_table(LOGS.get(log.stem, ""))


@pytest.mark.parametrize("name", ["go", "cargo", "django", "pytest"])
def test_line_endings_colors_and_long_lines_do_not_change_the_results(root, read_rows, name):
    lines = [b"\xff" * 2_100_000, *get_log(name).read_bytes().splitlines()]
    write_files(root, {"tests/test_a.py": "\n", "log": b"".join(b"\x1b[1m%s\x1b[0m\r\n" % line for line in lines)})
    assert read_rows(root / "log") == parse_table(LOGS[name])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\n---\nRan 0 tests in 0.000s\n\nNO TESTS RAN\n", "runner | | unittest"),
        ("?   \texample.com/m\t[no test files]\n", "runner | | go"),
        ("=== no tests ran in 0.01s ===\n", "runner | | pytest"),
        ("[INFO] No tests to run.\n", "runner | | junit"),
        ("> Task :a:test NO-SOURCE\n> Task :b:test UP-TO-DATE\n", ""),
        ("test_a (t.A.test_a) ... ", "runner | | unittest \n broken | | the run ended early"),
        ("=== RUN   TestExit\nok  \tm\t0.1s\n", "runner | | go \n fail | m | TestExit"),
        (
            "   Running tests/a.rs (target/debug/deps/a-1f)\nrunning 1 test\ntest exits ... ",
            "runner | | cargo \n broken | tests/a.rs | a crashed \n fail | tests/a.rs | a::exits",
        ),
    ],
)
def test_no_tests_and_early_exits(root, read_rows, text, expected):
    write_files(root, {"log": text})
    assert read_rows(root / "log") == parse_table(expected)


def test_a_status_after_long_unterminated_output_is_read(root, read_rows):
    write_files(root, {"log": f"=== RUN   TestA\n{'x' * 3_000_000}--- PASS: TestA (0.00s)\nok  \tm\t0.1s\n"})
    assert read_rows(root / "log") == parse_table("runner | | go \n pass | m | TestA")


@pytest.mark.parametrize("tool", REPORTS)
def test_junit_reports_count_only_when_fresh(root, read_rows, tool):
    directory, expected = REPORTS[tool]
    shutil.copytree(FIXTURES / tool, root / directory, copy_function=shutil.copyfile)
    assert read_rows(get_log(tool), ["junit"]) == parse_table(expected)
    for report in (root / directory).iterdir():
        backdate_file(report)
    assert read_rows(get_log(tool), ["junit"]) == []


def test_a_malformed_junit_report_yields_its_complete_test_cases(root, read_rows):
    report = b'<testsuite><testcase classname="A" name="a">\x1b\xff</testcase><testcase classname="A" name="b"><fai'
    write_files(root, {"target/surefire-reports/TEST-A.xml": report})
    assert read_rows(get_log("maven"), ["junit"]) == parse_table("runner | | junit \n pass | A | a")


def test_gradle_is_made_to_run_its_tests_again(root, results_directory):
    report, data = "app/build/test-results/test/TEST-A.xml", "src/test-results/TEST-A.xml"
    write_files(root, {"settings.gradle.kts": "", report: "", data: ""})
    request_results(results_directory, ["junit"], root, {})
    assert [(root / name).exists() for name in (report, data)] == [False, True]


def test_the_environment_extends_only_the_given_variables(root, results_directory, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", "--from-process")
    given = {"A": "1", "PYTHONPATH": "src", "NODE_OPTIONS": "--trace-warnings", "LOOP_RESULTS_RUNNER": "pytest"}
    original = dict(given)
    environment = request_results(results_directory, FORMATS, root, given)
    assert given == original
    assert environment["A"] == "1"
    assert environment["PYTHONPATH"] == f"{results_directory}/python:src"
    assert environment["NODE_OPTIONS"].startswith("--trace-warnings --require ")
    assert "--from-process" not in environment["PYTEST_ADDOPTS"]
    assert "LOOP_RESULTS_RUNNER" not in environment


@pytest.mark.parametrize(
    ("variables", "expected"),
    [({}, ["-tags=stored"]), ({"GOFLAGS": "-race"}, ["-race"]), ({"GOENV": "off"}, [])],
)
def test_go_keeps_the_flags_of_the_user(tmp_path, root, results_directory, variables, expected):
    stored = "GOPROXY=off\nGOFLAGS=-tags=stored\n"
    write_files(tmp_path, {".config/go/env": stored, "Library/Application Support/go/env": stored})
    environment = request_results(results_directory, ["go"], root, {"HOME": str(tmp_path), **variables})
    assert environment["GOFLAGS"].split() == [*expected, "-test.v=true", "-test.count=1"]


def test_an_unknown_format_is_an_error(root, results_directory):
    with pytest.raises(CclError, match="'tap'"):
        request_results(results_directory, ["tap"], root, {})


def test_only_configured_formats_are_imported(root, results_directory):
    script = """
import sys
from pathlib import Path
from ccl.verification.runners import FORMATS, request_results
request_results(Path(sys.argv[1]), ["go"], Path(sys.argv[2]), {})
print(*(name for name in FORMATS if f"ccl.verification.runners.{name}" in sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script, results_directory, root], text=True) == "go\n"
