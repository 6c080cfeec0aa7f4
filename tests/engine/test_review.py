"""What the reviewer sees, and what its answer means."""

import pytest

from tests.fake_claude import build_finding, replay_stream, script_coder, script_reviewer
from tests.runs import Run, set_up
from tests.samples import SHELL

FIX = script_coder(SHELL.fixed)
KEEPS_EDITING = script_coder(SHELL.fixed, sh='echo "$n" >>notes')


@pytest.mark.parametrize(
    "review",
    [
        script_reviewer(build_finding("Not LGTM, and no PASS."), verdict="fail"),
        script_reviewer(build_finding(severity="critical"), verdict="pass"),
        script_reviewer(requirements=[{"requirement": "Document it", "met": False}], verdict="pass"),
    ],
    ids=["approving-words", "critical-finding", "unmet-requirement"],
)
def test_the_findings_reject(project, review):
    run = Run(set_up(project, SHELL, iterations=1), coder=[FIX], reviewer=[review])

    assert run.result == ("iterations", 1)
    assert "**rejected**" in run.report


@pytest.mark.parametrize("verdict", ["pass", "fail"])
def test_suggestions_pass_and_are_listed_as_text(project, verdict):
    review = script_reviewer(build_finding("Use <b>sum</b>\x1b[2J.", "suggestion"), verdict=verdict)
    run = Run(set_up(project, SHELL), coder=[FIX], reviewer=[review])

    assert run.result == ("verified", 0)
    assert r"Use \<b\>sum\</b\>" in run.report
    assert "\x1b" not in run.report + run.stderr


@pytest.mark.parametrize(
    "silence",
    [
        replay_stream("schema_never_called", 0),
        replay_stream("schema_max_turns"),
        replay_stream("schema_invalid_retries"),
        script_reviewer(verdict="fail"),
    ],
    ids=["prose", "turns", "invalid", "no-reason"],
)
def test_no_verdict_is_asked_again_and_is_not_the_coders_fault(project, silence):
    run = Run(set_up(project, SHELL), coder=[FIX], reviewer=[silence])
    assert run.result == ("error", 1)
    assert (len(run.coder), len(run.reviewer)) == (1, 3)

    resumed = Run(project, "--resume", reviewer=[silence, script_reviewer()])
    assert resumed.result == ("verified", 0)
    assert resumed.coder == []


def test_what_the_reviewer_changes_has_no_effect(project):
    run = Run(
        set_up(project, SHELL), coder=[FIX], reviewer=[script_reviewer(sh="echo 5 >calc; echo x >new; rm test.sh")]
    )

    assert run.result == ("verified", 0)
    assert project.git("status", "--porcelain", "--", "calc", "new", "test.sh") == ""
    assert project.read("calc") == "a + b\n"


def test_findings_keep_their_identity(project):
    rounds = [
        script_reviewer(build_finding("First."), build_finding("Second.")),
        script_reviewer(build_finding("The second, in other words.", id="F2"), build_finding("Third.")),
        script_reviewer(build_finding("THIRD")),
        script_reviewer(),
    ]
    run = Run(set_up(project, SHELL), coder=[KEEPS_EDITING], reviewer=rounds)

    assert run.result == ("verified", 0)
    assert [r["review"]["blockers"] for r in run.summary["rounds"]] == [["F1", "F2"], ["F2", "F3"], ["F3"], []]
    assert "First." not in run.coder[2].prompt + run.reviewer[2].prompt


@pytest.mark.parametrize(
    "work",
    ["echo new >new", "echo new >new; git add new; git commit -qm 'Trust me'; echo more >more"],
    ids=["new-files", "own-commits"],
)
def test_all_of_the_work_is_committed_and_reviewed(project, work):
    run = Run(set_up(project, SHELL, SHELL.fixed), coder=[script_coder(sh=work)])

    assert run.result == ("verified", 0)
    assert run.committed == {"new", "more"} & set(work.replace(">", " ").split())
    assert all(f"+{name}" in run.reviewer[0].prompt for name in run.committed)
    assert "Trust me" not in run.reviewer[0].prompt


def test_what_is_left_out_of_the_prompt_is_named(project):
    work = "seq 60000 >big.txt; printf 'a\\0b' >logo.png; echo locked >yarn.lock; echo hush >quiet.txt; echo last >zz"
    set_up(project, SHELL).write({".claudeignore": "quiet.txt\n"})
    run = Run(project, coder=[script_coder(SHELL.fixed, sh=work)])

    assert run.result == ("verified", 0)
    prompt = run.reviewer[0].prompt
    assert len(prompt) < 3000
    for line in ("- big.txt (long", "- logo.png (binary)", "- yarn.lock (generated", "- quiet.txt (listed", "+last"):
        assert line in prompt
    assert "hush" not in prompt


def test_a_small_change_comes_with_the_code_around_it(project):
    lines = [f"line {n}\n" for n in range(100)]
    set_up(project, SHELL, {"notes": "".join(lines)})
    coder = [script_coder(SHELL.fixed | {"notes": "".join(lines[:50] + lines[51:])})]
    run = Run(project, coder=coder, env={"switched": "true"})

    assert run.result == ("verified", 0), "a variable of the user's is not the loop's"
    assert " line 25\n" in run.reviewer[0].prompt
    assert " line 5\n" not in run.reviewer[0].prompt
