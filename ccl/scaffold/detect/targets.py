"""Probes of Make, CMake and Rake files."""

import re

from ccl.scaffold.detect.directory import Directory, Fact

_RULE = re.compile(
    r"^([^\s:=#][^:=#\n]*)::?(?![:=])([^#\n]*).*((?:\n(?:\t.*|#.*|if.*|else.*|endif.*|$))*)", re.MULTILINE
)
_IDLE = re.compile(r"(echo|printf|true|false|exit|:)(\s[^&|;]*)?|#.*|(ifn?(eq|def)|else|endif)\b.*|")
_UNSUITABLE = re.compile(r"\b(docker|docker-compose|podman|kubectl|sudo|ssh)\b|--(fix|write|watch)\b")
_RAKE_TASK = re.compile(
    r"""^\s*(?:task[ (]+[:"']?(\w+)|\S*(Test|Rake)Task\.(?:new|create)(?:[ (]+[:"']?(?!do)(\w+))?)""", re.M
)


def _probe_make(directory: Directory, names: str) -> Fact | None:
    """The first of these targets that does something, and needs no more than this checkout."""
    for file in directory.find_files("{GNUmakefile,Makefile}")[:1]:
        rules = directory.parse_file(file, _parse_rules) or {}
        for name in names.split(","):
            recipe = _expand_recipe(rules, name, set()) if name in rules else []
            if not all(map(_IDLE.fullmatch, recipe)) and not any(map(_UNSUITABLE.search, recipe)):
                return Fact(f"{directory.format_path(file)} has a {name} target", name)
    return None


def _parse_rules(text: str) -> dict[str, tuple[list[str], list[str]]]:
    """Each target's prerequisites and recipe."""
    rules: dict[str, tuple[list[str], list[str]]] = {}
    for targets, rest, body in _RULE.findall(text.replace("\\\n", " ")):
        needs, _, inline = rest.partition(";")
        for target in targets.split() if "=" not in needs else []:
            prerequisites, recipe = rules.setdefault(target, ([], []))
            prerequisites += needs.split()
            recipe += [line.strip().lstrip("@+-") for line in [inline, *body.splitlines()]]
    return rules


def _expand_recipe(rules: dict[str, tuple[list[str], list[str]]], target: str, seen: set[str]) -> list[str]:
    if target not in rules:
        return [target]  # a variable or a pattern rule stands behind it
    seen.add(target)
    needs, recipe = rules[target]
    return recipe + [line for need in needs if need not in seen for line in _expand_recipe(rules, need, seen)]


def _parse_cmake_commands(text: str) -> list[tuple[str, list[str]]]:
    code = re.sub(r'"(?:\\.|[^"\\])*"|#\[\[(?s:.*?)\]\]|#.*', " ", text)
    return [(name.lower(), arguments.split()) for name, arguments in re.findall(r"(\w+)\s*\(([^()]*)", code)]


def _probe_ctest(directory: Directory, _: str) -> Fact | None:
    """CMake registers tests. The value switches on the options that build them."""
    commands = directory.parse_file("CMakeLists.txt", _parse_cmake_commands) or []
    if not any(name == "enable_testing" or (name, arguments) == ("include", ["CTest"]) for name, arguments in commands):
        return None
    options = [arguments[0] for name, arguments in commands if name == "option" and arguments[-1:] not in ([], ["ON"])]
    test_option = re.compile(r"([A-Z\d]+_)??((BUILD|ENABLE|WITH)_)?(UNIT_?)?TEST(S|ING)?", re.IGNORECASE)
    flags = [
        f"-D{name}=ON" for name in options if test_option.fullmatch(name) and not re.match("NO_|SKIP|DISABLE", name)
    ]
    return Fact(f"{directory.format_path('CMakeLists.txt')} enables testing", " ".join(flags))


def _probe_rake(directory: Directory, names: str) -> Fact | None:
    """The first of these tasks that the Rakefile defines."""
    for file in directory.find_files("Rakefile{,.rb}"):
        text = directory.read_text(file)
        tasks = {
            task or named or ("test" if kind == "Test" else "spec") for task, kind, named in _RAKE_TASK.findall(text)
        }
        for name in names.split(","):
            if name in tasks:
                return Fact(f"{directory.format_path(file)} has a {name} task", name)
    return None


PROBES = {"make": _probe_make, "ctest": _probe_ctest, "rake": _probe_rake}
