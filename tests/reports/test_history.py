"""`ccl history`."""

import json
import shutil
import sys

from ccl.event_log.log import EventWriter
from tests.reports.records import copy_record, read_events, write_record


def test_runs_are_listed_newest_first_and_the_latest_by_round(finished):
    assert finished.ccl("history", "--json", "--log-dir", "../home").stdout.strip() == "[]"
    copy_record(finished, ".claude/logs/20000101-000000-0000", "blocked")
    latest = finished.record.name
    finished.write({".claude/logs/19990101-000000-0000/events.jsonl": "not a record"})

    runs = json.loads(finished.ccl("history", "--json", "--cwd", str(finished.root), cwd="..").stdout)
    assert [entry["outcome"] for entry in runs] == ["verified", "blocked", "damaged"]
    assert runs[0] == runs[0] | {"id": latest, "iterations": 3, "cost_usd": 0.5, "branch": "ccl/task"}
    lines = [" ".join(line.split())[:44] for line in finished.ccl("history", "--last", "1").stdout.splitlines()]
    assert lines[1:] == [
        f"{latest} verified 3 $0.50 ccl/ta",
        "",
        "ROUND COST GATES REVIEW CODER",
        "1 $0.10 failed: test - First[2J try <script>",
        "2 $0.20 passed rejected All tests pass.",
        "3 $0.20 passed passed All tests pass.",
    ]
    one = finished.ccl("history", "2000").stdout
    assert ("So it ended." in one, latest in one) == (True, False)


def test_records_from_many_machines_are_counted_once_each(finished):
    copy_record(finished, "../all/ann/logs/20000101-000000-0001", "stuck")
    copy_record(finished, "../all/bob/logs/20000101-000000-0002", count=4)
    copy_record(finished, "../all/bob/logs/20000101-000000-0002/steps/20000101-000000-0003")
    shutil.copytree(finished.record, finished.root.parent / "all/ci/artifact-17")
    shutil.copytree(finished.record, finished.root.parent / "all/ann/logs" / finished.record.name)
    (finished.root.parent / "all/bob/cycle").symlink_to("..")
    torn = '{"type":"start","id":"x"}\n{"type":oops}\n'
    finished.write({"../all/x/events.jsonl": torn, "../all/x/summary.json": '{"outcome": "verified"}'})

    stats = json.loads(finished.ccl("history", "--stats", "--json", "--log-dir", "all", cwd="..").stdout)

    assert stats["outcomes"] == {"verified": 1, "stuck": 1, "interrupted": 1, "damaged": 1}
    assert (stats["success_rate"], stats["cost_per_verified_task_usd"]) == (0.3333, 1.0)
    assert "33% (1 of 3)" in finished.ccl("history", "--stats", "--log-dir", "../all").stdout
    assert finished.ccl("report", finished.record.name, "--log-dir", "../all/ci").stdout.startswith("# verified")


def test_a_run_without_an_end_is_running_only_while_its_record_is_locked(finished):
    write_record(finished.record, read_events(finished.record)[:-1])

    def get_outcome():
        return json.loads(finished.ccl("history", "--json").stdout)[0]["outcome"]

    with EventWriter(finished.record):
        assert get_outcome() == "running"
    assert get_outcome() == "interrupted"


def test_ended_runs_are_listed_without_importing_pydantic(finished):
    result = finished.call(sys.executable, "-X", "importtime", "-m", "ccl", "history")
    assert "verified" in result.stdout
    assert "pydantic" not in result.stderr
