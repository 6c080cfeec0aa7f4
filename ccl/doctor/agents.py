"""Whether Claude Code finds the agents that a run asks for."""

from collections.abc import Iterator
from pathlib import Path

from ccl.agents.files import AGENTS, AgentFile, find_agent_files, read_agents
from ccl.config.options import ROLES, Config
from ccl.doctor.check import Check, summarize_problems


def check_agents(root: Path, config: Config) -> list[Check]:
    """Check the agent of each role."""
    problems = (problem for role in ROLES for problem in _check_role(root, role, config.get_role(role).agent))
    return summarize_problems("agents", ", ".join(config.get_role(role).agent for role in ROLES), problems)


def _check_role(root: Path, role: str, name: str) -> Iterator[Check]:
    files, agent = read_agents(root / AGENTS), find_agent_files(root).get(name)
    misnamed = [file for file in files if name in (file.path.stem, file.fields.get("name")) and file.name != name]
    for file in misnamed:
        detail, fix = _explain_mismatch(file, role, name)
        yield Check("agents", "warn" if agent else "fail", f"{file.path.relative_to(root)} {detail}", fix)
    if not agent and not misnamed:
        fix = f"Run `ccl init` for ccl's {role}, or choose from `ccl agent list`: `ccl config set {role}_agent NAME`."
        yield Check("agents", "fail", f"No agent is named {name}, so a run has no {role}.", fix)
    if len(duplicates := [str(file.path.relative_to(root)) for file in files if file.name == name]) > 1:
        detail = f"{' and '.join(duplicates)} are both named {name}, and Claude Code uses only one."
        yield Check("agents", "fail", detail, "Delete or rename one. If it is ccl's, `ccl upgrade` does that.")
    if agent and role == "coder" and agent.tools and not {"Edit", "Write", "Bash"} & {*agent.tools}:
        fix = f"Add Edit, Write and Bash to `tools` in {agent.path}."
        yield Check("agents", "fail", f"The agent {name} has no tool that can change a file.", fix)


def _explain_mismatch(file: AgentFile, role: str, name: str) -> tuple[str, str]:
    if not file.name:
        detail = "lacks a `name` or a `description`, so Claude Code does not load it."
        return detail, f"Start the file with the lines `---`, `name: {name}`, `description: ...` and `---`."
    detail = f"has `name: {file.name}`. Agents are found by that name, so it is not the {role} of a run."
    return detail, f"Change it to `name: {name}`, or run `ccl config set {role}_agent {file.name}`."
