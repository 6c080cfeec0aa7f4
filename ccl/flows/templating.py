"""A flow's templates and expressions. What they insert is never itself read as a template."""

import re
from collections.abc import Mapping
from functools import cache
from textwrap import indent
from typing import Any

from jinja2 import StrictUndefined, Template, nodes
from jinja2.meta import find_undeclared_variables
from jinja2.sandbox import ImmutableSandboxedEnvironment

_PLACEHOLDER = re.compile(r"(?<!\$)(\\?)(\{\{ *([A-Za-z]\w*) *\}\})")


def format_value(value: Any) -> str:
    """Return a step's value as a prompt shows it."""
    if isinstance(value, dict):
        if list(value) == ["text"]:
            return format_value(value["text"])
        return "\n".join(
            _wrap_in_tag(key, format_value(field)) for key, field in value.items() if field not in (None, "")
        )
    if isinstance(value, list):
        has_tables = any(isinstance(item, dict) and list(item) != ["text"] for item in value)
        return (
            "\n\n".join(map(format_value, value))
            if has_tables
            else "\n".join(f"- {format_value(item)}" for item in value)
        )
    return "" if value is None else str(value)


def _wrap_in_tag(tag: str, text: str) -> str:
    return f"<{tag}>\n{text}\n</{tag}>" if "\n" in text else f"<{tag}>{text}</{tag}>"


class _Environment(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """A field called `items` or `values` is the field, not the method."""
        return obj[attribute] if isinstance(obj, dict) and attribute in obj else super().getattr(obj, attribute)


_JINJA = _Environment(undefined=StrictUndefined, finalize=format_value, trim_blocks=True, lstrip_blocks=True)
_JINJA.filters["quote"] = lambda value: indent(format_value(value), "> ", lambda line: True)


@cache
def _compile_template(template: str) -> Template:
    return _JINJA.from_string(template)


def render_template(template: str, scope: Mapping[str, Any]) -> str:
    """Fill in a Jinja template."""
    return _compile_template(template).render(scope).strip()


def evaluate_expression(expression: str, scope: Mapping[str, Any]) -> Any:
    """Return the value of a Jinja expression."""
    return _JINJA.compile_expression(expression, undefined_to_none=False)(scope)


def find_references(template: str) -> tuple[set[str], set[tuple[str, str]]]:
    """Return the names that `template` needs, and each `name.field` among them. May raise `TemplateSyntaxError`."""
    tree = _JINJA.parse(template)
    names = find_undeclared_variables(tree)
    fields = {(node.node.name, node.attr) for node in tree.find_all(nodes.Getattr) if isinstance(node.node, nodes.Name)}
    return names, {field for field in fields if field[0] in names}


def find_placeholders(text: str) -> set[str]:
    """Return the variables that `fill_placeholders` needs."""
    return {name for escape, _, name in _PLACEHOLDER.findall(text) if not escape}


def fill_placeholders(text: str, variables: Mapping[str, Any]) -> str:
    """Replace each plain `{{ name }}`. Agents' prompts often quote code, so all other braces are left alone."""
    return _PLACEHOLDER.sub(lambda match: match[2] if match[1] else format_value(variables[match[3]]), text)
