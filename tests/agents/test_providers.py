"""The reviewer as a command, and as an OpenAI-compatible endpoint on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ccl.agents.endpoint import request_completion
from ccl.errors import CclError
from tests.fake_claude import build_finding, script_coder
from tests.runs import Run, set_up
from tests.samples import SHELL

APPROVAL = json.dumps({"verdict": "pass", "findings": []})


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.headers["Authorization"], body))
        status, reply = self.server.replies.pop(0)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass


def build_reply(text):
    return 200, {
        "choices": [{"message": {"content": text}}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 100},
    }


def build_error(status, **error):
    return status, {"error": {"message": "No, sk-secret."} | error}


@pytest.fixture
def endpoint():
    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_an_endpoint_reviews_and_its_key_goes_nowhere_else(project, endpoint):
    command = f"ccl endpoint --url {endpoint.url} --model far --key-variable far_away --prices 10 100"
    set_up(
        project, SHELL, reviewer={"command": command}, gates={"test": SHELL.command, "lint": '[ -z "${far_away:-}" ]'}
    )
    endpoint.replies = [build_error(503), build_reply(f"```json\n{APPROVAL}\n```")]
    run = Run(project, coder=[script_coder(SHELL.fixed)], env={"far_away": "sk-secret"})

    assert run.result == ("verified", 0)
    assert run.reviewer == []
    key, body = endpoint.requests[-1]
    assert (key, body["model"]) == ("Bearer sk-secret", "far")
    assert all(part in body["messages"][0]["content"] for part in ("You review a change", "+a + b", '"verdict"'))
    assert (run.summary["cost_usd"], run.summary["cost_estimated"]) == (pytest.approx(0.12), False)
    assert all(gate["ok"] for gate in run.summary["rounds"][0]["gates"])
    assert not any(b"sk-secret" in path.read_bytes() for path in run.directory.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        *((build_error(status), 2) for status in (401, 402, 404)),
        (build_error(429, code="insufficient_quota"), 2),
        *((build_error(status), 75) for status in (429, 500, 200)),
        (build_error(400), 65),
    ],
)
def test_an_endpoints_errors_are_sorted_by_what_can_be_done(endpoint, monkeypatch, reply, status):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-of-another")
    endpoint.replies = [reply]
    try:
        found = request_completion("Hello", endpoint.url, "far", None, None).status
    except CclError:
        found = 2

    assert found == status
    assert [key for key, _ in endpoint.requests] == ["Bearer none"]


def test_a_command_reviews_and_an_answer_that_does_not_fit_is_none(project):
    answers = [
        '{"verdict": "pass"}',
        json.dumps({"verdict": "pass", "findings": [build_finding("Swap them.")]}),
        APPROVAL,
    ]
    command = "head -n 1 ../answers; tail -n +2 ../answers >../rest; mv ../rest ../answers"
    set_up(project, SHELL, reviewer_command=command).write({"../answers": "\n".join(answers)})
    run = Run(project, coder=[script_coder(SHELL.fixed), script_coder({"calc": "b + a"})])

    assert run.result == ("verified", 0)
    assert "Swap them." in run.coder[1].prompt
    assert "cost is unknown" in run.stdout
    assert run.summary["cost_usd"] > 0.2


def test_a_provider_that_cannot_work_ends_the_run_as_set_up(project):
    run = Run(set_up(project, SHELL), "task.md", "--supervisor-command=no-such-program x")
    assert (run.status, run.coder) == (2, [])

    command = "--reviewer-command=ccl endpoint --url http://127.0.0.1:9 --model m --key-variable FAR_KEY"
    run = Run(project, "task.md", command, coder=[script_coder(SHELL.fixed)])
    assert run.result == ("setup", 2)
    assert "FAR_KEY is not set" in run.stdout
