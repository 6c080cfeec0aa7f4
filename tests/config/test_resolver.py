import json
from pathlib import Path

import pytest

from ccl.config.layers import get_config_path
from ccl.config.resolver import (
    RecordedConfig,
    Setting,
    format_resolved_config,
    get_log_directory,
    list_settings,
    resolve_config,
)
from ccl.errors import CclError


def write_layers(root, **layers):
    for layer, content in layers.items():
        path = get_config_path(root, layer)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))


def test_the_last_layer_wins_and_additions_accumulate(tmp_path, monkeypatch):
    write_layers(
        tmp_path,
        stack={"gates": {"test": "a", "lint": "b"}, "coder_allow": ["A", "B"]},
        user={"gates.lint": "c", "jobs": 2, "model": "haiku"},
        project={"jobs": 3, "coder": {"allow": "C, A"}, "retries": 1},
    )
    monkeypatch.setenv("CCL_RETRIES", "2")
    monkeypatch.setenv("CCL_MODEL", "opus")
    config, sources, file_values = resolve_config(tmp_path, [Setting("model", "other")])
    assert (config.gates.test, config.gates.lint, config.jobs, config.retries, config.model) == (
        "a",
        "c",
        3,
        2,
        "other",
    )
    assert config.coder.allow == ("B", "C", "A")
    keys = ["iterations", "gates.test", "gates.lint", "jobs", "retries", "model"]
    assert [sources[key] for key in keys] == ["default", "stack", "user", "project", "environment", "flag"]
    assert (file_values["retries"], file_values["model"]) == (1, "haiku")


@pytest.mark.parametrize(
    ("name", "value", "key", "expected"),
    [
        ("No-Commit", " YES ", "commit", False),
        ("iterations", "3.0", "iterations", 3),
        ("token-budget", "$2.50", "token_budget", 2.5),
        ("coverage.threshold", "80%", "coverage_threshold", 80),
        ("gate-timeout", "1H30m", "gate_timeout", "1h30m"),
        ("gate-timeout", "0", "gate_timeout", 0),
        ("idle-timeout", "Off", "idle_timeout", None),
        ("permission-mode", "DONTASK", "permission_mode", "dontAsk"),
        ("commands", "Bash(a, b), *.{js,ts},", "commands", ["Bash(a, b)", "*.{js,ts}"]),
        ("commands", '["a,b"]', "commands", ["a,b"]),
        ("escalation", "off", "escalation", []),
    ],
)
def test_accepted_spellings(tmp_path, name, value, key, expected):
    assert resolve_config(tmp_path, [Setting(name, value)]).config.to_record()[key] == expected


def test_api_keywords(tmp_path):
    options = {"gates": {"test": "make"}, "max_wait": None, "bin_dirs": (Path("bin"),), "log_dir": Path("logs")}
    config = resolve_config(tmp_path, list_settings(options)).config
    assert (config.gates.test, config.max_wait, config.bin_dirs, config.log_dir) == ("make", None, ("bin",), "logs")


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("iterations", "0", '--iterations: "0" is not valid. It must be a whole number from 1'),
        ("iterations", True, "whole number"),
        ("token-budget", float("inf"), "dollars"),
        ("time-limit", "1h30", "minutes, a time"),
        ("max-wait", "9" * 400 + "h", "a time such as"),
        ("model", "off", "a string"),
        ("setup", "make\0", "a command"),
        ("permission-mode", "bypassPermissions", "one of acceptEdits"),
        ("coder-mcp", '{"a": 1}', "MCP servers"),
        ("formatters", '[{"files": "*.py", "command": "x"}]', "a list of objects"),
        ("no-comit", True, r"unknown option --no-comit\. Did you mean --no-commit\?"),
        ("promt", True, "Did you mean --prompt"),
        ("no-start-ahead", True, "--no-start-ahead was removed"),
    ],
)
def test_invalid_flags(tmp_path, name, value, message):
    with pytest.raises(CclError, match=message):
        resolve_config(tmp_path, [Setting(name, value)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "ccl.json is not valid JSON"),
        ("[]", "must hold a JSON object"),
        ('{"version": 2}', "ccl upgrade"),
        ('{"gates": {"tset": "x"}}', "ccl.json: gates.tset: unknown key. Did you mean gates.test"),
    ],
)
def test_invalid_files(tmp_path, text, message):
    write_layers(tmp_path, project=text)
    with pytest.raises(CclError, match=message):
        resolve_config(tmp_path)


def test_a_removed_option_in_a_file_or_a_variable_is_ignored(tmp_path, monkeypatch):
    write_layers(tmp_path, user={"no_start_ahead": True}, project={"start_ahead": False, "jobs": 2})
    monkeypatch.setenv("CCL_START_AHEAD", "0")
    assert resolve_config(tmp_path).config.jobs == 2


@pytest.mark.parametrize(("has_file_values", "expected_jobs"), [(True, 3), (False, 2)])
def test_a_resume_keeps_its_values_except_for_edits(tmp_path, monkeypatch, has_file_values, expected_jobs):
    write_layers(tmp_path, project={"setup": "broken", "jobs": 2, "model": "haiku"})
    original = resolve_config(tmp_path, [Setting("model", "opus")])
    write_layers(tmp_path, project={"setup": "fixed", "jobs": 3, "model": "haiku"})
    monkeypatch.setenv("CCL_MODEL", "ignored")
    recorded = RecordedConfig(original.config.to_record(), original.file_values if has_file_values else None)
    config, sources, _ = resolve_config(tmp_path, [Setting("retries", 1)], recorded)
    assert (config.setup, config.jobs, config.model, config.retries) == ("fixed", expected_jobs, "opus", 1)
    assert (sources["setup"], sources["model"], sources["retries"]) == ("project", "run", "flag")


def test_the_dry_run_table(tmp_path):
    table = format_resolved_config(resolve_config(tmp_path, [Setting("model", "opus")]))
    assert ["model", '"opus"', "(flag)"] in map(str.split, table.splitlines())


def test_the_log_directory_needs_no_other_option_to_be_valid(tmp_path, monkeypatch):
    assert get_log_directory(tmp_path) == tmp_path / ".claude/logs"
    write_layers(tmp_path, project={"Log-Dir": "records", "jobs": "many"})
    assert get_log_directory(tmp_path) == tmp_path / "records"
    monkeypatch.setenv("CCL_LOG_DIR", "~/logs")
    assert get_log_directory(tmp_path) == Path.home() / "logs"
