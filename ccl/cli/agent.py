"""`ccl agent`."""

from typing import TYPE_CHECKING

from ccl.cli.app import AsJson, command, group
from ccl.cli.output import format_value, print_json, print_table

if TYPE_CHECKING:
    from ccl.api.scaffolding import Agent

_SETTINGS = ("model", "turns", "effort", "budget", "permission_mode", "instructions", "tools", "allow", "mcp")


def print_agents(as_json: AsJson = False) -> None:
    """List every agent with the settings that it runs with."""
    from ccl.api.scaffolding import list_agents

    agents = list_agents()
    if as_json:
        print_json([vars(agent) for agent in agents])
    elif agents:
        print_table([row for agent in agents for row in _build_rows(agent)][:-1])
    else:
        print("No agents here. `ccl init` adds ccl's.")


command("list", group("agent", "Show the agents.", print_agents))(print_agents)


def _build_rows(agent: "Agent") -> list[tuple[str, str]]:
    role = f", the {agent.role} of a run" if agent.role else ""
    rows = [(agent.name, f"{agent.path} ({agent.source}{role})")]
    for name in _SETTINGS:
        if value := getattr(agent, name):
            text = ", ".join(value) if isinstance(value, list) else " ".join(format_value(value).split())
            source = f"  (set by the {agent.overrides[name]})" if name in agent.overrides else ""
            rows.append((f"  {name}", text + source))
    return [*rows, ("", "")]
