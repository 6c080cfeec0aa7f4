"""A command pays for no other command, and the list of commands for no library."""

import re

import pytest


def list_imports(project, *arguments):
    done = project.ccl(*arguments, env={"PYTHONVERBOSE": "1"})
    assert done.returncode == 0
    return set(re.findall(r"^import '([\w.]+)'", done.stderr, re.MULTILINE))


def test_a_command_imports_no_other(project):
    modules = list_imports(project, "history")

    assert "ccl.cli.history" in modules
    assert not modules & {"ccl.cli.init", "ccl.cli.run", "ccl.cli.config", "pydantic"}


def test_help_imports_no_slow_library(project):
    modules = list_imports(project, "--help")

    assert "ccl.cli.upgrade" in modules
    assert not modules & {"rich", "textual", "jinja2", "git", "questionary", "openai", "http.server", "asyncio"}


@pytest.mark.parametrize("typo", ["statsu", "output"])
def test_a_name_that_is_no_command_is_refused(project, typo):
    done = project.ccl(typo)

    assert done.returncode == 2
    assert f"No such command '{typo}'" in done.stderr
