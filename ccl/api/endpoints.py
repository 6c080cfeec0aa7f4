"""An OpenAI-compatible endpoint as the reviewer or the supervisor."""

from ccl.agents.endpoint import request_completion

__all__ = ["request_completion"]
