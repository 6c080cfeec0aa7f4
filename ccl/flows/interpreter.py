"""Runs a flow's steps. Code decides what comes next, so a resume replays it over the answers that are on record."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from jinja2 import TemplateError

from ccl.engine.policy import RunResult
from ccl.engine.scheduler import map_jobs
from ccl.errors import RunAborted
from ccl.event_log.events import Json
from ccl.event_log.state import RunState
from ccl.flows.chunks import Chunk
from ccl.flows.errors import suggest_name
from ccl.flows.preparation import PreparedFlow
from ccl.flows.record import Failure
from ccl.flows.roles import RoleAgent
from ccl.flows.runner import StepRunner
from ccl.flows.spec import MAX_COUNT, AgentStep, Call, Code, FanOut, Reduce, Repeat, Route, Step, walk_steps
from ccl.flows.templating import evaluate_expression, format_value, render_template
from ccl.flows.validation import CODE_FIELDS

Scope = dict[str, Any]  # the variables of a template
Result = TypeVar("Result")

_LISTED_FAILURE_COUNT = 5


class FlowInterpreter:
    """One pass over `flow`, in the run `state`. `values` has each step's latest value."""

    def __init__(self, state: RunState, flow: PreparedFlow, runner: StepRunner, chunks: list[Chunk]) -> None:
        self._state, self._flow, self._runner = state, flow, runner
        self.values: Scope = {}
        self.failures: list[Failure] = []
        agents = {
            role: [{"name": agent.name, "description": agent.description} for agent in agents]
            for role, agents in flow.assignment.items()
        }
        self._globals = flow.variables | {"prompt": flow.request.prompt, "agents": agents, "chunks": chunks}

    def execute_flow(self) -> RunResult:
        """Run every step, and return the answer. Raises `RunAborted` if there is none."""
        spec = self._flow.spec
        self._run_steps(spec.steps, "", {})
        last = next((value for step in spec.steps[::-1] if (value := self.values[step.name]) is not None), None)
        with _report_template_errors("result"):
            answer = render_template(spec.result, self._build_scope({})) if spec.result else format_value(last)
        if not self.failures:
            return RunResult("answered", "Every step finished.", answer)
        listed, others = self.failures[:_LISTED_FAILURE_COUNT], self.failures[_LISTED_FAILURE_COUNT:]
        remainder = [f"And {len(others)} more, which result.json lists."] * bool(others)
        return RunResult("partial", " ".join([*map(str, listed), *remainder]), answer)

    def _build_scope(self, local: Scope) -> Scope:
        failed = [failure.about or failure.step for failure in self.failures if failure.agent]
        gaps = f"These parts of the work failed. Say that your answer does not cover them:\n{format_value(failed)}"
        return self._globals | self.values | local | {"gaps": gaps if failed else ""}

    def _run_steps(self, steps: Sequence[Step], suffix: str, local: Scope) -> None:
        """`suffix` numbers the rounds that these steps are in, and so makes each call's name unique."""
        for step in steps:
            with _report_template_errors(f"Step {step.name}{suffix}"):
                has_no_agent = isinstance(step, AgentStep) and not self._flow.assignment[step.role]
                if has_no_agent or (step.when and not evaluate_expression(step.when, self._build_scope(local))):
                    self.values |= {inner.name: None for inner in walk_steps([step])}
                else:
                    self.values[step.name] = self._run_step(step, suffix, local)

    def _run_step(self, step: Step, suffix: str, local: Scope) -> Any:
        name, scope = step.name + suffix, self._build_scope(local)
        match step:
            case Call():
                return self._require_answer(self._call_agent(step, name, scope, step.fields))
            case Route():
                return self._run_route(step, name, scope)
            case FanOut():
                return self._run_fan_out(step, name, scope)
            case Reduce():
                return self._run_reduce(step, name, scope)
            case Repeat():
                return self._run_repeat(step, suffix, local)
            case Code():
                return self._run_code(step, name, scope)

    def _run_route(self, step: Route, name: str, scope: Scope) -> list[Json]:
        if not (agents := self._flow.assignment[step.to]):
            return []
        fields: Json = {"brief": {"type": "string", "minLength": 1}}
        choices = ""
        if len(agents) > 1:
            fields = {"agent": {"type": "string", "enum": [agent.name for agent in agents]}} | fields
            choices = "\n\nChoose from:\n" + format_value([f"{agent.name}: {agent.description}" for agent in agents])
        briefs = {
            "type": "array",
            "minItems": 1,
            "maxItems": self._get_limit(step.limit),
            "items": _build_schema(fields),
        }
        answer = self._require_answer(self._call_agent(step, name, scope, {"briefs": briefs}, choices))
        return [{"agent": agents[0].name} | brief for brief in answer["briefs"]]

    def _run_fan_out(self, step: FanOut, name: str, scope: Scope) -> list[Json]:
        def process_item(number: int, item: Any) -> Json | Failure:
            item_scope = scope | {"item": item}
            about = render_template(step.about, item_scope)
            answer = self._call_agent(step, f"{name}.{number}", item_scope, step.fields)
            if isinstance(answer, Failure):
                return replace(answer, about=about)
            has_choice = len(self._flow.assignment[step.role]) > 1
            return (
                ({"agent": self._choose_agent(step, item_scope).name} if has_choice else {}) | {"about": about} | answer
            )

        results = self._map_items(process_item, _evaluate_list(step.over, scope))
        failures = [result for result in results if isinstance(result, Failure)]
        self.failures += failures
        if failures and len(failures) == len(results):
            raise RunAborted("error", f"Every call of {name} failed. {failures[0]}")
        return [result for result in results if not isinstance(result, Failure)]

    def _run_reduce(self, step: Reduce, name: str, scope: Scope) -> Json:
        def reduce_batch(step_name: str, batch: list[Any], is_final: bool) -> Json:
            batch_scope = scope | {"batch": batch, "final": is_final}
            return self._require_answer(self._call_agent(step, step_name, batch_scope, step.fields))

        def reduce_level(level: int, number: int, batch: list[Any]) -> Any:
            return batch[0] if len(batch) == 1 else reduce_batch(f"{name}.{level}.{number}", batch, False)

        items, level = _evaluate_list(step.over, scope), 0
        while len(batches := _split_batches(items, self._get_limit(step.batch_kb) * 1000)) > 1:
            level += 1
            items = self._map_items(partial(reduce_level, level), batches)
        return reduce_batch(name, items, True)

    def _run_repeat(self, step: Repeat, suffix: str, local: Scope) -> list[Scope]:
        inner_names = [inner.name for inner in walk_steps(step.steps)]
        rounds: list[Scope] = []
        self.values |= dict.fromkeys(inner_names) | {step.name: rounds}
        limit, scope = self._get_limit(step.limit or MAX_COUNT), self._build_scope(local)
        bindings = [{"item": item} for item in _evaluate_list(step.over, scope)] if step.over else [{}] * limit
        for number, binding in enumerate(bindings[:limit], 1):
            local = local | binding | {"round": number}
            self._run_steps(step.steps, f"{suffix}.{number}", local)
            rounds.append(binding | {name: self.values[name] for name in inner_names})
            if step.until and evaluate_expression(step.until, self._build_scope(local)):
                return rounds
        if step.until:
            reason = render_template(step.about, self._build_scope(local)) or f"`{step.until}` never came true."
            self.failures.append(Failure(step.name + suffix, reason))
            if step.unmet == "stop":
                raise RunAborted("iterations", reason)
        return rounds

    def _run_code(self, step: Code, name: str, scope: Scope) -> Json:
        task = self._runner.code.run_code(name, render_template(step.prompt, scope), step.options)
        if task.exit_code != 0:
            raise RunAborted(task.outcome or "error", f"{name}: {task.reason}")
        # Delivery deletes the flow's branch once it has fast-forwarded the user's.
        return {field: getattr(task, field) for field in CODE_FIELDS} | {
            "branch": self._state.target_branch or task.branch
        }

    def _call_agent(self, step: AgentStep, name: str, scope: Scope, fields: Json, appendix: str = "") -> Json | Failure:
        agent, prompt = self._choose_agent(step, scope), render_template(step.prompt, scope) + appendix
        return self._runner.call_agent(name, agent, prompt, _build_schema(fields))

    def _choose_agent(self, step: AgentStep, scope: Scope) -> RoleAgent:
        agents = {agent.name: agent for agent in self._flow.assignment[step.role]}
        name = str(evaluate_expression(step.agent, scope)) if step.agent else next(iter(agents))
        if name not in agents:
            raise ValueError(f"{name} is not an agent of the role {step.role}.{suggest_name(name, agents)}")
        return agents[name]

    def _require_answer(self, answer: Json | Failure) -> Json:
        if isinstance(answer, Failure):
            self.failures.append(answer)
            raise RunAborted("error", str(answer))
        return answer

    def _get_limit(self, limit: int | str) -> int:
        return int(self._flow.variables[limit] if isinstance(limit, str) else limit)

    def _map_items(self, process: Callable[[int, Any], Result], items: Sequence[Any]) -> list[Result]:
        """`process` gets each item's number, from 1, and the item."""
        return map_jobs(self._state.config.jobs, lambda pair: process(*pair), list(enumerate(items, 1)))


@contextmanager
def _report_template_errors(location: str) -> Iterator[None]:
    """Some errors in a template show only with real values."""
    try:
        yield
    except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
        advice = "Correct that, and resume: finished steps are kept."
        raise RunAborted("error", f"{location}: {str(error).rstrip('.')}. {advice}") from error


def _build_schema(fields: Json) -> Json:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _evaluate_list(expression: str, scope: Scope) -> list[Any]:
    value = evaluate_expression(expression, scope)
    if isinstance(value, str | dict):
        raise TypeError(f"`{expression}` is not a list")
    items = list(value or [])
    if len(items) > MAX_COUNT:
        raise ValueError(f"`{expression}` has {len(items)} items, and the maximum is {MAX_COUNT}")
    return items


def _split_batches(items: Sequence[Any], batch_bytes: int) -> list[list[Any]]:
    """A batch takes two items however long they are, so that each level is smaller than the last."""
    batches: list[list[Any]] = []
    free_bytes = 0
    for item in items:
        length = len(format_value(item).encode(errors="replace"))
        if not batches or (length > free_bytes and len(batches[-1]) > 1):
            batches.append([])
            free_bytes = batch_bytes
        batches[-1].append(item)
        free_bytes -= length
    return batches
