import subprocess
import sys

import pytest

from ccl.config.options import Config
from ccl.config.tasks import ParsedTask, find_title, parse_task, read_task_file
from ccl.errors import CclError

CONFIG = Config(commands=("make",))


def parse_text(text):
    return parse_task(text, "task.md", CONFIG)


def test_a_file_with_a_bom_crlf_and_a_replacement_character(tmp_path):
    path = tmp_path / "Fix It.md"
    path.write_bytes("\ufeff# Fix \ufffd\r\n- **may\xa0change tests:** `a/**`, *.{js,ts}\r\n".encode())
    text = read_task_file(path, "task.md")
    expected = ParsedTask("Fix \ufffd", text.rstrip(), "fix-it", (), ("a/**", "*.{js,ts}"))
    assert parse_task(text, "task.md", CONFIG, str(path)) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"caf\xe9", "not UTF-8"), ("x".encode("utf-16-le"), "not UTF-8"), ("é".encode() * 600_000, "limit of 1 MB")],
    ids=["latin-1", "utf-16", "size"],
)
def test_invalid_files(tmp_path, content, message):
    (tmp_path / "task.md").write_bytes(content)
    with pytest.raises(CclError, match=message):
        read_task_file(tmp_path / "task.md", "task.md")


def test_a_missing_file(tmp_path):
    with pytest.raises(CclError, match="cannot read the task file absent"):
        read_task_file(tmp_path / "absent", "absent")


@pytest.mark.parametrize(
    "text",
    [
        "CHECK : `false`",
        "1. Check: false",
        "- [ ] Check: false",
        "**Check: false**",
        "**Check:** false",
        "- a\n    - _Check_: false",
        "Check: false <!-- fails -->",
        "Check: false\n---",
        "- ```\n  code\n  ```\n\nCheck: false",
        "Check:\n```sh\nfalse\n```",
        "1. **Check:**\n\n   ~~~\n   false\n   ~~~",
        "Check:\n\n    false",
        "<details>\nCheck: false\n</details>",
        "Keep `<!--`.\nCheck: false\nKeep `-->`.",
        "\n    An indented prompt.\n\n    Check: false\n    ",
        "Check: false\n```\nan unterminated log",
    ],
)
def test_forms_of_a_check(text):
    assert parse_text(text).checks == ("false",)


@pytest.mark.parametrize(
    "template",
    [
        "```\n{}\n```",
        "~~~\n```\n{}\n~~~",
        "````\n```\n{}\n```\n````",
        "- ```\n  {}\n  ```",
        "    {}",
        "<!--\n\n{}\n\n-->",
        "<pre>\n{}\n</pre>",
        "> {}",
    ],
)
@pytest.mark.parametrize("line", ["Check: false", "May change tests: *", "## Task 1: A"])
def test_a_directive_in_a_code_block_or_a_comment_is_text(template, line):
    text = f"Fix it.\n\n{template.format(line)}"
    assert parse_text(text) == ParsedTask("Fix it.", text, "fix-it")


def test_a_comment_may_start_inside_a_paragraph():
    assert parse_text("Fix it. <!-- not yet:\nCheck: a\n-->\nCheck: b").checks == ("b",)


@pytest.mark.parametrize(("script", "status"), [("false\ntrue", 1), ("x=1\ntest $x = 1", 0)])
def test_a_check_of_several_lines_is_one_script_that_fails_at_any_line(script, status):
    (check,) = parse_text(f"Check:\n```\n{script}\n```").checks
    assert subprocess.run(["sh", "-c", check], check=False).returncode == status


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "task.md is empty"),
        ("Fix \udce9", "not UTF-8"),
        ("## Task 1: A", "is a plan"),
        ("Fix.\n```\ncode\n\nCheck: false\n", "task.md:2: this code fence is never closed. It hides line 5"),
        ("Fix.\n<!-- note\nCheck: false", "task.md:2: this HTML block is never closed"),
        ("- " * 60 + "x\n\n```\n```\nCheck: false", "task.md:1: this list is nested too deeply"),
        ("Approved: no\n1. Check: make; id", "no person has approved it: make; id"),
        ("Approved: no\nCheck:\n```\nmake x\nid\n```", "no person has approved it"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(CclError, match=message):
        parse_text(text)


def test_an_unapproved_task_cannot_permit_test_changes():
    task = parse_text("**Approved: no**\nCheck: make all\nMay change tests: *")
    assert (task.checks, task.may_change_tests) == (("make all",), ())


@pytest.mark.parametrize(
    ("text", "title"),
    [("Approved: no\n<!--\nnote\n-->\n---\n## Fix \x1bit ", "Fix it"), ("```\ncode\n```", "Task")],
)
def test_titles(text, title):
    assert find_title(text) == title


def test_a_large_task_and_a_long_check():
    check = f"echo{' ' * 50_000}x"
    assert parse_text("```\n```\n" + "abc\n" * 200_000 + f"Check: {check}").checks == (check,)


def test_a_task_without_directives_imports_no_parser():
    script = (
        "import sys; from ccl.config import options, plans, tasks;"
        "text = '# Fix it\\n\\nNote: this.\\n```\\ncode\\n```';"
        "plans.is_plan(text); tasks.parse_task(text, 'task', options.Config());"
        "print({'markdown_it', 'pydantic_core'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
