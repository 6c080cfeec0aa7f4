"""Classifies the lines of a gate's log by how much they say about a failure."""

import re
from enum import Enum, auto
from functools import lru_cache


class LineKind(Enum):
    """What a line of a log is."""

    PYTHON_LIBRARY_FRAME = auto()  # the indented source lines that follow belong to it
    NOISE = auto()
    HEADING = auto()  # the first line of one test's failure
    FAILURE = auto()  # a form that runners and compilers use for errors
    KEYWORD = auto()  # contains a word such as "error", which any program may log
    OTHER = auto()


def _compile_any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.ASCII)


# A pattern named *_START is matched at the start of a line; searching for it would be several times slower.
PYTEST_HEADING = re.compile(r"_+ [_ ]*+[^_ ].* _+$")
_NOISE_START = _compile_any(
    r" *+(?:✓|✔|√|﹣|▶|PASS |PASSED |ok |--- (?:PASS|SKIP): |=== [A-Z]+ |# Subtest: |1\.\.\d+$|\? .*no test files)",
    r"(?:[^ ]+\.py )?[.sx]+ +\[",
    r"[-=_^~| ]+$",
    r" *+(?:\.\.\.$|duration_ms: |type: '(?:test|suite)'$|failureType: |stack: \|-$)",
    r" *+(?:Compiling|Downloading|Downloaded|Checking) ",
    r"platform .*pytest|rootdir:|plugins:|cachedir:",
    r"\[INFO\](?:$| +(?:--|T E S T|Scanning|Building|Running|Download|Co[mp]|Changes|skip|Finished|Tests run))",
    r"\[ERROR\](?:$| (?:Please refer|To see the full|Re-run Maven|For more information|.*Help 1))",
    r" *+(?:Applying [^ ]+\.\.\. OK$|Operations to perform:$|(?:Apply all migrations|Synchronize unmigrated apps): )",
    r" *+(?:Synchronizing apps without migrations:|Running (?:migrations:|deferred SQL\.\.\.))$",
    r" *+(?:No migrations to apply\.|Creating table(?:s\.\.\.| [^ ]+))$",
    r" *+(?:(?:Creating|Destroying) test database for alias |System check identified no issues)",
    r"> Task [^ ]+(?: UP-TO-DATE| NO-SOURCE)?$|(?:> )?Run with --",
    # Stack frames of the runtime and the runner.
    r" *+(?:at|❯) .*(?:node_modules/|\(<anonymous>\)|\(index \d+\))",  # noqa: RUF001
    r" *+at (?:[a-z.]+/+)?(?:java|jdk|sun|org\.(?:junit|gradle|apache\.maven|opentest4j|springframework))\.",
    r" *+(?:at /rustc/|\d+: +<?(?:core|std|__rustc)::)",
    r"(?:created by )?testing\.",
)
_NOISE = _compile_any(
    r" (?:\.\.\. (?:ok$|ignored|skipped)|(?:PASSED|SKIPPED|XFAIL)(?: .*%\])?$)",
    r"\] PASSED ",
    r"node:[a-z_/]+:\d",
    r"/src/(?:runtime|testing)/[a-z_]+\.go:",
)
# Frames of the shims would direct the coder to files outside the project.
_SHIM_FRAME = _compile_any(
    r"/(?:ccl(?:-guard)?\.cjs|vitest-(?:setup|reporter)-\d+\.mjs|ccl_results\.py)",
    r'<(?<="<)ccl>", line ',
    r"<(?<=^<)ccl>:\d",
)
_PYTHON_LIBRARY_FRAME_START = _compile_any(
    r' *+File "(?:<frozen|.*/lib/python[\d.]+/)',
    r"(?:[^ ]*/lib/python[\d.]+/[^ ]*|<frozen .*>):\d+: in ",
)
_HEADING_START = _compile_any(
    PYTEST_HEADING.pattern,
    r" *+(?:not ok |● |✖ |--- FAIL: |FAIL[: ]|\d+\) )",
    r"ERROR: |---- .* ----$",
)
_FAILURE_START = _compile_any(
    r"E  |error(?:\[[A-Z0-9]+\])?: |panic: |Traceback ",
    r" *+[A-Za-z.]*(?:Error|Exception)(?: \[.*\])?(?::|$)",
    r"[^ ]+\.[a-z]+(?::\d+|\([\d,]+\)): ?(?:\d+: |error)",
    r" ++\d+:\d+ +error |\[ERROR\] [^ ]+:\[",
)
_KEYWORD = re.compile(r"[Ee](?:rror|xception|xpected)|[Ff]a(?:il|tal)|ERROR|FAIL|FATAL|not found|denied")
_PYTEST_STEP_START = _compile_any(PYTEST_HEADING.pattern, r"E  |> |[^ ]+\.py:\d+:")
_PYTEST_SHORT_FRAME = re.compile(r"\.py:[0-9]+: in ")


@lru_cache(maxsize=1024)  # A very large log mostly repeats a few lines.
def classify_line(line: str) -> LineKind:
    """Return the kind of `line`, which has no control characters or trailing spaces."""
    if _PYTHON_LIBRARY_FRAME_START.match(line):
        return LineKind.PYTHON_LIBRARY_FRAME
    if _SHIM_FRAME.search(line) or (not line.startswith("E  ") and (_NOISE_START.match(line) or _NOISE.search(line))):
        return LineKind.NOISE
    if _HEADING_START.match(line) or line.endswith(" FAILED") or "<<< FAILURE" in line or "<<< ERROR" in line:
        return LineKind.HEADING
    if _FAILURE_START.match(line) or "panicked at " in line:
        return LineKind.FAILURE
    return LineKind.KEYWORD if _KEYWORD.search(line) else LineKind.OTHER


def is_pytest_step(line: str, previous_line: str) -> bool:
    """Return whether `line` is on the call path to an error. pytest also quotes the rest of each function."""
    return bool(_PYTEST_STEP_START.match(line) or _PYTEST_SHORT_FRAME.search(previous_line))
