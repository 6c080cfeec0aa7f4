"""Writes untrusted text as Markdown, and reads that Markdown back."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ccl.text import format_line, strip_control_characters

if TYPE_CHECKING:
    from markdown_it import MarkdownIt


def escape_markdown(text: str) -> str:
    """Return `text` as one line without markup."""
    return re.sub(r"[\\`*_\[\]<>|#&~!]", r"\\\g<0>", format_line(text, 2000))


def format_code(text: str) -> str:
    """Return `text` as a code span."""
    line = format_line(text, 300)
    fence = _build_fence(line, 1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def format_code_block(text: str, language: str) -> str:
    """Return `text` in a fence that it cannot close."""
    body = strip_control_characters(text).removesuffix("\n")
    fence = _build_fence(body, 3)
    return f"{fence}{language}\n{body}\n{fence}"


def format_code_list(names: Sequence[str], limit: int) -> str:
    """Join the first `limit` names as code spans, and count the others."""
    remainder = [f"and {len(names) - limit} more"] * (len(names) > limit)
    return ", ".join([*map(format_code, names[:limit]), *remainder])


def format_section(title: str, lines: Iterable[str]) -> str:
    """Return a section of level 2, or "" if there are no `lines`."""
    body = "\n".join(lines)
    return body and f"## {title}\n\n{body}"


def split_sections(markdown: str) -> list[tuple[str, str]]:
    """Return the title and the text of each section. The first, which is the outcome, has the title ""."""
    sections: list[tuple[str, list[str]]] = [("", [])]
    fence = ""
    for line in markdown.split("\n"):
        if fence:
            fence = "" if line == fence else fence
        elif opening := re.fullmatch(r"(```+)[^`]*", line):
            fence = opening[1]
        elif line.startswith("## "):
            sections.append((line[3:], []))
            continue
        sections[-1][1].append(line)
    return [(title, "\n".join(lines).strip()) for title, lines in sections]


def create_markdown_parser() -> "MarkdownIt":
    """Return a parser for reports, which produces no HTML, links or images from their text."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).disable(["link", "image", "autolink"])


def _build_fence(text: str, minimum_length: int) -> str:
    return "`" * max([minimum_length, *(len(run) + 1 for run in re.findall("`+", text))])
