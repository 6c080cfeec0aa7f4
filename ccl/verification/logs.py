"""Reads a command's log as lines without terminal escape sequences, in bounded memory."""

import re
from collections.abc import Iterator
from pathlib import Path

_BLOCK_LENGTH = 1 << 20
_MAX_LINE_LENGTH = 8000
_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([A-Z])")


def read_lines(log: Path) -> Iterator[str]:
    """Yield every line of `log`. A carriage return also ends a line, and a very long line loses its middle."""
    for block in _read_blocks(log):
        yield from _split_block(block)


def find_lines(log: Path, *keywords: str) -> Iterator[str]:
    """Yield the lines of `read_lines` that contain one of `keywords`. Blocks without any are not split."""
    pattern = re.compile("|".join(map(re.escape, keywords)))
    for block in _read_blocks(log):
        if any(keyword in block for keyword in keywords):
            yield from filter(pattern.search, _split_block(block))


def split_lines(text: str) -> list[str]:
    """Split `text` as `read_lines` splits a file."""
    return _split_block(_strip_escapes(text).replace("\r", "\n"))


def _read_blocks(log: Path) -> Iterator[str]:
    """Yield runs of whole lines, each without its final newline."""
    partial_line = ""
    with log.open(encoding="utf-8", errors="replace") as stream:
        while text := stream.read(_BLOCK_LENGTH):
            block, newline, partial_line = (_shorten_line(partial_line) + text).rpartition("\n")
            if newline:
                yield _strip_escapes(block)
    if partial_line:
        yield _strip_escapes(partial_line)


def _strip_escapes(text: str) -> str:
    return (_ESCAPE_SEQUENCE.sub("", text) if "\x1b" in text else text).replace("\0", " ")


def _split_block(block: str) -> list[str]:
    return [line if len(line) <= _MAX_LINE_LENGTH else _shorten_line(line) for line in block.split("\n")]


def _shorten_line(line: str) -> str:
    """Keep both ends: a runner may append its status to a test's unterminated output."""
    half = _MAX_LINE_LENGTH // 2
    return line if len(line) <= _MAX_LINE_LENGTH else line[:half] + line[-half:]
