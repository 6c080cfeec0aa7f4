"""One interface to every agent: Claude Code, a command or an endpoint."""
