"""What detection learns of a repository: all that the scaffold is rendered from."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Formatter:
    """Formats one edited file. The command runs in `dir`, with the file's absolute path added."""

    files: list[str]  # globs of the file's name, such as "*.py"
    command: str
    dir: str = "."


@dataclass(frozen=True)
class Profile:
    """A repository's stack and commands. Commands are bash, run at its top; paths are relative to it."""

    stack: str
    reasons: list[str] = field(default_factory=list)
    build: str | None = None
    lint: str | None = None
    test: str | None = None
    coverage: str | None = None
    setup: str | None = None
    stop_check: str | None = None  # run by a Stop hook, outside a run
    formatters: list[Formatter] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    coverage_reports: list[str] = field(default_factory=list)
    bin_dirs: list[str] = field(default_factory=list)
    source_dirs: list[str] = field(default_factory=list)
    build_caches: list[str] = field(default_factory=list)
    paths: dict[str, list[str]] = field(default_factory=dict)  # additions to each list in .claude/ccl/paths/
    rules: dict[str, str] = field(default_factory=dict)  # file name in .claude/rules/ -> its text
    review_focus: list[str] = field(default_factory=list)
