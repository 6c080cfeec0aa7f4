"""The wording of errors in a flow's files."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from ccl.errors import CclError


def suggest_name(unknown_name: str, known_names: Iterable[str]) -> str:
    """Return what to add to a message about `unknown_name`: the closest of `known_names`, or else all of them."""
    names = {name.lower(): name for name in sorted(known_names)}
    if matches := get_close_matches(unknown_name[:60].lower(), names, 1, 0.7):
        return f" Did you mean {names[matches[0]]}?"
    return f" Choose from {', '.join(names.values())}." if names else ""


def build_flow_error(source: str, messages: Sequence[str]) -> CclError:
    """Return the error for the flow in `source`, which cannot run."""
    messages = list(dict.fromkeys(messages))
    return CclError(f"{source}: {messages[0]}" if len(messages) == 1 else "\n  ".join([f"{source}:", *messages]))
