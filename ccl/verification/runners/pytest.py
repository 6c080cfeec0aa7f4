"""pytest: the records of a plugin, or else the short summary in the log."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from ccl.verification.inventory import Result, Status
from ccl.verification.logs import find_lines
from ccl.verification.runners.adapter import WHOLE_FILE, Adapter, Record, Runner
from ccl.verification.runners.shims import read_shim_records, read_shim_source

# The plugin removes this exact string for the processes that a test starts.
_OPTIONS = " -rpfE --maxfail=0 --continue-on-collection-errors"
# tox passes on only the listed variables. It has three names for its base environment.
_TOX_OVERRIDES = [
    f"{section}.pass_env+=LOOP_RESULTS,PYTHONPATH,PYTEST_ADDOPTS"
    for section in ("testenv", "env_run_base", "tool.tox.env_run_base")
]
_SUMMARY_START = re.compile(r"=+ short test summary info =+$")
_SUMMARY_ENTRY = re.compile(r"(PASSED|FAILED|ERROR|SUBFAILED\([^)]*\)|SUBFAILED\[[^]]*\](?: \([^)]*\))?) (.*)")
_TOTALS = re.compile(
    r"(?:=+ )?(?:no tests ran|\d+ (?:passed|failed|skipped|deselected|xfailed|xpassed|warning|error)).* in [\d.]+s"
)


class PytestAdapter(Adapter):
    """The plugin is installed as a package on PYTHONPATH.

    With `-p`, a command that sets its own PYTHONPATH would fail. This way it only loses the plugin.
    """

    def request_results(self, environment: Mapping[str, str]) -> dict[str, str]:
        site_directory = self.results_directory / "python"
        _install_plugin(site_directory)
        return {
            "PYTHONPATH": os.pathsep.join(filter(None, [str(site_directory), environment.get("PYTHONPATH")])),
            "PYTEST_ADDOPTS": environment.get("PYTEST_ADDOPTS", "") + _OPTIONS,
            "TOX_OVERRIDE": ";".join(filter(None, [environment.get("TOX_OVERRIDE"), *_TOX_OVERRIDES])),
        }

    def read_results(self, log: Path) -> Iterator[Record]:
        yield from list(read_shim_records(self.results_directory, "pytest")) or _read_summaries(log)


def _install_plugin(site_directory: Path) -> None:
    metadata_directory = site_directory / "ccl_results-1.dist-info"
    metadata_directory.mkdir(parents=True)
    (metadata_directory / "METADATA").write_text("Metadata-Version: 2.1\nName: ccl-results\nVersion: 1\n")
    (metadata_directory / "entry_points.txt").write_text("[pytest11]\nccl_results = ccl_results\n")
    # Code without a file name stays out of the project's coverage.
    (site_directory / "ccl_results.py").write_text(
        f'exec(compile({read_shim_source("pytest.py")!a}, "<ccl>", "exec"))\n'
    )


def _read_summaries(log: Path) -> Iterator[Record]:
    """The short summary does not name skipped tests."""
    statuses: dict[str, Status] = {}
    is_in_summary = names_passes = False
    for line in find_lines(log, "short test summary info", "PASSED ", "FAILED", "ERROR ", " in "):
        if _SUMMARY_START.match(line):
            is_in_summary = True
        elif is_in_summary and (entry := _SUMMARY_ENTRY.match(line)):
            if entry[1] == "PASSED":
                statuses[entry[2]], names_passes = "pass", True
            else:
                statuses[_strip_message(entry[2])] = "fail"
        elif _TOTALS.match(line):
            # If passing tests have no names, a failing test would count as missing once it is fixed.
            if names_passes or not re.search(r"\d passed", line):
                yield Runner("pytest")
                yield from (_build_result(node_id, status) for node_id, status in statuses.items())
            statuses, is_in_summary, names_passes = {}, False, False


def _strip_message(entry: str) -> str:
    """A message follows ` - `, which a test's bracketed parameters can also contain."""
    if "[" not in entry.partition(" ")[0]:
        return entry.partition(" - ")[0]
    node_id, separator, _ = entry.partition("] - ")
    return node_id + separator[:1]


def _build_result(node_id: str, status: Status) -> Result:
    file, separator, name = node_id.partition("::")
    if separator:
        return Result(status, file, name)
    return Result("broken", file if file.endswith(".py") else "", WHOLE_FILE)


ADAPTER = PytestAdapter
