import hashlib

import pytest

from ccl.scaffold.wheel import WHEEL_PATH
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
    simulate_older_scaffold,
    take_snapshot,
)

LOOP, CODER, PLANNER = "scripts/loop.sh", ".claude/agents/coder.md", ".claude/agents/planner.md"


@pytest.fixture
def project(project):
    expect_success(project.write(PYTHON), "init")
    return project


def test_merges_three_ways_in_a_shallow_clone(project):
    new = {path: project.read(path) for path in (LOOP, CODER)}
    old = {
        LOOP: new[LOOP].replace("run_step gates;", "run_step checks;"),
        CODER: build_agent("coder"),
        PLANNER: build_agent("planner"),
    }
    simulate_older_scaffold(project, old | {"scripts/lib/retired.sh": "old\n", "scripts/lib/adopted.sh": "old\n"})
    project.commit().commit({LOOP: old[LOOP] + "# mine\n", PLANNER: None, "scripts/lib/adopted.sh": "mine\n"})
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), "../clone")
    project.root = project.directory / "clone"

    before = take_snapshot(project.root)
    assert (
        "-  if run_step checks; then\n+  if run_step gates; then\n"
        in expect_success(project, "upgrade", "--dry-run").stdout
    )
    assert take_snapshot(project.root) == before

    result = expect_success(project, "upgrade")
    assert (project.read(LOOP), project.read(CODER)) == (new[LOOP] + "# mine\n", new[CODER])
    assert take_snapshot(project.root)[LOOP][0] == before[LOOP][0]
    assert project.read("scripts/lib/adopted.sh") == "mine\n"
    assert f"Merged your edits of {LOOP}" in result.stderr
    assert "Already up to date" in expect_success(project, "upgrade").stdout
    assert not (project.root / PLANNER).exists() and not (project.root / "scripts/lib/retired.sh").exists()


def test_a_conflict_leaves_the_live_file_and_writes_the_merge_beside_it(project):
    simulate_older_scaffold(project, {CODER: build_agent("coder", "Old.\n")})
    result = project.write({CODER: build_agent("coder", "Mine.\n")}).ccl("upgrade")
    assert result.returncode == 1 and f"{CODER}.ccl-merge" in result.stderr
    assert project.read(CODER) == build_agent("coder", "Mine.\n")
    assert "<<<<<<< yours\n" in project.read(f"{CODER}.ccl-merge")

    edit_json(project, LOCK, lambda lock: lock["files"].update({CODER: build_agent("coder", "Old.\n")}))
    assert "earlier upgrade" in expect_refusal(project, "upgrade")


def test_keeps_the_stack_and_the_commands(project):
    config = project.read(CONFIG)
    expect_success(project.write({"pyproject.toml": None, "go.mod": "module sample\n", "a_test.go": ""}), "upgrade")
    assert project.read(CONFIG) == config
    assert load_json(project, ".claude/ccl/stack.json")["stack"] == "python"


def test_renews_the_section_and_leaves_the_text_around_it(project):
    new = project.read("CLAUDE.md")
    project.write({"CLAUDE.md": "Above\n<!-- ccl:begin -->\nOld\n<!-- ccl:end -->\nBelow"})
    edit_json(project, LOCK, lambda lock: lock["sections"]["CLAUDE.md"].update(text="Old\n"))
    expect_success(project, "upgrade")
    assert project.read("CLAUDE.md") == f"Above\n{new}Below"


def test_deny_rules_follow_claudeignore_and_a_removed_one_stays_removed(project):
    edit_json(project, SETTINGS, lambda settings: settings["permissions"]["deny"].remove("Bash(git push *)"))
    expect_success(project.write({".claudeignore": "private/\n", "CLAUDE.md": None}), "upgrade")
    deny = load_json(project, SETTINGS)["permissions"]["deny"]
    assert deny[-1] == "Read(private/)" and "Read(.ssh/)" not in deny and "Bash(git push *)" not in deny
    assert not (project.root / "CLAUDE.md").exists()


def test_an_agent_that_the_user_added_since_takes_over(project):
    expect_success(project.write({".claude/agents/mine.md": build_agent("coder")}), "upgrade")
    assert not (project.root / CODER).exists()


@pytest.mark.parametrize("change", [{"ccl": "10.0.0"}, {"ccl": "10.0.0", "version": 3}])
def test_refuses_a_downgrade(project, change):
    edit_json(project, LOCK, lambda lock: lock.update(change))
    assert "10.0.0" in expect_refusal(project, "upgrade")
    assert "Update ccl" in expect_refusal(project, "init")


def test_a_damaged_lock_and_the_way_out(project):
    assert "git checkout" in expect_refusal(project.write({LOCK: "<<<<<<< HEAD\n"}), "upgrade")
    assert "ccl init" in expect_refusal(project.write({LOCK: None}), "upgrade")
    expect_success(project, "init", "--backup")
    assert load_json(project, LOCK)["scripts"] == "scripts" and LOOP in load_json(project, LOCK)["files"]


def test_replaces_the_wheel_of_the_earlier_version(project):
    old_path = ".claude/ccl/claude_code_loops-0.0.1-py3-none-any.whl"
    project.write({WHEEL_PATH: None, old_path: "old"})
    edit_json(project, LOCK, lambda lock: lock["digests"].update({old_path: hashlib.sha256(b"old").hexdigest()}))
    edit_json(project, LOCK, lambda lock: lock["digests"].pop(WHEEL_PATH))
    simulate_older_scaffold(project, {})
    expect_success(project, "upgrade")

    [wheel] = project.root.glob(".claude/ccl/*.whl")
    assert load_json(project, LOCK)["digests"][WHEEL_PATH] == hashlib.sha256(wheel.read_bytes()).hexdigest()


@pytest.mark.parametrize(("version", "fix"), [("0.0.1", "`ccl upgrade`"), ("10.0.0", "`bash scripts/loop.sh`")])
def test_a_run_on_a_scaffold_of_another_version_names_the_fix(project, version, fix):
    edit_json(project, LOCK, lambda lock: lock.update(ccl=version))
    message = expect_refusal(project.commit({"task.md": "Do it.\n"}), "run", "task.md")
    assert version in message and fix in message
