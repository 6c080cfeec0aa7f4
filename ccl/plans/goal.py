"""What a plan is made for."""

import json
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from ccl.config.plans import MAX_PLAN_BYTES, read_plan_file
from ccl.errors import CclError


class Goal(NamedTuple):
    """`source` is the address of the issue that the text is from, if it is from one."""

    text: str
    source: str = ""


def read_goal(location: str | None, prompt: str | None) -> Goal:
    """Return the goal in the file or the GitHub issue at `location`, or else the goal `prompt`."""
    if (location is None) == (prompt is None):
        raise CclError('Give one goal: a file, the address of a GitHub issue, or --prompt "what you want".')
    if location is None:
        goal = Goal(prompt or "")
    else:
        goal = _fetch_issue(location) if re.match("https?://", location) else Goal(read_plan_file(Path(location)))
    if not goal.text.strip():
        raise CclError("The goal is empty. Write what you want done.")
    if len(goal.text.encode(errors="replace")) > MAX_PLAN_BYTES:
        raise CclError("The goal is over the limit of 900 KB. Put the bulk in a file that it names.")
    return goal._replace(text="\n".join(goal.text.splitlines()).strip())


def _fetch_issue(address: str) -> Goal:
    if not re.fullmatch(r"https?://[^/]+/[^/]+/[^/]+/issues/\d+/?([#?].*)?", address):
        raise CclError(
            f"{address} is not the address of a GitHub issue, such as https://github.com/OWNER/REPO/issues/1."
        )
    command = ["gh", "issue", "view", address, "--json", "title,body"]
    try:
        process = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=False)
    except FileNotFoundError:
        raise CclError("Reading an issue needs gh, which is not installed. See https://cli.github.com.") from None
    except subprocess.TimeoutExpired:
        raise CclError(f"gh did not fetch {address} within a minute.") from None
    if process.returncode:
        raise CclError(f"gh could not read {address}: {process.stderr.decode(errors='replace').strip()}")
    issue = json.loads(process.stdout)
    return Goal(f"{issue['title']}\n\n{issue['body']}".replace("</goal>", "<\\/goal>"), address)
