"""The baseline: how the untouched tree fares, with each test by name."""

import hashlib
import json
import re
import threading
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from ccl.config.options import Config
from ccl.errors import CclError
from ccl.event_log.events import BaselineEnd, GateResult
from ccl.verification.diagnosis import refuse_broken_environment
from ccl.verification.gate_scripts import find_gate_scripts
from ccl.verification.gates import GateRunner
from ccl.verification.inventory import TestInventory, compare_inventories

_FILE = "baseline.json"


@dataclass
class BaselineFacts:
    """What later gates are compared with.

    `rewrites` has the shape of each change that the gates make to an untouched tracked file. `artifacts` are the
    untracked paths that they create. `scripts` has the scripts of the test command and of each check, by command.
    """

    inventory: TestInventory = field(default_factory=lambda: TestInventory(exit_status=1))
    rewrites: dict[str, str] = field(default_factory=dict)
    artifacts: list[str] = field(default_factory=list)
    scripts: dict[str, list[str]] = field(default_factory=dict)


class BaselineCache:
    """Lets the tasks of a plan share a baseline, and take it from the step that has just passed the same tree."""

    def __init__(self) -> None:
        self.results: dict[tuple[object, ...], tuple[list[GateResult], BaselineFacts]] = {}
        self.locks: defaultdict[tuple[object, ...], threading.Lock] = defaultdict(threading.Lock)

    @staticmethod
    def build_key(tree: str, config: Config) -> tuple[object, ...]:
        """Return all that a baseline depends on."""
        return tree, config.gates, config.setup, config.results, config.tests, config.build_gate


def run_baseline(gates: GateRunner, cache: BaselineCache) -> BaselineFacts:
    """Gate the start tree, which the caller has checked out, and store the result in the record."""
    state = gates.state
    commands = dict.fromkeys(state.task.checks, False) | {state.config.gates.test or "": True}
    scripts = {
        command: sorted(find_gate_scripts(command, gates.checkout.path, flag)) for command, flag in commands.items()
    }
    key = cache.build_key(state.start_tree, state.config)
    with cache.locks[key]:
        if key in cache.results:
            for gate in cache.results[key][0]:
                gates.record_event(replace(gate, trial="baseline", log=None, inherited=True))
        else:
            facts = _run_gates(gates)
            cache.results[key] = [gate for gate in state.pending_gates if gate.name != "setup"], facts
    facts = replace(cache.results[key][1], scripts=scripts)
    content = json.dumps(vars(facts) | {"inventory": facts.inventory.to_json()}).encode()
    (gates.record_directory / _FILE).write_bytes(content)
    gates.record_event(BaselineEnd(checksum=hashlib.sha256(content).hexdigest()))
    return facts


def load_baseline(record_directory: Path, checksum: str) -> BaselineFacts | None:
    """Return the stored baseline, or None unless it is the one that the record's events vouch for."""
    file = record_directory / _FILE
    if not file.is_file() or hashlib.sha256(content := file.read_bytes()).hexdigest() != checksum:
        return None
    stored = json.loads(content)
    return BaselineFacts(**stored | {"inventory": TestInventory.from_json(stored["inventory"])})


def run_setup(gates: GateRunner, tree: str) -> None:
    """Install the dependencies of `tree`, for both checkouts."""
    gates.workspace.discard_setup()
    gates.start_trial("baseline", tree)
    if not gates.run_gate("setup", gates.state.config.setup):
        gate = gates.state.pending_gates[-1]
        raise CclError(f"The setup command failed: {gate.command}\n{gate.output}\nCorrect `setup`, and resume.")
    gates.workspace.adopt_setup()


def describe_rewrites(gates: GateRunner) -> dict[str, str]:
    """Return the tracked files that the gates have changed, each with the sizes of its hunks."""
    rewrites = {}
    for path in gates.workspace.select_deliverable(gates.checkout.list_modified_paths()):
        diff = gates.checkout.git("diff-files", "-U0", "--no-ext-diff", "--no-textconv", "--", f":(literal){path}")
        rewrites[path] = repr(re.findall(r"^@@ -\d+(\S*) \+\d+(\S*)", diff, re.MULTILINE))
    return rewrites


def _run_gates(gates: GateRunner) -> BaselineFacts:
    state, facts = gates.state, BaselineFacts()
    gates.run_build()
    gates.run_gate("lint", state.config.gates.lint)
    if gates.test_command:
        run, facts.inventory = gates.run_tests()
        comparison = compare_inventories(
            facts.inventory, facts.inventory, allow_known_failures=False, tests_edited=False
        )
        gates.record_gate(run, ok=comparison.ok, tests=comparison.tally)
    if state.start_tree == state.first_tree:  # else the change under review may bring what is missing
        refuse_broken_environment(gates, facts.inventory)
    facts.rewrites = describe_rewrites(gates)
    created = {*gates.workspace.list_untracked(gates.checkout).files} - gates.workspace.snapshot.files.keys()
    ignored = created - gates.checkout.find_unignored_paths(created)
    facts.artifacts = sorted(path for path in created - ignored if not (gates.checkout.path / path).is_dir())
    return facts
