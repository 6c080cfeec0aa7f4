"""What the reference job costs in request bytes and in wall time."""

import json
import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.contenders import CCL, FLOOR, PEERS, RELEASE, Contender, Job
from bench.measure import Bench, Broken
from bench.tables import duration, judged, table
from tests import claude
from tests.project import PATH

MOST_TIMES_THE_FLOOR = 1.3
MOST_KILOBYTES = {1: 89, 2: 179}

# Stands before claude on PATH, and writes each call down as a script that makes it again.
_RECORDER = """#!/usr/bin/env bash
[[ " $* " == *' -p '* ]] || exec {claude} "$@"
call=$(dirname "$0")/$(($(find "$(dirname "$0")" -name '*.sh' | wc -l)))
cat >"$call.prompt"
words=(env) previous=''
for name in ${{!CLAUDE_CODE_*}}; do words+=("$name=${{!name}}"); done
words+=(claude)
for word; do
  if [[ $previous == --settings ]]; then cp "$word" "$call.json" && word=$call.json; fi
  words+=("$word") previous=$word
done
{{ printf '%q ' "${{words[@]}}" && printf '<%q' "$call.prompt"; }} >"$call.sh"
exec {claude} "$@" <"$call.prompt"
"""


def request_bytes(bench: Bench) -> str:
    """The size of all the requests of the one-round and the two-round job."""
    floor = {rounds: Job(bench, FLOOR, rounds).run().sizes for rounds in MOST_KILOBYTES}

    def cells(contender: Contender) -> Iterator[str]:
        for rounds, most in MOST_KILOBYTES.items():
            sizes = floor[rounds] if contender is FLOOR else Job(bench, contender, rounds).run().sizes
            yield judged(sum(sizes) / 1000, most if contender is CCL else None, " KB", 1)
            yield judged(sum(sizes) / sum(floor[rounds]), MOST_TIMES_THE_FLOOR if contender is CCL else None)
        yield str(len(sizes) // rounds)

    rows = [[contender.name, *cells(contender)] for contender in (FLOOR, CCL, *PEERS)]
    return table(["Loop", "One round", "To the floor", "Two rounds", "To the floor", "Requests a round"], rows)


def wall_time(bench: Bench) -> str:
    """The two-round job beside its own claude calls and gates, run bare. All loops take turns."""
    jobs = {contender: Job(bench, contender, rounds=2) for contender in (CCL, RELEASE, *PEERS)}
    steps = {contender: _recorded(job) for contender, job in jobs.items()}
    commands = {(contender, "bare"): ["bash", "-c", "\n".join(lines)] for contender, lines in steps.items()}
    commands |= {(contender, "loop"): job.command for contender, job in jobs.items()}
    trials = {key: partial(_measure_job, jobs[key[0]], command) for key, command in commands.items()}
    times = bench.medians(trials, repeats=11)
    added = {contender: times[contender, "loop"] - times[contender, "bare"] for contender in jobs}
    rows = []
    for contender, lines in steps.items():
        call_count = sum(line.startswith("env ") for line in lines)
        bare, loop = times[contender, "bare"], times[contender, "loop"]
        limit = round(1000 * added[RELEASE]) if contender is CCL else None
        figures = [
            duration(bare),
            duration(loop),
            judged(1000 * added[contender], limit, " ms", 0),
            judged(loop / bare, None),
        ]
        rows.append([contender.name, str(call_count), str(len(lines) - call_count), *figures])
    return table(["Loop", "Calls", "Gates", "Bare", "In the loop", "Added", "Ratio"], rows)


def _measure_job(job: Job, command: list[str]) -> float:
    return job.run(command=command).seconds


def _recorded(job: Job) -> list[str]:
    """The job's claude calls and gates as lines of bash, in their order."""
    project = job.bench.project(job.pristine)
    project.directory.chmod(0o755)
    directory = project.directory / "recorder"
    directory.mkdir()
    (directory / "claude").write_text(_RECORDER.format(claude=shlex.quote(str(claude.DIRECTORY / "claude"))))
    (directory / "claude").chmod(0o755)
    job.run(project, path=f"{directory}:{PATH}")
    calls = [file.read_text() for file in sorted(directory.glob("*.sh"))]
    if not calls:
        raise Broken(f"no claude call of {job.contender.name} was recorded")
    records = list(project.root.glob(".claude/logs/*/events.jsonl"))
    return list(_with_gates(calls, records[0])) if records else calls


def _with_gates(calls: list[str], record: Path) -> Iterator[str]:
    waiting = iter(calls)
    for event in map(json.loads, record.read_text().splitlines()):
        if event["type"] == "call":
            yield next(waiting)
        elif event["type"] == "gating":
            yield shlex.join(["bash", "-c", event["command"]])
