"""Probes of a Python project: what it depends on, and how each installer gets the tools that the gates need."""

import re
import shlex

from ccl.scaffold.detect.directory import Directory, Fact
from ccl.scaffold.detect.documents import list_strings, read_value
from ccl.scaffold.detect.requirements import Source, read_sources

_RUNTIME_FILE = re.compile(
    r"(requirements|reqs)?[-_./]?(base|common|main|prod|production|requirements)?\.(txt|in)", re.I
)
_TESTS = re.compile(r"(.*[-_./])?test(s|ing)?([-_./]requirements)?(\.txt)?", re.I)
_DEVELOPMENT = re.compile(r"(.*[-_./])?(dev|develop|development|local)([-_./]requirements)?(\.txt)?", re.I)


def _list_runtime_sources(directory: Directory) -> list[Source]:
    """What the project needs in order to run. A requirements file says so only where no package metadata does."""
    found = directory.compute_once(read_sources)
    main = [source for source in found if source.kind == "main"]
    if main or read_value(directory, "pyproject.toml", "project", "dependencies") == []:
        return main
    files = _list_runtime_files(directory)
    # A compiled file also lists the dependencies' dependencies.
    return [source for source in files if source.file.endswith(".in")] or files


def _list_runtime_files(directory: Directory) -> list[Source]:
    return [
        source
        for source in directory.compute_once(read_sources)
        if source.kind == "file" and _RUNTIME_FILE.fullmatch(source.file)
    ]


def _find_evidence(directory: Directory, name: str, among: list[Source]) -> Fact | None:
    for source in among:
        if name in source.packages:
            location = f" ({source.kind} {source.name})" if source.kind in ("extra", "group") else ""
            return Fact(f"{directory.format_path(source.file)} requires {name}{location}")
    return None


def _probe_runtime_dependency(directory: Directory, name: str) -> Fact | None:
    return _find_evidence(directory, name, _list_runtime_sources(directory))


def _probe_dependency(directory: Directory, name: str) -> Fact | None:
    return _find_evidence(directory, name, _choose_sources(directory, name) + directory.compute_once(read_sources))


def _list_installable_sources(directory: Directory) -> list[Source]:
    """The lists that an installer can be told to use, those most likely to be meant for testing first."""
    found = [
        each
        for each in directory.compute_once(read_sources)
        if each.kind != "environment" and not each.file.endswith(".in")
    ]
    return sorted(found, key=lambda each: (not _TESTS.fullmatch(each.name), not _DEVELOPMENT.fullmatch(each.name)))


def _choose_sources(
    directory: Directory, names: str, kinds: tuple[str, ...] = ("main", "extra", "group", "file")
) -> list[Source]:
    """Few lists that together hold these packages. The name `tests` asks for the tests' own list."""
    found = [source for source in _list_installable_sources(directory) if source.kind in kinds]
    chosen = [source for source in found if source.kind == "main"]
    for name in names.split(","):
        if name == "tests":
            chosen += [source for source in found if _TESTS.fullmatch(source.name) and source not in chosen][:1]
        elif not any(name in source.packages for source in chosen):
            chosen += [source for source in found if name in source.packages][:1]
    return chosen


def _build_flags(chosen: list[Source], flags: dict[str, str]) -> list[str]:
    return [word for source in chosen if source.kind in flags for word in (flags[source.kind], source.name)]


def _probe_uv_options(directory: Directory, names: str) -> Fact:
    declared = read_value(directory, "pyproject.toml", "tool", "uv", "default-groups")
    defaults = ["dev"] if declared is None else list_strings(declared)
    groups = [
        each
        for each in directory.compute_once(read_sources)
        if each.kind == "group" and {each.name, "all"} & set(defaults)
    ]
    synced = {name for group in groups for name in group.packages}
    missing = ",".join(name for name in names.split(",") if name not in synced)
    requested = [
        each for each in _choose_sources(directory, missing, ("main", "extra", "group")) if set(each.packages) - synced
    ]
    return Fact("", shlex.join(_build_flags(requested, {"extra": "--extra", "group": "--group"})))


def _probe_poetry_options(directory: Directory, names: str) -> Fact:
    chosen = _choose_sources(directory, names, ("main", "extra", "group"))
    optional = ("pyproject.toml", "tool", "poetry", "group")
    requested = [
        each for each in chosen if each.kind == "extra" or read_value(directory, *optional, each.name, "optional")
    ]
    return Fact("", shlex.join(_build_flags(requested, {"extra": "--extras", "group": "--with"})))


def _probe_pip_options(directory: Directory, names: str) -> Fact | None:
    """Arguments of `pip install`: the project, its requirements, and these packages where it declares them."""
    chosen = _choose_sources(directory, names)
    needed = [
        source for source in _list_runtime_files(directory) if source.file.endswith(".txt") and source not in chosen
    ]
    # Of base.txt and production.txt, the tests need only the smaller.
    chosen += sorted(needed, key=lambda source: len(source.packages))[:1]
    if _probe_package(directory):
        extras = ",".join(source.name for source in chosen if source.kind == "extra")
        words = ["-e", f".[{extras}]" if extras else "."]
    else:
        words = [text for source in chosen if source.kind == "extra" for text in source.packages.values()]
    words += _build_flags(chosen, {"group": "--group", "file": "-r"}) + _list_unlisted_requirements(
        directory, names, chosen
    )
    return Fact("", shlex.join(words)) if words else None


def _list_unlisted_requirements(directory: Directory, names: str, chosen: list[Source]) -> list[str]:
    """What the tests need that only an environment or an uncompiled list names."""
    required: dict[str, str] = {}
    for source in directory.compute_once(read_sources):
        whole = source.kind == "environment" and (_TESTS.fullmatch(source.name) or "pytest" in source.packages)
        required |= {name: text for name, text in source.packages.items() if whole or name in names.split(",")}
    return [text for name, text in required.items() if not any(name in source.packages for source in chosen)]


def _probe_package(directory: Directory, _: str = "") -> Fact | None:
    """pip can install the project itself. An application with a bare `[project]` table often cannot be installed."""
    name = str(read_value(directory, "pyproject.toml", "project", "name") or "")
    module = re.sub(r"\W", "_", name).lower()
    built = directory.find_files("setup.py") or read_value(directory, "pyproject.toml", "build-system") is not None
    laid_out = name and (directory.find_files("src/*/__init__.py") or directory.find_files(f"{module}/__init__.py"))
    return Fact("pip can install the project") if built or laid_out else None


PROBES = {
    "requires": _probe_runtime_dependency,
    "python": _probe_dependency,
    "uv-options": _probe_uv_options,
    "poetry-options": _probe_poetry_options,
    "pip-package": _probe_package,
    "pip-options": _probe_pip_options,
}
