"""Previews and starts flows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ccl.config.arguments import RunArguments
from ccl.event_log.events import Json
from ccl.flows.launch import launch_flow, set_up_flow
from ccl.flows.preparation import MAX_PROMPT_BYTES
from ccl.flows.record import FlowRequest
from ccl.flows.spec import walk_steps

__all__ = ["MAX_PROMPT_BYTES", "FlowPreview", "FlowRequest", "launch_flow", "preview_flow"]


@dataclass(frozen=True)
class AgentPreview:
    """An agent in its role, with its system `prompt`."""

    role: str
    agent: str
    tools: list[str]
    prompt: str
    model: str


@dataclass(frozen=True)
class FlowPreview:
    """What `ccl flow --dry-run` shows. `cast` has the agents of all roles, and `chunks` the paths in each chunk."""

    steps: list[str]
    vars: Json
    cast: list[AgentPreview]
    chunks: list[list[str]]
    skipped: dict[str, str]


def preview_flow(directory: Path, request: FlowRequest, globs: Sequence[str], arguments: RunArguments) -> FlowPreview:
    """Validate a `request` that was made in `directory`, and return what its run would use."""
    _, flow, files, resolved = set_up_flow(directory, request, globs, arguments)
    agents = [
        AgentPreview(role, agent.name, agent.rules, agent.system, flow.get_model(agent, resolved.config))
        for role, agents in flow.assignment.items()
        for agent in agents
    ]
    steps = [f"{step.name} ({step.kind})" for step in walk_steps(flow.spec.steps)]
    chunks = [[part.path for part in chunk] for chunk in files.chunks]
    return FlowPreview(steps, flow.variables, agents, chunks, files.skipped)
