"""Assigns agents to a flow's roles, each with its layered prompt, its tools and its model."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ccl.agents.claude import list_allow_rules
from ccl.agents.files import AgentFile, find_agent_files, read_agents
from ccl.agents.request import READ_ONLY_TOOLS
from ccl.errors import CclError
from ccl.event_log.events import Json
from ccl.flows.catalog import SHIPPED, LoadedFlow, read_flow_file
from ccl.flows.errors import suggest_name
from ccl.flows.spec import Role
from ccl.flows.templating import fill_placeholders, find_placeholders
from ccl.project import format_path, get_claude_home

_DEFAULT_AGENT = "default"
_COUNTS = {"one": "exactly one agent", "optional": "at most one agent", "many": "one or more agents"}
_MAX_SYSTEM_BYTES = 100_000  # as JSON, in which form it is one argument of a command


@dataclass(frozen=True)
class RoleAgent:
    """An agent in a role."""

    name: str
    description: str
    system: str
    tools: tuple[str, ...]
    allow: tuple[str, ...]
    mcp: dict[str, Json]
    model: str | None
    turns: int

    @property
    def rules(self) -> list[str]:
        """All that it may do, as a role's `tools` would say it."""
        return [*(tool for tool in self.tools if tool in READ_ONLY_TOOLS), *list_allow_rules(self.allow, self.mcp)]

    @property
    def can_write(self) -> bool:
        """Whether a call of it may change files."""
        return "Edit" in self.tools or "Bash" in self.tools

    @property
    def edit_patterns(self) -> list[str]:
        """The patterns of its `Edit(...)` rules."""
        return [rule.removeprefix("Edit(").removesuffix(")") for rule in self.allow if _get_tool(rule) == "Edit"]


class RoleAssigner:
    """`variable_uses` collects the variables that the agents use, each with the location of a use."""

    def __init__(self, root: Path, flow: LoadedFlow, variables: Mapping[str, Any]) -> None:
        self._root, self._directories = root, flow.directories[::-1]  # lowest precedence first
        self._variables = {"flow_dir": flow.directories[0], **variables}
        self.variable_uses: dict[str, str] = {}

    def assign_agents(self, name: str, role: Role) -> list[RoleAgent]:
        """Return the agents of the role `name`. Raises `CclError` for an invalid assignment."""
        names = role.agents if role.agents is not None else [] if role.count == "optional" else [_DEFAULT_AGENT]
        if (len(names) > 1 and role.count != "many") or (not names and role.count != "optional"):
            raise CclError(f"takes {_COUNTS[role.count]}, and was given {', '.join(names) or 'none'}.")
        if duplicates := [agent for agent in names if names.count(agent) > 1]:
            raise CclError(f"has the agent {duplicates[0]} twice.")
        location, paths = f"roles.{name}", (_find_role_prompt(directory, name) for directory in self._directories)
        first_layers = [self._read_prompt(path) for path in paths if path]
        last_layers = [self._fill_variables(role.instructions, location), *map(self._read_skill, role.skills)]
        servers = {key: self._resolve_server(key, value) for key, value in role.mcp.items() if value}
        role = role.model_copy(update=self._fill_variables({"tools": role.tools, "mcp": servers}, location))
        files = [None if agent == _DEFAULT_AGENT else self._find_agent(agent) for agent in names]
        return [
            _build_agent(name, role, file, [*first_layers, self._read_prompt(file.path) if file else "", *last_layers])
            for file in files
        ]

    @cached_property
    def _agent_files(self) -> dict[str, AgentFile]:
        """The user's own flow comes before the project's agents, and those before the ones that ship with a flow."""
        files = find_agent_files(self._root)
        for directory in self._directories:
            found = {file.name: file for file in read_agents(directory / "agents") if file.name}
            files = found | files if directory.parent == SHIPPED else files | found
        return files

    def _find_agent(self, name: str) -> AgentFile:
        if name not in self._agent_files:
            raise CclError(
                f"there is no agent {name}.{suggest_name(name, [*self._agent_files, _DEFAULT_AGENT])} "
                "An agent is a Markdown file with `name` and `description`, in .claude/agents/ or the flow's agents/."
            )
        return self._agent_files[name]

    def _read_skill(self, name: str) -> str:
        """A skill goes into the prompt. Offered through the Skill tool, it costs a turn and may be passed over."""
        directories = (get_claude_home(), self._root / ".claude", *self._directories)
        skills = {file.parent.name: file for directory in directories for file in directory.glob("skills/*/SKILL.md")}
        if name not in skills:
            raise CclError(f"there is no skill {name} in .claude/skills/.{suggest_name(name, skills)}")
        directory = format_path(self._root, skills[name].parent)
        return f'<skill directory="{directory}">\n{_read_body(skills[name])}\n</skill>'

    def _resolve_server(self, name: str, value: Any) -> Any:
        if value is True:
            try:
                servers = dict(json.loads(read_flow_file(self._root / ".mcp.json"))["mcpServers"])
            except (OSError, ValueError, KeyError, TypeError) as error:
                raise CclError(f"cannot take {name} from `mcpServers` in .mcp.json: {error}.") from None
            if name not in servers:
                raise CclError(f"there is no server {name} in .mcp.json.{suggest_name(name, servers)}")
            return servers[name]
        if not isinstance(value, dict) or not {"command", "url"} & value.keys():
            raise CclError(f"mcp.{name} must be true, for the server in .mcp.json, or a table with `command` or `url`.")
        return value

    def _read_prompt(self, path: Path) -> str:
        return str(self._fill_variables(_read_body(path), format_path(self._root, path)))

    def _fill_variables(self, value: Any, location: str) -> Any:
        if isinstance(value, dict):
            return {key: self._fill_variables(item, location) for key, item in value.items()}
        if isinstance(value, list):
            return [self._fill_variables(item, location) for item in value]
        if not isinstance(value, str):
            return value
        names = find_placeholders(value)
        self.variable_uses = dict.fromkeys(sorted(names - {"flow_dir"}), location) | self.variable_uses
        return fill_placeholders(value, self._variables).strip() if names <= self._variables.keys() else value


def _build_agent(role_name: str, role: Role, file: AgentFile | None, layers: list[str]) -> RoleAgent:
    if not (system := "\n\n".join(filter(None, layers))):
        raise CclError(f"has no prompt. Write {role_name}.md beside flow.toml, or give it `instructions`.")
    if len(json.dumps(system)) > _MAX_SYSTEM_BYTES:
        raise CclError("has a prompt of over 100 KB. Move material into files that the agent can read.")
    fields, (tools, allow) = file.fields if file else {}, _resolve_permissions(role.tools, file.tools if file else [])
    model = role.model if fields.get("model", "inherit") == "inherit" else fields["model"]
    name, description = fields.get("name", role_name), fields.get("description", "")
    return RoleAgent(name, description, system, tools, allow, role.mcp, model, role.turns)


def _find_role_prompt(directory: Path, role: str) -> Path | None:
    return next((path for path in directory.iterdir() if path.name.lower() == f"{role.lower()}.md"), None)


def _read_body(path: Path) -> str:
    return re.sub(r"\A---[ \t]*\n.*?\n---[ \t]*(\n|\Z)", "", read_flow_file(path), flags=re.DOTALL).strip()


def _resolve_permissions(rules: list[str], agent_tools: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the tools and the allow rules of a role's `rules`. `agent_tools` can only narrow them."""
    permitted = {_get_tool(rule) for rule in agent_tools}
    rules = [rule for rule in rules if not agent_tools or _get_tool(rule) in permitted or rule.startswith("mcp__")]
    tools = [_get_tool(rule) for rule in rules if not rule.startswith("mcp__")]
    # A bare rule for a reading tool would open all that lies outside the project.
    allow = [rule for rule in rules if rule not in READ_ONLY_TOOLS]
    return tuple(dict.fromkeys(tools + ["Write"] * ("Edit" in tools))), tuple(allow)


def _get_tool(rule: str) -> str:
    return rule.partition("(")[0]
