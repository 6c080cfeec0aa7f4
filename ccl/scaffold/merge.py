"""The three-way merge of one text: what ccl wrote (base), what is there (current), and what is desired."""

import hashlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

from ccl.git import Git

# `upgrade` omits what the user deleted, `merge` restores it, and `overwrite` also discards the user's edits.
Policy = Literal["upgrade", "merge", "overwrite"]
MergeStatus = Literal["unmanaged", "edited", "deleted", "merged", "conflict"]


class MergeResult(NamedTuple):
    """The resulting text, and a `status` if the user should be told. A conflict's text has git's markers."""

    text: str | None
    status: MergeStatus | None = None


def merge_text(base: str | None, current: str | None, desired: str | None, policy: Policy) -> MergeResult:
    """Decide between three versions, any of which may be absent. Line endings alone are not an edit."""
    normalized = current and normalize_newlines(current)
    if normalized == desired and policy != "overwrite":
        return MergeResult(current)
    if normalized in (base, desired):
        return MergeResult(desired)
    if desired is None:
        return MergeResult(current, "edited")
    if normalized is None:
        return MergeResult(None, "deleted") if policy == "upgrade" else MergeResult(desired)
    if policy == "overwrite":
        return MergeResult(desired)
    if base is None:
        return MergeResult(current, "unmanaged")
    if base == desired or "\0" in normalized:  # git merges only text
        return MergeResult(current, "edited")
    return _merge_lines(base, normalized, desired)


def compare_digests(base: str | None, current: str | None, desired: str | None, policy: Policy) -> MergeStatus | None:
    """Decide as `merge_text` does, by digests. None means that the desired version applies."""
    # The NUL marks each as binary, so that no lines are merged.
    base, current, desired = (digest and f"{digest}\0" for digest in (base, current, desired))
    return merge_text(base, current, desired, policy).status


def compute_digest(content: str) -> str:
    """Return the SHA-256 of a file's `content`, as `read_text` gives it."""
    return hashlib.sha256(content.encode(errors="surrogateescape")).hexdigest()


def normalize_newlines(text: str) -> str:
    """Return `text` with LF in place of CRLF."""
    return text.replace("\r\n", "\n")


def _merge_lines(base: str, current: str, desired: str) -> MergeResult:
    versions = {"yours": current, "base": base, "ccl": desired}
    with TemporaryDirectory() as directory:
        for name, text in versions.items():
            Path(directory, name).write_bytes(text.encode(errors="surrogateescape"))
        conflict_count = Git(Path(directory)).run("merge-file", *versions).returncode
        merged = Path(directory, "yours").read_bytes().decode(errors="surrogateescape")
    return MergeResult(merged, "conflict" if conflict_count else "merged")
