"""The result of one check."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from ccl.errors import CclError


class Check(NamedTuple):
    """What was found. A warning does not stand in the way of a run."""

    name: str
    status: Literal["ok", "warn", "fail"]
    detail: str
    fix: str | None = None


def convert_error(name: str, error: CclError, fix: str) -> Check:
    """Return `error` as a failed check. Its second line, if it has one, replaces `fix`."""
    detail, _, own_fix = str(error).partition("\n")
    return Check(name, "fail", detail, own_fix or fix)


def summarize_problems(name: str, detail: str, problems: Iterable[Check]) -> list[Check]:
    """Return `problems`, or one passed check with `detail` if there are none."""
    return list(problems) or [Check(name, "ok", detail)]
