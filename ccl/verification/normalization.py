"""Masks what differs between two runs of the same failure. Other numbers stay: a different value is progress."""

import re

from ccl.verification.logs import split_lines

_IGNORED_LINE = re.compile(r"\[\d+ of \d+ lines left out\]|…|[.sxFE]+ *(\[ *\d+%\])?")
_SUBSTITUTIONS = [
    (re.compile(pattern, re.ASCII), replacement)
    for pattern, replacement in (
        (r"""(/private)?(/var/folders|/var/tmp|/tmp)/[^ '":)]*""", "<tmp>"),
        (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "<id>"),
        (r"0x[0-9a-f]{8,}|\+0x[0-9a-f]+|@[0-9a-f]{6,}|-[0-9a-f]{16}", "<address>"),
        (r"\d{4}[-/]\d\d[-/]\d\dT?", "<date>"),
        (r"(Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +(\d+ +[A-Z][a-z]{2}|[A-Z][a-z]{2} +\d+)", "<date>"),
        (r"\d\d?[:_]\d\d[:_]\d\d([.,_]\d+)?", "<time>"),
        (r"\D1[6-9]\d{8}[\d.]*", " <time>"),
        # A duration leaves no placeholder, since several runners print one only for a slow test.
        (r"\(?(?<!\d)(\d+m ?)?\d+(\.\d+)? ?(ns|us|µs|ms|s|secs?|seconds?|min)\W", " "),
        (r"duration_ms:? [\d.]+|\[ *\d+%\]|\[gw\d+\]|\[\d+/\d+\]", ""),
        (r"(localhost|(?<!\d)\d+\.\d+\.\d+\.\d+|\]|::1?)(:|', )\d+", "<host>"),
        (r"""([^A-Za-z]|^)([Pp]ort|PORT|pid|PID|[Pp]rocess|[Ss]eed|goroutine|[Ll]ine|node)["']?[ :=]+\d+""", " <n>"),
        (r"' \(\d+\) panicked", "' panicked"),
        # Line and column numbers after a file name.
        (r"(\.[A-Za-z]+)(:\d+(:\d+)?|:?[(\[]\d+,\d+[)\]])", r"\1 "),
        # Counters and line numbers at the start of a line.
        (r"^ *+(>? *\d+ *\||(not )?ok \d+|\d+\)|\d+:\d+ )", ""),
        (r"==+|__+|--+|⎯+", "-"),
    )
]


def normalize_failure(text: str) -> list[str]:
    """Return the distinct lines of `text`, masked and sorted."""
    lines = {_normalize_line(line) for line in set(split_lines(text)) if not _IGNORED_LINE.fullmatch(line)}
    return sorted(lines - {""})


def _normalize_line(line: str) -> str:
    line += " "  # Some patterns consume the character after a value.
    for pattern, replacement in _SUBSTITUTIONS:
        line = pattern.sub(replacement, line)
    return " ".join(line.split())
