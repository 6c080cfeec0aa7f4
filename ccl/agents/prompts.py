"""Renders prompts. A file of the same name in the project's .claude/ccl/prompts/ overrides the package's."""

import json
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ccl.errors import CclError
from ccl.event_log.events import Json
from ccl.project import TEMPLATES

if TYPE_CHECKING:
    from jinja2 import Template

OVERRIDES = ".claude/ccl/prompts"


def render_prompt(scaffold: Path, name: str, text: str = "") -> str:
    """Return the prompt `name` with `text` in it, which stays text whatever it holds."""
    from jinja2 import TemplateError

    try:
        return _compile_template(_read_source(scaffold, f"{name}.md")).render(text=text) + "\n"
    except TemplateError as error:
        raise CclError(
            f"{OVERRIDES}/{name}.md is not a valid Jinja template: {error}. Its variable is `text`."
        ) from error


def read_schema(scaffold: Path, role: str) -> Json:
    """Return the JSON Schema of the answer of `role`."""
    try:
        schema: Json = json.loads(_read_source(scaffold, f"{role}.schema.json"))
    except ValueError as error:
        raise CclError(f"{OVERRIDES}/{role}.schema.json is not valid JSON: {error}") from error
    return schema


def check_overrides(scaffold: Path) -> None:
    """Raise now the error that an override would cause in the middle of a run."""
    for path in (scaffold / OVERRIDES).glob("*"):
        if path.suffix == ".md":
            render_prompt(scaffold, path.stem)
        elif path.name.endswith(".schema.json"):
            read_schema(scaffold, path.name.removesuffix(".schema.json"))


def _read_source(scaffold: Path, name: str) -> str:
    override = scaffold / OVERRIDES / name
    return (override if override.is_file() else TEMPLATES / "prompts" / name).read_text("utf-8-sig", "replace")


@cache
def _compile_template(source: str) -> "Template":
    from jinja2 import StrictUndefined, Template  # a run imports Jinja while its baseline gates run

    template: Template = Template(source, undefined=StrictUndefined, keep_trailing_newline=True)
    return template
