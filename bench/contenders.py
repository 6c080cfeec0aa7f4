"""The reference job, and the loops that do it through the real Claude Code."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bench.measure import Bench, Broken, timed
from ccl.mock_api.model import Json, ScriptedModel, call_tool, give_answer, reply_in_order, reply_with_text
from tests.project import PATH, Project
from tests.runs import set_up
from tests.samples import NODE

TASK = "Make add() in calc.js return the sum of its arguments."
FINDING = "add() joins numbers that come as strings."
RALPHY = "ralphy-cli@4.7.2"
RELEASE_COMMIT = "122377d"
_EDITS = [("a - b", "a + b"), ("a + b", "Number(a) + Number(b)")]
_NOBODY = 65534
_ALLOW = ["--model", "sonnet", "--permission-mode", "acceptEdits", "--allowedTools", "Bash(npm test)"]


class Result(NamedTuple):
    """One job's wall time, and the size of each request."""

    seconds: float
    sizes: list[int]


@dataclass(frozen=True)
class Contender:
    """A loop. `prepare` sets a project up for so many rounds, and gives the command."""

    name: str
    prepare: Callable[[Project, int], list[str]]
    reviews: bool
    refuses_root: bool = False


class Job:
    """The reference job, set up for one contender. Each run gets a fresh copy."""

    def __init__(self, bench: Bench, contender: Contender, rounds: int) -> None:
        self.bench, self.contender, self.rounds = bench, contender, rounds
        self.pristine = bench.project()
        self.command = contender.prepare(self.pristine, rounds)

    def run(self, project: Project | None = None, command: Sequence[str] = (), path: str = PATH) -> Result:
        """Do the job, and check that it was done as scripted."""
        project = project or self.bench.project(self.pristine)
        user = _NOBODY if self.contender.refuses_root and os.geteuid() == 0 else None
        if user:
            subprocess.run(["chown", "-R", str(user), project.directory], check=True)
        replies = self._replies()
        with ScriptedModel(reply_in_order(**replies)) as model:
            env = model.build_environment(project.home, path) | {
                "TMPDIR": str(project.directory),
                "DO_NOT_TRACK": "1",
                "npm_config_update_notifier": "false",
            }
            seconds = timed(project, command or self.command, env=env, user=user)
        errors = [result["text"] for request in model.requests for result in request.results if result["is_error"]]
        done = _EDITS[self.rounds - 1][1] in project.read(NODE.source)
        if errors or not done or len(model.requests) != sum(map(len, replies.values())):
            raise Broken(f"{self.contender.name} left the script after {len(model.requests)} requests: {errors[:1]}")
        return Result(seconds, [request.size for request in model.requests])

    def _replies(self) -> dict[str, list[Json]]:
        read = call_tool("Read", file_path=NODE.source)
        found = {"severity": "important", "file": NODE.source, "line": 1, "problem": FINDING}
        summary = "Changed add(); the tests pass."
        coder, reviewer = [], []
        for number, (old, new) in enumerate(_EDITS[: self.rounds], 1):
            edit = call_tool("Edit", file_path=NODE.source, old_string=old, new_string=new)
            closing = (
                give_answer(status="done", summary=summary) if self.contender.reviews else reply_with_text(summary)
            )
            coder += [read, edit, call_tool("Bash", command=NODE.command), closing]
            last = number == self.rounds
            reviewer += [read, give_answer(verdict="pass" if last else "fail", findings=[] if last else [found])]
        return {"coder": coder, "reviewer": reviewer if self.contender.reviews else []}


def _ccl(project: Project, rounds: int) -> list[str]:
    set_up(project, NODE, task=f"{TASK}\n")
    return ["ccl", "run", "task.md"]


def _release(project: Project, rounds: int) -> list[str]:
    """Release 0.1, from this repository's history, in a virtualenv of its own."""
    environment = Path(sys.prefix, f"ccl-{RELEASE_COMMIT}")
    if not (program := environment / "bin/ccl").exists():
        source = f"git+{Path(__file__).parents[1].as_uri()}@{RELEASE_COMMIT}"
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        install = [str(environment / "bin/pip"), "install", "--quiet", source]
        if (pip := subprocess.run(install, capture_output=True, text=True, check=False)).returncode:
            raise Broken(f"pip could not install commit {RELEASE_COMMIT}:\n{pip.stderr}")
    project.commit(NODE.files).call(str(program), "init", "--no-interactive")
    project.write({"task.md": f"{TASK}\n"})
    return [str(program), "run", "task.md", "--no-start-ahead"]


def _floor(project: Project, rounds: int) -> list[str]:
    """The same calls, tools and kind of answer, with one line for each prompt and nothing else."""
    project.commit(NODE.files)

    def call(role: str, tools: str, fields: Json, prompt: str) -> str:
        agents = {role: {"description": role, "prompt": f"You are the {role}."}}
        schema = {"type": "object", "properties": fields, "required": list(fields)}
        flags = ["--agents", json.dumps(agents), "--agent", role, "--tools", tools, "--json-schema", json.dumps(schema)]
        return shlex.join(["claude", "-p", prompt, *flags, *_ALLOW])

    codes = {"status": {"enum": ["done", "blocked"]}, "summary": {"type": "string"}}
    reviews = {"verdict": {"enum": ["pass", "fail"]}, "findings": {"type": "array"}}
    review = call("reviewer", "Read,Grep,Glob", reviews, "Review calc.js.")
    steps = [f"{call('coder', 'Read,Edit,Write,Bash', codes, prompt)}\n{review}" for prompt in _prompts(rounds)]
    return ["bash", "-ec", "\n".join(steps)]


def _while_loop(project: Project, rounds: int) -> list[str]:
    project.commit(NODE.files | {"prompts.txt": "".join(f"{prompt}\n" for prompt in _prompts(rounds))})
    loop = f'while read -r prompt; do claude -p "$prompt" {shlex.join(_ALLOW)} </dev/null; done <prompts.txt'
    return ["bash", "-ec", loop]


def _ralphy(project: Project, rounds: int) -> list[str]:
    """It reaches the network only for webhooks, GitHub and a browser. None is configured here."""
    directory = Path(sys.prefix, RALPHY)
    program = directory / "node_modules/.bin/ralphy"
    if not program.exists():
        install = ["npm", "install", "--prefix", str(directory), "--ignore-scripts", "--no-audit", "--no-fund", RALPHY]
        if (npm := subprocess.run(install, capture_output=True, text=True, check=False)).returncode:
            raise Broken(f"npm could not install {RALPHY}:\n{npm.stderr}")
    project.commit(NODE.files | {"PRD.md": "".join(f"- [ ] {prompt}\n" for prompt in _prompts(rounds))})
    return [str(program), "--sonnet", "--no-browser"]


def _prompts(rounds: int) -> list[str]:
    return [TASK, FINDING][:rounds]


CCL = Contender("ccl", _ccl, reviews=True)
RELEASE = Contender("ccl 0.1 `--no-start-ahead`", _release, reviews=True)
FLOOR = Contender("Floor", _floor, reviews=True)
PEERS = [
    # It passes --dangerously-skip-permissions, which Claude Code takes only from an ordinary user.
    Contender(f"`{RALPHY}`", _ralphy, reviews=False, refuses_root=True),
    Contender("`while` loop", _while_loop, reviews=False),
]
