"""A plan, and the Markdown that it is written in."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from graphlib import CycleError, TopologicalSorter
from os import PathLike
from pathlib import Path
from typing import Any, Self

from ccl.changes import Change, apply_changes, read_text
from ccl.config.markdown import Directive, Document, parse_directive
from ccl.config.options import Config
from ccl.config.tasks import (
    NON_TEXT_CHARACTER,
    build_unapproved_check_error,
    find_title,
    list_disallowed_checks,
    list_test_globs,
    read_text_file,
)
from ccl.errors import CclError

PLAN_VERSION = 1
MAX_PLAN_BYTES = 900_000  # the last step gets the whole plan as one task, which may have 1 MB

_UNAPPROVED_LINE = "Approved: no (delete this line once you have read the plan, and its checks above all)"
_TASK_ID = re.compile(r"(?!.*\.lock$)\w+([.-]\w+)*", re.ASCII)
# These occur in a `Depends on:` line without naming a task.
_RESERVED_WORDS = {"task", "tasks", "and", "none", "nothing", "n/a", "-", "\N{EM DASH}", ""}


@dataclass
class Task:
    """One task of a plan. `line` is the line number of its heading."""

    id: str
    title: str
    body: str = ""
    depends_on: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    may_change_tests: list[str] = field(default_factory=list)
    line: int = field(default=0, compare=False, repr=False)

    def outline(self) -> dict[str, Any]:
        """Return the fields that a run's summary has of the task."""
        return {"id": self.id, "title": self.title, "depends_on": self.depends_on}

    def markdown(self) -> str:
        """Return the task's section of a plan."""
        depends_on = [f"Depends on: {', '.join(self.depends_on)}"] if self.depends_on else []
        directives = "\n".join([*depends_on, format_directives(self.checks, self.may_change_tests)])
        return join_paragraphs(f"## Task {self.id}: {self.title}", directives, self.body)


@dataclass
class Plan:
    """Tasks, and a preamble that each one's coder gets. The plan's own `checks` must pass once all are done.

    A plan that is not `approved` has no authority: its checks must be commands that the coder may run anyway, and
    its `may_change_tests` is ignored.
    """

    preamble: str = ""
    tasks: list[Task] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    may_change_tests: list[str] = field(default_factory=list)
    approved: bool = True

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read and validate a plan's file."""
        return cls.parse(read_plan_file(Path(path)), str(path))

    @classmethod
    def parse(cls, text: str, name: str = "the plan") -> Self:
        """Parse and validate a plan's Markdown, which errors call `name`."""
        document = Document(text)
        document.check_blocks(name, allow_open_block=False)
        plan = cls()
        directive_lines: set[int] = set()
        for directive in document.directives:
            _check_syntax(directive, name)
            if plan._apply_directive(directive):
                directive_lines.update(directive.lines)
        plan._assign_bodies(document.lines, directive_lines)
        _check_tasks(plan.tasks, name)
        _resolve_dependencies(plan.tasks, name)
        _check_acyclic(plan.tasks, name)
        return plan

    def save(self, path: str | PathLike[str]) -> None:
        """Validate the plan, and write it."""
        text = self.markdown()
        self.parse(text, str(path))
        apply_changes(Path(), [Change(str(path), read_text(Path(path)), text)])

    def markdown(self) -> str:
        """Return the plan's text."""
        title, _, rest = self.preamble.partition("\n") if self.preamble.startswith("# ") else ("", "", self.preamble)
        header = [title, f"<!-- ccl plan, version {PLAN_VERSION} -->", "" if self.approved else _UNAPPROVED_LINE]
        tasks = (task.markdown() for task in self.tasks)
        return join_paragraphs(*header, format_directives(self.checks, self.may_change_tests), rest, *tasks) + "\n"

    def to_json(self) -> dict[str, Any]:
        """Return the plan as plain data."""
        return {"version": PLAN_VERSION, **asdict(self)}

    def _apply_directive(self, directive: Directive) -> bool:
        """Return False if `directive` has no effect where it is, and so stays in the text."""
        section = self.tasks[-1] if self.tasks else self
        if directive.kind == "task":
            self.tasks.append(Task(directive.task_id, directive.value, line=directive.line_number))
        elif directive.denies_approval:
            self.approved = False
        elif directive.kind == "check":
            section.checks.append(directive.value)
        elif directive.kind == "may_change_tests":
            section.may_change_tests += list_test_globs([directive])
        elif directive.kind == "depends_on" and isinstance(section, Task):
            words = (word.strip("`*#.") for word in re.split(r"[\s,;]+", directive.value))
            section.depends_on += [word for word in words if word.lower() not in _RESERVED_WORDS]
        else:
            return directive.kind == "version"
        return True

    def _assign_bodies(self, lines: list[str], excluded_indexes: set[int]) -> None:
        starts = [0, *(task.line for task in self.tasks)]
        self.preamble, *bodies = (
            _join_body(lines, range(start, end), excluded_indexes)
            for start, end in zip(starts, [*starts[1:], len(lines)], strict=True)
        )
        for task, body in zip(self.tasks, bodies, strict=True):
            task.body = body


def is_plan(text: str) -> bool:
    """Return whether `text` is meant as a plan, if only an empty one, and not as one task."""
    is_title_only = re.fullmatch(r"#\s*plan\b.*", text.strip(), re.IGNORECASE)
    return bool(is_title_only) or any(found.kind in ("task", "version") for found in Document(text).directives)


def is_task_id(word: str) -> bool:
    """Return whether `word` is usable as a task's id, in a branch's name and in a `Depends on:` line."""
    return len(word) <= 40 and bool(_TASK_ID.fullmatch(word)) and word.lower() not in _RESERVED_WORDS


def read_plan_file(path: Path) -> str:
    """Return the text of a plan or a goal."""
    try:
        return read_text_file(path, str(path), MAX_PLAN_BYTES, "900 KB")
    except OSError as error:
        raise CclError(f"Cannot read {path}: {error.strerror}.") from error


def check_plan_authority(text: str, name: str, config: Config) -> Plan:
    """Parse a plan. One that no person approved may have only checks that the coder may run anyway."""
    plan = Plan.parse(text, name)
    if not plan.approved and (disallowed := list_disallowed_checks(Document(text).directives, config)):
        raise build_unapproved_check_error(f"{name}:{disallowed[0].line_number}: the plan", disallowed[0])
    return plan


def list_checks_needing_approval(plan: Plan, config: Config) -> list[str]:
    """Return the checks of `plan` that the coder may not run."""
    return [check.value for check in list_disallowed_checks(Document(plan.markdown()).directives, config)]


def find_plan_title(text: str) -> str:
    """Return the title of a plan or a goal, without the prefix `Plan:`."""
    return re.sub(r"^plan\s*:\s*", "", find_title(text), flags=re.IGNORECASE)


def format_directives(checks: Iterable[str], may_change_tests: Iterable[str]) -> str:
    """Return the `Check:` and `May change tests:` lines of a task."""
    globs = ", ".join(dict.fromkeys(may_change_tests))
    return "\n".join([*map(_format_check, dict.fromkeys(checks)), *([f"May change tests: {globs}"] if globs else [])])


def join_paragraphs(*paragraphs: str) -> str:
    """Join the `paragraphs` that are not blank, with a blank line between them."""
    return "\n\n".join(paragraph.strip("\n") for paragraph in paragraphs if paragraph.strip())


def flatten_text(value: object) -> str:
    """Return a model's `value` on one line."""
    return " ".join(re.sub(NON_TEXT_CHARACTER, "?", str(value)).split())


def escape_directives(text: str) -> str:
    """Return a model's `text` with each line that could be a directive quoted, and with no block left open."""
    lines = Document(re.sub(NON_TEXT_CHARACTER, "?", text)).lines
    text = "\n".join(f"> {line}" if parse_directive(line) else line for line in lines).removesuffix("\n")
    block = Document(text).open_block
    return f"{text}\n{block.terminator}" if block else text


def _join_body(lines: list[str], indexes: range, excluded_indexes: set[int]) -> str:
    """Join the `lines` at `indexes`. An excluded paragraph takes its blank line along, so a plan round-trips."""
    body = [""]
    for index in indexes:
        is_surplus_blank = index - 1 in excluded_indexes and not lines[index] and not body[-1]
        if index not in excluded_indexes and not is_surplus_blank:
            body.append(lines[index])
    return "\n".join(body).strip("\n")


def _format_check(command: str) -> str:
    if "\n" not in command and "\r" not in command:
        return f"Check: {command}"
    fence = "`" * max([3, *(len(backticks) + 1 for backticks in re.findall("`+", command))])
    return f"Check:\n{fence}\n{command}\n{fence}"


def _check_syntax(directive: Directive, name: str) -> None:
    if directive.kind == "malformed_task":
        raise CclError(f"{name}:{directive.line_number}: write a task's heading as `## Task <id>: <title>`.")
    if directive.kind == "version" and int(directive.value) > PLAN_VERSION:
        raise CclError(f"{name}:{directive.line_number}: a later ccl wrote this plan. Update ccl.")


def _check_tasks(tasks: list[Task], name: str) -> None:
    if not tasks:
        raise CclError(f"{name}:1: the plan has no task. Each starts with a heading `## Task <id>: <title>`.")
    tasks_by_id: dict[str, Task] = {}
    for task in tasks:
        subject = f"{name}:{task.line}: task {task.id}"
        if not is_task_id(task.id):
            raise CclError(f"{subject} needs an id of at most 40 letters and digits, with . or - between them.")
        if not task.title and not task.body:
            raise CclError(f"{subject} is empty.")
        if (first := tasks_by_id.setdefault(task.id.lower(), task)) is not task:
            raise CclError(f"{subject} repeats the id of line {first.line}.")


def _resolve_dependencies(tasks: list[Task], name: str) -> None:
    """Spell each dependency as the heading of its task does, and drop duplicates."""
    ids = {task.id.lower(): task.id for task in tasks}
    for task in tasks:
        if unknown := [other for other in task.depends_on if other.lower() not in ids]:
            raise CclError(f"{name}:{task.line}: task {task.id} depends on {unknown[0]}, and there is no such task.")
        task.depends_on = list(dict.fromkeys(ids[other.lower()] for other in task.depends_on))


def _check_acyclic(tasks: list[Task], name: str) -> None:
    try:
        TopologicalSorter({task.id: task.depends_on for task in tasks}).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        line = next(task.line for task in tasks if task.id == cycle[0])
        raise CclError(f"{name}:{line}: these tasks depend on each other: {' -> '.join(cycle)}.") from None
