"""Every agent of a project, with the settings that it runs with."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from ccl.agents.files import AGENTS, AgentFile, find_agent_files
from ccl.config.options import ROLES
from ccl.config.resolver import ResolvedConfig, resolve_config
from ccl.project import find_project
from ccl.scaffold.lock import Lock, read_lock


@dataclass(frozen=True)
class Agent:
    """An agent, and the role that it has in a run. `overrides` names the layer of each setting that is not default."""

    name: str
    description: str
    path: str
    source: Literal["ccl", "project", "user"]
    tools: list[str]
    model: str | None
    role: str | None = None
    turns: int | None = None
    effort: str | None = None
    budget: float | None = None
    permission_mode: str | None = None
    instructions: str | None = None
    command: str | None = None  # a provider that acts in place of claude
    allow: list[str] = field(default_factory=list)
    mcp: list[str] = field(default_factory=list)  # names only: a server's settings may hold a token
    overrides: dict[str, str] = field(default_factory=dict)


def list_agents(directory: Path = Path()) -> list[Agent]:
    """Return the agents that have a role, once for each, and then the others."""
    root = find_project(directory)
    lock, resolved = read_lock(root) or Lock(), resolve_config(root)
    agents = {name: _describe_agent(root, lock, name, file) for name, file in sorted(find_agent_files(root).items())}
    role_agents = {role: resolved.config.get_role(role).agent for role in ROLES}
    assigned = [
        _apply_role_settings(agents[name], role, resolved) for role, name in role_agents.items() if name in agents
    ]
    return assigned + [agent for name, agent in agents.items() if name not in role_agents.values()]


def _describe_agent(root: Path, lock: Lock, name: str, file: AgentFile) -> Agent:
    in_project = file.path.is_relative_to(root / AGENTS)
    path = file.path.relative_to(root).as_posix() if in_project else str(file.path)
    source: Any = "ccl" if path in lock.files else "project" if in_project else "user"
    return Agent(name, file.fields["description"], path, source, file.tools, file.fields.get("model"))


def _apply_role_settings(agent: Agent, role: str, resolved: ResolvedConfig) -> Agent:
    values, sources = resolved.config.to_record(), resolved.sources
    keys = {key.removeprefix(f"{role}_"): key for key in values if key.startswith(f"{role}_")}
    del keys["agent"]
    keys |= {shared: shared for shared in ("model", "permission_mode") if values[keys[shared]] is None}
    settings = {name: values[key] for name, key in keys.items()}
    settings["mcp"] = list(settings["mcp"])
    overrides = {name: sources[key] for name, key in keys.items() if sources[key] != "default"}
    return replace(agent, role=role, overrides=overrides, **settings)
