"""Learn a repository's stack and commands from its files, without running any of them."""

from pathlib import Path

from ccl.scaffold.detect.combine import combine_parts
from ccl.scaffold.detect.directory import Directory
from ccl.scaffold.detect.parts import find_parts
from ccl.scaffold.detect.stacks import load_stacks, require_known
from ccl.scaffold.profile import Profile

__all__ = ["detect_profile", "list_stack_names"]


def detect_profile(root: Path, stack: str | None = None) -> Profile:
    """The profile of the repository at `root`. A given `stack` is forced, but its commands are still detected."""
    stacks = load_stacks(root)
    if stack is not None:
        require_known("stack", stack, stacks)
    return combine_parts(find_parts(Directory(root), stacks, stack))


def list_stack_names(root: Path) -> list[str]:
    """The stacks on offer in this repository: ccl's, the user's and the project's."""
    return sorted(load_stacks(root))
