"""The file of events: its lock, and what a crash or a later release leaves in it."""

import pytest

from ccl.errors import CclError
from ccl.event_log import events
from ccl.event_log.codec import encode_event, encode_summary
from ccl.event_log.log import EventReader, EventWriter, is_running
from ccl.event_log.records import read_saved_summary, read_state

START = events.Start(id="ID", time=1)
REMARK = events.StepEvent(name="a", event=events.Remark(text="é\n\u2028", time=2), time=2)


def write_lines(directory, *lines):
    with (directory / "events.jsonl").open("ab") as file:
        file.writelines(lines)


def test_a_reader_returns_a_line_only_once_it_is_complete(tmp_path):
    reader, line = EventReader(tmp_path), encode_event(REMARK)
    write_lines(tmp_path, encode_event(START), line[:20])
    assert reader.read_events() == [START]
    write_lines(tmp_path, line[20:])
    assert (reader.read_events(), reader.read_events()) == ([REMARK], [])


def test_a_writer_removes_a_torn_last_line(tmp_path):
    write_lines(tmp_path, encode_event(START), b'{"type":"rem')
    with EventWriter(tmp_path) as writer:
        writer.append_event(REMARK)
    assert EventReader(tmp_path).read_events() == [START, REMARK]


@pytest.mark.parametrize("line", [b'{"type":"rem\n', b"\0\0\0\n", b"\xff\n", b'{"type":"future","time":2}\n'])
def test_a_torn_line_or_an_unknown_type_is_skipped(tmp_path, line):
    write_lines(tmp_path, encode_event(START), line, encode_event(REMARK))
    assert EventReader(tmp_path).read_events() == [START, REMARK]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([encode_event(events.Start(id="ID", version=events.FORMAT_VERSION + 1))], "Update ccl"),
        ([encode_event(START), b'{"type":"usage","usd":"much","time":2}\n'], "invalid event"),
        ([encode_event(START), encode_event(events.Proof(tree="t", passed=True))], "out of order"),
        ([encode_event(REMARK)], "no start event"),
    ],
)
def test_an_unreadable_record_is_an_error(tmp_path, lines, cause):
    write_lines(tmp_path, *lines)
    with pytest.raises(CclError, match=cause):
        read_state(tmp_path)


def test_a_record_has_one_writer_and_is_running_while_that_is_open(tmp_path):
    with EventWriter(tmp_path):
        assert is_running(tmp_path)
        with pytest.raises(CclError, match="still running"):
            EventWriter(tmp_path)
    assert not is_running(tmp_path)


def test_a_saved_summary_is_used_only_if_it_is_from_the_last_event(tmp_path):
    write_lines(tmp_path, encode_event(START), encode_event(events.End(outcome="stopped", time=2.5)))
    (tmp_path / "summary.json").write_text(encode_summary(read_state(tmp_path)))
    assert read_saved_summary(tmp_path)["outcome"] == "stopped"
    write_lines(tmp_path, encode_event(events.Resume(time=3)))
    assert read_saved_summary(tmp_path) is None
