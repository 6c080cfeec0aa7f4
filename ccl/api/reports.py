"""A run's state, report and final message."""

from ccl.event_log.records import get_status, read_state
from ccl.reports.final_message import format_final_message
from ccl.reports.formats import ReportFormat, export_report, infer_report_format
from ccl.reports.markdown import render_report
from ccl.reports.markup import create_markdown_parser

__all__ = [
    "ReportFormat",
    "create_markdown_parser",
    "export_report",
    "format_final_message",
    "get_status",
    "infer_report_format",
    "read_state",
    "render_report",
]
