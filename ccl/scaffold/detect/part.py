"""One stack applied to one directory."""

from collections.abc import Iterator
from functools import cached_property

from ccl.scaffold.detect import probes
from ccl.scaffold.detect.conditions import ALWAYS, evaluate_condition, expand_template
from ccl.scaffold.detect.directory import Directory, Fact
from ccl.scaffold.detect.stacks import Choices, Stack


class Part:
    """Answers the stack's conditions for the directory, each at most once."""

    def __init__(self, directory: Directory, stack: Stack) -> None:
        self.directory = directory
        self.stack = stack
        self._resolved_terms: dict[str, Fact | None] = {ALWAYS: Fact("")}

    @cached_property
    def match(self) -> tuple[int, str]:
        """How strongly the directory looks like the stack (0: not at all), and why."""
        matches = (
            (weight, fact.why) for when, weight in self.stack.detect.items() if (fact := self.evaluate_condition(when))
        )
        return next(matches, (0, ""))

    @property
    def weight(self) -> int:
        """The strength of the match."""
        return self.match[0]

    @property
    def tested(self) -> bool:
        """Whether there is a test command."""
        return self.resolve_term("test") is not None

    def evaluate_condition(self, condition: str) -> Fact | None:
        """The evidence for a condition, or None."""
        return evaluate_condition(condition, self.resolve_term)

    def expand_template(self, template: str) -> str:
        """A template with its placeholders filled in."""
        return expand_template(template, self.resolve_term)

    def choose_value(self, name: str) -> Fact:
        """A command or value: its first choice that holds. An empty one may still have a reason."""
        return next(self._select_choices(self.stack.values[name]), Fact(""))

    def collect_values(self, name: str) -> list[str]:
        """A list: all its choices that hold."""
        return [fact.value for fact in self._select_choices(self.stack.lists[name]) if fact.value]

    def resolve_term(self, term: str) -> Fact | None:
        """Answer a probe, the name of a fact or value, or `value=TEXT`."""
        if term not in self._resolved_terms:
            self._resolved_terms[term] = self._compute_term(term)
        return self._resolved_terms[term]

    def _compute_term(self, term: str) -> Fact | None:
        if term in self.stack.facts:
            return self.evaluate_condition(self.stack.facts[term])
        name, _, expected = term.partition("=")
        if name in self.stack.values:
            fact = self.choose_value(name)
            return fact if fact.value and expected in ("", fact.value) else None
        return probes.run_probe(self.directory, term)

    def _select_choices(self, choices: Choices) -> Iterator[Fact]:
        for condition, templates in choices:
            if fact := self.evaluate_condition(condition):
                yield from (Fact(fact.why, self.expand_template(template)) for template in templates)
