"""How time and memory grow with the job."""

import json
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

import pexpect  # type: ignore[import-untyped]

from bench.inputs import FIXES, RUN, finished_run, install_fake_claude, last_record, planned, repository
from bench.measure import Bench, Broken, Sampler, Usage, watched
from bench.tables import duration, judged, table
from tests.fake_claude import STARTS, build_finding, script_coder, script_reviewer
from tests.runs import update_config
from tests.samples import SHELL

GROWTH = 10
MOST_MEGABYTES = 100


class Case(NamedTuple):
    """A job that is measured at a tenth of its size, and at its size. Only the loop has a limit on memory."""

    name: str
    size: int
    measure: Callable[[Bench, int], Usage]
    is_loop: bool = True


def _files(bench: Bench, files: int) -> Usage:
    project = repository(bench, files)
    return watched(project, RUN, install_fake_claude(project))


def _tests(bench: Bench, tests: int) -> Usage:
    """The gate prints what unittest would, so that the time is the loop's."""
    project = repository(bench)
    names = f'for (i = 0; i < {tests}; i++) print "test_" i " (tests.Suite.test_" i ") ... ok"'
    project.write({"tests.awk": f'BEGIN {{ {names}; print "\\nRan {tests} tests in 1.000s\\n\\nOK" }}\n'})
    update_config(project, gates={"test": f"awk -f tests.awk && {SHELL.command}"})
    usage = watched(project, RUN, install_fake_claude(project))
    gates = json.loads((last_record(project) / "summary.json").read_text())["rounds"][-1]["gates"]
    if tests not in [(gate.get("tests") or {}).get("passed") for gate in gates]:
        raise Broken(f"the loop did not count {tests} tests")
    return usage


def _rounds(bench: Bench, rounds: int) -> Usage:
    project = repository(bench)
    coder = [script_coder(SHELL.fixed | {"notes": f"Round {number}\n"}) for number in range(rounds)]
    reviewer = [
        script_reviewer(build_finding(f"Fault {number}.", line=number), verdict="fail") for number in range(1, rounds)
    ]
    command = [*RUN, f"--iterations={rounds}", "--no-stop-on-no-progress"]
    return watched(project, command, install_fake_claude(project, coder, [*reviewer, script_reviewer()]))


def _stream(bench: Bench, megabytes: int) -> Usage:
    """Reads of 20 KB each."""
    project = repository(bench)
    stream = project.directory / "stream.jsonl"
    with stream.open("w") as file:
        for number in range(megabytes * 50):
            read = {"type": "tool_use", "name": "Read", "input": {"file_path": f"file{number}"}}
            message = {"id": f"read{number}", "content": [read], "usage": {"input_tokens": 1, "output_tokens": 1}}
            result = {"type": "tool_result", "content": "a line of the file\n" * 1000}
            print(json.dumps({"type": "assistant", "message": message}), file=file)
            print(json.dumps({"type": "user", "message": {"content": [result]}}), file=file)
    return watched(project, RUN, install_fake_claude(project, [FIXES.replace(STARTS, f"{STARTS}cat {stream}\n")]))


def _plan(bench: Bench, tasks: int) -> Usage:
    project, env = planned(bench, tasks)
    return watched(project, ["ccl", "run", "plan.md", "--jobs=2"], env)


def _history(bench: Bench, runs: int) -> Usage:
    project = repository(bench)
    record = finished_run(project)
    for number in range(1, runs):
        copy = record.with_name(f"20200101-{number:06}-0000")
        copy.mkdir()
        for name in ("events.jsonl", "summary.json"):
            shutil.copy2(record / name, copy)
    return watched(project, ["ccl", "history"])


def _watch(bench: Bench, events: int) -> Usage:
    """In a terminal, until the outcome is on the screen."""
    project = repository(bench)
    record = finished_run(project) / "events.jsonl"
    lines = record.read_text().splitlines(keepends=True)
    at, call = next((i, event) for i, event in enumerate(map(json.loads, lines), 1) if event["type"] == "call")
    reads = ({"type": "tool", "name": "Read", "detail": f"file{n}", "time": call["time"]} for n in range(events))
    lines[at:at] = (json.dumps(read, separators=(",", ":")) + "\n" for read in reads)
    record.write_text("".join(lines))
    record.with_name("summary.json").touch()
    start = time.perf_counter()
    view = pexpect.spawn("ccl", ["watch"], cwd=project.root, env=project.env | {"TERM": "xterm"}, timeout=300)
    with Sampler() as sampler, closing(view):
        sampler.start(view.pid)
        if view.expect(["verified", pexpect.EOF, pexpect.TIMEOUT]):
            raise Broken("`ccl watch` never showed the outcome")
        return sampler.usage(time.perf_counter() - start)


CASES = [
    Case("A run among {:,} files", 300_000, _files),
    Case("A run with {:,} tests", 20_000, _tests),
    Case("A run of {:,} rounds", 100, _rounds),
    Case("A run with a stream of {:,} MB", 100, _stream),
    Case("`history` of {:,} runs", 10_000, _history, is_loop=False),
    Case("`watch` of {:,} events", 100_000, _watch, is_loop=False),
]


def long_plan(bench: Bench) -> str:
    """A case that takes several minutes, and so has a section of its own."""
    return scale(bench, [Case("A plan of {:,} tasks, at `--jobs 2`", 200, _plan, is_loop=False)])


def scale(bench: Bench, cases: Sequence[Case] = CASES) -> str:
    """Each case at two sizes."""
    rows = []
    for case in cases:
        size = bench.size(case.size)
        small, large = case.measure(bench, size // GROWTH), case.measure(bench, size)
        times = duration(small.seconds), duration(large.seconds), judged(large.seconds / small.seconds, GROWTH, "x", 1)
        most = MOST_MEGABYTES if case.is_loop else None
        memory = f"{small.own:.0f} MB", judged(large.own, most, " MB", 0), f"{large.git:.0f} MB"
        rows.append([case.name.format(size), *times, *(memory if large.own else ())])
    return table(["Case", "A tenth", "Whole", "Growth", "Memory, a tenth", "Memory, whole", "git's memory"], rows)
