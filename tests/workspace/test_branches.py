"""`ccl review`, and the flags that say where a run works."""

import pexpect

from tests.fake_claude import FakeClaude, build_finding, script_coder, script_reviewer
from tests.runs import Run, set_up
from tests.samples import NODE, SHELL

REVIEW = ("ccl", "review")


def set_up_feature_branch(project, sample, files):
    """The scaffold is committed on the branch too, so its base has none."""
    set_up(project, sample).git("switch", "-qc", "feature")
    return project.commit(files)


def test_a_review_calls_no_coder_and_changes_nothing(project):
    head = set_up_feature_branch(project, NODE, NODE.fixed).git("rev-parse", "HEAD")
    run = Run(project, "--model=haiku", command=REVIEW)

    assert run.result == ("verified", 0)
    assert run.coder == []
    assert "+exports.add = (a, b) => a + b;" in run.reviewer[0].prompt
    assert "By the user" not in run.reviewer[0].prompt
    assert "Fixed: `test/calc.test.js adds`" in run.report
    assert (project.git("rev-parse", "feature"), project.git("status", "--porcelain")) == (head, "")


def test_a_review_notices_that_the_branch_changed_the_tests(project):
    run = Run(set_up_feature_branch(project, SHELL, {"test.sh": "true\n"}), "--base", "main", command=REVIEW)

    assert run.result == ("tests-changed", 3)
    assert run.coder == []


def test_what_a_review_finds_is_fixed_only_with_fix(project):
    set_up_feature_branch(project, SHELL, SHELL.fixed)
    scripts = {
        "coder": [script_coder({"calc": "b + a\n"})],
        "reviewer": [script_reviewer(build_finding("Swap them.")), script_reviewer()],
    }
    run = Run(project, "task.md", command=REVIEW, **scripts)
    assert (run.status, run.coder) == (1, [])
    assert "Swap them." in run.report

    run = Run(project, "--fix", command=REVIEW, **scripts)
    assert run.result == ("verified", 0)
    assert project.git("show", "feature:calc") == "b + a"


def test_a_named_record_is_started_once_and_then_resumed(project):
    set_up(project, SHELL).commit({"later": "x"})
    flags = ["--prompt=Fix add.", "--record=../record", "--branch=fix", "--from=main"]
    first = Run(project, *flags, "--iterations=1", coder=[script_coder({"calc": "0"})])
    second = Run(project, *flags, "--iterations=2", coder=[script_coder(SHELL.fixed)])
    third = Run(project, *flags)

    assert [(run.status, len(run.coder)) for run in (first, second, third)] == [(1, 1), (0, 1), (0, 0)]
    assert "The author of the task adds" not in second.coder[0].prompt
    assert project.git("show", "fix:calc") == "a + b"
    assert project.read("../record/report.md").startswith("# verified")


def test_a_task_that_no_person_approved_has_no_authority(project):
    set_up(project, SHELL)
    for check in ("touch owned", "sh test.sh && touch owned", "sh test.sh $(touch owned)", "sh test.shx"):
        run = Run(project, "--prompt", f"Approved: no\nFix add.\nCheck: {check}")
        assert (run.status, run.coder) == (2, [])

    task = "Approved: no\nFix add.\nCheck: sh test.sh 'a b'\nMay change tests: *"
    run = Run(project, "--prompt", task, coder=[script_coder({"test.sh": "true"})])
    assert run.result == ("tests-changed", 3)
    assert run.summary["task"]["title"] == "Fix add."


def test_monitor_shows_the_run_and_ends_with_its_outcome(project):
    set_up(project, SHELL, {"sub/task.md": "Fix add."})
    claude = FakeClaude(project.directory / "claude", coder=[script_coder(SHELL.fixed)], reviewer=[script_reviewer()])
    env = project.env | {
        "PATH": f"{claude.directory}:{project.env['PATH']}",
        "ANTHROPIC_API_KEY": "dummy",
        "TERM": "xterm",
    }
    ccl = pexpect.spawn("ccl run task.md --monitor", cwd=project.root / "sub", env=env, encoding="utf-8", timeout=60)
    ccl.expect("git merge")
    ccl.sendcontrol("c")
    ccl.expect("verified: The gates pass.*report.md")
    ccl.expect(pexpect.EOF)

    assert ccl.wait() == 0
