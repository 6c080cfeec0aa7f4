"""Gates that misbehave, and rounds that do or do not make progress."""

import pytest

from tests.fake_claude import build_finding, script_coder, script_reviewer
from tests.runs import Run, list_processes, set_up
from tests.samples import SHELL

FIX = script_coder(SHELL.fixed)
FIDDLES = script_coder(sh='echo "$n" >notes')


@pytest.mark.parametrize(
    ("coder", "reviewer", "rounds", "reason"),
    [
        ([FIDDLES], (), 3, "same failure"),
        ([script_coder()], (), 3, "changed nothing"),
        ([script_coder({"calc": sum_}) for sum_ in ("a * b", "a / b") * 2], (), 4, "earlier version"),
        ([script_coder(SHELL.fixed, sh='echo "$n" >notes')], [script_reviewer(build_finding())], 3, "F1 three times"),
    ],
    ids=["same-failure", "no-change", "flip", "same-finding"],
)
def test_stuck(project, coder, reviewer, rounds, reason):
    noisy = 'echo "at 0x7f$RANDOM$RANDOM, $(date +%H:%M:%S), took 0.${RANDOM}s"; sh test.sh'
    run = Run(set_up(project, SHELL, gates={"test": noisy}), coder=coder, reviewer=reviewer)

    assert run.result == ("stuck", 1)
    assert len(run.coder) == rounds
    assert reason in run.stdout


def test_five_rounds_of_progress_are_not_stuck(project):
    run = Run(set_up(project, SHELL), coder=[script_coder(sh='echo "$n" >calc')])

    assert run.result == ("verified", 0)
    assert run.summary["iterations"] == 5


def test_the_round_limit_holds_and_a_resume_raises_it(project):
    run = Run(set_up(project, SHELL), "task.md", "--iterations=4", "--no-stop-on-no-progress", coder=[FIDDLES])
    assert run.result == ("iterations", 1)
    assert len(run.coder) == 4

    resumed = Run(project, "--resume", "--iterations", "20", coder=[FIX])
    assert resumed.result == ("verified", 0)
    assert resumed.summary["id"] == run.summary["id"]
    assert resumed.summary["iterations"] == 5


def test_without_stop_on_pass_the_coder_goes_on_until_it_has_nothing_to_add(project):
    run = Run(set_up(project, SHELL), "task.md", "--no-stop-on-pass", coder=[FIX, FIDDLES, script_coder()])

    assert run.result == ("verified", 0)
    assert (len(run.coder), len(run.reviewer)) == (3, 2)


@pytest.mark.parametrize(
    ("gate", "told"),
    [
        ("trap '' INT; sleep 600 & wait", "ccl stopped this command: timeout"),
        ("read -r answer; echo \"got '$answer'\"; false", "got ''"),
        ("head -c 100000000 /dev/zero | tr '\\0' x; echo; echo 'Error: the end'; false", "Error: the end"),
    ],
    ids=["hangs", "reads-stdin", "floods"],
)
def test_a_misbehaving_gate_is_cut_short(project, gate, told):
    limit = "1s" if "sleep" in gate else "2m"
    set_up(project, SHELL, gates={"build": f"test -e fixed || {{ {gate}; }}", "test": "sh test.sh"}, gate_timeout=limit)
    run = Run(project, coder=[script_coder(SHELL.fixed | {"fixed": ""})])

    assert run.result == ("verified", 0)
    assert told in run.coder[0].prompt
    assert len(run.coder[0].prompt) < 10_000
    assert sum(path.stat().st_size for path in run.directory.rglob("*")) < 2_000_000
    assert not [line for line in list_processes(project) if "sleep 600" in line]
