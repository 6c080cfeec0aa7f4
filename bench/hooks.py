"""What a hook adds to a tool call."""

import json
from functools import partial

from bench.measure import Bench, timed
from bench.tables import duration, judged, table
from tests.runs import set_up
from tests.samples import NODE

MOST_TIMES_JQ = 3
# Name, event, tool, file and exit status.
_CALLS = [
    ("Guard, a read", "PreToolUse", "Read", NODE.source, 0),
    ("Guard, an edit", "PreToolUse", "Edit", NODE.source, 0),
    ("Guard, refusing `.env`", "PreToolUse", "Read", ".env", 2),
    ("Guard, refusing a lock file", "PreToolUse", "Edit", "package-lock.json", 2),
    ("Format, with `true` as the formatter", "PostToolUse", "Edit", NODE.source, 0),
]


def hooks(bench: Bench) -> str:
    """Each hook's command from settings.json, beside one start of jq."""
    project = set_up(bench.project(), NODE, formatters=[{"files": ["*.js"], "command": "true"}])
    settings = json.loads(project.read(".claude/settings.json"))["hooks"]
    trials = {"jq": partial(timed, project, ["jq", "."], stdin="{}")}
    for name, event, tool, file, status in _CALLS:
        trials[name] = partial(
            timed,
            project,
            ["sh", "-c", settings[event][0]["hooks"][0]["command"]],
            env={"CLAUDE_PROJECT_DIR": str(project.root)},
            stdin=json.dumps({"tool_name": tool, "tool_input": {"file_path": str(project.root / file)}}),
            status=status,
        )
    times = bench.medians(trials, repeats=21)
    jq = times.pop("jq")
    rows = [[name, duration(seconds), judged(seconds / jq, MOST_TIMES_JQ)] for name, seconds in times.items()]
    return table(["Hook", "Time", "To one jq start"], [["`jq .` alone", duration(jq)], *rows])
