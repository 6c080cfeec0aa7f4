"""A command as an agent: it reads the whole prompt, and prints the answer. Its exit status classifies a failure."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from ccl.agents.answers import validate_answer
from ccl.event_log.events import CallResult, Event, Json, Usage

_TERMINATIONS = {0: "answered", 2: "setup", 65: "rejected", 75: "transient", 126: "setup", 127: "setup"}
_ESTIMATED_USD_PER_BYTE = 3e-6 / 4


def parse_command_output(output: str, errors: str, status: int, schema: Json, prompt_bytes: int) -> Iterator[Event]:
    """Yield the events of a command that has ended. Its cost comes on stderr, where no model writes."""
    costs = re.findall(r"^cost_usd=(\d+(?:\.\d+)?)\s*$", errors, re.MULTILINE)
    is_unpriced = not costs and status == 0
    if is_unpriced:
        yield Usage(usd=prompt_bytes * _ESTIMATED_USD_PER_BYTE)
    answer = None
    with suppress(ValueError):  # models like to put words or a code fence around their JSON
        answer = validate_answer(json.loads(output[output.index("{") : output.rindex("}") + 1]), schema)
    yield CallResult(
        termination=_TERMINATIONS.get(status, "crash"),
        answer=answer if status == 0 else None,
        cause="provider",
        text=errors,
        total=None if is_unpriced else float(costs[-1]) if costs else 0,
        unpriced=is_unpriced,
    )
