"""The prompts and answer schemas of plans, in templates/plans/."""

import json

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ccl.event_log.events import Json
from ccl.project import TEMPLATES

_DIRECTORY = TEMPLATES / "plans"
_JINJA = Environment(
    loader=FileSystemLoader(_DIRECTORY), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)


def render_prompt(name: str, /, **variables: object) -> str:
    """Return the prompt `name` with `variables` in it."""
    return _JINJA.get_template(f"{name}.md").render(variables).strip()


def read_schema(name: str) -> Json:
    """Return the JSON Schema of the answer to the prompt `name`."""
    schema: Json = json.loads((_DIRECTORY / f"{name}.schema.json").read_bytes())
    return schema
