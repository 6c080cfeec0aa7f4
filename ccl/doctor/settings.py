"""Claude Code's settings: files that it drops, hooks that cannot run, and rules that block a gate."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ccl.changes import read_text
from ccl.config.options import Config
from ccl.doctor.check import Check, convert_error, summarize_problems
from ccl.doctor.commands import list_gate_commands
from ccl.doctor.machine import run_query
from ccl.doctor.shell import find_missing_programs, split_commands
from ccl.errors import CclError
from ccl.jsontext import lookup
from ccl.project import SETTINGS, get_claude_home
from ccl.scaffold.settings import parse_settings

Files = dict[str, dict[str, Any]]


def check_settings(root: Path, config: Config) -> Iterator[Check]:
    """Check the user's, the project's and the local settings."""
    files: Files = {}
    problems = []
    for path in (str(get_claude_home() / "settings.json"), SETTINGS, ".claude/settings.local.json"):
        try:
            files[path] = parse_settings(read_text(root / path) or "", path)
        except CclError as error:
            problems.append(convert_error("settings", error, "Correct it."))
    yield from summarize_problems("settings", "Claude Code accepts them", problems or _find_rejected_settings(root))
    if SETTINGS in files:
        yield from summarize_problems(
            "hooks", "the guard is on, and every hook's program is there", _check_hooks(root, files)
        )
        yield from summarize_problems(
            "rules", "none keeps the coder from running a gate", _find_blocking_rules(files, list_gate_commands(config))
        )


def _find_rejected_settings(root: Path) -> Iterator[Check]:
    """What Claude Code's own validation finds. It exits 0 either way."""
    report = run_query(root, "claude", "doctor").stdout.partition("Invalid settings\n")[2].partition("\n\n")[0]
    for item in re.split(r"^- ", report.replace(f"{root}/", ""), flags=re.MULTILINE)[1:]:
        detail, _, fix = " ".join(item.split()).partition(" Suggested fix: ")
        consequence = "In a run, Claude Code silently drops this, and for most faults the whole file."
        yield Check("settings", "fail", f"{detail}\n{consequence}", fix or "Correct or remove that setting.")


def _check_hooks(root: Path, files: Files) -> Iterator[Check]:
    switches = [
        (path, settings["disableAllHooks"]) for path, settings in files.items() if "disableAllHooks" in settings
    ]
    if switches and switches[-1][1]:
        detail = f"{switches[-1][0]} sets `disableAllHooks`, so neither the guard nor the formatters run."
        yield Check("hooks", "fail", detail, "Remove that setting.")
    commands = [
        (path, command) for path, settings in files.items() for command in _list_hook_commands(settings.get("hooks"))
    ]
    if not any("ccl/hooks/guard.sh" in command for _, command in commands):
        yield Check("hooks", "fail", f"ccl's guard hook is not in {SETTINGS}.", "Run `ccl init`, which puts it back.")
    for path, command in commands:
        for program in find_missing_programs(command, root):
            detail = f"A hook in {path} needs {program.removeprefix(f'{root}/')}, which is missing or not executable."
            fix = "Run `ccl init`." if "/ccl/hooks/" in program else "Install it, or remove the hook."
            yield Check("hooks", "fail", detail, fix)


def _list_hook_commands(node: Any) -> Iterator[str]:
    if isinstance(node, dict) and isinstance(node.get("command"), str):
        yield node["command"]
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _list_hook_commands(child)


def _find_blocking_rules(files: Files, commands: dict[str, str]) -> Iterator[Check]:
    for path, settings in files.items():
        for kind in ("deny", "ask"):  # nobody answers in a run, so to ask is to deny
            rules = lookup(settings, ["permissions", kind])
            for rule in rules if isinstance(rules, list) else []:
                for gate in (gate for gate, command in commands.items() if _is_blocking(str(rule), command)):
                    detail = f"The {kind} rule {rule} in {path} keeps the coder from running `{commands[gate]}`."
                    yield Check("rules", "fail", detail, f"Remove or narrow it, so that the {gate} gate is allowed.")


def _is_blocking(rule: str, command: str) -> bool:
    match = re.fullmatch(r"Bash(?:\((.*?)([ :]\*)?\))?", rule, re.DOTALL)
    if not match:
        return False
    pattern = ".*".join(map(re.escape, (match[1] or "*").split("*"))) + ("( .*)?" if match[2] else "")
    return any(re.fullmatch(pattern, " ".join(words)) for words in split_commands(command))
