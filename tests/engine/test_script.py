"""Edits to loop.sh and its helpers take effect, and none of them can grant success."""

import re
import textwrap

import pytest

from tests.fake_claude import LIMITED, build_finding, script_coder, script_reviewer
from tests.runs import Run, set_up
from tests.samples import SHELL

FIX = script_coder(SHELL.fixed)
SECURITY_REVIEWER = {".claude/agents/security.md": "---\nname: security-reviewer\ndescription: Security\n---\nLook.\n"}
GATES_AND_REVIEW = "  if run_step gates; then\n    retry_on_rate_limit run_step review\n  fi\n"


def edit_script(project, old, new, name="loop.sh"):
    text = project.read(f"scripts/{name}")
    assert old in text
    return project.write({f"scripts/{name}": text.replace(old, new)})


def uncomment_line(project, name, start):
    """Follow the advice in a helper's comment."""
    return edit_script(project, f"# {start}", start, f"lib/{name}")


def apply_example_of_loop(project):
    """Follow the advice at the top of loop.sh, with a command that needs no registry."""
    example = re.search(r"^#   if run_step gates.*?^#   fi\n", project.read("scripts/loop.sh"), re.M | re.S)[0]
    steps = textwrap.dedent(re.sub("(?m)^#", "", example)).replace("npm audit --omit=dev", "! ls *.risky")
    return edit_script(project, GATES_AND_REVIEW, steps)


def test_an_added_gate_judges_the_commit_and_its_failure_reaches_the_coder(project):
    apply_example_of_loop(set_up(project, SHELL, SECURITY_REVIEWER))
    run = Run(project, coder=[script_coder(SHELL.fixed | {"lib.risky": "x"}), script_coder({"lib.risky": None})])

    assert run.result == ("verified", 0)
    assert "$ ! ls *.risky\nlib.risky" in run.coder[1].prompt
    assert len(run.reviewer) == 2, "the round with the failing gate is not reviewed"
    assert "Gate audit" in run.report


def test_a_second_reviewer_can_reject_and_keeps_its_own_findings(project):
    apply_example_of_loop(set_up(project, SHELL, SECURITY_REVIEWER))
    reviewer = [script_reviewer(), script_reviewer(build_finding("It leaks.")), script_reviewer(), script_reviewer()]
    run = Run(project, coder=[FIX, script_coder({"calc": "b + a"})], reviewer=reviewer)

    assert run.result == ("verified", 0)
    assert [call.get_flag("--agent") for call in run.reviewer] == ["reviewer", "security-reviewer"] * 2
    assert ["It leaks." in call.prompt for call in (run.coder[1], *run.reviewer[2:])] == [True, False, True]


def test_a_resume_repeats_no_finished_review(project):
    apply_example_of_loop(set_up(project, SHELL, SECURITY_REVIEWER))
    assert Run(project, "task.md", "--token-budget=0.2", coder=[FIX]).result == ("budget", 1)

    resumed = Run(project, "--resume", "--token-budget=1")
    assert resumed.result == ("verified", 0)
    assert (resumed.coder, [call.get_flag("--agent") for call in resumed.reviewer]) == ([], ["security-reviewer"])


def test_a_stop_condition_sees_the_state_and_the_run_can_be_resumed(project):
    uncomment_line(set_up(project, SHELL), "stopping.sh", "if ((changed_file_count")
    run = Run(project, coder=[script_coder({f"file{number}": "x" for number in range(41)})])
    assert (run.result, len(run.coder)) == (("stopped", 1), 1)
    assert "The change has grown to 41 files." in run.stdout

    edit_script(project, "> 40", "> 50", "lib/stopping.sh")
    assert Run(project, "--resume", coder=[FIX]).result == ("verified", 0)


def test_a_stop_condition_does_not_hide_success(project):
    edit_script(set_up(project, SHELL), "  :\n", "  ((round < 1)) || stop_run Enough.\n", "lib/stopping.sh")

    assert Run(project, coder=[FIX]).result == ("verified", 0)


def test_the_rate_limit_helper_can_give_up(project):
    uncomment_line(set_up(project, SHELL), "rate-limit.sh", "((reset_time")
    assert Run(project, coder=[LIMITED, FIX]).result == ("verified", 0)

    project.git("switch", "main")
    run = Run(edit_script(project, "< 3600", "< 0", "lib/rate-limit.sh"), coder=[LIMITED, FIX])
    assert (run.result, len(run.coder)) == (("limit", 1), 1)


def test_the_report_helper_gets_the_finished_report(project):
    run = Run(uncomment_line(set_up(project, SHELL), "report.sh", "mkdir -p ~/ccl-reports"), coder=[FIX])

    assert (project.home / f"ccl-reports/{run.summary['id']}-verified.md").read_text() == run.report


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("if run_step gates;", "if true;", "did not run `run_step gates`"),
        ("retry_on_rate_limit run_step review\n", ":\n", "did not run `run_step review`"),
        ("retry_on_rate_limit run_step code", ":", "did not run `run_step code`"),
        ("  if run_step gates;", "  exit 0\n  if run_step gates;", "exited with status 0 before `finish_run`"),
        ("\nfinish_run", "\noutcome=verified; exit 0", "exited with status 0 before `finish_run`"),
        ("while start_next_round;", "while false;", "before the task was done"),
        ("\ndone\nfinish_run", "\nfinish_run", "exited with status 2"),
        ("run_step gates;", "run_step gate;", "The steps are"),
        ("run_step review\n", "run_step review --agent nobody\n", "No agent is named nobody"),
    ],
)
def test_a_script_cannot_grant_success(project, old, new, phrase):
    run = Run(edit_script(set_up(project, SHELL), old, new), coder=[FIX])

    assert run.status in (1, 2)
    assert phrase in run.stdout
    assert len(run.coder) <= 1
    assert project.git("branch", "--show-current") == "main"


def test_a_script_that_ignores_a_failure_gets_no_success(project):
    edit_script(set_up(project, SHELL, iterations=1), GATES_AND_REVIEW, "run_step gates; run_step review; break\n")
    run = Run(project, coder=[script_coder({"calc": "a * b"})])

    assert (run.result, run.reviewer) == (("iterations", 1), [])


def test_a_script_may_omit_a_check_that_the_user_switched_off(project):
    edit_script(set_up(project, SHELL, review=False), "retry_on_rate_limit run_step review\n", ":\n")

    assert Run(project, coder=[FIX]).result == ("approved", 0)


def test_the_script_started_by_hand_runs_the_same_engine(project):
    set_up(project, SHELL, {"sub/task.md": "Fix add."}, iterations=1)
    run = Run(project, cwd="sub", command=("bash", "../scripts/loop.sh"), coder=[script_coder({"calc": "0"})])

    assert run.result == ("iterations", 1)
    assert "next      bash ../scripts/loop.sh --resume" in run.stdout


def test_a_prompt_of_the_projects_overrides_the_packaged_one(project):
    set_up(project, SHELL, task="Fix {{ add }}.").write({".claude/ccl/prompts/coder.md": "\ufeffOurs: {{ text }}\r\n"})

    assert Run(project, coder=[FIX]).coder[0].prompt.startswith("Ours: Fix {{ add }}.\n")


def test_scripts_saved_with_crlf_and_a_bom_run_with_a_helper_of_the_users(project):
    edit_script(set_up(project, SHELL), "rate-limit report;", "rate-limit report mine;")
    project.write({"scripts/lib/mine.sh": "echo Sourced.\n"})
    for name in ("scripts/loop.sh", "scripts/lib/mine.sh", "scripts/lib/stopping.sh"):
        project.write({name: "\ufeff" + project.read(name).replace("\n", "\r\n")})
    run = Run(project, coder=[FIX])

    assert (run.result, run.committed) == (("verified", 0), {"calc"})
    assert "Sourced.\n" in run.stderr
