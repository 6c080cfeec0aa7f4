"""An input and its expected output as the specification."""

from tests.fake_claude import script_coder
from tests.runs import Run, set_up
from tests.samples import SHELL

FLAGS = ["task.md", "--input-data", "../in put.csv", "--expected-output=out.txt"]
EXPECTED = "tests/examples/task/expected.txt"
TEST = f'IFS=, read -r a b <tests/examples/task/input.csv\n[ $(($(cat calc))) = "$(cat {EXPECTED})" ]\n'


def set_up_examples(project):
    files = {"test.sh": 'for test in tests/*.sh; do sh "$test" || exit; done\n', "tests/old.sh": ""}
    return set_up(project, SHELL, files).write({"../in put.csv": "4,5\n", "out.txt": "9\n"})


def test_the_examples_are_committed_with_a_test_that_uses_them(project):
    first_round = script_coder(SHELL.fixed | {"tests/sum.sh": f"test -f {EXPECTED}\n"})
    path_flags = ["--test-path=tests/sum.sh", "--solution-path=calc"]
    run = Run(set_up_examples(project), *FLAGS, *path_flags, coder=[first_round, script_coder({"tests/sum.sh": TEST})])

    assert run.result == ("verified", 0)
    assert all(
        text in run.coder[0].prompt for text in ("4,5", EXPECTED, "The code goes in calc", "test -e tests/sum.sh")
    )
    assert "none compares with it" in run.coder[1].prompt
    assert run.committed == {"calc", "tests/sum.sh", EXPECTED, "tests/examples/task/input.csv"}
    assert project.read(EXPECTED) == project.read("out.txt") == "9\n"


def test_an_example_is_protected_as_a_test_is(project):
    run = Run(set_up_examples(project), *FLAGS, coder=[script_coder({"tests/sum.sh": TEST, EXPECTED: "-1\n"})])

    assert run.result == ("tests-changed", 3)
    assert f"changed: {EXPECTED}" in run.coder[1].prompt


def test_examples_that_cannot_be_used_are_refused(project):
    set_up_examples(project).write({".env": "KEY=1"})
    for flags, message in [
        (FLAGS[:3], "go together"),
        ([*FLAGS, "--input-data=gone.csv"], "Cannot read the example gone.csv"),
        ([*FLAGS, "--input-data=.env"], "may hold secrets"),
        ([*FLAGS, "--test-path=../tests"], "not inside the repository"),
    ]:
        run = Run(project, *flags)
        assert (run.status, run.coder) == (2, [])
        assert message in run.stderr
