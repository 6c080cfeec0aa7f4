"""The small language of stack files: conditions such as `a and not b or c`, and `{placeholders}`."""

import re
from collections.abc import Callable

from ccl.scaffold.detect.directory import Fact

TermResolver = Callable[[str], Fact | None]

ALWAYS = "always"
# `${x}` and `{{.X}}` belong to the command itself.
_PLACEHOLDER = re.compile(r"(?<![${])\{([a-z][\w-]*(?::(?:[^{}]|\{[^{}]*\})*)?)\}")


def evaluate_condition(condition: str, resolve_term: TermResolver) -> Fact | None:
    """The evidence for the first alternative that holds, or None."""
    for alternative in _split_alternatives(condition):
        evidence = []
        for signed_term in alternative:
            term = signed_term.removeprefix("not ")
            fact = resolve_term(term)
            if (fact is None) == (term == signed_term):
                break
            evidence += fact.why.split("; ") if fact and fact.why else []
        else:
            return Fact("; ".join(dict.fromkeys(evidence)))
    return None


def expand_template(template: str, resolve_term: TermResolver) -> str:
    """Fill in the placeholders. An empty one takes the space beside it along."""
    gap = "\0"
    text = _PLACEHOLDER.sub(lambda match: (resolve_term(match[1]) or Fact("")).value or gap, template)
    return re.sub(f"^(?:{gap} ?)+| ?{gap}", "", text)


def list_terms(condition: str) -> list[str]:
    """What a condition asks."""
    return [term.removeprefix("not ") for alternative in _split_alternatives(condition) for term in alternative]


def list_placeholders(template: str) -> list[str]:
    """What a template asks."""
    return _PLACEHOLDER.findall(template)


def _split_alternatives(condition: str) -> list[list[str]]:
    return [alternative.split(" and ") for alternative in " ".join(condition.split()).split(" or ")]
