"""Finds out who is billed for a run, and whether Claude Code is logged in at all."""

import json
import os
import shutil
import subprocess

from ccl.errors import CclError

_BILLING_BY_VARIABLE = {
    **dict.fromkeys(
        ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"], "your cloud provider"
    ),
    "ANTHROPIC_API_KEY": "ANTHROPIC_API_KEY (not to a subscription)",
    "ANTHROPIC_AUTH_TOKEN": "ANTHROPIC_AUTH_TOKEN (not to a subscription)",
    "CLAUDE_CODE_OAUTH_TOKEN": "your Claude subscription",
}
_TIMEOUT_SECONDS = 30


def find_billing() -> str:
    """Return who is billed. claude is asked only if the environment does not settle it, since that takes a moment."""
    if not shutil.which("claude"):
        raise CclError("claude is not installed. See https://code.claude.com/docs/en/setup.")
    if billing := next((text for name, text in _BILLING_BY_VARIABLE.items() if os.environ.get(name)), None):
        return billing
    try:
        command = ["claude", "auth", "status"]
        status = json.loads(
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_SECONDS).stdout
        )
    except (ValueError, subprocess.TimeoutExpired):
        return "your Claude Code login"
    if status.get("loggedIn") is False:
        raise CclError("Claude Code is not logged in. Run `claude auth login`, or set ANTHROPIC_API_KEY.")
    return "your API account" if "key" in str(status.get("authMethod")).lower() else "your Claude subscription"
