"""What an agent call is given, whichever program answers it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ccl.config.options import RoleSettings
from ccl.event_log.events import Json

READ_ONLY_TOOLS = ("Read", "Grep", "Glob")


@dataclass(frozen=True, kw_only=True)
class AgentRequest:
    """One call. `system` is the prompt of an agent that has no file. A `settings.command` replaces claude."""

    role: str
    settings: RoleSettings
    prompt: str
    schema: Json
    system: str | None = None
    tools: Sequence[str] = READ_ONLY_TOOLS
    escalated: bool = False
    further_reviewer: str = ""


@dataclass(frozen=True, kw_only=True)
class AgentContext:
    """Where a call runs. `scaffold` is the directory whose agents, prompts and path lists count.

    `shell_environment` is that of the agent's commands. Only the coder has an `inbox`, from which it gets messages.
    """

    directory: Path
    scaffold: Path
    shell_environment: Mapping[str, str]
    readable_directories: Sequence[Path] = field(default_factory=tuple)
    inbox: Path | None = None
    loads_memory: bool = True
    owns_directory: bool = False
