"""The guard hook, called as Claude Code calls it."""

import json

import pytest

from tests.project import Project

IGNORED = "\ufeffprivate/\r\n# a comment\r\n\r\n/top.txt  \r\ndata/**/*.[cd]sv\r\n\\#notes\r\nkey?\r\n!keys\r\nlast"


@pytest.fixture(scope="module")
def call_guard(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("guard"))
    assert project.ccl("init", "--no-interactive").returncode == 0
    project.write({".claudeignore": IGNORED})

    def call_guard(tool, path):
        call = json.dumps({"tool_name": tool, "tool_input": {"file_path": f"{project.root}/{path}"}})
        return project.call(
            "bash", ".claude/ccl/hooks/guard.sh", input=call, env={"CLAUDE_PROJECT_DIR": str(project.root)}
        )

    return call_guard


@pytest.mark.parametrize("path", [".env", "é/.ENV.local", "a b/server.pem"])
def test_a_secret_is_refused(call_guard, path):
    result = call_guard("Read", path)
    assert (result.returncode, result.stderr.startswith(f"{path} may hold secrets")) == (2, True)


@pytest.mark.parametrize("path", ["private/a", "TOP.txt", "data/x/y.csv", "#notes", "key1", "src/last"])
def test_every_kind_of_pattern_is_honoured(call_guard, path):
    result = call_guard("Read", path)
    assert (result.returncode, "listed in .claudeignore" in result.stderr) == (2, True)


@pytest.mark.parametrize("path", ["src/app.py", ".env.example", "src/top.txt", "keys", "privateer/a"])
def test_other_files_pass(call_guard, path):
    result = call_guard("Edit", path)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_lock_file_may_be_read_but_not_edited(call_guard):
    assert [call_guard(tool, "web/package-lock.json").returncode for tool in ("Read", "Edit")] == [0, 2]
