import json
import os
import shlex
import shutil

import pytest

from ccl.scaffold.wheel import WHEEL_PATH
from tests.project import Project
from tests.scaffolds import (
    CONFIG,
    LOCK,
    PYTHON,
    SETTINGS,
    build_agent,
    edit_json,
    expect_refusal,
    expect_success,
    load_json,
    take_snapshot,
)

CODER = ".claude/agents/coder.md"


def test_writes_the_scaffold_and_says_what_it_found(project):
    result = expect_success(project.write(PYTHON), "init", "--no-interactive", "-m", "opus")
    config = load_json(project, CONFIG)
    assert config["model"] == "opus"
    assert "pytest" in config["gates"]["test"] and config["gates"]["test"] in result.stdout
    assert "pyproject.toml" in result.stdout and "ccl run task.md" in result.stdout
    assert "gates" in load_json(project, f".claude/ccl/{config['$schema']}")["properties"]
    assert load_json(project, ".claude/ccl/stack.json")["stack"] == "python"
    assert os.access(project.root / "scripts/loop.sh", os.X_OK)
    assert not os.access(project.root / "scripts/lib/launcher.sh", os.X_OK)
    assert not list(project.root.rglob("*.jinja"))
    assert result.stderr == ""


def test_settings_deny_secrets_and_allow_nothing(project):
    expect_success(project.write({".claudeignore": "\ufeff# mine\r\nprivate/\r\n\r\n"}), "init")
    settings = load_json(project, SETTINGS)
    deny = settings["permissions"].pop("deny")
    assert deny.index("Read(.env.*)") < deny.index("Read(!.env.example)")
    assert deny[-2:] == ["Read(private/)", "Bash(git push *)"]
    assert settings["permissions"] == {}
    assert list(settings["hooks"]) == ["PreToolUse", "PostToolUse"]


def test_a_stack_with_a_compile_check_gets_a_stop_hook(project):
    stack = 'extends = "generic"\nstop_check = "make \'all of it\'"\n'
    expect_success(project.write({".claude/ccl/stacks/mine.toml": stack}), "init", "--stack", "mine")
    command = load_json(project, SETTINGS)["hooks"]["Stop"][0]["hooks"][0]["command"]
    assert shlex.split(command) == ["bash", "$CLAUDE_PROJECT_DIR/.claude/ccl/hooks/stop-check.sh", "make 'all of it'"]


def test_twice_changes_nothing_and_keeps_the_answers(project):
    expect_success(project.write(PYTHON), "init", "--stack", "generic", "--model", "opus")
    before = take_snapshot(project.root)
    assert "nothing to change" in expect_success(project, "init").stdout
    assert take_snapshot(project.root) == before


def test_again_takes_up_new_findings_and_keeps_the_users_values(project):
    assert "untested" in expect_success(project, "init").stderr
    edit_json(project, CONFIG, lambda config: config.update(model="haiku", gates=config["gates"] | {"build": "mine"}))
    expect_success(project.write(PYTHON), "init")
    config = load_json(project, CONFIG)
    assert (config["model"], config["gates"]["build"]) == ("haiku", "mine")
    assert "pytest" in config["gates"]["test"]
    expect_success(project, "init", "-m", "sonnet")
    assert load_json(project, CONFIG)["model"] == "sonnet"


def test_without_a_chosen_model_the_users_own_holds(project):
    expect_success(project.write({"../home/.config/ccl/ccl.json": '{"model": "haiku"}'}), "init")
    expect_success(project, "upgrade")
    assert expect_success(project, "config", "get", "model").stdout == "haiku\n"


def test_again_puts_back_what_is_missing(project):
    expect_success(project, "init")
    before = take_snapshot(project.root)
    shutil.rmtree(project.root / "scripts")
    expect_success(project.write({CONFIG: None, SETTINGS: None, "CLAUDE.md": None}), "init")
    assert take_snapshot(project.root) == before


def test_a_config_from_before_init_gains_the_gates(project):
    expect_success(project.write(PYTHON | {CONFIG: '{"iterations": 3, "model": "haiku"}'}), "init")
    config = load_json(project, CONFIG)
    assert (config["iterations"], config["model"]) == (3, "haiku")
    assert "pytest" in config["gates"]["test"]


def test_dry_run_shows_a_diff_and_writes_nothing(project):
    before = take_snapshot(project.write({"CLAUDE.md": "Mine\n", ".claude/notes": ""}).root)
    result = expect_success(project, "init", "--dry-run", "--backup")
    assert "--- a/CLAUDE.md\n+++ b/CLAUDE.md\n" in result.stdout and "\n Mine\n+\n+<!-- ccl:begin -->" in result.stdout
    assert "+++ b/scripts/loop.sh" in result.stdout
    assert take_snapshot(project.root) == before


def test_from_a_subdirectory_of_an_awkward_path(tmp_path):
    project = Project(tmp_path, "l'été 2").write({"src/a.py": ""})
    expect_success(project, "init", "--cwd", "src")
    assert (project.root / LOCK).exists()
    assert expect_success(project, "config", "get", "model", cwd="src").stdout == "sonnet\n"


def test_outside_a_repository_works_and_says_what_a_run_needs(project):
    shutil.rmtree(project.write(PYTHON).root / ".git")
    assert "git init" in expect_success(project, "init").stderr
    assert json.loads(expect_success(project, "status", "--json", cwd="tests").stdout)["stack"] == "python"


def test_never_writes_the_settings_of_every_project(project):
    assert "every project" in expect_refusal(project, "init", "--cwd", str(project.home))


def test_bad_arguments(project):
    assert "python" in expect_refusal(project, "init", "--stack", "pyhton")
    assert "one of" in expect_refusal(project, "init", "--merge", "--overwrite")


def test_own_agents_win_under_any_file_name(project):
    files = {
        CODER: build_agent("coder"),
        ".claude/agents/team/critic.md": "\ufeff" + build_agent('"reviewer"').replace("\n", "\r\n"),
    }
    result = expect_success(project.write(files), "init")
    assert project.read(CODER) == files[CODER]
    assert not (project.root / ".claude/agents/reviewer.md").exists()
    assert CODER in result.stderr and "team/critic.md" in result.stderr
    assert CODER not in load_json(project, LOCK)["files"]


def test_a_file_at_ccls_path_with_another_name_does_not_cost_the_loop_its_agent(project):
    expect_success(project.write({CODER: build_agent("builder")}), "init")
    assert project.read(CODER) == build_agent("builder")
    assert "name: coder\n" in project.read(".claude/agents/ccl-coder.md")


@pytest.mark.parametrize("path", ["scripts/loop.sh", "scripts/lib/engine.sh"])
def test_own_scripts_send_ccls_to_a_directory_of_their_own(project, path):
    expect_success(project.write({path: "mine\n"}), "init", "--overwrite")
    assert project.read(path) == "mine\n"
    assert {child.name for child in (project.root / "scripts").iterdir()} == {"ccl", path.split("/")[1]}
    assert "iterations" in expect_success(project, "run", "--dry-run").stdout


@pytest.mark.parametrize("own", [{}, {"scripts/loop.sh": "mine\n"}, {"scripts/.gitignore": "*.sh"}])
def test_the_scripts_reach_a_clone_and_run_there(project, own):
    project.commit({".gitignore": "lib/\nsecrets\nhooks/\n*.whl\n", ".gitattributes": "* text eol=crlf\n", **own})
    assert "clone" not in expect_success(project, "init").stderr
    project.commit().git("clone", "-q", ".", "../clone")
    lock = load_json(project, LOCK)
    assert [path for path in lock["files"] | lock["digests"] if not (project.directory / "clone" / path).exists()] == []
    result = project.call("bash", f"{lock['scripts']}/loop.sh", "--dry-run", cwd="../clone")
    assert result.returncode == 0 and "iterations" in result.stdout, result.stderr
    assert (project.directory / "clone" / WHEEL_PATH).read_bytes() == (project.root / WHEEL_PATH).read_bytes()
    assert b"\r\n" in (project.directory / "clone" / CODER).read_bytes()
    assert "Already up to date" in expect_success(project, "upgrade", cwd="../clone").stdout


def test_an_ignored_claude_directory_is_named_with_a_fix_that_works(project):
    note = expect_success(project.write(PYTHON | {".gitignore": "# tools\n.claude/\n"}), "init").stderr
    assert "`.claude/` at .gitignore:2" in note and "will not reach a clone" in note
    assert project.call("bash", "-c", note.split("`")[-2]).returncode == 0
    assert expect_success(project, "init").stderr == ""


@pytest.mark.parametrize(("target", "warned"), [("config/claude", False), ("../dotfiles", True)])
def test_claude_as_a_link(project, target, warned):
    (project.root / target).mkdir(parents=True)
    (project.root / ".claude").symlink_to(target)
    before = take_snapshot(project.directory)
    assert ("will not reach a clone" in expect_success(project, "init").stderr) == warned
    assert (project.root / target / "agents/coder.md").is_file()
    expect_success(project, "uninstall", "--yes")
    assert take_snapshot(project.directory) == before


def test_dangling_links_and_links_out_stay_as_they_are(project):
    (project.root / ".claude/agents").mkdir(parents=True)
    (project.directory / "rules").mkdir()
    links = {"agents/coder.md": "gone.md", "agents/loop.md": "loop.md", "skills": "gone", "rules": "../../rules"}
    for name, target in links.items():
        (project.root / ".claude" / name).symlink_to(target)
    result = expect_success(project, "init", "--backup")
    assert {name: str((project.root / ".claude" / name).readlink()) for name in links} == links
    assert "name: coder\n" in project.read(".claude/agents/ccl-coder.md")
    assert "rules/safety.md alone" in result.stderr and not list((project.directory / "rules").iterdir())


@pytest.mark.parametrize("path", [".claude", "scripts", ".claude/agents"])
def test_a_plain_file_in_place_of_a_directory(project, path):
    message = expect_refusal(project.write({path: "mine"}), "init")
    assert path in message and "Move" in message


def test_overwrite_replaces_only_ccls_paths(project):
    own = {".claude/agents/other.md": build_agent("other"), ".claudeignore": "mine\n", "CLAUDE.md": "Mine\n"}
    expect_success(project.write({CODER: build_agent("coder"), SETTINGS: '{"model": "opus"}', **own}), "init")
    pristine = project.read("scripts/loop.sh")
    expect_success(project.write({"scripts/loop.sh": "edited\n"}), "init", "--overwrite")
    assert project.read(CODER) != build_agent("coder") and project.read("scripts/loop.sh") == pristine
    assert all(project.read(path).startswith(text) for path, text in own.items())
    assert load_json(project, SETTINGS)["model"] == "opus"


def test_backup_keeps_all_that_is_overwritten_out_of_git(project):
    expect_success(project.write({CODER: build_agent("coder"), ".claude/settings.local.json": "{}"}), "init")
    before = take_snapshot(project.root / ".claude")
    result = expect_success(project.write({"scripts/loop.sh": "edited\n"}), "init", "--backup")
    (backup,) = project.root.glob(".claude.backup-*")
    assert backup.name in result.stderr and backup.name not in project.git("status", "--porcelain")
    assert before.items() <= take_snapshot(backup).items()
    assert (backup / "outside/scripts/loop.sh").read_text() == "edited\n"
    assert project.read(CODER) != build_agent("coder")


@pytest.mark.parametrize("flag", ["--merge", "--backup"])
def test_a_write_that_fails_undoes_the_others(project, flag):
    before = take_snapshot(project.write({"CLAUDE.md": "Mine\n", SETTINGS: "{}", CODER: build_agent("coder")}).root)
    # Files may be 48 KB at most, which only the wheel exceeds. The agents are written before it.
    result = project.call("bash", "-c", f"ulimit -f 48; ccl init {flag}")
    assert result.returncode == 2 and f"Cannot write {WHEEL_PATH}" in result.stderr
    assert take_snapshot(project.root) == before


def test_ccls_own_files_pass_a_python_projects_checks(project):
    expect_success(project.write(PYTHON), "init")
    assert project.call("bash", "-c", "ruff check . && ruff format --check .").returncode == 0


def test_prettier_is_kept_off_ccls_files(project):
    expect_success(
        project.write({"package.json": '{"devDependencies": {"prettier": "3"}}', ".prettierrc": "{}"}), "init"
    )
    assert "requirePragma: true" in project.read(".claude/.prettierrc")


def test_secret_patterns_still_apply_among_the_scripts(project):
    expect_success(project.write({".gitignore": "lib/\n*.pem\n"}), "init")
    project.write({"scripts/lib/server.pem": "dummy"})
    assert project.git("check-ignore", "scripts/lib/server.pem", "scripts/lib/launcher.sh") == "scripts/lib/server.pem"
