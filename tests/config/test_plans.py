import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccl.config.options import Config
from ccl.config.plans import (
    Plan,
    Task,
    check_plan_authority,
    escape_directives,
    find_plan_title,
    is_plan,
    list_checks_needing_approval,
)
from ccl.errors import CclError

PLAN = """# Plan: Export

Shared text.

Check: make e2e

## Task a: Write rows ##

1. Check: make rows

<!--
## Task old: Dropped
-->

## Task 2: Add the button

Depends on: Task A and `a`.
May change tests: test/*.js
"""


def test_parses_and_round_trips(tmp_path):
    first = Task("a", "Write rows", "<!--\n## Task old: Dropped\n-->", checks=["make rows"])
    second = Task("2", "Add the button", depends_on=["a"], may_change_tests=["test/*.js"])
    plan = Plan.parse(PLAN)
    assert plan == Plan("# Plan: Export\n\nShared text.", [first, second], ["make e2e"])
    assert find_plan_title(PLAN) == "Export"
    plan.approved = False
    plan.save(tmp_path / "plan.md")
    assert Plan.load(tmp_path / "plan.md") == plan


def test_a_check_of_several_lines_is_kept_whole():
    plan = Plan(tasks=[Task("1", "A", "Body.", checks=["cat <<'E'\n```\n## Task 2: B\nE", "true"])])
    assert Plan.parse(plan.markdown()) == plan


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (PLAN, True),
        ("# Plan: nothing yet\n", True),
        ("Text\n<!-- ccl plan, version 1 -->", True),
        ("Parse this:\n~~~\n<!-- ccl plan, version 1 -->\n## Task 1: A\n~~~", False),
        ("# Plan a trip\nDetails.", False),
    ],
)
def test_is_plan(text, expected):
    assert is_plan(text) is expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# Plan", "p:1: the plan has no task"),
        ("## Task 1: A\n```\ncode", "p:2: this code fence is never closed"),
        ("## Task 1: A\n## Task 2 B", "p:2: write a task's heading as"),
        ("## Task ../a: A", "p:1: task ../a needs an id"),
        ("## Task 1:", "p:1: task 1 is empty"),
        ("## Task a: A\n## Task A: B", "p:2: task A repeats the id of line 1"),
        ("## Task 1: A\nDepends on: 2", "p:1: task 1 depends on 2, and there is no such task"),
        ("## Task 1: A\nDepends on: 2\n## Task 2: B\nDepends on: 1", "depend on each other: 1 -> 2 -> 1"),
        ("<!-- ccl plan, version 2 -->\n## Task 1: A", "p:1: a later ccl wrote this plan"),
        ("Approved: no\n## Task 1: A\nCheck: id", "p:3: the plan has a Check that the coder may not run"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(CclError, match=message):
        check_plan_authority(text, "p", Config())


def test_lists_the_checks_that_need_approval():
    assert list_checks_needing_approval(Plan.parse(PLAN), Config(commands=("make rows",))) == ["make e2e"]


FRAGMENTS = ["Check: id", "Check:", "Approved: no", "## Task 9: X", "May change tests: *", "```", "~~~~", "<!--", "-->"]
PREFIXES = ["", "", "  ", "    ", "- ", "1. ", "- [x] ", "> ", "text "]
LINES = st.builds(str.__add__, st.sampled_from(PREFIXES), st.sampled_from([*FRAGMENTS, "", "text", "<pre>"]))


@settings(max_examples=200)
@given(st.lists(LINES, max_size=8))
def test_escaped_text_adds_no_directive_and_hides_none(lines):
    body = escape_directives("\n".join(lines))
    plan = Plan.parse(Plan(tasks=[Task("1", "A", body), Task("2", "B", checks=["true"])]).markdown())
    assert plan.approved
    assert [(task.id, task.checks, task.may_change_tests) for task in plan.tasks] == [
        ("1", [], []),
        ("2", ["true"], []),
    ]
