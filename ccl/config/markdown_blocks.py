"""Finds the code blocks and HTML comments of a Markdown text. Their content is literal: it holds no directive."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.token import Token

_MAX_NESTING = 100
# A code span is matched so that it is skipped. After a quote, `<!--` is the argument of a command.
_INLINE_COMMENT = re.compile(r"""`[^`\n]*`|(?<!['"])<!--.*?(?:(?P<end>-->)|\Z)""", re.DOTALL)


class LiteralBlock(NamedTuple):
    """The 0-based `lines` that start inside a block. `terminator` is the closing text that is missing, if any.

    The parser skips whatever follows a list that is nested too deeply. That is reported as an `overflow` block.
    """

    kind: Literal["code", "html", "overflow"]
    opening_index: int
    lines: range
    content: str = ""
    terminator: str = ""
    is_nested: bool = False


def find_literal_blocks(text: str) -> Iterator[LiteralBlock]:
    """Yield the literal blocks of `text`, in order."""
    for token in _build_parser().parse(text + "\n"):
        start, end = token.map or (0, 0)
        if token.type in ("fence", "code_block"):
            terminator = token.markup if token.content.count("\n") == end - start - 1 else ""
            yield LiteralBlock("code", start, range(start, end), token.content, terminator, token.level > 0)
        elif token.type == "html_block":
            yield LiteralBlock("html", start, range(start + 1, end), "", _find_missing_tag(token), token.level > 0)
        elif token.type == "inline" and "<!--" in token.content:
            yield from _find_inline_comments(token.content, start)
        elif token.type == "list_item_open" and token.level + 1 >= _MAX_NESTING:
            yield LiteralBlock("overflow", start, range(start, end))


@cache
def _build_parser() -> MarkdownIt:
    # A quoted line is never a directive, and a link definition could swallow one. Commands are not inline Markdown.
    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING}).disable(["blockquote", "reference", "inline"])
    parser.block.ruler.at("html_block", _parse_literal_html, {"alt": ["paragraph"]})
    return parser


def _parse_literal_html(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Parse only a comment or `<pre>` as HTML. A reader sees the content of other elements, such as `<details>`."""
    offset = state.bMarks[start_line] + state.tShift[start_line]
    return state.src.startswith(("<!--", "<pre>", "<pre "), offset) and html_block(state, start_line, end_line, silent)


def _find_missing_tag(token: Token) -> str:
    tag = "-->" if token.content.lstrip().startswith("<!--") else "</pre>"
    return "" if tag in token.content.lower() else tag


def _find_inline_comments(paragraph: str, line_index: int) -> Iterator[LiteralBlock]:
    offset = 0
    for match in _INLINE_COMMENT.finditer(paragraph):
        line_index += paragraph.count("\n", offset, match.start())
        offset = match.start()
        if match["end"]:
            yield LiteralBlock("html", line_index, range(line_index + 1, line_index + 1 + match[0].count("\n")))
