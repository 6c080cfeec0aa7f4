"""Finds what would go wrong in a flow's steps, before any call is paid for."""

from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import TemplateSyntaxError

from ccl.flows.errors import suggest_name
from ccl.flows.spec import (
    MAX_COUNT,
    AgentStep,
    Call,
    Code,
    FanOut,
    FieldsStep,
    FlowSpec,
    Reduce,
    Repeat,
    Route,
    Step,
    walk_steps,
)
from ccl.flows.templating import find_references

CODE_FIELDS = ("outcome", "reason", "branch", "files")
_GLOBAL_NAMES = {"prompt", "agents", "chunks", "gaps"}
_LOCAL_NAMES = {"item", "round", "batch", "final"}


class FlowValidator:
    """`variable_uses` has each variable that the steps use, with the location of a use."""

    def __init__(self, spec: FlowSpec, variables: Mapping[str, Any]) -> None:
        self.spec, self.variables = spec, variables
        self.steps = {step.name: step for step in walk_steps(spec.steps)}
        self.errors: list[str] = []
        self.variable_uses: dict[str, str] = {}
        self.reads_files = False
        self._check_names()
        self._check_template("result", spec.result, self._check_steps(spec.steps, _GLOBAL_NAMES))
        if self.reads_files:
            self._check_limit("chunks", "chunk_kb")

    def _check_names(self) -> None:
        names = [*_GLOBAL_NAMES, *_LOCAL_NAMES, *self.spec.vars, *(step.name for step in walk_steps(self.spec.steps))]
        for name in sorted({name for name in names if names.count(name) > 1}):
            self.errors.append(f"the name {name} is taken twice, among steps, variables and built-in names.")
        agent_steps = [step for step in self.steps.values() if isinstance(step, AgentStep)]
        used = {step.role for step in agent_steps} | {step.to for step in agent_steps if isinstance(step, Route)}
        for role in sorted(self.spec.roles.keys() - used):
            self.errors.append(f"roles.{role}: no step has this role.{suggest_name(role, used)}")

    def _check_steps(self, steps: Sequence[Step], known: set[str]) -> set[str]:
        """Check steps in order. Returns the names that are known after them."""
        for step in steps:
            self._check_expression(f"step {step.name}.when", step.when, known)
            if isinstance(step, FanOut | Reduce | Repeat):
                self._check_expression(f"step {step.name}.over", step.over, known)
            if isinstance(step, Repeat):
                self._check_repeat(step, known)
            elif isinstance(step, Code):
                self._check_template(f"step {step.name}.prompt", step.prompt, known)
            else:
                self._check_agent_step(step, known)
            known = known | {inner.name for inner in walk_steps([step])}
        return known

    def _check_repeat(self, step: Repeat, known: set[str]) -> None:
        location = f"step {step.name}"
        inside = known | {inner.name for inner in walk_steps([step])} | {"round"} | ({"item"} if step.over else set())
        if not (step.over or step.limit):
            self.errors.append(f"{location}: needs `limit` or `over`, so that it ends.")
        self._check_limit(f"{location}.limit", step.limit)
        self._check_expression(f"{location}.until", step.until, inside)
        self._check_template(f"{location}.about", step.about, inside)
        self._check_steps(step.steps, inside)

    def _check_agent_step(self, step: AgentStep, known: set[str]) -> None:
        location = f"step {step.name}"
        if isinstance(step, FanOut):
            known = known | {"item"}
            self._check_template(f"{location}.about", step.about, known)
        elif isinstance(step, Reduce):
            known = known | {"batch", "final"}
            self._check_limit(f"{location}.batch_kb", step.batch_kb)
        elif isinstance(step, Route):
            self._check_role(f"{location}.to", step.to)
            self._check_limit(f"{location}.limit", step.limit)
        if (
            self._check_role(f"{location}.role", step.role)
            and self.spec.roles[step.role].count == "many"
            and not step.agent
        ):
            self.errors.append(f'{location}: {step.role} can have many agents. Say which, as in agent = "item.name".')
        self._check_expression(f"{location}.agent", step.agent, known)
        self._check_template(f"{location}.prompt", step.prompt, known)

    def _check_role(self, location: str, role: str) -> bool:
        if role not in self.spec.roles:
            self.errors.append(f"{location}: there is no role {role}.{suggest_name(role, self.spec.roles)}")
        return role in self.spec.roles

    def _check_limit(self, location: str, limit: int | str | None) -> None:
        if isinstance(limit, str):
            self.variable_uses.setdefault(limit, location)
            value = str(self.variables.get(limit, 1))
            if not (value.isdecimal() and 0 < int(value[:9]) <= MAX_COUNT):
                self.errors.append(f"{limit} must be a whole number from 1 to {MAX_COUNT}, not {value}.")

    def _check_expression(self, location: str, expression: str | None, known: set[str]) -> None:
        if expression and "{{" in expression:
            self.errors.append(f"{location}: is an expression, so leave out the braces.")
        elif expression:
            self._check_template(location, f"{{{{ {expression} }}}}", known)

    def _check_template(self, location: str, template: str | None, known: set[str]) -> None:
        try:
            names, fields = find_references(template or "")
        except TemplateSyntaxError as error:
            self.errors.append(f"{location}, line {error.lineno}: {error.message}")
            return
        self.reads_files |= "chunks" in names
        for name in sorted(names - known):
            if name in self.steps or name in _LOCAL_NAMES:
                self.errors.append(f"{location}: {name} has no value at this point.")
            else:
                self.variable_uses.setdefault(name, location)
        for name, field in sorted(fields):
            if (choices := self._list_fields(name)) and field not in choices:
                self.errors.append(f"{location}: {name} has no {field}.{suggest_name(field, choices)}")

    def _list_fields(self, name: str) -> Sequence[str]:
        step = self.steps.get(name)
        if isinstance(step, FieldsStep):
            return list(step.fields) if isinstance(step, Call | Reduce) else ()
        return CODE_FIELDS if isinstance(step, Code) else list(self.spec.roles) if name == "agents" else ()
