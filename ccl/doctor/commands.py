"""Whether the gates and formatters can start."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from ccl.config.options import Config
from ccl.doctor.check import Check, summarize_problems
from ccl.doctor.shell import find_missing_programs
from ccl.project import CONFIG


def check_commands(root: Path, config: Config) -> Iterator[Check]:
    """Look for the program of each gate and formatter. Runs none of them."""
    install = f"Install it (the project's set-up is `{config.setup}`)" if config.setup else "Install it"
    yield from summarize_problems(
        "gates", ", ".join(list_gate_commands(config)) or "none", _check_gates(root, config, install)
    )
    names = ", ".join(formatter["command"] for formatter in config.formatters)
    yield from summarize_problems("formatters", names or "none", _check_formatters(root, config, install))


def list_gate_commands(config: Config) -> dict[str, str]:
    """Return the command of each gate that a run would use."""
    disabled = {"build": not config.build_gate, "test": not config.tests, "coverage": not config.coverage_threshold}
    return {gate: command for gate, command in asdict(config.gates).items() if command and not disabled.get(gate)}


def _check_gates(root: Path, config: Config, install: str) -> Iterator[Check]:
    if config.tests and not config.gates.test:
        detail = "There is no test command, so a run can only end as `untested`."
        yield Check("gates", "warn", detail, "Run `ccl config set gates.test COMMAND`.")
    for gate, command in list_gate_commands(config).items():
        for program in find_missing_programs(command, root, ".", config.bin_dirs):
            detail = f"The {gate} gate, `{command}`, needs {program}, which is missing."
            yield Check("gates", "fail", detail, f"{install}, or run `ccl config set gates.{gate} COMMAND`.")


def _check_formatters(root: Path, config: Config, install: str) -> Iterator[Check]:
    for formatter in config.formatters:
        for program in find_missing_programs(formatter["command"], root, formatter.get("dir", "."), config.bin_dirs):
            detail = f"The formatter `{formatter['command']}` needs {program}, which is missing. Edits go unformatted."
            yield Check("formatters", "fail", detail, f"{install}, or take it out of `formatters` in {CONFIG}.")
