"""Tells a baseline that cannot start, for a cause outside the tracked source, from one that a coder can fix."""

import re

from ccl.errors import CclError
from ccl.event_log.events import GateResult
from ccl.project import CONFIG
from ccl.text import format_list
from ccl.verification.gates import GateRunner
from ccl.verification.inventory import TestInventory
from ccl.workspace.snapshot import INCLUDE_FILE

_MISSING_PROGRAM = re.compile(
    r"^make.*Error 127$|^error: Failed to spawn|^Command not found: |^ImportError: Couldn't import Django", re.MULTILINE
)
_MISSING_PLUGIN = re.compile(
    r"error: unrecognized arguments: --\S+|Missing required plugins: .*|Error importing plugin .*"
    r"|Unknown config option: \w+|(?:Preset|Test environment) \S+ (?:not|cannot be) found|MISSING DEPENDENCY.*"
)
_MISSING_MODULE = re.compile(r"""(?:No module named|Cannot find (?:module|package)) ['"](@?\w[\w-]*(?:/[\w-]+)?)""")
_MISSING_FILE = re.compile(r"No such file|FileNotFoundError|ENOENT|not found|does not exist|cannot open", re.IGNORECASE)
_MANIFESTS = ("*pyproject.toml", "*requirements*.txt", "*Pipfile", "*package.json")
_QUOTED_LINE_COUNT = 5


def refuse_broken_environment(gates: GateRunner, inventory: TestInventory) -> None:
    """Raise `CclError` if a gate of the baseline failed for want of a program, a package or a file of the user's."""
    for gate in gates.state.pending_gates:
        if not gate.ok and (cause := _find_cause(gates, gate, inventory)):
            lines = (gate.output or "").split("\n")[-_QUOTED_LINE_COUNT:]
            raise CclError(
                "\n".join(
                    [f"The {gate.name} gate cannot run, because {cause[0]}", *(f"  {line}" for line in lines), cause[1]]
                )
            )


def _find_cause(gates: GateRunner, gate: GateResult, inventory: TestInventory) -> tuple[str, str] | None:
    """Return the cause and the fix."""
    output, setup = gate.output or "", gates.state.config.setup
    install = f"Install it{f' ({setup})' if setup else ''}, or correct the command in {CONFIG}."
    runner = re.search(r"-m (\w+)", gate.command)
    if (
        gate.status in (126, 127)
        or _MISSING_PROGRAM.search(output)
        or (runner and f": No module named {runner[1]}\n" in f"{output}\n")
    ):
        return f"a program is not installed: {gate.command}", install
    if gate.name == "lint":
        return None
    if absent := _find_absent_files(gates, output):
        return f"it needs {format_list(absent)}, which the workspace lacks:", f"Name what it needs in {INCLUDE_FILE}."
    has_run = gate.name == "test" and inventory.executed_count > 0
    # pytest goes on after a test file that it cannot import, but the gate then fails whatever the coder does.
    has_broken_file = inventory.result_count > inventory.executed_count
    if has_run and (gates.state.config.allow_known_failures or not has_broken_file):
        return None
    if not has_run and (plugin := _MISSING_PLUGIN.search(output)):
        return f"a plugin of the test runner is not installed: {plugin[0]}", install
    if package := next((name for name in _MISSING_MODULE.findall(output) if _is_dependency(gates, name)), None):
        return f"a declared dependency is not installed: {package}", install
    return None


def _find_absent_files(gates: GateRunner, output: str) -> list[str]:
    """Return the files that an error names, which the user has and the workspace leaves out."""
    errors = "\n".join(line for line in output.split("\n") if _MISSING_FILE.search(line))
    absent = (path for path in gates.workspace.snapshot.absent if not (gates.checkout.path / path).exists())
    return [path for path in absent if re.search(rf"(?<![\w.-]){re.escape(path)}(?![\w.-])", errors)]


def _is_dependency(gates: GateRunner, module: str) -> bool:
    """Whether a manifest lists `module` as a dependency. A module that the task is to write is in none."""
    name = re.sub(r"[-_]", "[-_]", module)
    pattern = rf"""^\s*["']?{name}["']?\s*([<>=~!;,:[]|$)|[[,]\s*["']{name}\s*["'<>=~!;[]"""
    is_own = any(module in path.removesuffix(".py").split("/") for path in gates.checkout.list_tracked_paths())
    return not is_own and bool(gates.checkout.git.query("grep", "-liE", pattern.replace(r"\s", " "), "--", *_MANIFESTS))
