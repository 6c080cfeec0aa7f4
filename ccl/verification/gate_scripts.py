"""Finds the scripts that a gate's command runs, so that a change to them counts as a change to the tests."""

import json
import re
from collections import defaultdict
from pathlib import Path

_WORD = re.compile(r"""[^ \t\r\n"'();&|=<>@]+""")
_CHECK_NAME = re.compile(r"(?:^|[/_.-])(?:tests?|checks?|specs?|verify|ci|runtests)(?:$|[/_.-])", re.IGNORECASE)
_PROGRAMS_BY_MANIFEST = {"package.json": {"npm", "pnpm", "yarn", "bun"}, "Makefile": {"make"}}


def find_gate_scripts(command: str, root: Path, is_test_gate: bool) -> set[str]:
    """Return the paths of the scripts that `command` runs, directly or through package.json and the Makefile.

    A command also names source files, so a word counts only if its name denotes a check. For the test gate, any
    shell script counts. The paths are relative to `root`, and need not exist.
    """
    words, manifests = _expand_command(command, root)
    return manifests | {
        word for word in words if _CHECK_NAME.search(word) or (is_test_gate and word.endswith((".sh", ".bash")))
    }


def _expand_command(command: str, root: Path) -> tuple[set[str], set[str]]:
    """Return the words of `command` and of every definition that it reaches, and the manifests that hold those."""
    definitions = {"package.json": _read_package_scripts(root), "Makefile": _read_make_rules(root)}
    words, manifests = _split_words(command), set()
    while reached := [
        (manifest, name)
        for manifest, programs in _PROGRAMS_BY_MANIFEST.items()
        if programs & words
        for name in definitions[manifest].keys() & words
    ]:
        for manifest, name in reached:
            words |= _split_words(definitions[manifest].pop(name))
            manifests.add(manifest)
    return words, manifests


def _split_words(text: str) -> set[str]:
    return {word.removeprefix("./") for word in _WORD.findall(text)}


def _read_package_scripts(root: Path) -> dict[str, str]:
    try:
        return {name: str(script) for name, script in json.loads(_read_text(root / "package.json"))["scripts"].items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}


def _read_make_rules(root: Path) -> dict[str, str]:
    """Return the text of each rule by its target, and of each `:=` assignment by its variable."""
    rules = defaultdict(list)
    name = ""
    for line in _read_text(root / "Makefile").splitlines():
        if line and line[0] not in "\t#":
            name = line.partition(":")[0].rstrip() if ":" in line else ""
        rules[name].append(line)
    return {name: "\n".join(lines) for name, lines in rules.items()}


def _read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
