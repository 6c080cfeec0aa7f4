"""The report as one self-contained HTML page, without scripts."""

import time
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ccl.event_log.log import EventReader
from ccl.event_log.records import get_status, read_state
from ccl.project import TEMPLATES
from ccl.reports.checks import list_findings, summarize_gates
from ccl.reports.diff import read_diff
from ccl.reports.indicators import build_indicators, build_verdict
from ccl.reports.markdown import render_report
from ccl.reports.markup import create_markdown_parser, split_sections
from ccl.reports.timeline import list_stages
from ccl.reports.transcript import Call
from ccl.text import format_count, format_duration, format_usd, strip_control_characters

# The page has its own form of these sections of the Markdown report.
_REPLACED_SECTIONS = ("", "Findings", "Rounds", "Steps", "Next")


def render_page(root: Path, directory: Path, calls: list[Call] | None) -> str:
    """Return the page of the run in `directory`, with a transcript unless `calls` is None."""
    state, parser = read_state(directory), create_markdown_parser()
    diff, status = read_diff(root, state), get_status(directory, state.outcome)
    sections = {title: Markup(parser.render(text)) for title, text in split_sections(render_report(state))}
    replaced = _REPLACED_SECTIONS + ("Changed files",) * bool(diff.files)
    template = _create_environment().get_template("page.html.jinja")
    return template.render(
        run=state,
        status=status,
        verdict=build_verdict(root, state, status),
        start_time=time.strftime("%-d %B %Y, %H:%M %Z", time.localtime(state.started)),
        indicators=build_indicators(state),
        next_command=sections.get("Next"),
        sections={title: html for title, html in sections.items() if title.rpartition(": ")[2] not in replaced},
        stages=list_stages(state, EventReader(directory).read_events()),
        findings=list_findings(state),
        diff=diff,
        calls=calls,
    )


def _create_environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES / "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: strip_control_characters(value) if type(value) is str else value,
    )
    environment.filters |= {
        each.__name__: each for each in (format_usd, format_duration, format_count, summarize_gates)
    }
    return environment
