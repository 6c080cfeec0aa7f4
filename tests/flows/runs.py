"""Runs flows through the real Claude Code, with a model that is scripted by agent."""

import json
import re
import threading
from pathlib import Path

from ccl.mock_api.model import Failure, ScriptedModel, give_answer
from tests.project import PATH
from tests.runs import Run

EXAMPLES = Path(__file__).parents[2] / "examples"


def get_system_prompt(request):
    return "\n".join(block["text"] for block in request.body["system"])


def list_tools(request):
    return {tool["name"] for tool in request.body["tools"]} - {"StructuredOutput"}


def answer_text(text):
    return give_answer(text=text)


class AgentScripts:
    """A script for each agent, whose key is a part of its system prompt: one reply for all requests, or a list."""

    def __init__(self, scripts):
        self.scripts = {key: iter(script) if isinstance(script, list) else script for key, script in scripts.items()}
        self.requests = {key: [] for key in scripts}
        self.order = []
        self._lock = threading.Lock()

    def __call__(self, request):
        key = next((key for key in self.scripts if key in get_system_prompt(request)), None)
        with self._lock:
            self.order.append(key)
            if not key:
                return Failure(400, "no script for this agent")
            self.requests[key].append(request)
            reply = self.scripts[key]
            if hasattr(reply, "__next__"):
                reply = next(reply, Failure(400, "the script has run out"))
        return reply(request) if callable(reply) else reply


class FlowRun(Run):
    def __init__(self, project, *arguments, scripts, command=("ccl", "flow"), stdin=None, during=None, cwd="."):
        self.project, self.agents = project, AgentScripts(scripts)
        with ScriptedModel(self.agents) as model:
            env = project.env | model.build_environment(project.home, PATH)
            self._start([*command, *map(str, arguments)], env, cwd, wait=False)
            self.process.stdin.write(stdin or "")
            if during:
                during(self)
            self.wait()

    def __getitem__(self, key):
        """The requests of one agent."""
        return self.agents.requests[key]

    @property
    def json_output(self):
        return json.loads(self.stdout)


def list_chunk_files(request):
    return re.findall(r'<file path="(.*?)"', request.text)
