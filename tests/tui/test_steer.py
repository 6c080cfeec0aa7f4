"""`ccl steer` and `ccl stop`."""

import json
import threading

from ccl.mock_api.model import call_tool
from tests.fake_claude import STARTS, script_coder
from tests.runs import DONE, RealRun, Run, set_up, wait_until
from tests.samples import SHELL


def test_a_message_reaches_the_coder_at_its_next_tool_call_and_a_cancelled_one_never_does(project):
    has_requested, has_steered = threading.Event(), threading.Event()

    def read_file(request):
        has_requested.set()
        has_steered.wait(60)
        return call_tool("Read", file_path="calc")

    def send_messages(run):
        assert has_requested.wait(60)
        project.ccl("steer", "-", input='\ufeffKeep "$(spaces)"\r\naround it.\r\n')
        project.ccl("steer", "Never", "mind.")
        pending = json.loads(project.ccl("steer", "--list", "--json").stdout)
        assert [message["text"] for message in pending] == ['Keep "$(spaces)"\naround it.', "Never mind."]
        assert project.ccl("steer", "--cancel", pending[1]["id"]).stdout == "Cancelled 1 message.\n"
        has_steered.set()

    coder = [read_file, call_tool("Edit", file_path="calc", old_string="-", new_string="+"), DONE]
    run = RealRun(set_up(project, SHELL), coder=coder, during=send_messages)

    assert (run.result, run.summary["iterations"]) == (("verified", 0), 1)
    assert 'Keep "$(spaces)"\naround it.' in run.coder[1].text
    assert "around it." in run.reviewer[0].text
    assert "Never mind." not in run.coder[-1].text + run.reviewer[0].text
    late = project.ccl("steer", "Too late.")
    assert (late.returncode, "--resume" in late.stderr) == (2, True)


def test_stop_lets_the_phase_end_and_stop_now_does_not(project):
    marker = project.root.parent / "go"
    coder = [f"{STARTS}until [ -e {marker} ]; do sleep 0.05; done\n{script_coder({'calc': 'a * b'})}"]
    run = Run(set_up(project, SHELL), coder=coder, wait=False)
    wait_until(lambda: run.coder)
    assert "after this phase" in project.ccl("stop").stdout
    assert "ccl stop" in project.ccl("undo", "--yes").stderr
    marker.touch()
    assert run.wait().result == ("stopped", 1)
    assert project.git("show", "ccl/task:calc") == "a * b"

    run = Run(project, "--resume", coder=[f"{STARTS}sleep 100"], wait=False)
    wait_until(lambda: run.coder)
    assert "has stopped" in project.ccl("stop", run.directory.name, "--now").stdout
    assert run.summary["outcome"] == "interrupted"
    assert run.wait().status == 143
