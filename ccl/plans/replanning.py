"""The supervisor splits or rewrites a task that failed."""

from itertools import count

from ccl.agents.request import AgentRequest
from ccl.config.options import Config
from ccl.config.plans import Plan, Task, escape_directives, flatten_text, join_paragraphs
from ccl.engine.calls import get_role_settings
from ccl.engine.steps import Steps
from ccl.event_log.events import Json
from ccl.event_log.records import REPORT_FILE
from ccl.plans.prompts import read_schema, render_prompt

_MAX_REPLACEMENTS = 5
_MAX_REPORT_LENGTH = 20_000


def replace_task(steps: Steps, config: Config, plan: Plan, task: Task) -> list[Task]:
    """Replace `task` in `plan` by the chain of tasks that the supervisor gives, if any. Returns that chain."""
    report = (steps.directory / task.id / REPORT_FILE).read_text("utf-8")[:_MAX_REPORT_LENGTH]
    request = AgentRequest(
        role="supervisor",
        settings=get_role_settings(config, "supervisor"),
        prompt=render_prompt("split", task=task.markdown(), report=report),
        schema=read_schema("split"),
    )
    answer = steps.call_agent(f"{task.id}+split", request).value or {}
    if not (replacements := answer.get("replacements", [])[:_MAX_REPLACEMENTS]):
        return []
    chain, index = _build_chain(task, replacements, _find_free_prefix(plan, task)), plan.tasks.index(task)
    plan.tasks[index : index + 1] = chain
    for other in plan.tasks:
        other.depends_on = [chain[-1].id if name == task.id else name for name in other.depends_on]
    return chain


def _build_chain(task: Task, replacements: list[Json], id_prefix: str) -> list[Task]:
    """The new tasks have no authority of their own, and the last must meet the text and the checks of `task`."""
    chain: list[Task] = []
    for number, entry in enumerate(replacements, 1):
        title, body = flatten_text(entry["title"]) or task.title, escape_directives(entry["description"])
        depends_on = [chain[-1].id] if chain else task.depends_on
        chain.append(Task(f"{id_prefix}{number}", title, body, depends_on, [], task.may_change_tests))
    last = chain[-1]
    last.checks = task.checks
    last.body = join_paragraphs(last.body, f"With this, all of the following must be done: {task.title}", task.body)
    return chain


def _find_free_prefix(plan: Plan, task: Task) -> str:
    ids, numbers = {other.id.lower() for other in plan.tasks}, range(1, _MAX_REPLACEMENTS + 1)
    prefixes = (f"{task.id[:30]}.{'r' * length}" for length in count())
    return next(prefix for prefix in prefixes if ids.isdisjoint(f"{prefix}{number}".lower() for number in numbers))
