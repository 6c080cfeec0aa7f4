"""Separates, within one file, what selects or judges tests from what the new code needs."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Literal

from ccl.verification.manifests import MANIFEST_NAMES, restore_manifest

_INLINE_TESTS = re.compile(rb"^[ \t]*>>> |import\.meta\.vitest", re.MULTILINE)
_RUST_DOC_FENCE = re.compile(rb"//[/!] *```")


def restore_test_config(path: str, original: bytes | None, current: bytes | None) -> bytes | Literal[False] | None:
    """Return the content that `path` must have in the run with the original tests; None means no such file.

    Return False if nothing that selects or judges tests has changed. Of a manifest or a Rust source only that part
    is restored, so new dependencies and new code stay.
    """
    if original == current:
        return False
    if path.endswith(".rs"):
        return current is not None and _restore_rust_tests(original or b"", current)
    name = PurePosixPath(path).name
    if name not in MANIFEST_NAMES:
        # A source file with inline tests is also the code under test.
        return False if _INLINE_TESTS.search(original or b"") else original
    if current is None:
        return original
    if original is None and name != path:
        return False  # the manifest of a new package in a workspace
    return restore_manifest(name, original, current)


def have_doctests_changed(original: bytes, current: bytes) -> bool:
    """Return whether `current` lacks or alters a Python or Rust documentation test of `original`."""
    return not Counter(_extract_doctests(original)) <= Counter(_extract_doctests(current))


def _extract_doctests(source: bytes) -> Iterator[bytes]:
    """Yield each `>>>` example with its expected output, and each line of fenced code in a Rust doc comment."""
    example: list[bytes] = []
    is_fenced = False
    for line in map(bytes.strip, source.splitlines()):
        if _RUST_DOC_FENCE.match(line):
            is_fenced = not is_fenced
        elif is_fenced:
            yield line
        elif not line or line.startswith((b">>> ", b'"""', b"'''", b"```")):
            if example:
                yield b"\n".join(example)
            example = [line] if line.startswith(b">>> ") else []
        elif example:
            example.append(line)
    if example:
        yield b"\n".join(example)


def _restore_rust_tests(original: bytes, current: bytes) -> bytes | Literal[False]:
    _, original_tests = _split_rust_source(original)
    current_code, current_tests = _split_rust_source(current)
    return original_tests != current_tests and b"\n".join([*current_code, *original_tests, b""])


def _split_rust_source(source: bytes) -> tuple[list[bytes], list[bytes]]:
    """Return the lines outside and inside the top-level `#[cfg(test)]` items, given rustfmt's layout."""
    code_lines: list[bytes] = []
    test_lines: list[bytes] = []
    is_test_item = has_body = False
    for line in source.splitlines():
        if line.startswith(b"#[cfg(test)]"):
            is_test_item, has_body = True, False
        (test_lines if is_test_item else code_lines).append(line)
        has_body |= b"{" in line
        if line.startswith(b"}") or (not has_body and line.rstrip().endswith(b";")):
            is_test_item = False
    return code_lines, test_lines
