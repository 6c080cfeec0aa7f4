"""What can be checked before any money is spent."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from ccl.agents.files import check_agents
from ccl.agents.prompts import check_overrides
from ccl.config.options import Config
from ccl.config.tasks import parse_task
from ccl.errors import CclError
from ccl.event_log.events import TaskDescription


def check_roles(root: Path, config: Config) -> None:
    """Refuse an agent, a provider's command or a prompt that would fail at its turn."""
    roles = {"coder": True, "reviewer": config.review, "supervisor": config.supervisor_enabled}
    used = {role: config.get_role(role) for role, is_used in roles.items() if is_used}
    for role, settings in used.items():
        _check_program(root, config, settings.command or "", f"The command of the {role}")
    check_agents(root, *(settings.agent for settings in used.values()))
    check_overrides(root)


def describe_task(root: Path, config: Config, text: str, name: str, file: str = "") -> TaskDescription:
    """Read the task `text`, whose `file` is relative to `root`. Errors call it `name`."""
    task = parse_task(text, name, config, file)
    for check in task.checks:
        _check_program(root, config, check, f'The task\'s "Check: {check}"', " A Check line is a shell command.")
    lists = {"checks": list(task.checks), "may_change_tests": list(task.may_change_tests)}
    return TaskDescription(title=task.title, text=task.text, file=file, slug=task.slug, **lists)


def _check_program(root: Path, config: Config, command: str, subject: str, hint: str = "") -> None:
    """A command may run a script that is yet to be written, so only programs on the PATH are looked for."""
    search_path = os.pathsep.join([*(str(root / name) for name in config.bin_dirs), os.environ.get("PATH", "")])
    if not (program := re.match(r"[\w.+-]+(?= |$)", command)) or shutil.which(program[0], path=search_path):
        return
    if subprocess.run(["bash", "-c", 'type -- "$0"', program[0]], capture_output=True, check=False).returncode:
        raise CclError(f"{subject} needs {program[0]}, which is not installed.{hint}")
