"""Starts runs through the front door, and reads what they leave."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

from ccl.mock_api.model import ScriptedModel, give_answer, reply_in_order
from tests.fake_claude import FakeClaude, script_coder, script_reviewer, script_supervisor
from tests.project import PATH

DONE = give_answer(status="done", summary="Did it.")
PASS = give_answer(verdict="pass", findings=[])


_scaffolds = {}


def set_up(project, sample, files=None, task="Fix add.\n", **config):
    """Commit the sample, then do the quick start: `ccl init`, and write task.md. A like project gets a copy."""
    project.commit(sample.files | (files or {}))
    like = project.git("rev-parse", "HEAD^{tree}"), project.git("status", "--porcelain", "--ignored")
    if like in _scaffolds:
        project.write(_scaffolds[like])
    else:
        done = project.ccl("init", "--no-interactive")
        assert done.returncode == 0, done.stderr
        written = project.git("ls-files", "-z", "--others", "--modified").split("\0")[:-1]
        _scaffolds[like] = {name: (project.root / name).read_bytes() for name in written}
    update_config(project, **(sample.config | config))
    return project.write({"task.md": task})


def update_config(project, **values):
    config = json.loads(project.read(".claude/ccl/ccl.json"))
    gates = config["gates"] | values.pop("gates", {})
    project.write({".claude/ccl/ccl.json": json.dumps(config | values | {"gates": gates})})


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def list_processes(project):
    """The command lines of the live processes that were started with the project's scratch HOME."""
    listing = subprocess.run(["ps", "axeww", "-o", "stat=,command="], capture_output=True, errors="replace", text=True)
    return [line for line in listing.stdout.splitlines() if f"HOME={project.home}" in line and line[0] != "Z"]


class Run:
    """`ccl run` against the fake claude. By default the coder does nothing and the reviewer approves."""

    def __init__(self, project, *arguments, env=None, cwd=".", command=("ccl", "run"), wait=True, **scripts):
        self.project = project
        directory = Path(tempfile.mkdtemp(dir=project.directory))
        self.claude = FakeClaude(
            directory,
            **{"coder": [script_coder()], "reviewer": [script_reviewer()], "supervisor": [script_supervisor()]}
            | {role: steps for role, steps in scripts.items() if steps},
        )
        env = project.env | {"ANTHROPIC_API_KEY": "dummy-key"} | (env or {})
        self._start([*command, *(arguments or ["task.md"])], env | {"PATH": f"{directory}:{env['PATH']}"}, cwd, wait)

    def _start(self, command, env, cwd, wait):
        self.process = subprocess.Popen(
            command,
            cwd=self.project.root / cwd,
            env={name: value for name, value in env.items() if value is not None},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,
        )
        if wait:
            self.wait()

    def wait(self):
        try:
            self.stdout, self.stderr = self.process.communicate(timeout=180)
        finally:
            self.process.kill()
        self.status = self.process.returncode
        print(self.stderr, self.stdout)
        return self

    @property
    def directory(self):
        records = self.project.root.glob(".claude/logs/*/events.jsonl")
        return max(records, key=lambda path: path.stat().st_mtime).parent

    @property
    def summary(self):
        return json.loads((self.directory / "summary.json").read_text())

    @property
    def result(self):
        return self.summary["outcome"], self.status

    @property
    def report(self):
        return (self.directory / "report.md").read_text()

    @property
    def coder(self):
        return self.claude.list_calls("coder")

    @property
    def reviewer(self):
        return self.claude.list_calls("reviewer")

    @property
    def committed(self):
        """Every path in any commit of the run."""
        span = f"{base}.." if (base := self.summary["base"]) else ""
        names = self.project.git("log", "-z", "--format=", "--name-only", "--no-renames", span + self.summary["branch"])
        return set(names.split("\0")) - {""}

    def read_kept_copies(self, path):
        return [self.project.read(entry["copy"]) for entry in self.summary["kept"] if entry["path"] == path]


class RealRun(Run):
    """`ccl run` through the real Claude Code, with a scripted model."""

    def __init__(self, project, *arguments, env=None, command=("ccl", "run"), during=None, script=None, **replies):
        self.project = project
        with ScriptedModel(script or reply_in_order(**{"reviewer": [PASS]} | replies)) as self.model:
            env = project.env | self.model.build_environment(project.home, PATH) | (env or {})
            self._start([*command, *(arguments or ["task.md"])], env, ".", wait=False)
            if during:
                during(self)
            self.wait()

    @property
    def coder(self):
        return [request for request in self.model.requests if request.role == "coder"]

    @property
    def reviewer(self):
        return [request for request in self.model.requests if request.role == "reviewer"]
