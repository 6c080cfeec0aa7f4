"""The shell commands that a config allows the coder to run."""

import re

from ccl.config.options import Config

# Starts like a program's name, is no bare assignment, and has no subshell or substitution.
_SIMPLE_COMMAND = r"(?!\w++=\S*+\Z)[\w./][^()$`]*"
_WITHOUT_SHELL_SYNTAX = r"[^;&|<>$`(){}\\\n\r]+"


def split_command_chain(command: str) -> list[str]:
    """Return the simple commands in `command`. Claude Code checks each command of a chain separately."""
    parts = (part.strip().removeprefix("(").removesuffix(")") for part in re.split(r"&&|\|\||;", command))
    return [part for part in parts if re.fullmatch(_SIMPLE_COMMAND, part)]


def list_coder_commands(config: Config) -> list[str]:
    """Return the commands that the coder may run with any arguments."""
    gates = filter(None, (config.gates.build, config.gates.lint, config.gates.test))
    return [*config.commands, *(command for gate in gates for command in split_command_chain(gate))]


def is_command_allowed(command: str, config: Config) -> bool:
    """Return whether the coder may run `command`. Any shell syntax other than `&&` and quotes disallows it."""
    patterns = _list_bash_patterns(config)
    prefixes = (
        *(f"{allowed} " for allowed in list_coder_commands(config)),
        *(re.sub(r":\Z", " ", pattern[:-1]) for pattern in patterns if pattern.endswith("*")),
    )
    return all(
        re.fullmatch(_WITHOUT_SHELL_SYNTAX, part) and (part in patterns or f"{part} ".startswith(prefixes))
        for part in map(str.strip, command.split("&&"))
    )


def _list_bash_patterns(config: Config) -> list[str]:
    """Return the PATTERN of each rule `Bash(PATTERN)` in `coder_allow`."""
    rules = ("Bash(*)" if rule == "Bash" else rule for rule in config.coder.allow)
    return [match[1] for rule in rules if (match := re.fullmatch(r"Bash\((.*)\)", rule))]
