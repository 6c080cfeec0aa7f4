"""Every list of dependencies that a Python project declares, whichever file holds it."""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from ccl.scaffold.detect.directory import Directory
from ccl.scaffold.detect.documents import coerce_table, list_strings, read_value

Kind = Literal["main", "extra", "group", "file", "environment"]

_NAME = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:$|[\[(<>=!~;@#,\\]|--)")
_INCLUDE = re.compile(r"\s*(?:-r|--requirement)[\s=]*([^\s/]\S*)")
_FACTORS = re.compile(r"[\w{},!. -]+:\s")  # for only some of tox's environments
_FILES = ("{*requirements*,reqs*}.{txt,in}", "{requirements,reqs}*/*.{txt,in}", "test*/*requirements*.txt")


class Source(NamedTuple):
    """One list of dependencies. An `environment` belongs to a tool, such as tox, and no installer reads it."""

    kind: Kind
    name: str
    file: str
    packages: dict[str, str]  # each package's normalised name, and its requirement as written


def read_sources(directory: Directory) -> list[Source]:
    """The lists of a directory that hold anything."""
    readers = (
        _read_pyproject,
        _read_poetry,
        _read_setuptools,
        _read_pipfile,
        _read_requirement_files,
        _read_environments,
    )
    return [source for read in readers for source in read(directory) if source.packages]


def _index_requirements(requirements: Iterable[str]) -> dict[str, str]:
    matches = filter(None, map(_NAME.match, requirements))
    return {re.sub(r"[-_.]+", "-", match[1]).lower(): match.string.split(" #")[0].strip() for match in matches}


def _build_sources(kind: Kind, file: str, lists: Any) -> Iterator[Source]:
    return (
        Source(kind, name, file, _index_requirements(list_strings(entries)))
        for name, entries in coerce_table(lists).items()
    )


def _read_pyproject(directory: Directory) -> Iterator[Source]:
    file = "pyproject.toml"
    yield from _build_sources("main", file, {"": read_value(directory, file, "project", "dependencies")})
    yield from _build_sources("extra", file, read_value(directory, file, "project", "optional-dependencies"))
    yield from _build_sources("group", file, {"dev": read_value(directory, file, "tool", "uv", "dev-dependencies")})
    yield from _build_sources("group", file, read_value(directory, file, "tool", "pdm", "dev-dependencies"))
    groups = coerce_table(read_value(directory, file, "dependency-groups"))
    yield from _build_sources("group", file, {name: _expand_group(groups, name) for name in groups})


def _expand_group(groups: dict[str, Any], name: str) -> list[str]:
    entries = groups.get(name)
    rest = {other: value for other, value in groups.items() if other != name}
    included = [str(coerce_table(entry).get("include-group")) for entry in entries] if isinstance(entries, list) else []
    return list_strings(entries) + [entry for other in included for entry in _expand_group(rest, other)]


def _read_poetry(directory: Directory) -> Iterator[Source]:
    file = "pyproject.toml"
    poetry = coerce_table(read_value(directory, file, "tool", "poetry"))
    needed = [
        name
        for name, spec in coerce_table(poetry.get("dependencies")).items()
        if not coerce_table(spec).get("optional")
    ]
    groups = {
        name: coerce_table(group).get("dependencies") for name, group in coerce_table(poetry.get("group")).items()
    }
    yield from _build_sources("main", file, {"": needed})
    yield from _build_sources("extra", file, poetry.get("extras"))
    yield from _build_sources("group", file, groups)
    yield from _build_sources("environment", file, {"dev": poetry.get("dev-dependencies")})


def _read_setuptools(directory: Directory) -> Iterator[Source]:
    script = directory.parse_file("setup.py", _parse_setup_arguments) or {}
    config = coerce_table(read_value(directory, "setup.cfg", "options"))
    for file, options in (("setup.py", script), ("setup.cfg", config)):
        yield from _build_sources("main", file, {"": options.get("install_requires")})
        yield from _build_sources("environment", file, {"test": options.get("tests_require")})
    yield from _build_sources("extra", "setup.py", script.get("extras_require"))
    yield from _build_sources("extra", "setup.cfg", read_value(directory, "setup.cfg", "options.extras_require"))


def _parse_setup_arguments(text: str) -> dict[str, Any]:
    """The keyword arguments in setup.py, as far as literals and plain variables give them."""
    with warnings.catch_warnings(action="ignore"):
        nodes = list(ast.walk(ast.parse(text, "setup.py")))
    assignments = [node for node in nodes if isinstance(node, ast.Assign)]
    variables = {name.id: node.value for node in assignments for name in node.targets if isinstance(name, ast.Name)}
    keywords = ("install_requires", "tests_require", "extras_require")
    return {
        n.arg: _evaluate_literal(n.value, variables) for n in nodes if isinstance(n, ast.keyword) and n.arg in keywords
    }


def _evaluate_literal(node: ast.expr | None, variables: dict[str, ast.expr]) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name) if name in variables:
            return _evaluate_literal(
                variables[name], {other: value for other, value in variables.items() if other != name}
            )
        case ast.List(items) | ast.Tuple(items):
            return [text for item in items for text in list_strings(_evaluate_literal(item, variables))]
        case ast.BinOp(left, ast.Add(), right):
            return list_strings(_evaluate_literal(left, variables)) + list_strings(_evaluate_literal(right, variables))
        case ast.Dict(keys, values):
            return {
                str(_evaluate_literal(k, variables)): _evaluate_literal(v, variables)
                for k, v in zip(keys, values, strict=True)
            }
        case ast.Call(ast.Name("dict"), _, keywords):
            return {str(keyword.arg): _evaluate_literal(keyword.value, variables) for keyword in keywords}
    return None


def _read_pipfile(directory: Directory) -> Iterator[Source]:
    yield from _build_sources("main", "Pipfile", {"": read_value(directory, "Pipfile", "packages")})
    yield from _build_sources("group", "Pipfile", {"dev": read_value(directory, "Pipfile", "dev-packages")})


def _read_requirement_files(directory: Directory) -> Iterator[Source]:
    for file in (file for glob in _FILES for file in directory.find_files(glob)):
        yield Source("file", file, file, _index_requirements(_read_lines(directory, file, set())))


def _read_lines(directory: Directory, file: str, seen: set[str]) -> Iterator[str]:
    """The lines of a requirements file, and of those that it includes."""
    seen.add(file)
    for line in directory.read_text(file).splitlines():
        if not (include := _INCLUDE.match(line)):
            yield line
        elif (other := posixpath.normpath(posixpath.join(posixpath.dirname(file), include[1]))) not in seen:
            yield from _read_lines(directory, other, seen)


def _read_environments(directory: Directory) -> Iterator[Source]:
    lines = [
        line for line in list_strings(read_value(directory, "tox.ini", "testenv", "deps")) if not _FACTORS.match(line)
    ]
    files = [include[1] for line in lines if (include := _INCLUDE.match(line.replace("{toxinidir}/", "")))]
    included = [line.rstrip("\\") for file in files for line in _read_lines(directory, file, set())]
    yield from _build_sources("environment", "tox.ini", {"test": lines + included})
    hatch = coerce_table(read_value(directory, "pyproject.toml", "tool", "hatch", "envs"))
    yield from _build_sources(
        "environment", "pyproject.toml", {name: coerce_table(env).get("dependencies") for name, env in hatch.items()}
    )
