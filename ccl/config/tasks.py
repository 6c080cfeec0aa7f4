"""Reads one task: its title, its `Check:` commands and its `May change tests:` globs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePath

from ccl.config.commands import is_command_allowed
from ccl.config.kinds import split_comma_list
from ccl.config.markdown import Directive, Document, normalize_newlines, strip_code_span
from ccl.config.options import Config
from ccl.errors import CclError
from ccl.text import format_line

MAX_TASK_BYTES = 1024 * 1024
NON_TEXT_CHARACTER = "[\0\ud800-\udfff]"  # UTF-16 has NULs, and an undecodable byte becomes a surrogate


@dataclass(frozen=True)
class ParsedTask:
    """A task's text, and what its directives say. `slug` is for the name of a branch."""

    title: str
    text: str
    slug: str
    checks: tuple[str, ...] = ()
    may_change_tests: tuple[str, ...] = ()


def read_task_file(path: Path, name: str) -> str:
    """Return the text of the task file `path`, which errors call `name`."""
    try:
        return read_text_file(path, name, MAX_TASK_BYTES, "1 MB")
    except OSError as error:
        raise CclError(f"cannot read the task file {name}: {error.strerror}.") from error


def read_text_file(path: Path, name: str, max_bytes: int, limit_label: str) -> str:
    """Return the UTF-8 text of `path`, of at most `max_bytes`, with normalized newlines. May raise `OSError`."""
    with path.open("rb") as file:
        text = file.read(max_bytes + 1).decode(errors="surrogateescape")
    _check_text(text, name, max_bytes, limit_label)
    return normalize_newlines(text)


def parse_task(text: str, name: str, config: Config, file: str = "") -> ParsedTask:
    """Parse the task `text`, which errors call `name`. The slug comes from the path `file`, or else from the title."""
    _check_text(text, name, MAX_TASK_BYTES, "1 MB")
    text = normalize_newlines(text)
    if not text.strip():
        raise CclError(f"{name} is empty. Write what the coder should do.")
    document = Document(text)
    document.check_blocks(name, allow_open_block=True)
    directives = document.directives
    if any(directive.kind == "task" for directive in directives):
        raise CclError(f'{name} is a plan: it has a heading "## Task <id>: <title>". Give it to `ccl run`.')
    is_approved = not any(directive.denies_approval for directive in directives)
    if not is_approved and (disallowed := list_disallowed_checks(directives, config)):
        raise build_unapproved_check_error(name, disallowed[0])
    title = _find_document_title(document)
    return ParsedTask(
        title=title,
        text=text.removesuffix("\n"),
        slug=make_slug(PurePath(file).stem or title),
        checks=tuple(_enable_errexit(directive.value) for directive in directives if directive.kind == "check"),
        may_change_tests=tuple(list_test_globs(directives)) if is_approved else (),
    )


def find_title(text: str) -> str:
    """Return the first line of prose in `text`, without heading markers."""
    return _find_document_title(Document(text))


def make_slug(text: str) -> str:
    """Return at most 40 lowercase ASCII letters, digits and hyphens from `text`."""
    return "-".join(re.findall("[a-zA-Z0-9]+", text))[:40].lower().removesuffix("-") or "task"


def list_test_globs(directives: Iterable[Directive]) -> list[str]:
    """Return the globs of the `May change tests:` lines among `directives`."""
    values = (directive.value for directive in directives if directive.kind == "may_change_tests")
    return [strip_code_span(glob) for value in values for glob in split_comma_list(value)]


def list_disallowed_checks(directives: Iterable[Directive], config: Config) -> list[Directive]:
    """Return the checks among `directives` that need a person's approval, as the coder may not run them."""
    return [found for found in directives if found.kind == "check" and not is_command_allowed(found.value, config)]


def build_unapproved_check_error(subject: str, check: Directive) -> CclError:
    """Return the error for a disallowed `check` in the unapproved task or plan `subject`."""
    return CclError(
        f"{subject} has a Check that the coder may not run, and no person has approved it: {check.value}\n"
        'If it is safe, delete the line "Approved: no".'
    )


def _check_text(text: str, name: str, max_bytes: int, limit_label: str) -> None:
    if len(text.encode(errors="replace")) > max_bytes:
        raise CclError(f"{name} is over the limit of {limit_label}. Put the bulk in a file that it names.")
    if re.search(NON_TEXT_CHARACTER, text):
        raise CclError(f"{name} is not UTF-8 text. Save it as UTF-8.")


def _find_document_title(document: Document) -> str:
    line = next((line for line in document.iterate_prose() if re.search(r"[^\s#=*_`-]", line)), "Task")
    return format_line(re.sub(r"^[\s#]+", "", line), 120)


def _enable_errexit(command: str) -> str:
    """Make a check of several lines fail at its first failing command. The shell reports only the last status."""
    return f"set -e\n{command}" if "\n" in command else command
