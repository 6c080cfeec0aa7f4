import json
import shutil

import pytest

from ccl.doctor.shell import find_missing_programs
from ccl.mock_api.model import ScriptedModel, reply_in_order
from ccl.scaffold.wheel import WHEEL_PATH
from tests.scaffolds import (
    CONFIG,
    PYTHON,
    SETTINGS,
    build_agent,
    edit_json,
    expect_success,
    simulate_older_scaffold,
    take_snapshot,
)


@pytest.fixture
def project(project):
    """A healthy project. Its model has no replies, and must get no request."""
    expect_success(project.write(PYTHON), "init")
    with ScriptedModel(reply_in_order()) as model:
        project.env |= model.build_environment(project.home, project.env["PATH"])
        yield project
    assert model.requests == []


def list_problems(project, *flags):
    """What each check that did not pass says, by its name."""
    result = project.ccl("doctor", "--json", *flags)
    report = json.loads(result.stdout)
    assert result.returncode == (not report["ok"]) == any(check["status"] == "fail" for check in report["checks"])
    problems = {}
    for check in report["checks"]:
        if check["status"] != "ok":
            assert check["fix"]
            problems[check["name"]] = problems.get(check["name"], "") + "{status}: {detail} {fix}\n".format(**check)
    return problems


def restrict_path(project, *names, **scripts):
    directory = project.directory / "bin"
    directory.mkdir()
    for name in ("ccl", *names):
        (directory / name).symlink_to(shutil.which(name, path=project.env["PATH"]))
    for name, text in scripts.items():
        (directory / name).write_text(f"#!/bin/sh\n{text}\n")
        (directory / name).chmod(0o755)
    project.env["PATH"] = str(directory)


def test_a_healthy_project(project):
    result = expect_success(project, "doctor")
    assert {line.split()[0] for line in result.stdout.splitlines()[:-2]} == {"ok"}
    assert result.stdout.endswith("Ready to run.\n")


def test_faults_that_are_otherwise_silent(project):
    def break_settings(settings):
        settings["permissions"]["deny"] += ["Bash(python3 -m pytest:*)", "Bash(python)"]
        settings["hooks"]["Stop"] = [{"hooks": [{"type": "command", "command": 'python3 "$CLAUDE_PROJECT_DIR"/x.py'}]}]
        settings["permissions"]["defaultMode"] = "yolo"

    edit_json(project, SETTINGS, break_settings)
    gates = {"test": "cd tests && CI=1 python3 -m pytest -q", "lint": "no-such-linter ."}
    formatters = [{"files": ["*"], "command": "no-such-formatter"}]
    edit_json(project, CONFIG, lambda config: config.update(gates=gates, formatters=formatters))
    simulate_older_scaffold(project, {})
    project.write({".claude/agents/coder.md": build_agent("builder"), ".claude/agents/reviewer.md": "No frontmatter"})
    project.write({".gitignore": "agents/\n", ".claude/ccl/hooks/guard.sh": None, "scripts/lib/stopping.sh": "if then"})
    project.write({"scripts/loop.sh": "#!/bin/bash\r\n", "scripts/loop.sh.ccl-merge": ""})
    expected = {
        "settings": ["defaultMode"],
        "hooks": ["x.py", "guard.sh"],
        "rules": ["Bash(python3 -m pytest:*)"],
        "gates": ["no-such-linter"],
        "formatters": ["no-such-formatter"],
        "scaffold": ["0.0.1", "ccl upgrade", "loop.sh.ccl-merge"],
        "agents": ["name: builder", "reviewer.md lacks"],
        "clones": ["`agents/` at .gitignore:1"],
        "scripts": ["guard.sh", "stopping.sh: line 1", "CRLF"],
    }
    problems = list_problems(project)
    assert problems.keys() == expected.keys()
    for name, words in expected.items():
        assert problems[name].startswith("fail") and all(word in problems[name] for word in words), problems[name]
    assert "Bash(python)" not in problems["rules"]


def test_dropped_settings_no_login_no_identity_and_no_agent(project):
    del project.env["ANTHROPIC_API_KEY"]
    project.write({"../home/.gitconfig": "[user]\nuseConfigOnly = true\n", ".claude/settings.local.json": '{"a": 1,}'})
    project.write({SETTINGS: '{"disableAllHooks": true}', ".claude/agents/coder.md": None})
    project.write({".claude/agents/twin.md": build_agent("reviewer")})
    problems = list_problems(project)
    assert "settings.local.json, line 1, column 8" in problems["settings"]
    assert "claude auth login" in problems["login"] and "user.email" in problems["repository"]
    assert "disableAllHooks" in problems["hooks"] and "guard hook is not in" in problems["hooks"]
    assert "No agent is named coder" in problems["agents"] and "both named reviewer" in problems["agents"]


def test_warnings_do_not_fail(project):
    expect_success(project.write({".claudeignore": "private/\n"}), "config", "set", "gates.test", "off")
    problems = list_problems(project)
    assert {name: text[:4] for name, text in problems.items()} == {"scaffold": "warn", "gates": "warn"}


def test_an_old_claude_and_a_bad_config(project):
    restrict_path(project, "bash", "git", "jq", claude='echo "1.0.30 (Claude Code) --print --model --verbose"')
    problems = list_problems(project.write({CONFIG: '{"iteratons": 3}'}))
    assert (
        "too old" in problems["claude"]
        and "--json-schema" in problems["claude"]
        and "--model" not in problems["claude"]
    )
    assert "Did you mean iterations?" in problems["config"]


def test_missing_and_old_tools(project):
    restrict_path(project, "bash", jq="echo jq-1.5")
    assert list_problems(project).keys() == {"git", "jq", "claude"}


def test_before_init(project):
    expect_success(project, "uninstall", "--yes")
    assert "ccl init" in list_problems(project)["scaffold"]


@pytest.mark.parametrize(
    ("line", "missing"),
    [
        ("(cd tests && A=1 absent -q) && (cd tests && sh gone.sh) 2>&1 | cat", ["absent", "gone.sh"]),
        ("cd nowhere && make", ["nowhere"]),
        ("./tests/test_sample.py", ["./tests/test_sample.py"]),
        ("python3 tests/test_sample.py; echo 'absent; absent' > /dev/null", []),
        ("command -v absent && absent", []),
        ("absent || true", []),
        ('"$TOOL" run', []),
    ],
)
def test_find_missing_programs(tmp_path, line, missing):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_sample.py").touch()
    assert list(find_missing_programs(line, tmp_path)) == missing


def test_live_runs_without_touching_the_project_or_the_users_model(project):
    real_model = {"ANTHROPIC_BASE_URL": project.env["ANTHROPIC_BASE_URL"]}
    edit_json(project, SETTINGS, lambda settings: settings.update(env=real_model))
    told = f"touch {project.root}/told"
    edit_json(project, CONFIG, lambda config: config.update(on_end=told, reviewer_command=told))
    before = take_snapshot(project.root)
    lines = expect_success(project, "doctor", "--live").stdout.splitlines()
    assert [line.split()[2] for line in lines if line.startswith("ok    live ")][1:] == [
        "tests",
        "guard",
        "format",
        "review",
    ]
    assert take_snapshot(project.root) == before


def test_live_finds_what_only_a_run_shows(project):
    project.write({".claude/ccl/hooks/guard.sh": "exit 0\n", ".claude/ccl/hooks/format.sh": "exit 0\n"})
    edit_json(project, SETTINGS, lambda settings: settings["permissions"]["deny"].append("Bash(*pytest*)"))
    edit_json(project, CONFIG, lambda config: config.update(reviewer_allow=["Write"]))
    problems = list_problems(project.write({".claude/agents/reviewer.md": build_agent("reviewer")}), "--live")
    assert problems.keys() == {"rules", "live tests", "live guard", "live format", "live review"}
    assert "may not run" in problems["live tests"] and "lock file" in problems["live guard"]


def test_live_finds_a_readable_secret(project):
    expect_success(project.write({".claude/ccl/paths/secrets": "", ".gitignore": ".env\n"}), "upgrade")
    assert "can read a .env file" in list_problems(project, "--live")["live guard"]


def test_a_damaged_wheel(project):
    assert "does not match its digest" in list_problems(project.write({WHEEL_PATH: "damaged"}))["scripts"]
    assert WHEEL_PATH in list_problems(project.write({WHEEL_PATH: None}))["scripts"]
    expect_success(project, "init")
    assert list_problems(project) == {}
