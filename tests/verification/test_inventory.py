"""The test inventory, and the rules of its comparison with the baseline."""

from dataclasses import asdict, replace

import pytest

from ccl.verification.inventory import Result, TestInventory, compare_inventories


def parse_inventory(text):
    """Parse `EXIT_STATUS, STATUS [FILE:]NAME, ...`. FILE defaults to `t`. `N unnamed` has no runner."""
    head, *entries = text.split(", ")
    inventory = TestInventory(int(head.split()[0]), runners=[] if "unnamed" in head else ["pytest"])
    for status, _, test in (entry.partition(" ") for entry in entries):
        file, separator, name = test.rpartition(":")
        inventory.results.append(Result(status, file if separator else "t", name))
    return inventory


def compare_runs(runs, allow_known_failures=False, tests_edited=False):
    """Compare `BASELINE | CURRENT [| RERUN]`."""
    inventories = map(parse_inventory, runs.split(" | "))
    return compare_inventories(*inventories, allow_known_failures=allow_known_failures, tests_edited=tests_edited)


def summarize_comparison(comparison):
    """Return the true flags and the non-zero counts, other than those of tests that ran, passed or were skipped."""
    tally = asdict(comparison.tally)
    flags = {"ok": comparison.ok, "rerun": comparison.needs_rerun, "only_known": tally["only_known"]}
    counts = {key: tally[key] for key in tally["names"]} | {"interference": len(comparison.interference)}
    return " ".join([*(key for key in flags if flags[key]), *(f"{key}={n}" for key, n in counts.items() if n)])


CASES = {
    "unchanged": ("0, pass a | 0, pass a", "ok"),
    "added": ("0, pass a | 0, pass a, pass b", "ok added=1"),
    "fixed": ("1, fail a | 0, pass a", "ok fixed=1"),
    "new failure": ("0, pass a | 1, pass a, fail b", "failed=1"),
    "known failure": ("1, fail a | 1, fail a", "only_known failed=1 known=1"),
    "regression": ("0, pass a | 1, fail a", "rerun failed=1"),
    "regression and new failure": ("0, pass a | 1, fail a, fail b", "failed=2"),
    "repeated regression": ("0, pass a | 1, fail a | 1, fail a", "failed=1"),
    "flaky": ("0, pass a | 1, fail a | 0, pass a", "ok flaky=1"),
    "each run has another failure": ("0, pass a, pass b | 1, fail a, pass b | 1, pass a, fail b", "ok flaky=1"),
    "rerun omits the regression": ("0, pass a | 1, fail a | 0", "failed=1 interference=1"),
    "a new test is never flaky": ("0 | 1, fail a | 0, pass a", "failed=1 interference=1"),
    "deleted": ("0, pass a, pass b | 0, pass a", "ok missing=1"),
    "failing test deleted": ("1, pass a, fail b | 0, pass a", "ok missing=1"),
    "one of two equal names deleted": ("0, pass a, pass a | 0, pass a", "ok missing=1"),
    "newly skipped": ("0, pass a | 0, skip a, pass b", "ok added=1 missing=1"),
    "still skipped": ("0, pass a, skip b | 0, pass a, skip b", "ok"),
    "possibly renamed": ("0, pass a | 0, pass b", "ok rerun added=1 missing=1"),
    "renamed": ("0, pass a | 0, pass b | 0, pass b", "ok added=1 missing=1"),
    "random names": ("0, pass a | 0, pass b | 0, pass c", "ok"),
    "random names in another file": ("0, pass a | 0, pass u:b | 0, pass u:c", "ok added=1 missing=1"),
    "dates": ("0, pass a 2026-01-02 | 0, pass a 2027-03-04", "ok"),
    "hashes and durations": ("0, pass abc1234 in 5ms | 0, pass 99fe321 in 1.5 ms", "ok"),
    "load failure fixed": ("1, broken x | 0, pass a", "ok added=1"),
    "load failure without a file fixed": ("1, broken :x | 0, pass a", "ok added=1"),
    "file that did not load deleted": ("1, broken x, pass u:a | 0, pass u:a", "ok missing=1"),
    "new load failure": ("0, pass a | 1, broken x", "failed=1 missing=1"),
    "exit 0 masks a regression": ("0, pass a | 0, fail a", "ok rerun failed=1 interference=1"),
    "exit 0 masks a new failure": ("0 | 0, fail a", "failed=1 interference=1"),
    "non-zero exit without a failure": ("0, pass a | 1, pass a", ""),
    "no tests, as at the baseline": ("1 | 1", "ok"),
    "no tests under pytest": ("1 unnamed | 5", "ok"),
    "no tests and a new exit status": ("0 | 2", ""),
    "all tests gone": ("0, pass a | 5", "missing=1"),
    "unnamed pass": ("1 unnamed | 0 unnamed", "ok"),
    "unnamed failure": ("1 unnamed | 1 unnamed", ""),
    "unnamed regression": ("0 unnamed | 1 unnamed", "rerun"),
    "unnamed flaky": ("0 unnamed | 1 unnamed | 0 unnamed", "ok flaky=1"),
}


@pytest.mark.parametrize("name", CASES)
def test_comparison(name):
    runs, expected = CASES[name]
    assert summarize_comparison(compare_runs(runs)) == expected


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ("1, fail a | 1, fail a", "ok failed=1 known=1"),
        ("0, fail a | 0, fail a", "ok failed=1 known=1"),
        ("1, fail a | 1, fail a, fail b", "failed=2 known=1"),
        ("1, fail a, pass b | 1, fail a, fail b", "rerun failed=2 known=1"),
        ("1, fail a, pass b | 1, fail a, fail b | 1, fail a, pass b", "ok failed=1 flaky=1 known=1"),
    ],
)
def test_allowed_known_failures(runs, expected):
    assert summarize_comparison(compare_runs(runs, allow_known_failures=True)) == expected


def test_an_edit_that_removes_all_tests_is_reported_as_missing_tests():
    assert summarize_comparison(compare_runs("0, pass a | 5", tests_edited=True)) == "ok missing=1"


def test_tests_are_listed_by_file_and_name():
    comparison = compare_runs("0, pass a, pass u:b | 1, fail a, pass :c, skip d, broken v:x")
    assert (comparison.failed, comparison.missing) == ([("t", "a"), ("v", "x")], [("u", "b")])
    tally = comparison.tally
    assert (tally.names.failed, tally.names.added) == (["t a", "v x"], ["c"])
    assert (tally.ran, tally.passed, tally.failed, tally.skipped) == (2, 1, 2, 1)


def test_ran_is_none_only_if_the_runner_names_no_tests():
    assert [compare_runs(runs).tally.ran for runs in ("0 | 0", "0 | 0 unnamed")] == [0, None]


def test_the_tally_limits_its_names():
    comparison = compare_runs("0 | 1" + "".join(f", fail {n}{'x' * 400}" for n in range(60)))
    assert len(comparison.failed) == comparison.tally.failed == 60
    assert [len(name) for name in comparison.tally.names.failed] == [300] * 50


def test_interference_counts_only_if_the_baseline_lacks_it():
    inventory = parse_inventory("0, pass a")
    runs = [replace(inventory, interference=found) for found in (["old"], ["old", "new"], ["new", "late"])]
    assert compare_inventories(*runs, allow_known_failures=False, tests_edited=False).interference == ["new", "late"]


def test_properties_and_serialization():
    inventory = replace(parse_inventory("1, pass é, fail u:b, skip v:c, broken :x"), interference=["replaced"])
    restored = TestInventory.from_json(inventory.to_json())
    assert restored == inventory
    assert (restored.files, restored.result_count, restored.executed_count) == ({"t", "u", "v"}, 3, 2)
    assert restored.has_runner
    assert not TestInventory(exit_status=1).has_runner
