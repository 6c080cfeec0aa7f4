"""Which directories of a repository are projects, and of which stack."""

import os
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from ccl.git import Git, join_nul
from ccl.scaffold.detect.directory import Directory
from ccl.scaffold.detect.part import Part
from ccl.scaffold.detect.stacks import Stack

_DEPTH = 3
# Projects in these directories show, document or try the product; they are not the product.
_AUXILIARY_NAMES = re.compile(
    r"(.*[-_])?(examples?|samples?|demos?|docs?|documentation|website|templates?|fixtures?|testdata|tests?|e2e)_*"
    r"|bench(marks?|es)?|playgrounds?|scripts?|tools|ci|build|dist|out|static|assets|public|deps|extern(al)?|contrib"
    r"|third.?party|3rd.?party|requirements|.*\{\{.*",
    re.IGNORECASE,
)
# Beside a tested project at the top, only such a directory is a further part. Others tend to be bindings and extras.
_COMPONENT_NAMES = re.compile(
    r"(.*[-_])?(front-?end|back-?end|client|server|web|webapp|ui|api|app)|src-tauri", re.IGNORECASE
)


def find_parts(top: Directory, stacks: dict[str, Stack], forced: str | None) -> list[Part]:
    """The parts of a repository. The first one names its stack."""
    parts = [part for part in [_find_best_part(top, stacks.values())] if part]
    for directory in _list_candidates(top, stacks.values()):
        outer = [part for part in parts if part.directory in directory.parents]
        if any(part.tested for part in outer) and not _COMPONENT_NAMES.fullmatch(directory.name):
            continue
        if (part := _find_best_part(directory, stacks.values())) and all(_adds_to(other, part) for other in outer):
            parts.append(part)
    if not (parts and parts[0].directory is top and parts[0].tested):
        parts.sort(key=lambda part: -part.weight)
    if forced and not (parts and parts[0].stack.name == forced):
        parts = _force_stack(parts, top, stacks[forced], stacks)
    generic = Part(top, stacks["generic"])
    if not parts or (generic.tested and not any(part.tested for part in parts)):
        parts.append(generic)
    return parts


def _find_best_part(directory: Directory, stacks: Iterable[Stack]) -> Part | None:
    part = max((Part(directory, stack) for stack in stacks), key=lambda part: part.weight)
    return part if part.weight > 0 else None


def _adds_to(outer: Part, inner: Part) -> bool:
    if outer.tested:
        return inner.tested and inner.stack.family != outer.stack.family
    return inner.tested or inner.weight > outer.weight


def _list_candidates(top: Directory, stacks: Iterable[Stack]) -> list[Directory]:
    """The directories below the top that hold a manifest, outer ones first."""
    manifests = ",".join(sorted({manifest for stack in stacks for manifest in stack.manifests}))
    paths = dict.fromkeys(PurePosixPath(file).parent for file in top.find_files(f"**/{{{manifests}}}"))
    names = [
        str(path)
        for path in paths
        if 0 < len(path.parts) <= _DEPTH and not any(map(_AUXILIARY_NAMES.fullmatch, path.parts))
    ]
    ignored = _list_ignored(top, names) if names else []
    directories = [top / name for name in names if name not in ignored]
    return [directory for directory in directories if not _is_in_other_repository(directory)]


def _list_ignored(top: Directory, names: list[str]) -> list[str]:
    paths = join_nul(f"./{name}" for name in names)
    git = Git(top.path).run("check-ignore", "--no-index", "--stdin", "-z", input=paths)
    return [path.removeprefix("./") for path in os.fsdecode(git.stdout).split("\0")]


def _is_in_other_repository(directory: Directory) -> bool:
    return any(os.path.lexists(each.path / ".git") for each in [directory, *directory.parents[:-1]])


def _force_stack(parts: list[Part], top: Directory, stack: Stack, stacks: dict[str, Stack]) -> list[Part]:
    """Give the stack the directory that suits it best. Where none does, it joins the parts that were found."""
    base = stacks[stack.family]
    directories = [part.directory for part in sorted(parts, key=lambda part: part.stack.name != stack.name)]
    directory = next(
        (directory for directory in directories if Part(directory, base).weight or Part(directory, stack).weight), None
    )
    forced = Part(directory or top, stack)
    forced.match = (forced.weight, "chosen by name")
    return [forced, *(part for part in parts if part.directory is not directory)]
