"""Multi-agent patterns, written as TOML and Markdown and steered by code."""
