"""The prompts, colors and completion, in a real terminal."""

import shutil

import pexpect
import pytest

from tests.scaffolds import CONFIG, LOCK, PYTHON, build_agent, expect_success, load_json, take_snapshot

ENTER, DOWN, CLEAR, CTRL_C = "\r", "\x1b[B", "\x15", "\x03"


def run_dialog(project, command, *exchanges, env=None):
    """Answer each question with its keys. Returns the exit status and what came after the last answer."""
    program, *arguments = command.split()
    environment = project.env | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"} | (env or {})
    program = shutil.which(program, path=environment["PATH"])
    with pexpect.spawn(
        program, arguments, cwd=project.root, env=environment, encoding="utf-8", dimensions=(40, 160)
    ) as child:
        for question, keys in exchanges:
            child.expect_exact(question)
            child.send(keys)
        child.expect(pexpect.EOF)
    return child.exitstatus, child.before


def test_accepting_what_was_detected(project):
    status, output = run_dialog(project.write(PYTHON), "ccl init", ("pytest", ""), ("Set up with these?", ENTER))
    assert status == 0 and "ccl run task.md" in output
    assert load_json(project, LOCK)["stack"] == "python"


def test_corrections_are_written_and_kept(project):
    status, _ = run_dialog(
        project.write(PYTHON),
        "ccl init",
        ("Set up with these?", "n" + ENTER),
        ("Use arrow keys", DOWN + ENTER),
        ("Build command", CLEAR + "make all" + ENTER),
        ("Lint command", CLEAR + ENTER),
        ("Test command", CLEAR + "make check" + ENTER),
        ("Model", CLEAR + "opus" + ENTER),
        ("Set up with these?", ENTER),
    )
    config = load_json(project, CONFIG)
    assert status == 0 and config["model"] == "opus" and load_json(project, LOCK)["stack"] != "python"
    assert [config["gates"][gate] for gate in ("build", "lint", "test")] == ["make all", None, "make check"]
    assert "nothing to change" in expect_success(project, "init").stdout


@pytest.mark.parametrize(("down_count", "kept", "backup_count"), [(0, True, 0), (1, False, 0), (2, False, 1)])
def test_merge_overwrite_or_backup(project, down_count, kept, backup_count):
    project.write({".claude/agents/coder.md": build_agent("coder")})
    status, _ = run_dialog(
        project, "ccl init", ("already has", DOWN * down_count + ENTER), ("Set up with these?", ENTER)
    )
    assert status == 0
    assert (project.read(".claude/agents/coder.md") == build_agent("coder")) == kept
    assert len(list(project.root.glob(".claude.backup-*"))) == backup_count


def test_ctrl_c_writes_nothing(project):
    status, output = run_dialog(project, "ccl init", ("Set up with these?", CTRL_C))
    assert status == 130 and "Traceback" not in output
    assert take_snapshot(project.root) == {}


def test_uninstall_asks_first(project):
    expect_success(project, "init")
    assert run_dialog(project, "ccl uninstall", ("Remove these?", ENTER))[0] == 1
    assert (project.root / LOCK).exists()
    assert run_dialog(project, "ccl uninstall", ("Remove these?", "y" + ENTER))[0] == 0
    assert take_snapshot(project.root) == {}


def test_color_is_used_in_a_terminal_unless_no_color_is_set(project):
    assert "\x1b[32m" in run_dialog(project, "ccl init --no-interactive --dry-run")[1]
    assert "\x1b[3" not in run_dialog(project, "ccl init --no-interactive", env={"NO_COLOR": "1"})[1]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("ccl up", "upgrade"),
        ("ccl init --stack pyt", "python"),
        ("ccl config set coder_tu", "coder_turns"),
        ("ccl config set coder_effort x", "xhigh"),
    ],
)
def test_completion(project, line, expected):
    env = {"_CCL_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    assert expect_success(project, env=env).stdout.split() == [expected]


def test_the_completion_script_works_in_bash(project):
    status, output = run_dialog(
        project,
        "bash --norc",
        ("ready>", 'eval "$(ccl --show-completion)"; PS1=load"ed>"' + ENTER),
        ("loaded>", "ccl unins\t"),
        ("tall", CLEAR + "exit 0" + ENTER),
        env={"PS1": "ready>"},
    )
    assert status == 0, output
