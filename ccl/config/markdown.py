"""Reads the directives of a task or a plan: the lines, such as `Check: COMMAND`, that mean something to ccl."""

import re
from collections.abc import Iterator
from functools import cached_property
from textwrap import dedent
from typing import TYPE_CHECKING, Literal, NamedTuple

from ccl.errors import CclError

if TYPE_CHECKING:
    from ccl.config.markdown_blocks import LiteralBlock

DirectiveKind = Literal["check", "may_change_tests", "depends_on", "approved", "task", "malformed_task", "version"]

_LABEL_KINDS: dict[str, DirectiveKind] = {
    "check": "check",
    "may change tests": "may_change_tests",
    "depends on": "depends_on",
    "approved": "approved",
}
_LABELED_LINE = re.compile(
    r"\s*+(?:(?:[-*+]|[0-9]{1,9}[.)])\s++)*+(?:\[[ x]\]\s++)?"  # list markers and a checkbox
    r"(?P<emphasis>\*{1,3}+|_{1,3}+)?(?P<label>[a-z][a-z\s]*+)(?P<emphasis_end>(?P=emphasis))?\s*+:(?P<value>.*)",
    re.IGNORECASE,
)
_TASK_HEADING = re.compile(r" {0,3}##\s++task\s++(?P<id>[^\s:]++)\s*+:(?P<title>.*)", re.IGNORECASE)
_MALFORMED_HEADING = re.compile(
    r"\s*+(?:##\s*+task(?:\s*+\d|\s.*:)|#++\s*+task\s++(?=[\w.-]*\d)[\w.-]++\s*+:)", re.IGNORECASE
)
_VERSION_COMMENT = re.compile(r"\s*+<!-- ccl plan, version (?P<version>[0-9]{1,9}) -->\s*")
# Every literal block starts on a line with one of these.
_LITERAL_MARKER = re.compile(r"```|~~~|<!--|<pre|\t| {4}")


class Directive(NamedTuple):
    """A directive on the 0-based `lines`. The `value` of a task heading is its title."""

    kind: DirectiveKind
    value: str
    lines: range
    task_id: str = ""

    @property
    def line_number(self) -> int:
        """The 1-based number of the first line."""
        return self.lines.start + 1

    @property
    def denies_approval(self) -> bool:
        """Whether this is `Approved: no`."""
        return self.kind == "approved" and bool(re.match(r"no\b", self.value, re.IGNORECASE))


class Document:
    """A Markdown text. markdown-it, which takes 35 ms to import, parses it only if the answer depends on that."""

    def __init__(self, text: str) -> None:
        # A prompt from a Python string or a YAML file may be indented as a whole, and is no code block.
        text = dedent(normalize_newlines(text))
        self.lines = text.split("\n")
        self._source = text.replace("\N{NO-BREAK SPACE}", " ")
        marker = _LITERAL_MARKER.search(self._source)
        self._first_marker_index = text.count("\n", 0, marker.start()) if marker else len(self.lines)

    @cached_property
    def directives(self) -> list[Directive]:
        """The directives outside code blocks and comments, in order."""
        visible = (found for found in self._candidates if not self._is_literal(found.lines.start))
        completed = (self._attach_code_block(directive) for directive in visible)
        return [directive for directive in completed if directive.value or directive.kind != "check"]

    @property
    def open_block(self) -> "LiteralBlock | None":
        """The top-level code fence or comment that is never closed, and so would hide any text that is appended."""
        return next((block for block in self._blocks if block.terminator and not block.is_nested), None)

    def iterate_prose(self) -> Iterator[str]:
        """Yield the lines that are neither in a code block, nor in a comment, nor a labeled directive."""
        for index, line in enumerate(self.lines):
            if not self._is_literal(index) and not line.lstrip().startswith("<!--") and not _parse_label(line, index):
                yield line

    def check_blocks(self, name: str, allow_open_block: bool) -> None:
        """Raise `CclError` if an unterminated block hides a directive, or if there is a forbidden `open_block`."""
        if not allow_open_block and (block := self.open_block):
            raise _build_block_error(name, block)
        for index in (candidate.lines.start for candidate in self._candidates):
            block = self._blocks_by_line[index] if self._is_literal(index) else None
            if block and (block.terminator or block.kind == "overflow"):
                raise _build_block_error(name, block, f" It hides line {index + 1}.")

    @cached_property
    def _candidates(self) -> list[Directive]:
        return [found for index, line in enumerate(self.lines) if (found := parse_directive(line, index))]

    @cached_property
    def _blocks(self) -> "list[LiteralBlock]":
        if self._first_marker_index == len(self.lines):
            return []
        from ccl.config.markdown_blocks import find_literal_blocks

        return list(find_literal_blocks(self._source))

    @cached_property
    def _blocks_by_line(self) -> "dict[int, LiteralBlock]":
        return {index: block for block in self._blocks for index in block.lines}

    def _is_literal(self, index: int) -> bool:
        return index >= self._first_marker_index and index in self._blocks_by_line

    def _attach_code_block(self, directive: Directive) -> Directive:
        """Give a `Check:` that has no command the content of the code block below it."""
        if directive.kind != "check" or directive.value:
            return directive
        following = range(directive.lines.stop, len(self.lines))
        block = self._blocks_by_line.get(next((index for index in following if self.lines[index].strip()), -1))
        if not block or block.kind != "code":
            return directive
        return directive._replace(value=block.content.strip(), lines=range(directive.lines.start, block.lines.stop))


def normalize_newlines(text: str) -> str:
    """Return `text` without a byte order mark, and with LF for CRLF and CR."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def parse_directive(line: str, index: int = 0) -> Directive | None:
    """Return the directive that `line`, at `index`, is if it is outside a code block and a comment."""
    lines = range(index, index + 1)
    if match := _TASK_HEADING.match(line.replace("\N{NO-BREAK SPACE}", " ")):
        return Directive("task", match["title"].strip(" #\t"), lines, match["id"])
    if _MALFORMED_HEADING.match(line):
        return Directive("malformed_task", line, lines)
    if match := _VERSION_COMMENT.fullmatch(line):
        return Directive("version", match["version"], lines)
    return _parse_label(line, index)


def strip_code_span(text: str) -> str:
    """Return `text` without surrounding whitespace, and without its backticks if it is one code span."""
    text = text.strip()
    return text[1:-1] if re.fullmatch("`[^`]*`", text) else text


def _parse_label(line: str, index: int) -> Directive | None:
    match = _LABELED_LINE.match(line.replace("\N{NO-BREAK SPACE}", " "))
    if not match or not (kind := _LABEL_KINDS.get(" ".join(match["label"].lower().split()))):
        return None
    value, emphasis = _strip_trailing_comment(match["value"]), match["emphasis"]
    if emphasis and not match["emphasis_end"]:  # it ends after the colon, or after the value
        if emphasis not in value:
            return None
        value = value.removeprefix(emphasis) if value.startswith(emphasis) else "".join(value.rsplit(emphasis, 1))
    return Directive(kind, strip_code_span(value), range(index, index + 1))


def _strip_trailing_comment(text: str) -> str:
    return text.rsplit(" <!--", 1)[0] if text.rstrip().endswith("-->") else text


def _build_block_error(name: str, block: "LiteralBlock", detail: str = "") -> CclError:
    problem = {
        "code": "this code fence is never closed.",
        "html": f"this HTML block is never closed with `{block.terminator}`.",
        "overflow": "this list is nested too deeply.",
    }[block.kind]
    return CclError(f"{name}:{block.opening_index + 1}: {problem}{detail}")
