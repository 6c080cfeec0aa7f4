"""The questions that a stack file can ask about a directory, written `probe:argument`."""

import os
import re
import shlex
from pathlib import PurePosixPath

from ccl.scaffold.detect import jvm, node, python, targets
from ccl.scaffold.detect.directory import Directory, Fact, Probe, quote_path
from ccl.scaffold.detect.documents import read_value

_AUTOMATION = (".github/workflows/*.{yml,yaml}", "{.gitlab-ci.yml,.pre-commit-config.yaml,Makefile,justfile,tox.ini}")
_MAX_SAMPLED_FILES = 12


def _probe_file(directory: Directory, glob: str) -> Fact | None:
    return next(
        (Fact(f"found {directory.format_path(file)}", quote_path(file)) for file in directory.find_files(glob)), None
    )


def _probe_parent_directory(directory: Directory, glob: str) -> Fact | None:
    for file in directory.find_files(glob):
        return Fact(f"found {directory.format_path(file)}", quote_path(str(PurePosixPath(file).parent)))
    return None


def _probe_executable(directory: Directory, file: str) -> Fact | None:
    return _probe_file(directory, file) if os.access(directory.path / file, os.X_OK) else None


def _probe_key(directory: Directory, argument: str) -> Fact | None:
    """`FILE:dotted.key`, or `FILE:dotted.key=START` for a value that starts so."""
    file, _, key = argument.partition(":")
    key, _, start = key.partition("=")
    value = read_value(directory, file, *key.split("."))
    if value is None or (start and not str(value).startswith(start)):
        return None
    return Fact(f"{directory.format_path(file)} has {key}" + (f" {value}" if start else ""), shlex.quote(str(value)))


def _probe_line(directory: Directory, argument: str) -> Fact | None:
    """`GLOB:TEXT`: one of the first few source files that match has a line that starts with the text."""
    glob, _, text = argument.partition(":")
    start = re.compile(rf"^[ \t]*{re.escape(text).replace(re.escape('*'), '.*')}", re.MULTILINE)
    for file in directory.find_files(glob)[:_MAX_SAMPLED_FILES]:
        if line := start.search(directory.read_text(file)):
            return Fact(f"{directory.format_path(file)} has `{line[0].strip()}`", quote_path(file))
    return None


def _probe_automation(directory: Directory, command: str) -> Fact | None:
    """CI, pre-commit or a task file runs this command."""
    top = directory.top
    for file in (file for glob in _AUTOMATION for file in top.find_files(glob)):
        if command in (text := top.read_text(file)) and re.search(rf"^[^#\n]*{re.escape(command)}", text, re.MULTILINE):
            return Fact(f"{file} runs {command}")
    return None


def _probe_ancestors(directory: Directory, term: str) -> Fact | None:
    """Another probe, asked of the directories above."""
    return next(filter(None, (run_probe(parent, term) for parent in directory.parents)), None)


def _probe_self_or_ancestors(directory: Directory, term: str) -> Fact | None:
    return run_probe(directory, term) or _probe_ancestors(directory, term)


PROBES: dict[str, Probe] = {
    "file": _probe_file,
    "folder-of": _probe_parent_directory,
    "executable": _probe_executable,
    "key": _probe_key,
    "line": _probe_line,
    "automation": _probe_automation,
    "above": _probe_ancestors,
    "near": _probe_self_or_ancestors,
    **jvm.PROBES,
    **node.PROBES,
    **python.PROBES,
    **targets.PROBES,
}


def run_probe(directory: Directory, term: str) -> Fact | None:
    """Answer `probe:argument`."""
    probe, _, argument = term.partition(":")
    return PROBES[probe](directory, argument)
