"""The excerpt of a failed gate's log, and the signature of a failure."""

import tracemalloc

import pytest

from ccl.verification.excerpt import compute_failure_signature, extract_excerpt
from tests.verification.samples import get_log

EXCERPTS = {
    "pytest": (["E   assert 1 == 2", "No module named 'nope'", "3 failed"], ["PASSED tests", "importlib"]),
    "unittest": (["AssertionError: 1 != 2", "no database", "FAILED ("], ["test_skip", "loader.py"]),
    "django": (["Failed to import test module", "FAILED ("], ["Applying", "migrations", "test database"]),
    "node-tap": (["not ok 2 - fails", "1 !== 2", "# fail"], ["- passes", "node:internal"]),
    "node-spec": (["✖ fails", "1 !== 2", "Cannot find module"], ["✔", "at Test.run"]),
    "jest": (["● fails", "Received:", "2 failed"], ["node_modules"]),
    "vitest": (["a.test.js > fails", "1 !== 2", "1 failed"], ["✓", "\x1b"]),
    "mocha": (["1) fails", "1 !== 2", "2 failing"], ["✔", "node:internal"]),
    "go": (["got 2, want 3", "bad row", "undefined: Missing", "nil map"], ["chatter", "=== RUN", "tRunner"]),
    "cargo": (["left: 2", "test result: FAILED"], ["tests::passes", "/rustc/"]),
    "maven": (["expected:<3> but was:<2>", "BUILD FAILURE"], ["Re-run Maven", "Scanning"]),
    "gradle": (["CalcTest > fails FAILED", "3 failed"], ["NO-SOURCE"]),
}


@pytest.fixture
def extract_from_text(tmp_path):
    def extract_from_text(text):
        (tmp_path / "log").write_bytes(text.encode(errors="surrogateescape"))
        return extract_excerpt(tmp_path / "log", tmp_path)

    return extract_from_text


@pytest.mark.parametrize("name", EXCERPTS)
def test_excerpt_keeps_failures_and_drops_the_rest(name):
    kept, dropped = EXCERPTS[name]
    text = extract_excerpt(get_log(name))
    assert [part for part in kept + dropped if part in text] == kept
    assert text.endswith("lines left out]")


def test_excerpt_finds_a_failure_among_many_errors(extract_from_text):
    errors = "".join(f"\x1b[31mERROR\x1b[0m retrying request {n}\x07\n" for n in range(1500))
    text = extract_from_text(f"{errors}not ok 3 - buried\n  got 1\n{'é' * 100_000}\0\n{errors}1 failed\n")
    assert "not ok 3 - buried\n  got 1\né" in text
    assert "\n1 failed\n" in text
    assert len(text.encode()) <= 6000
    assert not set(text) & set("\x1b\x07\0\ufffd")


def test_excerpt_of_invalid_utf8_keeps_the_size_limit(extract_from_text):
    text = extract_from_text("".join(f"Error: {n} " + "\udcff" * 100 + "\n" for n in range(500)))
    assert "Error: 0 " in text
    assert len(text.encode()) <= 6000


def test_excerpt_drops_repeats_within_one_failure_only(extract_from_text):
    text = extract_from_text("".join(f"not ok {n}\n" + "connection refused\n" * 50 + "+ 1\n+ 1\n" for n in (1, 2)))
    failure = "connection refused\n+ 1\n+ 1\n"
    assert text == f"not ok 1\n{failure}not ok 2\n{failure}[98 of 106 lines left out]"


def test_excerpt_makes_paths_relative_to_the_root(tmp_path, extract_from_text):
    assert extract_from_text(f"{tmp_path}/src/a.py:3: ValueError\n") == "src/a.py:3: ValueError"


def test_excerpt_prefers_each_pytest_error_to_the_source_around_it(extract_from_text):
    def format_failure(n):
        source = "".join(f"        step({i}, 'a long line of the test, which raises no Error')\n" for i in range(30))
        return (
            f"____ test_{n} ____\n\n{source}>       check({n})\nE       ValueError: {n}\n\ntest_a.py:{n}: ValueError\n"
        )

    text = extract_from_text("".join(map(format_failure, range(20))) + "==== 20 failed ====\n")
    assert all(f">       check({n})\nE       ValueError: {n}\ntest_a.py:{n}:" in text for n in range(20))


def test_memory_does_not_grow_with_the_length_of_a_line(tmp_path):
    (tmp_path / "log").write_bytes(b"x" * 40_000_000 + b"\n1 failed\n")
    tracemalloc.start()
    try:
        text = extract_excerpt(tmp_path / "log")
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert text.endswith("x…\n1 failed")
    assert peak_bytes < 10_000_000


SAME = [
    ("1 failed in 0.05s", "1 failed in 12.50s"),
    ("✖ adds (1.2ms)", "✖ adds"),
    ("# duration_ms 14.4", "# duration_ms 9"),
    ("2026-01-02T10:11:12.345Z down", "2027-11-30T23:59:01.001Z down"),
    ("Sat Jan  2 17:52:57 UTC down", "Sun Feb 13 07:02:07 UTC down"),
    ("at 1767225600123 down", "at 1767225699999 down"),
    ("<A object at 0x7f7fcfe1f5d0>", "<A object at 0x10c1a3b54248>"),
    ("ECONNREFUSED 127.0.0.1:40123", "ECONNREFUSED 127.0.0.1:5123"),
    ("(node:123) port 4000, pid=7", "(node:45) port 51000, pid=88"),
    ("no '/tmp/pytest-1/a'", "no '/private/var/folders/x/T/b'"),
    ("a.js:4:28 and a.ts(1,2)", "a.js:14:3 and a.ts(10,20)"),
    ('File "a.py", line 3', 'File "a.py", line 31'),
    ("not ok 2 - a\n>  9 | f()", "> 10 | f()\nnot ok 3 - a"),
    ("thread 'a' (13780) panicked", "thread 'a' (9) panicked"),
    ("id 123e4567-e89b-12d3-a456-426614174000", "id 00000000-aaaa-4bbb-8ccc-dddddddddddd"),
]
DIFFERENT = [
    ("got 1", "got 2"),
    ("got 0x1f", "got 0x2f"),
    ("assert 1.5 == 2", "assert 1.7 == 2"),
    ("3 failed in 1s", "2 failed in 1s"),
    ("a.js:4: no", "b.js:4: no"),
    ("got 3 states", "got 4 states"),
]


@pytest.mark.parametrize(("first", "second"), SAME)
def test_signature_ignores_what_varies_between_runs(first, second):
    assert compute_failure_signature(first) == compute_failure_signature(second)


@pytest.mark.parametrize(("first", "second"), DIFFERENT)
def test_signature_distinguishes_other_values(first, second):
    assert compute_failure_signature(first) != compute_failure_signature(second)
