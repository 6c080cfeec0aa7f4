"""Extracts the lines of a log that explain a failure, and identifies a failure across rounds."""

import hashlib
import re
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from ccl.verification.line_patterns import PYTEST_HEADING, LineKind, classify_line, is_pytest_step
from ccl.verification.logs import read_lines
from ccl.verification.normalization import normalize_failure

_MAX_BYTES = 5600
_MAX_FINAL_BYTES = 1000
_MAX_LINE_BYTES = 400
_FINAL_LINE_COUNT = 12
_MAX_SEEN_COUNT = 5000
_MAX_BUFFERED_TEST_COUNT = 1000
_GAP_MARKER = "…\n"

# Priorities, highest first, and the lines of context that a line of each brings along.
_HIGH, _MEDIUM, _LOW = range(3)
_PRIORITIES = {LineKind.HEADING: _HIGH, LineKind.FAILURE: _HIGH, LineKind.KEYWORD: _MEDIUM}
_LEADING_CONTEXT = 3
_TRAILING_CONTEXT = {_HIGH: 14, _MEDIUM: 3}

_GO_EVENT = re.compile(r"=== (?:RUN|CONT|NAME) +(?P<started>\S*)| *+--- (?P<status>[A-Z]+): +(?P<ended>\S*)")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f]")
_RULE = re.compile(r"={5,}|_{5,}|-{5,}|⎯{4,}")
_DIFF_LINE = re.compile(r"E? *[-+] ")

_NumberedLine = tuple[int, str]


def extract_excerpt(log: Path, root: Path | None = None) -> str:
    """Return at most 6 KB of `log`: its final lines, then failures with their context, then other lines.

    Paths below `root`, the directory in which the command ran, are made relative.
    """
    total_count = 0

    def read_nonblank_lines() -> Iterator[str]:
        nonlocal total_count
        for line in read_lines(log):
            total_count += 1
            if line.strip():
                yield line

    prefixes = _get_path_prefixes(root)
    candidates = _Candidates()
    lines = (_clean_line(line, prefixes) for line in _drop_passing_go_output(read_nonblank_lines()))
    for line, kind in _drop_repeats(_drop_noise(lines)):
        candidates.add_line(line, kind)
    return _format_excerpt(candidates.select_lines(), total_count)


def compute_failure_signature(text: str) -> str:
    """Return a hex digest of `text` that ignores times, addresses, line numbers, line order and the like."""
    return hashlib.sha256("\n".join(normalize_failure(text)).encode(errors="replace")).hexdigest()


def _get_path_prefixes(root: Path | None) -> list[str]:
    """The longer comes first, since `root` can be a suffix of its real path, as /tmp is of /private/tmp."""
    return sorted({f"{root}/", f"{root.resolve()}/"}, key=len, reverse=True) if root else []


def _drop_passing_go_output(lines: Iterable[str]) -> Iterator[str]:
    """`go test -v` prints a test's output before its status. Buffer it, and yield it only after a failure."""
    buffers: dict[str, str] = {}
    running_test = ""
    for line in lines:
        if event := _GO_EVENT.match(line):
            running_test = event["started"] or ""
            yield line
            if event["status"] in ("PASS", "SKIP"):
                buffers.pop(event["ended"], None)
            elif event["status"] == "FAIL":
                yield from buffers.pop(event["ended"], "").split("\n")[1:]
        elif not running_test or line.startswith("=== "):
            yield line
        elif line.startswith(("panic: ", "fatal error: ", "FAIL")):
            yield from buffers.pop(running_test, "").split("\n")[1:]
            yield line
            running_test = ""
        else:
            _buffer_line(buffers, running_test, line)
    yield from buffers.get(running_test, "").split("\n")[1:]


def _buffer_line(buffers: dict[str, str], test: str, line: str) -> None:
    """Append `line` to the buffer of `test`. What precedes a buffer's first newline is not a whole line."""
    text = f"{buffers.get(test, '')}\n{_truncate_line(line)}"
    buffers[test] = text[_MAX_BYTES // 2 - 1 :] if len(text) > _MAX_BYTES else text
    if len(buffers) > _MAX_BUFFERED_TEST_COUNT:
        del buffers[next(iter(buffers))]


def _clean_line(line: str, path_prefixes: list[str]) -> str:
    if not line.isprintable():
        line = _CONTROL_CHARACTERS.sub("", line.replace("\t", "  "))
    for prefix in path_prefixes:
        line = line.replace(prefix, "")
    if "=====" in line or "_____" in line or "-----" in line or "⎯" in line:  # much faster than the search
        line = _RULE.sub(lambda rule: "⎯" if rule[0][0] == "⎯" else rule[0][:4], line)
    return _truncate_line(line.rstrip(" "))


def _truncate_line(line: str) -> str:
    data = line.encode()
    return line if len(data) <= _MAX_LINE_BYTES else data[: _MAX_LINE_BYTES - 3].decode(errors="ignore") + "…"


def _drop_noise(lines: Iterable[str]) -> Iterator[tuple[str, LineKind]]:
    is_in_library_frame = False
    for line in lines:
        if is_in_library_frame and line.startswith("    "):
            continue
        kind = classify_line(line)
        is_in_library_frame = kind is LineKind.PYTHON_LIBRARY_FRAME
        if not is_in_library_frame and kind is not LineKind.NOISE:
            yield line, kind


def _drop_repeats(lines: Iterable[tuple[str, LineKind]]) -> Iterator[tuple[str, LineKind]]:
    """Drop repeats within one failure. A diff's lines and short lines, such as brackets, may repeat a few times."""
    seen_counts: dict[str, int] = {}
    heading = ""
    for line, kind in lines:
        if kind is LineKind.HEADING and line != heading:
            heading, seen_counts = line, {}
        elif len(seen_counts) > _MAX_SEEN_COUNT:
            seen_counts = {}
        count = seen_counts[line] = seen_counts.get(line, 0) + 1
        if count == 1 or (count <= 3 and len(line) < 12) or (count <= 20 and _DIFF_LINE.match(line)):
            yield line, kind


class _Candidates:
    """The latest lines, and the first `_MAX_BYTES` of each priority."""

    def __init__(self) -> None:
        self._line_number = 0
        self._latest: deque[_NumberedLine] = deque(maxlen=_FINAL_LINE_COUNT)
        self._by_priority: list[list[_NumberedLine]] = [[], [], []]
        self._byte_counts = [0, 0, 0]
        self._context_ends = {_HIGH: 0, _MEDIUM: 0}
        self._is_in_pytest_traceback = False

    def add_line(self, line: str, kind: LineKind) -> None:
        """Assign a priority to the next line, and raise that of the lines before a failure."""
        self._line_number += 1
        if line.startswith(("====", "----")) or (kind is LineKind.HEADING and PYTEST_HEADING.match(line)):
            self._is_in_pytest_traceback = line.startswith("_")
        if self._is_in_pytest_traceback:
            priority = _HIGH if is_pytest_step(line, self._latest[-1][1] if self._latest else "") else _LOW
        else:
            if kind in _PRIORITIES:
                self._extend_context(_PRIORITIES[kind])
            priority = self._get_context_priority()
        self._latest.append((self._line_number, line))
        self._store_line(priority, self._latest[-1])

    def select_lines(self) -> dict[int, str]:
        """Return the lines that fit in the excerpt, by line number."""
        selected: dict[int, str] = {}
        byte_count = 0
        groups = [
            (list(reversed(self._latest)), _MAX_FINAL_BYTES),
            *((lines, _MAX_BYTES) for lines in self._by_priority),
        ]
        for lines, limit in groups:
            for number, line in lines:
                if number in selected:
                    continue
                size = len(line.encode())
                if byte_count + size >= limit:
                    break
                is_isolated = number - 1 not in selected and number + 1 not in selected
                byte_count += size + 1 + len(_GAP_MARKER.encode()) * is_isolated
                selected[number] = line
        return selected

    def _extend_context(self, priority: int) -> None:
        if self._byte_counts[priority] <= _MAX_BYTES:
            for numbered_line in list(self._latest)[-_LEADING_CONTEXT:]:
                if numbered_line[0] > self._context_ends[priority]:
                    self._store_line(priority, numbered_line)
        self._context_ends[priority] = self._line_number + _TRAILING_CONTEXT[priority]

    def _get_context_priority(self) -> int:
        if self._line_number <= self._context_ends[_HIGH]:
            return _HIGH
        return _MEDIUM if self._line_number <= self._context_ends[_MEDIUM] else _LOW

    def _store_line(self, priority: int, numbered_line: _NumberedLine) -> None:
        if self._byte_counts[priority] <= _MAX_BYTES:
            self._byte_counts[priority] += len(numbered_line[1].encode()) + 1
            self._by_priority[priority].append(numbered_line)


def _format_excerpt(selected: dict[int, str], total_count: int) -> str:
    lines = [
        line if number == 1 or number - 1 in selected else _GAP_MARKER + line
        for number, line in sorted(selected.items())
    ]
    if len(selected) < total_count:
        lines.append(f"[{total_count - len(selected)} of {total_count} lines left out]")
    return "\n".join(lines)
