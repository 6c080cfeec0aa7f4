"""Plans whose tasks each write one file, and coders that carry them out."""

import json

from tests.fake_claude import script_coder
from tests.runs import set_up
from tests.samples import SHELL

FIX_CALC = "echo 'a + b' >calc"
BREAK_CALC = "echo 0 >calc"


def build_plan(*tasks, preamble="# Plan: Letters\n\nWrite letters."):
    """Each task is `ID` or `ID:DEPENDENCY,DEPENDENCY`, and is to write the file ID.txt."""
    parts = (task.partition(":") for task in tasks)
    return preamble + "".join(
        f"\n\n## Task {name}: Write {name}\nDepends on: {dependencies}\nCheck: test -f {name}.txt\n"
        for name, _, dependencies in parts
    )


def set_up_plan(project, *tasks, files=None, **config):
    """Set up a project whose tests pass, with the `tasks` in plan.md."""
    return set_up(project, SHELL, SHELL.fixed | (files or {}), **config).write({"plan.md": build_plan(*tasks)})


def build_coder(**scripts):
    """A fake coder. It runs the script of its task (`merge` and `all` are steps too), then writes the task's file."""
    cases = "".join(f"{name}) {script} ;;\n" for name, script in scripts.items())
    script = f"""id=$(sed -n 's/^# Write //p; s/^# Merge.*/merge/p; s/^# Letters/all/p' "$prompt" | head -n 1)
        case $id in\n{cases}esac\n[ -z "$id" ] || [ -e $id.txt ] || echo $id >$id.txt"""
    return [script_coder(sh=script)]


def wait_for_merge(project, task):
    """Return bash that waits until `task` is on the plan's branch."""
    return f"until git -C {project.root} cat-file -e ccl/plan:{task}.txt; do sleep 0.1; done"


def list_titles(run):
    """Return the title of the task of each call of the coder."""
    return [call.prompt.split("\n# ")[1].partition("\n")[0] for call in run.coder]


def read_task_states(project):
    return {task["id"]: task["state"] for task in json.loads(project.ccl("tasks", "--json").stdout)}


def list_branches(project):
    return project.git("branch", "--format=%(refname:short)").split()
