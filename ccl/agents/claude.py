"""How Claude Code is started: its flags, settings and environment."""

import json
import math
import os
import re
import shlex
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from ccl.agents.files import read_agent_prompt
from ccl.agents.request import AgentContext, AgentRequest
from ccl.config.options import Config
from ccl.event_log.events import Json
from ccl.event_log.inbox import PENDING
from ccl.path_lists import read_path_list, read_patterns

_WEEK_SECONDS = 7 * 86400
# It runs after every tool call, so it starts nothing unless a message is pending.
_STEERING_HOOK = f'set -- "$CCL_INBOX"/*.{PENDING}; [ ! -e "$1" ] || exec "$CCL_PYTHON" -P -m ccl.agents.steering "$@"'


def build_arguments(
    request: AgentRequest, context: AgentContext, settings_file: Path, session: str | None
) -> list[str]:
    """Return the command line. A role's flags are the same in every round, so the prompt cache holds."""
    settings, rules = request.settings, list_allow_rules(request.settings.allow, request.settings.mcp)
    extra_tools = sorted({rule.partition("(")[0] for rule in rules} - {*request.tools})
    # An agent file's `tools:` line would drop the tools that the config adds, so its prompt is passed without one.
    system = request.system or (extra_tools and read_agent_prompt(context.scaffold, settings.agent))
    options = {
        "--agent": settings.agent,
        "--json-schema": json.dumps(request.schema),
        "--settings": str(settings_file),
        "--model": settings.model,
        "--max-turns": str(settings.turns),
        "--permission-mode": settings.permission_mode,
        "--tools": ",".join(tool for tool in (*request.tools, *extra_tools) if not tool.startswith("mcp__")),
        "--agents": json.dumps({settings.agent: {"description": settings.agent, "prompt": system}}) if system else None,
        "--effort": settings.effort,
        "--mcp-config": json.dumps({"mcpServers": settings.mcp}) if settings.mcp else None,
        "--max-budget-usd": str(math.floor(settings.budget * 1e4) / 1e4) if settings.budget else None,
        "--resume": session,
    }
    arguments = ["claude", "-p", "--output-format", "stream-json", "--verbose", "--strict-mcp-config"]
    arguments += [word for flag, value in options.items() if value is not None for word in (flag, value)]
    arguments += [f"--append-system-prompt={settings.instructions}"] * bool(settings.instructions)
    return arguments + [word for rule in rules for word in ("--allowedTools", rule)]


def list_allow_rules(rules: Iterable[str], servers: Iterable[str]) -> list[str]:
    """A role may use all of an MCP server of its own, unless `rules` name single tools of it."""
    rules = list(rules)
    return rules + [f"mcp__{name}" for name in servers if not any(rule.startswith(f"mcp__{name}__") for rule in rules)]


def build_settings(context: AgentContext, log_directory: Path, record: Path) -> Json:
    """Return the settings that every call gets, whatever the project's settings.json says."""
    # Claude Code ignores .claudeignore, so its patterns become rules. A rule's `/` would start at the settings file.
    patterns = f"{read_path_list(context.scaffold, 'secrets')}\n{read_patterns(context.scaffold / '.claudeignore')}"
    lines = (line.strip() for line in patterns.split("\n"))
    deny = [
        f"Read({re.sub(r'^(!?)/', lambda match: match[1] + './', line)})" for line in lines if line and line[0] != "#"
    ]
    deny += [
        f"{tool}(/{path}/**)" for path in (log_directory / "????????-??????-????", record) for tool in ("Read", "Edit")
    ]
    # The call that gives the answer is the last, so the coder would never read what follows it.
    hooks = [{"matcher": "^(?!StructuredOutput$)", "hooks": [{"type": "command", "command": _STEERING_HOOK}]}]
    return {
        "includeGitInstructions": False,
        "attribution": {"commit": "", "pr": ""},
        "hooks": dict.fromkeys(["PostToolUse", "PostToolUseFailure"] if context.inbox else [], hooks),
        "permissions": {
            "allow": [f"Read(/{directory}/**)" for directory in context.readable_directories],
            "deny": [*deny, "Bash(git push *)"],
        },
    }


def build_environment(context: AgentContext, config: Config, run_id: str, shell_file: Path) -> dict[str, str]:
    """Return claude's own environment. Its Bash tool reads `shell_file` before each command."""
    timeout = str(1000 * ((config.gate_timeout and config.gate_timeout.seconds) or _WEEK_SECONDS))
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name in context.shell_environment
    }
    variables.pop("CLAUDE_CODE_RETRY_WATCHDOG", None)
    # claude's own retries would spend three minutes on a bad key, and a background task would hold it open.
    variables |= {"CLAUDE_CODE_MAX_RETRIES": "2", "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}
    variables |= {"BASH_DEFAULT_TIMEOUT_MS": timeout, "BASH_MAX_TIMEOUT_MS": timeout}
    variables |= {"CLAUDE_ENV_FILE": str(shell_file), "CCL_RUN": run_id}
    if context.inbox:
        variables |= {"CCL_INBOX": str(context.inbox), "CCL_PYTHON": sys.executable}
    else:  # claude attaches any file that a prompt names as @path, with no permission asked
        variables["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"
    return variables | ({} if context.loads_memory else {"CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1"})


def format_shell_file(environment: Mapping[str, str]) -> str:
    """Return the commands that turn this process's environment into `environment`."""
    removed = sorted(name for name in {*os.environ, "CCL_INBOX"} - {*environment} if name.isidentifier())
    changed = {name: value for name, value in environment.items() if os.environ.get(name) != value or name == "PATH"}
    exports = (
        f"export {name}={shlex.quote(value)}"
        for name, value in changed.items()
        if name.isidentifier() and "PWD" not in name
    )
    return "\n".join([f"unset {' '.join(removed)}", *exports, ""])


def escape_attachments(prompt: str) -> str:
    """Put a backslash before each @path that would make claude attach a file from outside the project."""
    return re.sub(r'(?<![!-~])@(?=[/~"]|\S{0,4096}?\.\.)', r"\\@", prompt)
