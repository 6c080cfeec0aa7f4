"""The calls of a run share one record and one cost, and a resume repeats none that was answered."""

from ccl.mock_api.model import give_answer, reply_with_text
from tests.flows.runs import get_system_prompt
from tests.runs import RealRun, set_up
from tests.samples import SHELL

FLOW = """
result = "{{ second.word }}"
roles.poet.instructions = "You rhyme."
steps = [
    { name = "first", role = "poet", fields.word = "A word" },
    { name = "second", role = "poet", fields.word = "A word", prompt = "After {{ first.word }}?" },
]
"""


def test_a_call_that_was_answered_is_not_made_again(project):
    set_up(project, SHELL).write({"flow.toml": FLOW})
    run = RealRun(
        project, "./", "/clear", command=("ccl", "flow"), coder=[give_answer(word="cat"), *[reply_with_text("Hm.")] * 8]
    )

    assert run.result == ("error", 1)
    assert "/clear" in run.coder[0].text
    assert "You rhyme." in get_system_prompt(run.coder[0])
    assert "[first] poet (sonnet)" in run.stderr

    cost = run.summary["cost_usd"]
    resumed = RealRun(project, "--resume", coder=[give_answer(word="hat")])

    assert resumed.result == ("answered", 0)
    assert "After cat?" in resumed.coder[0].text
    assert resumed.summary["answer"] == "hat"
    assert resumed.summary["cost_usd"] > cost > 0
