"""Each shipped flow through its example and the real Claude Code: who is called, and what each one sees."""

import re
import threading
import time

import pexpect
import pytest

from ccl.mock_api.model import Failure, ScriptedModel, call_tool, give_answer
from tests.flows.runs import EXAMPLES, FlowRun, answer_text, get_system_prompt, list_chunk_files, list_tools
from tests.project import PATH
from tests.runs import DONE, PASS, set_up
from tests.samples import SHELL

READ_ONLY_TOOLS = {"Read", "Grep", "Glob"}


@pytest.fixture
def project(project):
    return set_up(project, SHELL).commit()


def test_research_names_a_failed_worker_and_a_resume_redoes_only_what_that_changes(project):
    lead, product, pricing = "You split a question", "changelogs show", "Give each price"
    processor, writer = "You prepare researchers", "You answer a question"
    briefs = [{"agent": "product-analyst", "brief": "Features"}, {"agent": "pricing-analyst", "brief": "Prices"}]
    run = FlowRun(
        project,
        *(EXAMPLES / "competitor-research", "A free tier? {{ company }}", "--json"),
        *("--var", "company=Acme", "--var=rivals=Globex, Initech"),
        scripts={
            lead: give_answer(briefs=briefs),
            product: answer_text("Globex has SSO."),
            pricing: Failure(400, "Not today"),
            processor: answer_text("A table."),
            writer: answer_text("Yes."),
        },
    )

    assert run.result == ("partial", 3)
    assert "A free tier? {{ company }}" in run[lead][0].text
    assert "pricing-analyst: Plans, prices" in run[lead][0].text
    [worker] = run[product]
    assert re.search(
        "(?s)You research one part.*changelogs.*for Acme. Its rivals are Globex, Initech", get_system_prompt(worker)
    )
    assert "Your part: Features" in worker.text
    assert "Prices" not in worker.text
    assert list_tools(worker) == {"WebSearch", "WebFetch"}
    assert len(run[pricing]) >= 2
    assert "Globex has SSO." in run[processor][0].text
    assert re.search("(?s)A table.*does not cover them:\n- Prices", run[writer][0].text)
    assert run.json_output["answer"] == "Yes."
    [failure] = run.json_output["failures"]
    assert (failure["step"], failure["agent"], failure["about"]) == ("findings.2", "pricing-analyst", "Prices")
    assert "findings.2 (pricing-analyst: Prices) failed" in run.stderr
    assert "Globex has SSO." in next(run.directory.glob("steps/findings.1/calls/*.jsonl")).read_text()

    scripts = {
        pricing: answer_text("Initech costs $9."),
        processor: answer_text("A full table."),
        writer: answer_text("No."),
    }
    resumed = FlowRun(project, "--resume", scripts=scripts)

    assert (resumed.result, resumed.stdout) == (("answered", 0), "No.\n")
    assert resumed.agents.order == [pricing, processor, writer]
    assert re.search("(?s)Globex has SSO.*Initech costs", resumed[processor][0].text)
    assert "does not cover" not in resumed[writer][0].text


def test_a_pipeline_stops_at_a_gate_and_resumes_when_given_another_try(project):
    trace, probe, write_up, gate = "Follow each changed", "Look for wrong results", "Write to the author", "You decide"
    passed, rejected = give_answer(problems=[], passed=True), give_answer(problems=["No line given"], passed=False)
    run = FlowRun(
        project,
        *(EXAMPLES / "pull-request-review", "-", "--var", "tries=1"),
        stdin="\ufeff--- a/calc\r\n+a - b\r\n",
        scripts={trace: answer_text("test.sh uses calc."), probe: answer_text("It is off."), gate: [passed, rejected]},
    )

    assert (run.result, run.stdout) == (("iterations", 1), "")
    assert run.agents.order == [trace, gate, probe, gate]
    assert "The gate held back probe: No line given" in run.stderr
    assert "<request>\n--- a/calc\n+a - b\n" in run[trace][0].text
    assert '<output stage="trace">\ntest.sh uses calc.' in run[probe][0].text
    assert re.search("(?s)to check is probe: Finds defects.*It is off", run[gate][1].text)

    scripts = {probe: answer_text("calc:1 subtracts."), write_up: answer_text("Do not merge."), gate: passed}
    resumed = FlowRun(project, "--resume", run.summary["id"], "--var", "tries=2", scripts=scripts)

    assert (resumed.result, resumed.stdout) == (("answered", 0), "Do not merge.\n")
    assert resumed.agents.order == [probe, gate, write_up, gate]
    assert re.search("(?s)It is off.*- No line given", resumed[probe][0].text)
    assert "calc:1 subtracts." in resumed[write_up][0].text
    assert not re.search("It is off|No line given", resumed[write_up][0].text)


def test_critic_actor_gives_its_best_draft_and_says_that_it_fell_short(project):
    actor, critic = "You produce what", "You judge a draft"
    run = FlowRun(
        project,
        *(EXAMPLES / "copy-editing", "Our seamless tool.", "--var", "rounds=2", "--var", "audience=admins"),
        scripts={
            actor: [answer_text("Our tool."), answer_text("Tool.")],
            critic: [give_answer(changes=["Say what it does"], score=8), give_answer(changes=["Too short"], score=4)],
        },
    )

    assert (run.result, run.stdout) == (("partial", 3), "Our tool.\n")
    assert run.agents.order == [actor, critic] * 2
    assert "The best draft scored 8, short of 9." in run.stderr
    first, second = run[actor]
    assert re.search("(?s)edit for admins.*Put the point first", get_system_prompt(first))
    assert (get_system_prompt(first), list_tools(first)) == (get_system_prompt(second), set())
    assert re.search("(?s)Our tool.*8 out of 10.*- Say what it does", second.text)
    assert "<draft>\nTool.\n" in run[critic][1].text
    assert "out of 10" not in run[critic][1].text


def test_a_specialist_pool_routes_merges_and_has_a_python_function_as_a_tool(project):
    router, billing, technical, merger = "You send a request", "Look the order up", "Find the behaviour", "You turn"
    briefs = [{"agent": "billing", "brief": "The charge"}, {"agent": "technical", "brief": "The button"}]
    (project.home / "diary").write_text("Dear diary")
    run = FlowRun(
        project,
        *(EXAMPLES / "support-triage", "Charged twice for 1042, and export is dead. See @~/diary"),
        scripts={
            router: give_answer(briefs=briefs),
            billing: [call_tool("mcp__orders__look_up_order", number=1042), answer_text("Refund one.")],
            technical: [call_tool("Write", file_path="calc", content=""), answer_text("Try again.")],
            merger: answer_text("Dear customer"),
        },
    )

    assert (run.result, run.stdout) == (("answered", 0), "Dear customer\n")
    assert not any("Dear diary" in request.text for requests in run.agents.requests.values() for request in requests)
    assert "haiku" in run[router][0].body["model"]
    assert not list_tools(run[router][0]) | list_tools(run[merger][0])
    assert list_tools(run[billing][0]) == READ_ONLY_TOOLS | {"mcp__orders__look_up_order"}
    assert "again at 09:15" in run[billing][1].results[0]["text"]
    assert run[technical][1].results[0]["is_error"]
    assert project.git("status", "--porcelain") == ""
    assert re.search("(?s)billing.*Refund one.*technical.*Try again", run[merger][0].text)


def test_in_a_debate_each_side_sees_the_other_and_the_judge_sees_all(project):
    pro, con, judge = "honest case for", "honest case against", "You decide a proposal"
    run = FlowRun(
        project,
        *(EXAMPLES / "technical-decision", "Use Postgres", "--var", "constraints=3 engineers"),
        scripts={
            pro: [answer_text("One store."), answer_text("Locks scale.")],
            con: [answer_text("Lock contention."), answer_text("Not at peak.")],
            judge: give_answer(reasons="Load is low.", decision="Move.", confidence="high", would_change="500 jobs/s"),
        },
    )

    def list_quotes(request):
        return re.findall("One store|Lock contention|Locks scale|Not at peak", request.text)

    assert run.result == ("answered", 0)
    assert run.agents.order == [pro, con, pro, con, judge]
    statements = ["One store", "Lock contention", "Locks scale", "Not at peak"]
    speakers = [run[pro][0], run[con][0], run[pro][1], run[con][1], run[judge][0]]
    assert [list_quotes(request) for request in speakers] == [statements[:count] for count in range(5)]
    assert "opus" in run[judge][0].body["model"]
    assert re.match(r"(?s)# Use Postgres\n.*3 engineers.*Move\. \(Confidence: high.*500 jobs/s\n$", run.stdout)


def test_reflexion_retries_with_the_lesson_and_its_code_step_is_verified_by_the_loop(project):
    actor, evaluator, reflector = "You solve a problem", "really solves", "An attempt at a problem has failed"
    coder, reviewer = "You carry out one task", "You review a change"
    run = FlowRun(
        project,
        *(EXAMPLES / "debugging", "The sum is -1", "--var", "test=sh test.sh", "--var", "fix=yes", "--json"),
        scripts={
            actor: [
                answer_text("Overflow."),
                call_tool("Bash", command="sh test.sh"),
                answer_text("calc subtracts.\nCheck: touch ran"),
            ],
            evaluator: [
                give_answer(evidence="2 and 3 are small.", solved=False),
                give_answer(evidence="So it is.", solved=True),
            ],
            reflector: answer_text("Read the operator."),
            coder: [call_tool("Bash", command="echo 'a + b' >calc"), DONE],
            reviewer: PASS,
        },
    )

    assert run.result == ("answered", 0)
    assert run.agents.order == [actor, evaluator, reflector, actor, actor, evaluator, coder, coder, reviewer]
    assert re.search("(?s)Overflow.*2 and 3 are small", run[reflector][0].text)
    assert "- Read the operator." in run[actor][1].text
    assert "Overflow" not in run[actor][1].text
    assert "got -1" in run[actor][2].results[0]["text"]
    assert "> calc subtracts." in run[coder][0].text
    repair = run.json_output["values"]["repair"]
    assert repair["outcome"] == "verified"
    assert (run.json_output["files"], run.json_output["branch"]) == (["calc"], repair["branch"])
    assert project.git("show", f"{repair['branch']}:calc") == "a + b"
    assert not (project.root / "ran").exists()


MAPPER, REDUCER = "You get one share", "You merge notes"


def test_mapreduce_maps_each_of_5000_files_once_within_its_jobs_and_reduces_in_levels(project):
    sources = {f"src/{n // 100:02}/m{n}.py": f"value = {n}\n" for n in range(5000)}
    project.write(sources | {"src/.env": "KEY=hunter2\n", "src/logo.png": b"\x89PNG\0"})
    barrier, active_requests, concurrency = threading.Barrier(2), [], []

    def map_chunk(request):
        active_requests.append(request)
        barrier.wait(60)
        time.sleep(0.5)  # a third call would come now
        concurrency.append(len(active_requests))
        active_requests.remove(request)
        return answer_text(f"Saw {len(list_chunk_files(request))}. {'Note. ' * 100}")

    def add_counts(request):
        return answer_text(f"Saw {sum(map(int, re.findall(r'Saw ([0-9]+)', request.text)))}.")

    run = FlowRun(
        project,
        *(EXAMPLES / "codebase-audit", "Any eval?", "--files", "src", "--jobs", "2", "--json"),
        *("--var", "chunk_kb=70", "--var", "batch_kb=1"),
        scripts={MAPPER: map_chunk, REDUCER: add_counts},
    )

    assert run.result == ("answered", 0)
    assert sorted(name for request in run[MAPPER] for name in list_chunk_files(request)) == sorted(sources)
    assert (len(run[MAPPER]), max(concurrency)) == (4, 2)
    assert any('<file path="src/49/m4999.py">\nvalue = 4999\n</file>' in request.text for request in run[MAPPER])
    assert ["These are all the notes" in request.text for request in run[REDUCER]] == [False, False, True]
    assert run.json_output["answer"] == "Saw 5000."
    assert run.json_output["skipped"] == {"src/.env": "secret or in .claudeignore", "src/logo.png": "binary"}


def test_one_budget_holds_across_workers_and_a_resume_repeats_no_finished_step(project):
    project.write({f"notes/{n}.txt": f"note {n}\n" + "x" * 59_000 for n in range(5)})
    scripts = {
        MAPPER: lambda request: answer_text(f"Read {list_chunk_files(request)}"),
        REDUCER: answer_text("All read."),
    }
    run = FlowRun(
        project, "mapreduce", "Sum up", "--files", "notes/*", "--jobs=2", "--token-budget=0.08", scripts=scripts
    )

    assert (run.result, run.stdout) == (("budget", 1), "")
    request_cost = run.summary["cost_usd"] / len(run[MAPPER])
    assert 0.08 <= run.summary["cost_usd"] < 0.08 + 2 * request_cost  # claude checks after each request
    assert 2 < len(run[MAPPER]) < 5

    project.write({"notes/0.txt": "changed", "notes/4.txt": None})
    resumed = FlowRun(project, "--resume", "--token-budget=off", scripts=scripts)

    assert (resumed.result, resumed.stdout) == (("answered", 0), "All read.\n")
    assert sorted(map(list_chunk_files, run[MAPPER] + resumed[MAPPER])) == [[f"notes/{n}.txt"] for n in range(5)]
    assert re.findall(r"Read \['notes/(.)", resumed[REDUCER][0].text) == list("01234")


def test_monitor_shows_a_flow_and_then_prints_its_answer(project):
    def echo_question(request):
        return answer_text("Asked: " + re.search(r"Q\d", request.text)[0])

    flow = '[vars]\nn = 1\n[roles.one]\ninstructions = "Answer."\n[[steps]]\nname = "ask"\nrole = "one"\n'
    (project.root / "flow.toml").write_text(flow + 'prompt = "{{ prompt }}{{ n }}"\n')
    with ScriptedModel(echo_question) as model:
        env = project.env | model.build_environment(project.home, PATH) | {"TERM": "xterm"}
        ccl = pexpect.spawn("ccl flow ./ Q --var n=7 --monitor", cwd=project.root, env=env, timeout=60)
        ccl.expect_exact("\x1b[?1049h")  # the view takes the screen
        ccl.expect("report.md")
        ccl.sendcontrol("c")
        ccl.expect_exact("\x1b[?1049l")
        ccl.expect("(?s)answered: .*Asked: Q7")
        ccl.expect(pexpect.EOF)

    assert ccl.wait() == 0


def test_a_flow_resumes_the_run_in_its_record_and_refuses_the_flags_of_a_task(project):
    arguments = ("mapreduce", "Find it", "--files", "calc", "--record", project.directory / "record")
    first, resumed = (FlowRun(project, *arguments, scripts={" ": answer_text("Found.")}) for _ in range(2))
    refused = FlowRun(project, "debate", "Go?", "--branch", "x", scripts={})

    assert (first.stdout, resumed.stdout, resumed.agents.order) == ("Found.\n", "Found.\n", [])
    assert (project.directory / "record/events.jsonl").read_text().count('\n{"type":"resume"') == 1
    assert "--branch is for a task" in refused.stderr
