"""History, reports and the progress lines of what release 0.1 wrote."""

import json

import pytest

from tests.release_fixtures import restore_release_fixture


@pytest.mark.parametrize(
    ("name", "outcome", "page_text"),
    [
        ("verified", "verified", "b + a</tr>"),
        ("tests_changed", "tests-changed", "Look before you merge"),
        ("interrupted", "interrupted", "VALUE = 1</tr>"),
        ("iterations", "iterations", "a * b</tr>"),
        ("no_commit", "verified", "a + b</tr>"),
        ("worktree", "iterations", "The checkout is unchanged."),
        ("killed", "interrupted", "Not ready to merge"),
        ("killed_worktree", "interrupted", "Not ready to merge"),
        ("plan_verified", "verified", "2 of 2"),
        ("plan_failed", "iterations", "1 of 3"),
        ("planning", "planned", "The plan is ready"),
        ("flow_answered", "answered", "Our tool."),
        ("flow_interrupted", "interrupted", "Not finished"),
    ],
)
def test_each_command_reads_the_record(tmp_path, name, outcome, page_text):
    project = restore_release_fixture(name, tmp_path)

    [run] = json.loads(project.ccl("history", "--json").stdout)
    summary = json.loads(project.ccl("report", "--json").stdout)

    assert run["outcome"] == summary["outcome"] == outcome
    assert run["cost_usd"] == pytest.approx(summary["cost_usd"], abs=1e-6)
    assert "## Transcript\n\n### " in project.ccl("report", "--transcript").stdout
    assert page_text in project.ccl("report", "--format", "html").stdout
    assert project.ccl("watch").stdout.startswith(f"Run {run['id']}, billed to")
