"""Builds records from events, with real commits, for tests that need no engine."""

import json
import os
from dataclasses import replace
from unittest import mock

import pytest

from ccl.event_log import events
from ccl.event_log.codec import encode_event, encode_summary
from ccl.event_log.log import EventReader
from ccl.event_log.reducer import apply_event
from ccl.event_log.state import RunState
from ccl.reports.markdown import render_report
from tests.samples import SHELL

RUN_ID = "20270101-120000-abcd"
START_TIME = 1_798_804_800
HOSTILE = "<script>document.title='x'</script> [bold]![i](http://example.invalid/i) @octocat \x1b[2J```"
NOTES = "".join(f"line {number}\n" for number in range(1, 21))
EDITED_NOTES = NOTES.replace("line 2\n", "line two\n")
FILES = SHELL.files | {"notes.txt": NOTES, "old/gone.txt": "Gone soon.\n", "latin.txt": b"caf\xe9\n"}
ODD_NAME = "new dir/<b>é [1].txt"
VERIFIED_REASON = "The gates pass, the tests are intact, and the review passed."

_STREAM = [
    ("assistant", {"type": "thinking", "thinking": "Perhaps a product."}),
    ("assistant", {"type": "text", "text": f"I will look. {HOSTILE}"}),
    ("assistant", {"type": "tool_use", "id": "t1", "name": "Read", "input": {"file_path": "calc"}}),
    ("user", {"type": "tool_result", "tool_use_id": "t1", "content": "a - b"}),
]


def list_call_events(role, answer, *activity, cost=0.1, agent=""):
    return [
        events.CallStart(role=role, model="sonnet", agent=agent),
        *activity,
        events.CallResult(termination="answered", answer=answer, total=cost),
        events.CallEnd(),
    ]


class RecordBuilder:
    """Appends the events of a task that starts at the project's HEAD. Only `deliver_work` changes the checkout."""

    def __init__(self, project, title="Fix add", run_id=RUN_ID, branch="ccl/task", **start):
        self.project, self.state = project, RunState()
        self.directory = project.root / ".claude/logs" / run_id
        for name in ("calls", "inbox"):
            (self.directory / name).mkdir(parents=True)
        (self.directory / ".gitignore").write_text("*\n")
        base, tree = project.git("rev-parse", "HEAD", "HEAD^{tree}").split()
        fields = {"base": base, "start_tree": tree, "from_branch": project.git("branch", "--show-current")} | start
        task = events.TaskDescription(title=title)
        self.add_events(events.Start(id=run_id, task=task, branch=branch, billing="an API key", **fields))
        self.add_events(events.Phase(name="baseline"), self._build_gate("baseline", False), events.BaselineEnd())

    def add_events(self, *new_events):
        with (self.directory / "events.jsonl").open("ab") as file:
            for event in new_events:
                event.time = START_TIME + self.state.event_count / 100
                file.write(encode_event(event))
                apply_event(self.state, event)
        return self

    def add_call(self, role, answer, *activity, stream=()):
        number = len(list(self.directory.glob("calls/*.prompt"))) + 1
        path = self.directory / f"calls/{self.state.iterations}-{role}-{number}"
        path.with_suffix(".prompt").write_text(f"The prompt of the {role}.")
        messages = ({"type": source, "message": {"content": [block]}} for source, block in stream)
        path.with_suffix(".jsonl").write_text("".join(f"{json.dumps(message)}\n" for message in messages))
        return self.add_events(*list_call_events(role, answer, *activity))

    def write_tree(self, files, start=None):
        """Return the tree `start` with `files`. Without commits, its objects go to the run's private store."""
        env = {"GIT_INDEX_FILE": str(self.directory / "index")}
        if not self.state.config.commit:
            store = self.project.root / f".git/ccl/runs/{self.state.id}/objects"
            store.mkdir(parents=True, exist_ok=True)
            shared = str(self.project.root / ".git/objects")
            env |= {"GIT_OBJECT_DIRECTORY": str(store), "GIT_ALTERNATE_OBJECT_DIRECTORIES": shared}
        entries, blob_file = "", self.directory / "blob"
        for name, content in files.items():
            blob_file.write_bytes(content.encode() if isinstance(content, str) else content or b"")
            blob = self.project.call("git", "hash-object", "-w", str(blob_file), env=env).stdout.strip()
            entries += f"{0 if content is None else 100644} {blob}\t{name}\n"
        script = 'git read-tree "$1" && git update-index --index-info && git write-tree'
        return self.project.call("sh", "-c", script, "sh", start or self.state.tree, env=env, input=entries).stdout[:-1]

    def commit_tree(self, tree, parent=None, branch=None):
        commit = self.project.git("commit-tree", tree, "-p", parent or self.state.head, "-m", "By the run")
        self.project.git("update-ref", f"refs/heads/{branch or self.state.branch}", commit)
        return commit

    def add_round(self, files, *activity, passes=True, findings=(), summary="All tests pass.", stream=()):
        self.add_events(events.RoundStart(), events.Phase(name="code"))
        self.add_call("coder", {"status": "done", "summary": summary}, *activity, stream=stream)
        tree, commits = self.write_tree(files), self.state.config.commit
        self.add_events(events.Work(tree=tree, head=self.state.head))
        head, paths = self.commit_tree(tree) if commits else self.state.head, sorted({*self.state.files, *files})
        self.add_events(events.Commit(ok=True, tree=tree, head=head, made=commits, files=paths))
        self.add_events(events.Phase(name="gates"), self._build_gate("gates", passes))
        self.add_events(events.Proof(tree=tree, passed=passes))
        if passes:
            self.add_events(events.Phase(name="review"))
            self.add_call("reviewer", {"verdict": "pass", "findings": list(findings)})
        return self

    def deliver_work(self):
        self.project.git("switch", "-q", self.state.branch)
        return self.add_events(events.Delivery())

    def end_run(self, outcome="verified", reason=VERIFIED_REASON):
        self.add_events(events.End(outcome=outcome, reason=reason, branch_kept=True))
        (self.directory / "report.md").write_text(f"{render_report(self.state)}\n")
        (self.directory / "summary.json").write_text(encode_summary(self.state))
        return self

    def create_workspace(self):
        """Create an idle workspace, as the engine lays it out, and return the coder's directory."""
        storage = self.project.home / ".local/share/ccl/workspaces" / self.state.id
        (workspace := storage / "0/coder/repo").mkdir(parents=True)
        (storage / "0/checkout").symlink_to("coder/repo")
        (storage / "active-until").touch()
        os.utime(storage / "active-until", (1, 1))
        self.add_events(events.Location(workspace=str(workspace)))
        return workspace

    @staticmethod
    def _build_gate(trial, ok):
        return events.GateResult(trial=trial, name="test", command="sh test.sh", ok=ok, output="got 6")


@pytest.fixture
def isolated_project(project):
    """A project with `FILES` in one commit. This process has the project's environment too."""
    with mock.patch.dict(os.environ, project.env, clear=True):
        yield project.commit(FILES)


@pytest.fixture
def finished(isolated_project):
    """A project with a delivered run in `record`: round 1 fails its test, round 2 is rejected, round 3 is verified."""
    project = isolated_project
    activity = [
        events.Thought(text="Perhaps a product.", reasoning=True),
        events.Thought(text=f"I will look. {HOSTILE}"),
        events.ToolUse(name="Read", detail="calc"),
    ]
    finding = {"severity": "important", "file": "calc", "line": 1, "problem": HOSTILE}
    run = RecordBuilder(project, f"Fix add {HOSTILE}")
    run.add_round({"calc": "a * b\n"}, *activity, passes=False, summary=f"First\x1b[2J try {HOSTILE}", stream=_STREAM)
    run.add_round(SHELL.fixed | {"notes.txt": EDITED_NOTES, "latin.txt": b"th\xe9\n"}, findings=[finding])
    run.add_round({ODD_NAME: f"{HOSTILE}\n", "old/gone.txt": None}).deliver_work().end_run()
    project.builder, project.record = run, run.directory
    return project


def read_events(record):
    return EventReader(record).read_events()


def write_record(directory, history, **start):
    """Write a record of the events in `history`, with other fields in its start."""
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "summary.json").unlink(missing_ok=True)
    (directory / "events.jsonl").write_bytes(b"".join(map(encode_event, [replace(history[0], **start), *history[1:]])))
    return directory


def replace_outcome(record, outcome):
    *history, end = read_events(record)
    write_record(record, [*history, replace(end, outcome=outcome, reason="So it ended.")])


def copy_record(project, path, outcome="verified", count=None):
    """Copy the finished run, or its first `count` events. The copy's id is the last part of `path`."""
    directory = project.root / path
    write_record(directory, read_events(project.record)[:count], id=directory.name)
    if not count:
        replace_outcome(directory, outcome)
    return directory
