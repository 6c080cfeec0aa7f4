"""The agent files that Claude Code finds for a project."""

import re
from dataclasses import dataclass
from pathlib import Path

from ccl.errors import CclError
from ccl.project import get_claude_home

AGENTS = ".claude/agents"

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)---.*?(?:\n|\Z)", re.DOTALL)
_FIELD = re.compile(r"^([\w-]+)[ \t]*:(.*(?:\n[ \t-].*)*)", re.MULTILINE)
_BUILT_IN_AGENTS = ("claude", "general-purpose", "Explore", "Plan")


@dataclass(frozen=True)
class AgentFile:
    """A Markdown file in an agents directory. Claude Code knows it by its `name` field, whatever the file is called."""

    path: Path
    fields: dict[str, str]
    prompt: str = ""

    @property
    def name(self) -> str | None:
        """The name that `--agent` takes; None where Claude Code would not load the file."""
        return self.fields.get("name") if self.fields.get("description") else None

    @property
    def tools(self) -> list[str]:
        """The tools that it is limited to; empty for all."""
        return re.findall(r"\w[\w*-]*(?:\(.*?\))?", self.fields.get("tools", ""))


def read_agents(directory: Path) -> list[AgentFile]:
    """Return every agent file below `directory`."""
    return [_parse_agent(path) for path in sorted(directory.rglob("*.md")) if path.is_file()]


def find_agent_files(root: Path) -> dict[str, AgentFile]:
    """Return the file that each name leads to. An agent of the project in `root` hides one of the user's."""
    files = (*read_agents(get_claude_home() / "agents"), *read_agents(root / AGENTS))
    return {file.name: file for file in files if file.name}


def read_agent_prompt(root: Path, name: str) -> str:
    """Return the system prompt of the agent `name`, or "" if it has no file."""
    file = find_agent_files(root).get(name)
    return file.prompt if file else ""


def check_agents(root: Path, *names: str) -> None:
    """Refuse an unknown agent. claude would find out only at that agent's turn, when the coder has been paid for."""
    files = find_agent_files(root)
    for name in names:
        if name not in files and name not in _BUILT_IN_AGENTS and ":" not in name:  # with a colon, it is a plugin's
            advice = "An agent file needs `name` and `description`. `ccl agent list` shows the agents."
            raise CclError(f"No agent is named {name}. {advice}")


def _parse_agent(path: Path) -> AgentFile:
    # Not a YAML parser: Claude Code accepts what one would refuse, such as a bare description with colons in it.
    text = path.read_text("utf-8-sig", "replace")
    if not (front_matter := _FRONT_MATTER.match(text)):
        return AgentFile(path, {}, text)
    fields = {key: _parse_scalar(value) for key, value in _FIELD.findall(front_matter[1])}
    return AgentFile(path, fields, text[front_matter.end() :])


def _parse_scalar(value: str) -> str:
    words = " ".join(re.sub(r"^\s*[|>][+-]?|\s#.*", "", value).split())
    return words[1:-1] if words.startswith(("'", '"')) and words.endswith(words[0]) else words
