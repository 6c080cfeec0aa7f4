"""The Python API, in programs that are started outside the repository, with a clean environment."""

import json
import signal
import sys
import threading
from textwrap import dedent

import pytest

from ccl.mock_api.model import give_answer
from tests.fake_claude import STARTS, emit_result, script_coder
from tests.flows.runs import FlowRun, answer_text
from tests.plans.builders import set_up_plan
from tests.runs import Run, list_processes, set_up, wait_until
from tests.samples import SHELL

PRELUDE = """
import asyncio, json, ccl
def show(*values): print(json.dumps(values, default=str))
"""


def build_command(program):
    return {"command": (sys.executable, "-c", PRELUDE + dedent(program)), "cwd": ".."}


def parse_output(run):
    return [json.loads(line) for line in run.stdout.splitlines()]


def test_importing_ccl_imports_nothing_and_its_modules_hide_no_function(project):
    program = """if True:
        import sys
        before = set(sys.modules)
        import ccl
        assert set(sys.modules) - before == {"ccl"}
        import pkgutil
        assert not {module.name for module in pkgutil.iter_modules(ccl.__path__)} & set(ccl.__all__)
        assert all(callable(getattr(ccl, name)) for name in ccl.__all__)
    """
    assert project.call(sys.executable, "-c", program).stderr == ""


def test_init_run_and_history(project):
    program = """
        ccl.init("repo", gates={"test": "sh test.sh"})
        for wrong in {"iteration": 2}, {"iterations": 0}, {"input_data": "gone.csv", "expected_output": []}:
            try: ccl.run(prompt="Fix add.", cwd="repo", **wrong)
            except ccl.CclError as error: show(error)
        events = []
        result = ccl.run(prompt="Fix add.", cwd="repo", review=False, token_budget=2, on_event=events.append)
        show(result.outcome, result.ok, result.files, result.cost_usd, [round.gates for round in result.rounds])
        show(events[0].type, events[0].data["config"]["token_budget"], events[-1].type)
        show([run.id for run in ccl.history("repo")] == [result.id])
    """
    run = Run(project.commit(SHELL.files), coder=[script_coder(SHELL.fixed)], **build_command(program))

    [unknown], [invalid], [missing], ended, events, history = parse_output(run)
    assert "Did you mean --iterations?" in unknown
    assert "--iterations" in invalid
    assert "Cannot read the example" in missing
    assert ended == ["approved", True, ["calc"], 0.1, [{"test": True}]]
    assert (events, history, run.stderr) == (["start", 2, "end"], [True], "")


def test_data_in_memory_becomes_example_files(project):
    program = """
        import array, datetime
        class Frame:
            def write_csv(self, path): path.write_text("sum\\n5\\n")
        data = {"pairs": array.array("d", [2, 3, float("nan")]), "on": datetime.date(2020, 1, 2)}
        ccl.run("task.md", cwd="repo", input_data=data, expected_output=Frame(), solution_path="calc", iterations=1)
    """
    run = Run(set_up(project, SHELL), **build_command(program))

    assert '{"pairs": [2.0, 3.0, null], "on": "2020-01-02"}' in run.coder[0].prompt
    assert run.summary["task"]["checks"] == ["test -e calc"]
    assert project.git("show", "ccl/task:tests/examples/task/expected.csv") == "sum\n5"


CANCELLED_TASK = """
    async def follow():
        async for event in running:
            if event.type == "usage": asyncio.get_running_loop().call_soon(task.cancel)
    async def main():
        global task
        task = asyncio.create_task(follow())
        await asyncio.wait([task])
        show(task.cancelled() and running.done, (await running).outcome)
    running = ccl.run.start("task.md", cwd="repo")
    asyncio.run(main())
"""
FAILING_CALLBACK = """
    try: ccl.run("task.md", cwd="repo", on_event=lambda event: 1 / (event.type != "usage"))
    except ZeroDivisionError: show(True, ccl.history("repo")[0].outcome)
"""


@pytest.mark.parametrize("program", [CANCELLED_TASK, FAILING_CALLBACK])
def test_cancelling_ends_the_run_cleanly_and_keeps_its_work(project, program):
    run = Run(set_up(project, SHELL), coder=[f"echo 'a + b' >calc\n{STARTS}sleep 100"], **build_command(program))

    assert parse_output(run) == [[True, "interrupted"]]
    assert run.summary["outcome"] == "interrupted"
    assert (project.git("show", "ccl/task:calc"), project.read("calc")) == ("a + b", "a - b\n")
    wait_until(lambda: not list_processes(project), 5)


def test_ctrl_c_ends_a_flow_and_it_resumes_with_async_events(project):
    router, expert = "You send a request", "A request was sent"
    asked, released = threading.Event(), threading.Event()

    def block_reply(request):
        asked.set()
        released.wait(60)
        return answer_text("Too late.")

    def send_sigint(run):
        assert asked.wait(60)
        run.process.send_signal(signal.SIGINT)

    program = """
        roles = {"expert": {"agents": ["security"], "instructions": "We use {{ db }}."}}
        try: ccl.flow("specialist-pool", "Safe?", roles=roles, vars={"db": "SQLite"}, cwd="repo")
        except KeyboardInterrupt: show(ccl.history("repo")[0].outcome)
    """
    scripts = {router: give_answer(briefs=[{"brief": "All"}]), expert: block_reply}
    run = FlowRun(set_up(project, SHELL), "-", scripts=scripts, during=send_sigint, **build_command(program))
    released.set()

    assert parse_output(run) == [["interrupted"]]
    wait_until(lambda: not list_processes(project), 5)

    program = """
        async def main():
            async with ccl.flow.start(resume=True, cwd="repo") as flow:
                show(*[event.step async for event in flow if event.type == "call"])
                result = await flow
            show(result.outcome, result.answer, result.values["merged"])
        asyncio.run(main())
    """
    resumed = FlowRun(project, "-", scripts={"We use SQLite.": answer_text("Yes.")}, **build_command(program))

    assert parse_output(resumed) == [["answers.1"], ["answered", "Yes.", None]]


def test_a_plan_is_made_changed_saved_and_run(project):
    program = """
        made = ccl.plan(prompt="Make it add.", cwd="repo")
        plan = made.plan
        show(made.outcome, plan.approved, [task.title for task in plan.tasks])
        plan.tasks[0].body = "Use a plus."
        del plan.tasks[1]
        plan.save("changed.md")
        result = ccl.run(ccl.Plan.load("changed.md"), cwd="repo", review=False)
        show(result.kind, result.outcome, result.files)
    """
    tasks = [{"id": 1, "title": "Fix add", "depends_on": []}, {"id": 2, "title": "Tidy", "depends_on": [1]}]
    planner, scorer = STARTS + emit_result({"title": "Adding", "tasks": tasks}), STARTS + emit_result({"score": 0.9})
    run = Run(
        set_up(project, SHELL),
        planner=[planner],
        scorer=[scorer],
        coder=[script_coder(SHELL.fixed)],
        **build_command(program),
    )

    assert parse_output(run) == [["planned", False, ["Fix add", "Tidy"]], ["plan", "approved", ["calc"]]]
    assert "Use a plus." in run.coder[0].prompt


STARTS_BY_KIND = {
    "plan": 'ccl.run.start("plan.md", cwd="repo")',
    "flow": 'ccl.flow.start("debate", "Use Postgres", cwd="repo")',
}


@pytest.mark.parametrize("start", STARTS_BY_KIND.values(), ids=STARTS_BY_KIND)
def test_stop_now_ends_the_run_and_not_the_program(project, start):
    program = f"result = {start}.wait()\nshow(result.outcome, result.exit_code)"
    run = Run(set_up_plan(project, "a"), coder=[f"{STARTS}sleep 100"], wait=False, **build_command(program))
    wait_until(lambda: run.coder)

    assert project.ccl("stop", "--now").returncode == 0
    assert (parse_output(run.wait()), run.status) == ([["interrupted", 143]], 0)
    wait_until(lambda: not list_processes(project), 5)


@pytest.mark.parametrize("start", STARTS_BY_KIND.values(), ids=STARTS_BY_KIND)
def test_a_run_that_is_cancelled_at_once_can_be_resumed(project, start):
    program = f"""
        running = {start}
        running.cancel()
        show(running.wait().outcome, [run.outcome for run in ccl.history("repo")])
        show(ccl.run(resume=True, cwd="repo").ok)
    """
    reply = {"status": "done", "summary": "", "text": "Yes.", "reasons": "", "decision": "", "confidence": "high"}
    coder = [f"{STARTS}touch a.txt\n{emit_result(reply | {'would_change': ''})}"]
    run = Run(set_up_plan(project, "a"), coder=coder, **build_command(program))

    assert parse_output(run) == [["interrupted", ["interrupted"]], [True]]
