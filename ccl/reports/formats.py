"""A run's report as Markdown, JSON or an HTML page."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from ccl.event_log.codec import encode_summary
from ccl.event_log.records import REPORT_FILE, get_status, read_saved_summary, read_state
from ccl.reports.markdown import render_report
from ccl.reports.markup import escape_markdown, format_code_block
from ccl.reports.transcript import Call, read_transcript
from ccl.text import strip_control_characters

ReportFormat = Literal["md", "json", "html"]

_SUFFIX_FORMATS: dict[str, ReportFormat] = {".html": "html", ".htm": "html", ".json": "json"}


def export_report(root: Path, directory: Path, format: ReportFormat = "md", with_transcript: bool = False) -> str:
    """Return the report of the run in `directory`, whether or not it has ended."""
    calls = read_transcript(directory) if with_transcript else None
    if format == "html":
        from ccl.reports.page import render_page

        return render_page(root, directory, calls)
    return _render_json(directory, calls) if format == "json" else _render_markdown(directory, calls)


def infer_report_format(path: Path) -> ReportFormat:
    """Return the format that the suffix of `path` stands for."""
    return _SUFFIX_FORMATS.get(path.suffix.lower(), "md")


def _render_json(directory: Path, calls: list[Call] | None) -> str:
    state = read_state(directory)
    summary = json.loads(encode_summary(state)) | {"outcome": get_status(directory, state.outcome)}
    if calls is not None:
        summary["transcript"] = [call._asdict() | {"entries": [e._asdict() for e in call.entries]} for call in calls]
    return json.dumps(summary, indent=2)


def _render_markdown(directory: Path, calls: list[Call] | None) -> str:
    report, answer = _read_report(directory)
    answers = [f"## Answer\n\n{format_code_block(answer, 'text')}"] if isinstance(answer, str) else []
    return "\n\n".join([report, *answers, *(() if calls is None else _list_transcript_blocks(calls))])


def _read_report(directory: Path) -> tuple[str, object]:
    """Return the report and the run's answer: the saved ones if they are current, as that needs no events."""
    with suppress(OSError, ValueError):
        if summary := read_saved_summary(directory):  # the report is written before it
            report = (directory / REPORT_FILE).read_text("utf-8")
            return strip_control_characters(report).rstrip("\n"), summary.get("answer")
    state = read_state(directory)
    return render_report(state), state.answer


def _list_transcript_blocks(calls: list[Call]) -> Iterator[str]:
    yield "## Transcript" if calls else "## Transcript\n\nNo agent was called."
    for call in calls:
        yield f"### {escape_markdown(call.title)}"
        for entry in call.entries:
            yield f"{escape_markdown(entry.label)}:\n\n{format_code_block(entry.text, 'text')}"
