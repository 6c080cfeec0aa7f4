"""Renders the files of the scaffold from a profile."""

from collections.abc import Iterable
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from ccl import jsontext
from ccl.config.options import CONFIG_VERSION, build_json_schema
from ccl.path_lists import PROJECT_LISTS, STANDALONE_LISTS, read_builtin_list
from ccl.project import CONFIG, GATES, TEMPLATES
from ccl.scaffold.profile import Profile
from ccl.scaffold.wheel import WHEEL_PATH, build_wheel

# Text is merged with the user's edits. Bytes are generated, and tracked by digest.
Files = dict[str, str | bytes]

CONFIG_SCHEMA = ".claude/ccl/ccl.schema.json"

_STACK_KEYS = ("stack", "commands", "results", "coverage_reports", "bin_dirs", "source_dirs", "build_caches")
_NO_PRAGMA = "requirePragma: true\nparser: markdown\n"
# These tools obey the nearest config, so one in .claude/ keeps them off files that are not in the project's style.
_FORMATTER_OPT_OUTS = {
    "prettier": (".prettierrc", "# Skip every file here. The JSON parser would ignore requirePragma.\n" + _NO_PRAGMA),
    "biome": ("biome.json", '{ "root": false, "formatter": { "enabled": false } }\n'),
}
_JINJA = Environment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True)
_compile_template = cache(_JINJA.from_string)


def render_files(root: Path, profile: Profile, model: str | None, scripts: str) -> Files:
    """Return every whole file by its path, with the loop in the directory `scripts`."""
    files: Files = {
        **_render_directory("project", profile, scripts),
        **{f".claude/rules/{name}": text for name, text in profile.rules.items()},
        CONFIG: jsontext.dump(_build_config(profile, model)),
        CONFIG_SCHEMA: jsontext.dump(build_json_schema()).encode(),
        ".claude/ccl/stack.json": jsontext.dump({key: getattr(profile, key) for key in _STACK_KEYS}),
        WHEEL_PATH: build_wheel(root),
    }
    for list_name in {*STANDALONE_LISTS, *profile.paths}:
        files[f"{PROJECT_LISTS}/{list_name}"] = render_path_list(list_name, profile.paths.get(list_name, []))
    for tool, (name, text) in _FORMATTER_OPT_OUTS.items():
        if any(tool in formatter.command for formatter in profile.formatters):
            files[f".claude/{name}"] = text
    return files


def render_sections(profile: Profile, scripts: str) -> dict[str, str]:
    """Return ccl's section of each file that it shares with the user."""
    return _render_directory("sections", profile, scripts)


def render_path_list(name: str, patterns: Iterable[str]) -> str:
    """Return a project's file of the path list `name`, which adds `patterns` to the built-in ones."""
    header = f"# Added to ccl's built-in list of {name}, in .gitignore syntax. `!PATTERN` removes a built-in pattern.\n"
    start = read_builtin_list(name) if name in STANDALONE_LISTS else header
    return start + "".join(f"{pattern}\n" for pattern in patterns)


def _build_config(profile: Profile, model: str | None) -> dict[str, Any]:
    return {
        "$schema": "./ccl.schema.json",
        "version": CONFIG_VERSION,
        **({"model": model} if model else {}),  # else the model in the user's own ccl.json applies
        "gates": {gate: getattr(profile, gate) for gate in GATES},
        "setup": profile.setup,
        "formatters": [asdict(formatter) for formatter in profile.formatters],
    }


def _render_directory(name: str, profile: Profile, scripts: str) -> dict[str, str]:
    directory = TEMPLATES / name
    templates = {path.relative_to(directory).as_posix(): path for path in directory.rglob("*") if path.is_file()}
    return {
        _relocate_script(name.removesuffix(".jinja"), scripts): _render_template(path, profile, f"{scripts}/loop.sh")
        for name, path in templates.items()
    }


def _render_template(path: Path, profile: Profile, script: str) -> str:
    text = path.read_text("utf-8")
    return _compile_template(text).render(profile=profile, script=script) if path.suffix == ".jinja" else text


def _relocate_script(path: str, scripts: str) -> str:
    return scripts + path.removeprefix("scripts") if path.startswith("scripts/") else path
