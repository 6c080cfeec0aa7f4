"""The hook that hands pending messages to the coder after a tool call: `python -m ccl.agents.steering FILE...`."""

import json
import sys
from contextlib import suppress
from pathlib import Path

from ccl.event_log.inbox import DELIVERED


def deliver_messages(event_name: str, files: list[Path]) -> None:
    """Print the hook's answer. Whoever moves a file first has it: this hook, the engine, or a user who cancels it."""
    messages = []
    for file in files:
        with suppress(FileNotFoundError):
            text = file.read_text("utf-8", "replace")
            file.rename(file.with_suffix(f".{DELIVERED}"))
            messages.append(text)
    if messages:
        context = "The author of the task adds:\n\n" + "\n".join(messages)
        print(json.dumps({"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": context}}))


if __name__ == "__main__":
    deliver_messages(json.load(sys.stdin)["hook_event_name"], list(map(Path, sys.argv[1:])))
