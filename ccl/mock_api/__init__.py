"""Runs the real Claude Code against a scripted model: no key, no network, no cost."""
