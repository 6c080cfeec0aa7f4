"""Judges a commit: the gates on it alone, then the original tests on the new code."""

import re
import string
from collections.abc import Collection, Iterable
from dataclasses import replace

from ccl.event_log.events import Proof, Trial
from ccl.path_lists import match_paths
from ccl.text import format_list
from ccl.verification.baseline import BaselineCache, BaselineFacts, describe_rewrites
from ccl.verification.excerpt import compute_failure_signature
from ccl.verification.gates import GateRun, GateRunner
from ccl.verification.inventory import InventoryComparison, TestInventory, compare_inventories
from ccl.verification.test_changes import classify_test_changes, find_unexplained_tests, format_test_hunks
from ccl.workspace.filesystem import read_file, write_file
from ccl.workspace.repository import stage_paths

_LIST_LIMIT = 200
_LEFT_OUT_LIMIT = 20
_ALTERED_CHARACTERS = bytes.maketrans(
    (string.digits + string.ascii_letters).encode(),
    f"1234567891{string.ascii_lowercase[1:]}a{string.ascii_uppercase[1:]}A".encode(),
)


class FilesRegenerated(Exception):
    """The gates regenerated the tracked `paths` from the change. `tree` holds them, and is what must be judged."""

    def __init__(self, tree: str, paths: Collection[str]) -> None:
        self.tree, self.paths = tree, paths


class Verifier:
    """Judges `state.tree`. `regenerated` names the files that this round has taken from the gates already."""

    def __init__(
        self,
        gates: GateRunner,
        baseline: BaselineFacts,
        *,
        installs_dependencies: bool,
        regenerated: Collection[str] = (),
    ) -> None:
        self._gates, self._baseline, self._regenerated = gates, baseline, regenerated
        self._state, self._workspace, self._installs_dependencies = gates.state, gates.workspace, installs_dependencies
        self._changes = classify_test_changes(gates.workspace, gates.state, baseline, bool(gates.test_command))
        self._comparison: InventoryComparison | None = None
        self._clean_inventory: TestInventory | None = None

    def judge_tree(self, cache: BaselineCache) -> Proof:
        """Run every trial. Raises `FilesRegenerated` if the commit is not what the build makes of it."""
        state, changes = self._state, self._changes
        passed = self.start_trial("gates") and self._run_main_gates()
        comparison, rewritten = self._comparison, self._find_rewritten_files() if passed else set()
        tests = self._workspace.scaffold.match_list("tests", rewritten) if self._gates.test_command else set()
        passed = passed and self._adopt_files(rewritten - tests)
        if passed and self._clean_inventory and not rewritten:
            gates = [gate for gate in state.pending_gates if gate.name in ("build", "lint", "test")]
            cache.results[cache.build_key(state.tree, state.config)] = (
                gates,
                replace(self._baseline, inventory=self._clean_inventory),
            )
        passed = passed and self._check_examples() and self._check_coverage()
        proof = Proof(tree=state.tree, passed=passed, left_out=state.left_out[:_LEFT_OUT_LIMIT])
        if not passed:
            proof.signature = compute_failure_signature(
                "".join(gate.signature for gate in state.pending_gates if not gate.advisory)
            )
            return proof
        changed = changes.inseparable | (tests - match_paths(changes.permission, tests))
        changed |= set() if self._pass_original_tests() else changes.restorable
        missing, interference = self._find_missing_tests(comparison), comparison.interference if comparison else []
        proof.changed_tests, proof.permitted = (
            _limit_list(sorted(changes.changed)),
            _limit_list(sorted(changes.permitted)),
        )
        proof.changed_files, proof.interference = _limit_list(sorted(changed)), _limit_list(interference)
        proof.missing = _limit_list(" ".join(test).strip() for test in missing)
        names = [*sorted(changed), *(file or name for file, name in missing), *interference]
        proof.accept = _limit_list(re.sub(r"[][*?,{}\\]", "?", name) for name in names)
        proof.hunks = format_test_hunks(self._workspace, state, changes) if proof.accept else ""
        return proof

    def start_trial(self, trial: Trial, originals: Collection[str] = ()) -> bool:
        """Check out the commit, with the paths in `originals` as they were, and build it. Returns its success."""
        state, merged = self._state, self._changes.merged
        restored = [path for path in originals if path not in merged]
        self._gates.start_trial(trial, self._workspace.repository.graft_paths(state.tree, state.start_tree, restored))
        for path in merged.keys() & originals:
            write_file(self._gates.checkout.path, path, merged[path])
        return self._run_setup() and self._gates.run_build()

    def _run_setup(self) -> bool:
        return not self._installs_dependencies or self._gates.run_gate("setup", self._state.config.setup)

    def _run_main_gates(self) -> bool:
        """Every gate runs, so that the coder learns of all failures at once."""
        gates, config = self._gates, self._state.config
        results = [gates.run_gate("lint", config.gates.lint)]
        if (config.gates.build or config.gates.lint) and not self._adopt_files(self._find_rewritten_files()):
            return False
        results += [self._run_tests(), *(gates.run_gate("check", check) for check in self._state.task.checks)]
        return all(results)

    def _run_tests(self) -> bool:
        """A regression gets one rerun, which tells a flaky test."""
        if not self._gates.test_command:
            return True
        run, inventory = self._gates.run_tests()
        self._clean_inventory = inventory if run.status == 0 else None
        comparison = self._compare_inventories(inventory)
        if comparison.needs_rerun and not run.stopped:
            run, rerun = self._gates.run_tests()
            comparison = self._compare_inventories(inventory, rerun)
        self._comparison, ok = comparison, comparison.ok and not run.stopped
        return self._gates.record_gate(run, ok=ok, tests=comparison.tally, failed_tests=comparison.failed).ok

    def _compare_inventories(self, current: TestInventory, rerun: TestInventory | None = None) -> InventoryComparison:
        allows_known, edited = self._state.config.allow_known_failures, bool(self._changes.changed)
        return compare_inventories(
            self._baseline.inventory, current, rerun, allow_known_failures=allows_known, tests_edited=edited
        )

    def _find_rewritten_files(self) -> set[str]:
        """A file that the gates change in the same way on the untouched tree, such as a time stamp, does not count."""
        rewrites, usual = describe_rewrites(self._gates), self._baseline.rewrites
        return {path for path, shape in rewrites.items() if shape != usual.get(path) and path not in self._regenerated}

    def _adopt_files(self, paths: set[str]) -> bool:
        """Make the regenerated `paths` part of the change. A review of existing commits makes no commit, and fails."""
        if not paths:
            return True
        if self._state.existing == "unreviewed" and self._state.rounds[-1].adopted:
            self._gates.log.write_text(
                f"The gates regenerate these files, so the commit's are stale: {format_list(sorted(paths))}"
            )
            return self._gates.record_gate(GateRun("generated", "git diff --exit-code", 1, ""), ok=False).ok
        stage_paths(self._gates.checkout.git, paths)
        raise FilesRegenerated(self._gates.checkout.git("write-tree"), paths)

    def _check_examples(self) -> bool:
        """Prove that a test uses the expected output: with other digits and letters in it, the tests must fail."""
        if not self._state.examples or not self._gates.test_command:
            return True
        if not self.start_trial("examples"):
            return False
        path, root = self._state.examples[1], self._gates.checkout.path
        content = read_file(root, path) or b""
        altered = content.translate(_ALTERED_CHARACTERS)
        write_file(root, path, b"1\n" if altered == content else altered)
        run, inventory = self._gates.run_tests()
        comparison = self._compare_inventories(inventory)
        self._gates.log.write_text("")
        remark = (
            f"The tests pass even when {path} is changed, so none compares with it. "
            "Add one that reads both example files."
        )
        return self._gates.record_gate(run._replace(name="examples"), ok=not comparison.ok, remark=remark).ok

    def _check_coverage(self) -> bool:
        """It runs with the original config, so that leaving files out of the count does not raise the figure."""
        config, gates = self._state.config, self._gates
        if config.coverage_threshold is None:
            return True
        from ccl.verification.coverage import read_coverage

        if not self.start_trial("coverage", self._changes.config):
            return False
        marker = gates.directory / "coverage.started"
        marker.touch()
        run = gates.run_command("coverage", config.gates.coverage or config.gates.test or "true")
        if (figure := read_coverage(gates.checkout.path, config.coverage_reports, marker)) is None:
            remark = f"This wrote no coverage report. One of these was expected: {' '.join(config.coverage_reports)}"
        else:
            remark = f"Coverage is {figure:g}%, and must be at least {config.coverage_threshold:g}%."
        ok = figure is not None and figure >= config.coverage_threshold
        return gates.record_gate(run, ok=ok, remark=remark, figure=figure).ok

    def _pass_original_tests(self) -> bool:
        """A check may name a test that the task adds, so it runs again only where its own script was changed."""
        changes, inventory = self._changes, self._baseline.inventory
        if not changes.restorable:
            return True
        self._comparison = None
        if not self.start_trial("originals", changes.restorable):
            return False
        had_no_tests = inventory.has_runner and not inventory.result_count
        changed_scripts = (changes.restorable & changes.existing) - inventory.files
        checks = [
            check for check in self._state.task.checks if changed_scripts & {*self._baseline.scripts.get(check, ())}
        ]
        results = [had_no_tests or self._run_tests(), *(self._gates.run_gate("check", check) for check in checks)]
        comparison = self._comparison
        return (
            all(results) and not (comparison and comparison.interference) and not self._find_missing_tests(comparison)
        )

    def _find_missing_tests(self, comparison: InventoryComparison | None) -> list[tuple[str, str]]:
        missing = comparison.missing if comparison else []
        return find_unexplained_tests(self._workspace, self._state, self._baseline, self._changes, missing)


def _limit_list(values: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(values))[:_LIST_LIMIT]
