"""Writes docs/reference.md from the real help output and the declaration of the options."""

import json
import subprocess
import sys
from pathlib import Path

from typer.main import get_command

from ccl.cli.app import app
from ccl.config.options import ARGUMENTS, OPTIONS

PAGE = Path(__file__).parents[1] / "docs/reference.md"
HEAD = """\
# Reference

<!-- Written by `make docs`. Edit ccl/config/options.py or a command's help. -->

## Options of a run

Each is a flag of `ccl run` and `loop.sh` (`--name value` or `--name=value`), a key of `ccl.json`, and a variable
(`CCL_CODER_TURNS`). Layers, last wins: the defaults, the stack's values in `.claude/ccl/stack.json`,
`~/.config/ccl/ccl.json`, the project's `.claude/ccl/ccl.json`, variables, flags.

`off` switches off a limit or a command. A list is JSON, or separated by commas. `may_change_tests`, `coverage_reports`
and the `allow` lists grow with each layer; other values are replaced. `permission_mode` is never `bypassPermissions`.

| Flag | Key | Default | Meaning |
|---|---|---|---|
"""


def list_commands(group, *path):
    for name, command in group.commands.items():
        yield (*path, name)
        if hasattr(command, "commands"):
            yield from list_commands(command, *path, name)


def render_page():
    def format_default(option):
        return "" if option.default in (None, [], {}) else f"`{json.dumps(option.default)}`"

    def format_choices(option):
        return f" One of {', '.join(option.choices)}." if option.choices else ""

    rows = [f"| `{flag}` | | | {text} |\n" for flag, text in ARGUMENTS.items()]
    rows += [f"| `{o.flag}` | `{o.key}` | {format_default(o)} | {o.help}{format_choices(o)} |\n" for o in OPTIONS]
    helps = []
    for path in [(), *list_commands(get_command(app))]:
        text = subprocess.check_output(
            [sys.executable, "-m", "ccl", *path, "--help"], env={"COLUMNS": "100"}, text=True
        )
        helps.append(
            f"\n### {' '.join(['ccl', *path])}\n\n```\n{text.split('  Options of the loop')[0].strip()}\n```\n"
        )
    return HEAD + "".join(rows) + "\n## Commands\n" + "".join(helps)


if __name__ == "__main__":
    PAGE.write_text(render_page())
