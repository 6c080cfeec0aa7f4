import json

import pytest

from tests.scaffolds import CONFIG, expect_refusal, expect_success, load_json


@pytest.fixture
def project(project):
    return project.write({CONFIG: '{\n\t"model": "opus"\n}\n'})


def test_shows_each_value_with_its_source(project):
    project.write({"../home/.config/ccl/ccl.json": '{"iterations": 4, "model": "haiku"}'})
    shown = json.loads(expect_success(project, "config", "--json", env={"CCL_CODER_TURNS": "7"}).stdout)
    assert shown["model"] == {"value": "opus", "source": "project"}
    assert shown["iterations"] == {"value": 4, "source": "user"}
    assert shown["coder_turns"] == {"value": 7, "source": "environment"}
    assert ["gate_timeout", "default", "30m"] in map(
        str.split, expect_success(project, "config", "show").stdout.splitlines()
    )


@pytest.mark.parametrize(
    ("name", "typed", "path", "stored", "printed"),
    [
        ("Coder.Turns", "30", ["coder_turns"], 30, "30"),
        ("gates-test", 'make "é" \\(x) $y', ["gates", "test"], 'make "é" \\(x) $y', 'make "é" \\(x) $y'),
        ("no-commit", "true", ["commit"], False, "false"),
        ("token_budget", "off", ["token_budget"], None, "null"),
        ("coder_mcp", '{"db": {"command": "x"}}', ["coder_mcp", "db"], {"command": "x"}, '{"db": {"command": "x"}}'),
    ],
)
def test_set_get_and_unset(project, name, typed, path, stored, printed):
    before = project.read(CONFIG)
    expect_success(project, "config", "set", name, typed)
    value = load_json(project, CONFIG)
    assert project.read(CONFIG) == json.dumps(value, indent="\t", ensure_ascii=False) + "\n"
    for key in path:
        value = value[key]
    assert value == stored
    assert expect_success(project, "config", "get", name.removeprefix("no-")).stdout == printed + "\n"
    expect_success(project, "config", "unset", name)
    assert project.read(CONFIG) == before


def test_get_answers_for_the_name_as_asked(project):
    assert expect_success(project, "config", "get", "no-commit").stdout == "false\n"


def test_set_keeps_the_files_own_spelling(project):
    project.write({CONFIG: '\ufeff{"coder": {"turns": 3}, "no_review": true}\r\n'})
    expect_success(project, "config", "set", "coder_turns", "5")
    expect_success(project, "config", "set", "review", "on")
    assert (project.root / CONFIG).read_bytes().decode() == '\ufeff{"coder": {"turns": 5}, "review": true}\r\n'


def test_an_invalid_value_and_a_misspelled_key_can_be_repaired(project):
    project.write({CONFIG: '{"iterations": "many", "modle": "opus"}'})
    assert "iterations" in expect_refusal(project, "config")
    assert "Did you mean model?" in expect_success(project, "config", "set", "iterations", "3").stderr
    expect_success(project, "config", "unset", "modle")
    assert project.read(CONFIG) == '{"iterations": 3}'


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["set", "iteratons", "3"], "Did you mean iterations?"),
        (["set", "coder.effort", "hihg"], "Did you mean high?"),
        (["set", "iterations", "-1"], "whole number"),
        (["set", "prompt", "x"], "unknown key"),
        (["get", "modle"], "Did you mean model?"),
        (["unset", "modle"], "Did you mean model?"),
        (["get", "model", "--user"], "not set"),
    ],
)
def test_usage_errors(project, arguments, message):
    assert message in expect_refusal(project, "config", *arguments)


def test_broken_json_is_not_rewritten(project):
    assert "not valid JSON" in expect_refusal(
        project.write({CONFIG: '{"model": "opus",}'}), "config", "set", "model", "x"
    )


def test_the_users_file(project):
    env = {"XDG_CONFIG_HOME": str(project.directory / "xdg")}
    assert (
        "as the project sets it" in expect_success(project, "config", "set", "--user", "model", "haiku", env=env).stderr
    )
    assert load_json(project, "../xdg/ccl/ccl.json") == {"model": "haiku"}
    assert expect_success(project, "config", "get", "model", "--user", env=env).stdout == "haiku\n"
    expect_success(project, "config", "unset", "model", env=env)
    assert expect_success(project, "config", "get", "model", env=env).stdout == "haiku\n"


def test_the_projects_file_needs_init(project):
    assert "ccl init" in expect_refusal(project, "config", "set", "model", "opus", "--cwd", str(project.home))


@pytest.mark.parametrize("arguments", [["set", "model", "opus"], ["unset", "start_ahead"]])
def test_an_edit_drops_a_removed_option(project, arguments):
    expect_success(project.write({CONFIG: '{"start_ahead": false, "model": "opus"}'}), "config", *arguments)
    assert project.read(CONFIG) == '{"model": "opus"}'
