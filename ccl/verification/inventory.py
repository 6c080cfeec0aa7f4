"""The test inventory: each test's result in one run of the test command, and its comparison with a baseline."""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

from ccl.event_log.events import TestNames, TestTally
from ccl.text import strip_control_characters

# `broken`: a file, class or suite did not load, so its tests have no result.
Status = Literal["pass", "fail", "skip", "broken"]

_MAX_NAME_COUNT = 50
_MAX_NAME_LENGTH = 300
_PYTEST_NO_TESTS_STATUS = 5
_DATE_OR_DURATION = re.compile(r"\d{4}[-/]\d\d[-/]\d\d(?:[T ][\d:.]+)?|(?<![\d.])[\d.]++ ?ms", re.ASCII)
_HASH = re.compile(r"[0-9a-f]{7,}")
_DIGIT = re.compile(r"[0-9]")


class Result(NamedTuple):
    """One test's result. `file` is a relative path, a package or a class, or "" if the runner names none."""

    status: Status
    file: str
    name: str


@dataclass
class TestInventory:
    """What one run of the test command reported. `interference` describes tampering with the runner or assertions."""

    __test__ = False  # for pytest, which collects imported classes named Test*

    exit_status: int
    results: list[Result] = field(default_factory=list)
    runners: list[str] = field(default_factory=list)
    interference: list[str] = field(default_factory=list)

    @property
    def files(self) -> set[str]:
        """The files that the runner named."""
        return {result.file for result in self.results if result.file}

    @property
    def has_runner(self) -> bool:
        """Whether a runner that names its tests was recognized, even if it found none."""
        return bool(self.runners)

    @property
    def result_count(self) -> int:
        """The number of tests that passed or failed, and of files that did not load."""
        return sum(result.status != "skip" for result in self.results)

    @property
    def executed_count(self) -> int:
        """The number of tests that passed or failed."""
        return sum(result.status in ("pass", "fail") for result in self.results)

    def to_json(self) -> str:
        """Serialize the inventory."""
        return json.dumps(vars(self), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Deserialize the output of `to_json`."""
        fields = json.loads(text)
        return cls(**fields | {"results": [Result(*row) for row in fields["results"]]})


@dataclass(kw_only=True)
class InventoryComparison:
    """`ok` judges failures alone. The caller judges `missing` and `interference`. Tests are (file, name) pairs."""

    ok: bool
    needs_rerun: bool
    tally: TestTally
    missing: list[tuple[str, str]]
    failed: list[tuple[str, str]]
    interference: list[str]


def compare_inventories(
    baseline: TestInventory,
    current: TestInventory,
    rerun: TestInventory | None = None,
    *,
    allow_known_failures: bool,
    tests_edited: bool,
) -> InventoryComparison:
    """Compare `current` with `baseline`. If the result has `needs_rerun`, run the tests again and pass `rerun`."""
    groups = _group_results(baseline, current, rerun)
    for group in groups:
        group.count_outcomes(has_rerun=rerun is not None)
    may_be_renamed = _count_missing(groups, rerun)
    tally = _build_tally(groups)
    regression_count = sum(group.regressed for group in groups)
    allowed_count = tally.known if allow_known_failures else 0
    has_names = current.has_runner or bool(current.results)
    exited_zero = (rerun or current).exit_status == 0

    if exited_zero:
        regressed_twice = regression_count > 0 and rerun is not None and current.exit_status != 0
        ok = tally.failed == tally.known + regression_count and not regressed_twice
    elif tally.failed:
        ok = tally.failed == allowed_count
    elif not tally.passed:
        # Some runners exit non-zero if they find no tests.
        is_expected_status = current.exit_status in (baseline.exit_status, _PYTEST_NO_TESTS_STATUS)
        ok = has_names and (tests_edited if baseline.results else is_expected_status)
    else:
        # Each of the two runs had a failure that the other did not have.
        ok = tally.flaky > 0 and any(group.rerun.failed for group in groups)

    if has_names:
        may_be_flaky = regression_count > 0 and regression_count + allowed_count == tally.failed
        needs_rerun = may_be_flaky or (ok and may_be_renamed and tally.missing > 0)
        tally.ran = tally.passed + sum(group.failed for group in groups if not group.is_load_failure)
    else:
        needs_rerun = baseline.exit_status == 0 and current.exit_status != 0
        if rerun and ok:
            tally.flaky += 1
            tally.names.flaky = [*tally.names.flaky, "the test command"][:_MAX_NAME_COUNT]

    tally.only_known = not ok and 0 < tally.known == tally.failed
    if ok:
        tally.names.failed = []
    masked_failures = _describe_masked_failures(groups, allow_known_failures) if exited_zero else []
    return InventoryComparison(
        ok=ok,
        needs_rerun=needs_rerun and rerun is None,
        tally=tally,
        missing=[(group.file, group.name) for group in groups if group.missing],
        failed=[(group.file, group.name) for group in groups if group.failed],
        interference=list(dict.fromkeys(_find_new_interference(baseline, current, rerun) + masked_failures)),
    )


@dataclass(slots=True)
class _Counts:
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    @property
    def total(self) -> int:
        return self.passed + self.failed + self.skipped


@dataclass(slots=True)
class _Group:
    """The results that share a file and a normalized name. They are counted, since names need not be unique."""

    file: str
    name: str
    is_load_failure: bool = False
    baseline: _Counts = field(default_factory=_Counts)
    current: _Counts = field(default_factory=_Counts)
    rerun: _Counts = field(default_factory=_Counts)
    passing_names: list[str] = field(default_factory=list)  # in the current run, not normalized
    passed: int = 0
    failed: int = 0
    flaky: int = 0
    known: int = 0
    regressed: int = 0
    fixed: int = 0
    added: int = 0
    missing: int = 0
    renamed: int = 0

    def count_outcomes(self, has_rerun: bool) -> None:
        """Classify the passes and failures against the baseline."""
        self.passed, self.failed = self.current.passed, self.current.failed
        if has_rerun:
            self._apply_rerun()
        self.known = min(self.failed, self.baseline.failed)
        self.regressed = min(self.failed - self.known, self.baseline.passed)
        self.fixed = max(0, min(self.baseline.failed - self.known, self.passed - self.baseline.passed))
        self.added = 0 if self.baseline.total else self.passed

    def _apply_rerun(self) -> None:
        # Only a test that passed at the baseline can be flaky.
        recovered_count = max(0, min(self.baseline.passed, self.rerun.passed) - self.passed)
        self.flaky = min(self.failed, recovered_count)
        self.passed += recovered_count
        self.failed -= self.flaky
        if not self.current.total and not self.passed:
            self.failed = self.rerun.failed
        if self.is_load_failure and not self.rerun.failed and not self.baseline.failed:
            self.failed = 0


def _normalize_name(name: str) -> str:
    """Mask what differs between days but not between consecutive runs: dates, durations and hashes."""
    return _HASH.sub("#", _DATE_OR_DURATION.sub("#", name)) if _DIGIT.search(name) else name


def _group_results(baseline: TestInventory, current: TestInventory, rerun: TestInventory | None) -> list[_Group]:
    groups: dict[tuple[str, str], _Group] = {}
    for run_index, inventory in enumerate((baseline, current, rerun)):
        for status, file, name in inventory.results if inventory else ():
            key = file, "" if status == "broken" else _normalize_name(name)
            group = groups.get(key) or groups.setdefault(key, _Group(file, name))
            group.is_load_failure |= status == "broken"
            counts = (group.baseline, group.current, group.rerun)[run_index]
            counts.passed += status == "pass"
            counts.failed += status in ("fail", "broken")
            counts.skipped += status == "skip"
            if status == "pass" and counts is group.current:
                group.passing_names.append(name)
    return list(groups.values())


def _find_new_passes(groups: list[_Group]) -> dict[str, list[str]]:
    """Return, by file, the names of the passing tests that the baseline did not have."""
    new_passes: dict[str, list[str]] = defaultdict(list)
    for group in groups:
        if names := group.passing_names[group.baseline.total :]:
            new_passes[group.file] += names
    return new_passes


def _count_generated_names(new_passes: dict[str, list[str]], rerun: TestInventory) -> Counter[str]:
    """Count, by file, the new names that `rerun` did not repeat, and that are therefore generated at run time."""
    repeated = {(result.file, result.name) for result in rerun.results}
    return Counter(file for file, names in new_passes.items() for name in names if (file, name) not in repeated)


def _count_missing(groups: list[_Group], rerun: TestInventory | None) -> bool:
    """Set each group's `missing` and `renamed`. Return whether a file has both an absent test and a new one."""
    new_passes = _find_new_passes(groups)
    generated_counts = _count_generated_names(new_passes, rerun) if rerun else Counter()
    loaded_files = {group.file for group in groups if group.current.passed or group.rerun.passed}
    if loaded_files:
        loaded_files.add("")  # any pass resolves a load failure that names no file
    may_be_renamed = False
    for group in groups:
        absent_count = group.baseline.passed + group.baseline.failed - group.passed - group.failed
        if absent_count <= 0 or (group.is_load_failure and group.file in loaded_files):
            continue
        if not group.current.skipped:
            may_be_renamed |= group.file in new_passes
            group.renamed = min(absent_count, generated_counts[group.file])
            generated_counts[group.file] -= group.renamed
        group.missing = absent_count - group.renamed
    return may_be_renamed


def _build_tally(groups: list[_Group]) -> TestTally:
    return TestTally(
        passed=sum(group.passed for group in groups),
        failed=sum(group.failed for group in groups),
        skipped=sum(group.current.skipped for group in groups),
        flaky=sum(group.flaky for group in groups),
        fixed=sum(group.fixed for group in groups),
        added=sum(group.added - group.renamed for group in groups),
        missing=sum(group.missing for group in groups),
        known=sum(group.known for group in groups),
        names=TestNames(
            failed=_format_names([group for group in groups if group.failed]),
            flaky=_format_names([group for group in groups if group.flaky]),
            fixed=_format_names([group for group in groups if group.fixed]),
            added=_format_names([group for group in groups if group.added]),
            missing=_format_names([group for group in groups if group.missing]),
            known=_format_names([group for group in groups if group.known]),
        ),
    )


def _format_names(groups: list[_Group]) -> list[str]:
    names = (f"{group.file} {group.name}" if group.file else group.name for group in groups[:_MAX_NAME_COUNT])
    return [strip_control_characters(name[:_MAX_NAME_LENGTH], " ") for name in names]


def _find_new_interference(baseline: TestInventory, current: TestInventory, rerun: TestInventory | None) -> list[str]:
    reported = current.interference + (rerun.interference if rerun else [])
    preexisting = set(baseline.interference)
    return [description for description in reported if description not in preexisting]


def _describe_masked_failures(groups: list[_Group], allow_known_failures: bool) -> list[str]:
    return [
        f"the test command exits 0, though this fails: {group.file} {group.name}"
        for group in groups
        if group.failed > (group.known if allow_known_failures else 0)
    ]
