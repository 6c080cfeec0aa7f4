"""The Claude Code binary of the dev dependency: the only one that tests and `make demo` run."""

from importlib.metadata import distribution
from pathlib import Path

DIRECTORY = Path(distribution("claude-agent-sdk").locate_file("claude_agent_sdk/_bundled"))

if __name__ == "__main__":
    print(DIRECTORY)
