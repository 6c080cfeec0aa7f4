"""Finds what a run did to the tests and to whatever selects or judges them, and prepares the originals."""

from dataclasses import dataclass, field

from ccl.event_log.state import RunState
from ccl.path_lists import convert_globs, match_paths
from ccl.verification.baseline import BaselineFacts
from ccl.workspace.workspace import Workspace

_HUNK_LIMIT_BYTES = 20_000
_PATH_LIMIT = 200


@dataclass
class TestChanges:
    """The run's changes to tests and test config. `permission` holds the patterns of what it may change.

    `restorable` can run as they were. For a file that mixes tests and code, `merged` has the new code with the original
    tests. `inseparable` cannot run as they were: documentation tests, and the task's examples.
    """

    permission: str
    existing: set[str] = field(default_factory=set)
    changed: set[str] = field(default_factory=set)
    permitted: set[str] = field(default_factory=set)
    restorable: set[str] = field(default_factory=set)
    config: set[str] = field(default_factory=set)
    inseparable: set[str] = field(default_factory=set)
    merged: dict[str, bytes] = field(default_factory=dict)


def classify_test_changes(
    workspace: Workspace, state: RunState, baseline: BaselineFacts, has_tests: bool
) -> TestChanges:
    """Sort the change from `state.start_tree` to `state.tree`."""
    repository, scaffold = workspace.repository, workspace.scaffold
    changes = TestChanges(convert_globs([*state.task.may_change_tests, *state.config.may_change_tests]))
    paths = set(repository.git.list_changed_paths(state.start_tree, state.tree))
    changes.existing = set(repository.git.list_changed_paths(state.start_tree, state.tree, "--diff-filter=a"))
    tests = scaffold.match_list("tests", paths) if has_tests else set()
    mixed = changes.existing & {script for scripts in baseline.scripts.values() for script in scripts}
    if has_tests:
        mixed |= scaffold.match_list("test-config", paths) | {path for path in paths if path.endswith(".rs")}
        mixed |= changes.existing & baseline.inventory.files
    changes.restorable, changes.inseparable = set(tests), paths & set(state.examples)
    for path in mixed - tests:
        original, current = (repository.read_blob(tree, path) for tree in (state.start_tree, state.tree))
        _classify_mixed_file(changes, path, original, current, baseline)
    changes.changed = changes.restorable | changes.inseparable
    changes.permitted = match_paths(changes.permission, changes.changed)
    changes.restorable -= changes.permitted
    changes.inseparable -= changes.permitted
    changes.config = scaffold.match_list("test-config", changes.restorable - tests)
    return changes


def _classify_mixed_file(
    changes: TestChanges, path: str, original: bytes | None, current: bytes | None, baseline: BaselineFacts
) -> None:
    from ccl.verification.test_config import have_doctests_changed, restore_test_config  # most changes have none

    if path in baseline.inventory.files and original and current and have_doctests_changed(original, current):
        changes.inseparable.add(path)
    if (restored := restore_test_config(path, original, current)) is not False:
        changes.restorable.add(path)
        if restored is not None and restored != original:
            changes.merged[path] = restored


def find_unexplained_tests(
    workspace: Workspace, state: RunState, baseline: BaselineFacts, changes: TestChanges, missing: list[tuple[str, str]]
) -> list[tuple[str, str]]:
    """Return the `missing` tests, each a file and a name, that no permission accounts for."""
    scripts = {script for scripts in baseline.scripts.values() for script in scripts}
    if not missing or changes.permitted & scripts or workspace.scaffold.match_list("test-config", changes.permitted):
        return []
    words = {word for test in missing for word in test if word.strip("./") and ".." not in word.split("/")}
    permitted, files = match_paths(changes.permission, words), workspace.repository.list_tree(state.start_tree)
    # Where the runner does not say which file a test is in, any permitted change may account for it.
    return [test for test in missing if not permitted & {*test} and not (changes.permitted and test[0] not in files)]


def format_test_hunks(workspace: Workspace, state: RunState, changes: TestChanges) -> str:
    """Return the diff of the test files that were changed without permission, for the report."""
    paths = changes.restorable | changes.inseparable
    visible = sorted(paths - match_paths(workspace.scaffold.ignored_patterns, paths))[:_PATH_LIMIT]
    if not visible:
        return ""
    diff = workspace.repository.read_diff(state.start_tree, state.tree, 3, visible)
    return diff if len(diff) < _HUNK_LIMIT_BYTES else diff[:_HUNK_LIMIT_BYTES].rpartition("\n")[0]
