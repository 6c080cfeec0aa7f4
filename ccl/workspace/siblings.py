"""Finds the path dependencies outside a project, such as `../shared-lib`. A workspace has copies at the same paths."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ccl.workspace.filesystem import list_directory

_MANIFEST = re.compile(
    r"""(^|/)(
        go\.(mod|work) | Cargo\.toml | pyproject\.toml | setup\.py | Pipfile | [^/]*requirements[^/]*\.txt | Gemfile
        | (package|composer)\.json | pnpm-workspace\.yaml | pom\.xml | (build|settings)\.gradle(\.kts)?
    )$""",
    re.VERBOSE,
)
# Between quotes, a path may contain spaces.
_PARENT_PATH = re.compile(r"""(?<=["':])\.\./[^"'\n]+(?=["'])|(?<![\w.])\.\./[\w.@+/-]+""")
_PACKAGE_SUFFIXES = (".whl", ".tgz", ".gz", ".zip", ".jar")


def find_siblings(root: Path, paths: Iterable[str]) -> list[str]:
    """Return the projects and packages outside `root` that the manifests among `paths` need, relative to `root`."""
    found: set[Path] = set()
    manifests = [root / path for path in paths if _MANIFEST.search(path)]
    while manifests:
        for target in set(_list_dependencies(manifests.pop())) - found:
            if not target.is_relative_to(root) and not root.is_relative_to(target):
                found |= {target, project := _find_repository(target, root)}
                manifests += {*_list_manifests(target), *_list_manifests(project)}
    return sorted(os.path.relpath(path, root) for path in found if found.isdisjoint(path.parents))


def _list_dependencies(manifest: Path) -> Iterator[Path]:
    """A script in a manifest may name any directory, so only one with a manifest of its own counts."""
    with suppress(OSError):
        for name in _PARENT_PATH.findall(manifest.read_text("utf-8", "replace")):
            target = Path(os.path.normpath(manifest.parent / name))
            directory = target.parent if _MANIFEST.search(target.name) else target
            if _list_manifests(directory) or (target.suffix in _PACKAGE_SUFFIXES and target.is_file()):
                yield directory


def _list_manifests(directory: Path) -> list[Path]:
    return [Path(entry.path) for entry in list_directory(directory) if _MANIFEST.search(entry.name)]


def _find_repository(target: Path, root: Path) -> Path:
    """Return the top of the repository of the directory `target`, as a member may inherit settings from there."""
    parents = (path for path in (target, *target.parents) if target.is_dir() and not root.is_relative_to(path))
    return next((path for path in parents if (path / ".git").exists()), target)
