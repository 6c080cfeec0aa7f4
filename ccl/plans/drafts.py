"""Turns the planner's answer into a plan. None of a model's words can become a directive."""

from ccl.config.plans import Plan, Task, escape_directives, flatten_text, is_task_id, join_paragraphs
from ccl.event_log.events import Json
from ccl.plans.goal import Goal


def convert_answer(answer: Json, goal: Goal) -> Plan:
    """Return the unapproved plan that `answer` describes. It may still be invalid."""
    title = flatten_text(answer.get("title") or goal.text.lstrip("# ").partition("\n")[0][:80])
    context = escape_directives(answer.get("context", ""))
    preamble = join_paragraphs(
        f"# Plan: {title}",
        escape_directives(answer.get("summary") or goal.text),
        context and f"## Context\n\n{context}",
        _format_list("## Critical files\n", answer.get("critical_files", [])),
    )
    tasks = [_convert_task(task) for task in answer["tasks"]]
    if not all(is_task_id(task.id) for task in tasks):
        numbers = {task.id: str(number) for number, task in enumerate(tasks, 1)}
        for task in tasks:
            task.id, task.depends_on = numbers[task.id], [numbers.get(other, other) for other in task.depends_on]
    return Plan(preamble, tasks, approved=False)


def _convert_task(task: Json) -> Task:
    body = join_paragraphs(
        escape_directives(task.get("description", "")), _format_list("Done when:", task.get("acceptance", []))
    )
    lists = ([flatten_text(item) for item in task.get(key, [])] for key in ("depends_on", "checks", "may_change_tests"))
    depends_on, checks, globs = lists
    return Task(flatten_text(task["id"]), flatten_text(task["title"]), body, depends_on, checks, globs)


def _format_list(heading: str, items: list[str]) -> str:
    return "\n".join([heading, *(escape_directives(f"- {flatten_text(item)}") for item in items)]) if items else ""
