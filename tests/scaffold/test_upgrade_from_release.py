"""`ccl upgrade` on what release 0.1 wrote."""

import json
import os
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from jinja2 import StrictUndefined, Template

from ccl import __version__
from ccl.path_lists import find_denied_paths, match_paths, read_builtin_list, read_path_list
from ccl.scaffold.migrations import convert_path_list, convert_prompt
from ccl.scaffold.wheel import WHEEL_NAME, WHEEL_PATH
from tests.fake_claude import script_coder
from tests.project import Project
from tests.release_fixtures import restore_release_fixture
from tests.runs import Run
from tests.samples import PYTEST
from tests.scaffolds import CONFIG, LOCK, SETTINGS, expect_refusal, expect_success, load_json, take_snapshot

PROMPTS, PATHS, GUARD = ".claude/ccl/prompts", ".claude/ccl/paths", ".claude/ccl/hooks/guard.sh"
USER_CONFIG = "../home/.config/ccl/ccl.json"


@pytest.fixture
def project(tmp_path):
    return restore_release_fixture("scaffold", tmp_path)


def replace_text(project, path, old, new):
    assert old in project.read(path)
    project.write({path: project.read(path).replace(old, new, 1)})


def run_task(project, **options):
    run = Run(project, coder=[script_coder(PYTEST.fixed)], **options)
    assert run.result == ("verified", 0)
    return run


def list_files(project):
    return {path for path, (_, content) in take_snapshot(project.root).items() if content is not False}


def call_guard(project, path):
    call = json.dumps({"tool_name": "Read", "tool_input": {"file_path": f"{project.root}/{path}"}})
    return project.call("bash", GUARD, input=call, env={"CLAUDE_PROJECT_DIR": str(project.root)}).returncode


@pytest.mark.parametrize("command", ["upgrade", "init"])
def test_an_untouched_scaffold_becomes_what_init_writes(project, tmp_path, command):
    fresh = Project(tmp_path / "fresh").commit(PYTEST.files).write({"task.md": "Fix add.\n"})
    expect_success(fresh, "init")
    before = take_snapshot(tmp_path)
    expect_success(project, command, "--dry-run")
    assert take_snapshot(tmp_path) == before

    assert expect_success(project, command).stderr == ""
    upgraded, expected = take_snapshot(project.root), take_snapshot(fresh.root)
    assert upgraded.keys() == expected.keys()
    assert {path for path in expected if upgraded[path] != expected[path]} <= {CONFIG, LOCK}
    assert load_json(project, CONFIG) == load_json(fresh, CONFIG)
    assert load_json(project, USER_CONFIG) == {"iterations": 7}
    assert (project.root / LOCK).stat().st_size < 50_000
    assert "Already up to date" in expect_success(project, "upgrade").stdout


@pytest.mark.parametrize("command", [("ccl", "run"), ("bash", "scripts/loop.sh")], ids=" ".join)
def test_an_untouched_scaffold_gives_a_working_loop(project, command):
    expect_success(project, "upgrade")
    assert run_task(project, command=command).committed == {"calc.py"}


def test_a_run_before_the_upgrade_names_the_command(project):
    message = expect_refusal(project, "run", "task.md")
    assert "0.1.0" in message and "`ccl upgrade`" in message


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_uninstall_leaves_only_the_users_files(project, is_upgraded):
    project.write({CONFIG: load_json(project, LOCK)["files"][CONFIG]})
    if is_upgraded:
        expect_success(project, "upgrade")
    expect_success(project, "uninstall", "--yes")
    assert take_snapshot(project.root).keys() == {*PYTEST.files, "tests", "task.md"}


def test_edited_agents_prompts_and_schemas_keep_their_effect(project):
    replace_text(project, ".claude/agents/coder.md", "You carry out", "Prefer small functions.\n\nYou carry out")
    replace_text(
        project, f"{PROMPTS}/coder.md", "Do this task.", "Keep {{ name }}, {% raw %} and ${#list} as they are."
    )
    replace_text(project, f"{PROMPTS}/reviewer.schema.json", "{", '{"description": "{{ mine }}",')
    result = expect_success(project, "upgrade")

    assert sorted(path.name for path in (project.root / PROMPTS).iterdir()) == ["coder.md", "reviewer.schema.json"]
    assert f"{PROMPTS}/coder.md" in result.stderr
    assert "Prefer small functions." in project.read(".claude/agents/coder.md")
    assert "Already up to date" in expect_success(project, "upgrade").stdout
    run = run_task(project)
    assert run.coder[0].prompt.startswith("Keep {{ name }}, {% raw %} and ${#list} as they are.\n\n<task>\nFix add.")
    assert json.loads(run.reviewer[0].get_flag("--json-schema"))["description"] == "{{ mine }}"


@settings(max_examples=300)
@given(st.lists(st.sampled_from(["{", "}", "{{}}", "%", "#", "-", '"', "\\", "\n", " ", "text"])).map("".join))
@example("{{{}}} {{}} {% endraw %}\n")
def test_a_converted_prompt_renders_as_before(source):
    template = Template(convert_prompt(source), undefined=StrictUndefined, keep_trailing_newline=True)
    assert template.render(text="{{ value }}") == source.replace("{{}}", "{{ value }}", 1)


def test_edited_path_lists_keep_their_effect(project):
    replace_text(project, f"{PATHS}/tests", "test_*\n", "checks/\n")
    replace_text(project, f"{PATHS}/caches", ".tox/\n", ".tox/\n.mine/\n")
    replace_text(project, f"{PATHS}/secrets", "*.pem\n", "*.vault\n")
    expect_success(project, "upgrade")

    candidates = ["test_data.py", "test_a.spec.js", "checks/a.py", "tests/a.py"]
    assert match_paths(read_path_list(project.root, "tests"), candidates) == set(candidates[1:])
    assert "!test_*" in project.read(f"{PATHS}/tests").splitlines()
    assert ".mine/" in project.read(f"{PATHS}/caches") and ".tox/" not in project.read(f"{PATHS}/caches")
    assert find_denied_paths(project.root, ["a.pem", "a.vault"]) == {"a.vault"}
    assert [call_guard(project, path) for path in ("a.pem", "a.vault")] == [0, 2]
    assert "Read(*.pem)" not in load_json(project, SETTINGS)["permissions"]["deny"]
    assert "Already up to date" in expect_success(project, "upgrade").stdout
    run_task(project)


@st.composite
def draw_edited_list(draw):
    lines = read_builtin_list("tests").splitlines()
    for line in draw(st.lists(st.sampled_from(["test_*", "tests/", "*.spec.*"]), unique=True)):
        lines.remove(line)
    for line in draw(st.lists(st.sampled_from(["!test_a*", "!*.js", "test_*", "*.js", "!tests/"]), max_size=3)):
        lines.insert(draw(st.sampled_from([0, 14, len(lines)])), line)
    return "\n".join(lines)


@settings(max_examples=60)
@given(draw_edited_list())
def test_a_converted_path_list_matches_as_before(text):
    builtin = read_builtin_list("tests")
    paths = ["test_a.py", "test_b.py", "test_a.spec.js", "tests/a.py", "tests/test_b.js", "a.js", "a.py"]
    assert match_paths(builtin + "\n".join(convert_path_list(builtin, text)), paths) == match_paths(text, paths)


def test_edited_scripts_are_saved_and_the_loop_is_whole(project):
    edited_paths = ["scripts/loop.sh", "scripts/lib/stopping.sh", "scripts/lib/policy.jq"]
    edits = {path: project.read(path) + "# mine\n" for path in edited_paths} | {"scripts/lib/engine.sh": "exit 9\n"}
    project.write(edits | {"scripts/lib/report.sh": None, "scripts/lib/mine.sh": "# a module of my own\n"})
    result = expect_success(project, "upgrade")

    for path, text in edits.items():
        assert project.read(f"{path}.ccl-0.1") == text and f"{path}.ccl-0.1" in result.stderr
    scripts = {path: text for path, text in load_json(project, LOCK)["files"].items() if path.startswith("scripts/")}
    assert {path: project.read(path) for path in scripts} == scripts
    other_files = {path for path in list_files(project) if path.startswith("scripts/lib/")} - scripts.keys()
    assert other_files == {"scripts/lib/mine.sh", *(f"{path}.ccl-0.1" for path in edits if "/lib/" in path)}
    run_task(project, command=("bash", "scripts/loop.sh"))


def test_a_linked_script_stops_the_upgrade_before_any_change(project):
    (project.root / "scripts/loop.sh").rename(project.root / "my-loop.sh")
    (project.root / "scripts/loop.sh").symlink_to("../my-loop.sh")
    assert "scripts/loop.sh is a link" in expect_refusal(project, "upgrade")


@pytest.mark.parametrize(
    ("old", "new", "is_merged"),
    [("set -euo pipefail", "set -euo pipefail # mine", True), ('<<<"$path") ]]', '<<<"$path") ]] # mine', False)],
)
def test_an_edited_guard_still_guards(project, old, new, is_merged):
    replace_text(project, GUARD, old, new)
    expect_success(project, "upgrade")

    assert "# mine" in project.read(GUARD if is_merged else f"{GUARD}.ccl-0.1")
    assert [call_guard(project, path) for path in (".env", "calc.py")] == [2, 0]


@pytest.mark.parametrize("name", ["killed", "killed_worktree"])
def test_files_that_a_killed_run_had_moved_are_restored(tmp_path, name):
    project = restore_release_fixture(name, tmp_path)
    work_tree = next(project.home.glob(".local/share/ccl/worktrees/*/repo"), project.root)
    (work_tree / "test.sh").write_text("the user's later edit")
    assert "made.out" in expect_success(project, "upgrade", "--dry-run").stderr
    assert not (work_tree / "made.out").exists()
    result = expect_success(project, "upgrade")

    assert (work_tree / "made.out").read_text() == "made"
    assert (work_tree / "test.sh").read_text().endswith("# added\n")
    [displaced] = project.root.glob(".git/ccl/**/displaced/*/test.sh")
    assert displaced.read_text() == "the user's later edit" and str(displaced) in result.stderr
    assert not list(tmp_path.rglob("aside"))


def test_uninstall_loses_no_file_that_a_killed_run_had_moved(tmp_path):
    project = restore_release_fixture("killed", tmp_path).write({"test.sh": "the user's later edit"})
    project.call("rm", "-r", ".claude/logs")
    result = expect_success(project, "uninstall", "--yes")

    assert project.read("made.out") == "made"
    [displaced] = [path for path in project.root.glob(".git/ccl/**/*") if path.is_file()]
    assert displaced.read_text() == "the user's later edit" and "displaced" in result.stderr


@pytest.mark.parametrize("command", [("upgrade",), ("init",), ("uninstall", "--yes")], ids=" ".join)
def test_a_live_run_with_a_record_prevents_it(tmp_path, command):
    project = restore_release_fixture("killed", tmp_path)
    [events] = project.root.glob(".claude/logs/*/events.jsonl")
    pipe = project.root / ".git/liveness"
    os.mkfifo(pipe)
    events.write_text(events.read_text().replace(json.loads(events.read_text().split("\n")[0])["alive"], str(pipe)))
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb"):
        assert f"run {events.parent.name} is still running" in expect_refusal(project, *command)
    expect_success(project, *command)


def test_a_live_run_that_holds_the_lock_prevents_it(project):
    with subprocess.Popen(["bash", "-c", "read -r", "scripts/loop.sh"], stdin=subprocess.PIPE, env=project.env) as loop:
        project.write({".git/ccl/lock": f"{loop.pid} CCL_MARK_1_1\n"})
        assert f"pid {loop.pid}" in expect_refusal(project, "upgrade")
    expect_success(project.write({".git/ccl/lock": f"{os.getpid()} CCL_MARK_1_1\n"}), "upgrade")  # a reused pid


def test_exports_are_rendered_again(tmp_path):
    project = restore_release_fixture("exports", tmp_path)
    project.write({"deploy/ccl/docker/Dockerfile": project.read("deploy/ccl/docker/Dockerfile") + "# mine\n"})
    expect_success(project, "upgrade")

    [wheel] = project.root.glob("deploy/ccl/docker/*.whl")
    assert wheel.name == WHEEL_NAME and wheel.read_bytes() == (project.root / WHEEL_PATH).read_bytes()
    dockerfile = project.read("deploy/ccl/docker/Dockerfile")
    assert __version__ in dockerfile and "0.1.0" not in dockerfile and dockerfile.endswith("# mine\n")
    assert "config.sh" not in project.read(".github/ccl/job.sh")
