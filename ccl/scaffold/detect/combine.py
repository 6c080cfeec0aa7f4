"""Join what each part says into one profile, whose commands and paths start at the top of the repository."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator

from ccl.scaffold.detect.directory import quote_path
from ccl.scaffold.detect.part import Part
from ccl.scaffold.detect.stacks import PATHS
from ccl.scaffold.profile import Formatter, Profile


def combine_parts(parts: list[Part]) -> Profile:
    """The profile of a repository with these parts."""
    return Profile(
        stack=parts[0].stack.name,
        build=_join_until_failure(_list_commands(parts, "build")),
        lint=_join_until_failure(_list_commands(parts, "lint")),
        test=_join_without_short_circuit(_list_commands(parts, "test")),
        coverage=_join_without_short_circuit(_list_commands(parts, "coverage")),
        setup=_join_until_failure(_list_commands(parts, "setup")),
        stop_check=_join_until_failure(_list_commands(parts, "stop_check")),
        formatters=[formatter for part in parts for formatter in _list_formatters(part)],
        commands=_collect_unique(parts, "commands"),
        results=_collect_unique(parts, "results"),
        coverage_reports=_remove_duplicates(
            posixpath.join(_escape_glob(module), report)
            for part in parts
            if part.resolve_term("coverage")
            for report in part.collect_values("coverage_reports")
            for module in _list_modules(part)
        ),
        bin_dirs=_remove_duplicates(directory for part in parts for directory in _list_bin_dirs(part)),
        source_dirs=_remove_duplicates(
            _join_path(part, name) for part in parts for name in part.collect_values("source_dirs")
        ),
        build_caches=_remove_duplicates(
            _join_path(part, name) for part in parts for name in part.collect_values("build_caches")
        ),
        paths={
            key: found
            for key in PATHS
            if (found := _remove_duplicates(each for part in parts for each in _list_patterns(part, key)))
        },
        rules=_render_rules(parts),
        review_focus=_collect_unique(parts, "review_focus"),
        reasons=list(_list_reasons(parts)),  # last, when every file has been read
    )


def _list_commands(parts: list[Part], name: str) -> list[str]:
    commands = []
    for part in parts:
        if command := part.choose_value(name).value:
            own = part.collect_values("bin_dirs")
            if any(other is not part and set(own) & set(other.collect_values("bin_dirs")) for other in parts):
                # One PATH cannot serve two virtual environments.
                path = "".join(f'"$PWD"/{quote_path(directory)}:' for directory in own)
                command = f'export PATH={path}"$PATH" && {command}'
            elif part.directory.name == ".":
                commands.append(f"({command})" if command.startswith("cd ") else command)
                continue
            commands.append(f"(cd {quote_path(part.directory.name)} && {command})")
    return commands


def _join_until_failure(commands: list[str]) -> str | None:
    return " && ".join(commands) or None


def _join_without_short_circuit(commands: list[str]) -> str | None:
    """Runs every command, and fails if any did."""
    if len(commands) < 2:
        return _join_until_failure(commands)
    return "failed=0; " + "".join(f"{command} || failed=1; " for command in commands) + "[ $failed = 0 ]"


def _list_formatters(part: Part) -> list[Formatter]:
    entries = [entry for entry in part.stack.formatters if part.evaluate_condition(entry.when)]
    return [Formatter(entry.files, part.expand_template(entry.command), part.directory.name) for entry in entries]


def _list_bin_dirs(part: Part) -> list[str]:
    """The part's own, then the same at the top, where a workspace or a shared environment keeps them."""
    names = part.collect_values("bin_dirs")
    return [_join_path(part, name) for name in names] + names


def _list_modules(part: Part) -> list[str]:
    """The part's directory and its modules', as prefixes: empty for the top of the repository."""
    files = [file for glob in part.collect_values("modules") for file in part.directory.find_files(glob)]
    return _remove_duplicates(posixpath.dirname(part.directory.format_path(file)) for file in ["", *files])


def _list_patterns(part: Part, key: str) -> Iterator[str]:
    for pattern in part.collect_values(key):
        if pattern.startswith("/"):
            yield from (posixpath.join("/", _escape_glob(module), pattern[1:]) for module in _list_modules(part))
        else:
            yield pattern


def _render_rules(parts: list[Part]) -> dict[str, str]:
    """Each rule once, for the files of all the parts that have it."""
    texts: dict[str, str] = {}
    globs: dict[str, list[str]] = {}
    for part in parts:
        for rule in part.stack.rules:
            if part.evaluate_condition(rule.when):
                texts[rule.name] = rule.text.strip()
                directory = _escape_glob(part.directory.format_path(""))
                globs.setdefault(rule.name, []).extend(directory + glob for glob in rule.paths)
    listed = {
        name: "".join(f"  - {json.dumps(glob, ensure_ascii=False)}\n" for glob in _remove_duplicates(globs[name]))
        for name in texts
    }
    return {f"{name}.md": f"---\npaths:\n{listed[name]}---\n{text}\n" for name, text in texts.items()}


def _list_reasons(parts: list[Part]) -> Iterator[str]:
    for part in parts:
        location = "" if part.directory.name == "." else f" in {part.directory.name}"
        yield f"{part.stack.name}{location}: {part.match[1] or 'no other stack has a test command here'}"
        test = part.choose_value("test")
        if test.why or not test.value:
            reason = test.why or "found no test runner or test files"
            yield f"{'tests' if test.value else 'no tests'}{location}: {reason}"
        if (manager := part.stack.values.get("manager") and part.resolve_term("manager")) and manager.why:
            yield f"{manager.value}{location}: {manager.why}"
    yield from (f"{file} cannot be read and was left out: {why}" for file, why in parts[0].directory.problems.items())


def _collect_unique(parts: list[Part], name: str) -> list[str]:
    return _remove_duplicates(text for part in parts for text in part.collect_values(name))


def _join_path(part: Part, name: str) -> str:
    return posixpath.normpath(part.directory.format_path(name))


def _escape_glob(name: str) -> str:
    """A directory's name as a glob that matches only itself."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", name)


def _remove_duplicates(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))
