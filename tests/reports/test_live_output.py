"""What `ccl demo` and `ccl run` print."""

import json

import pexpect
import pytest

from tests.fake_claude import STARTS, FakeClaude, script_reviewer
from tests.runs import set_up
from tests.samples import SHELL


def test_the_demo_shows_a_failing_gate_a_rejection_and_a_verified_run(project):
    result = project.ccl("demo", env={"TMPDIR": str(project.directory)})

    assert result.returncode == 0
    assert "is scripted" in result.stdout.splitlines()[0]
    assert result.stderr.index("✗ test", result.stderr.index("Round 1: gates")) < result.stderr.index("✗ review")
    assert result.stdout.index("verified:") < result.stdout.index("$ ccl history")


def build_blocking_environment(project):
    """Return the environment of a run whose coder never ends."""
    script = f"{STARTS}sleep 600"
    claude = FakeClaude(project.directory / "bin", coder=[script], reviewer=[script_reviewer()])
    return project.env | {
        "PATH": f"{claude.directory}:{project.env['PATH']}",
        "ANTHROPIC_API_KEY": "k",
        "TERM": "xterm",
    }


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_sees_progress_as_it_happens_and_ctrl_c_stops_the_run(project, no_color):
    env = build_blocking_environment(set_up(project, SHELL)) | {"NO_COLOR": no_color}
    terminal = pexpect.spawn("ccl", ["run", "task.md"], cwd=project.root, env=env, encoding="utf-8", timeout=60)
    terminal.expect("Round 1: coder")
    assert ("\x1b[" in terminal.before) != bool(no_color)
    assert json.loads(project.ccl("history", "--json").stdout)[0]["outcome"] == "running"

    terminal.sendintr()
    terminal.expect("interrupted: .*--resume")
    assert terminal.wait() == 130
