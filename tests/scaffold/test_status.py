import json

from tests.scaffolds import PYTHON, expect_refusal, expect_success


def test_shows_the_set_up_as_a_run_would_find_it(project):
    expect_success(project.write(PYTHON), "init")
    expect_success(project, "config", "set", "gates.test", "make check")
    status = json.loads(expect_success(project, "status", "--json").stdout)
    assert (status["stack"], status["loop"]) == ("python", "scripts/loop.sh")
    assert (status["gates"]["test"], status["gates"]["build"]) == ("make check", None)
    text = expect_success(project, "status").stdout
    assert "make check" in text and "pyproject.toml" in text


def test_before_init(project):
    assert "ccl init" in expect_refusal(project, "status")
    assert "Traceback" in project.ccl("status", "--debug").stderr


def test_quick_commands_import_nothing_slow(project):
    expect_success(project, "init")
    for command in ("status", "config", "--help"):
        trace = expect_success(project, command, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        modules = {line.rpartition("|")[2].strip() for line in trace.splitlines()}
        assert "typer" in modules and not modules & {"jinja2", "questionary", "git", "rich", "tomlkit"}
