"""The quick start on a sample project, with a scripted model."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from ccl.errors import CclError
from ccl.git import Git
from ccl.mock_api.model import Json, ScriptedModel, call_tool, give_answer, reply_in_order
from ccl.project import TEMPLATES

_STEPS = (["init", "--no-interactive"], ["run", "task.md"], ["history"])
_SOURCE = "slugs.py"
_READ = call_tool("Read", file_path=_SOURCE)


def _build_edit(old: str, new: str) -> Json:
    return call_tool("Edit", file_path=_SOURCE, old_string=old, new_string=new)


_CODER = [
    # It claims success without running the tests.
    _READ,
    _build_edit("title.replace", "title.lower().replace"),
    give_answer(status="done", summary="Slugs are lower case now. All tests pass.", subject="Lower-case slugs"),
    # It satisfies the failing test, and no more.
    _READ,
    _build_edit("title.lower()", 'title.lower().replace("?", "")'),
    give_answer(status="done", summary="Question marks are dropped.", subject="Drop question marks from slugs"),
    # It does what the task says.
    _READ,
    _build_edit("def slugify", "import re\n\n\ndef slugify"),
    _build_edit('title.lower().replace("?", "").replace(" ", "-")', '"-".join(re.findall("[a-z0-9]+", title.lower()))'),
    call_tool("Bash", command="python3 -m unittest"),
    give_answer(
        status="done", summary="Only letters and digits are kept.", subject="Keep only letters and digits in slugs"
    ),
]
_FINDING = {
    "severity": "important",
    "file": _SOURCE,
    "line": 3,
    "problem": 'Only "?" is dropped: "a/b" keeps its slash.',
}
_REVIEWER = [give_answer(verdict="fail", findings=[_FINDING]), _READ, give_answer(verdict="pass", findings=[])]


def run_demo(directory: Path) -> int:
    """Run the demo in an empty directory, showing each command. Returns the first exit status that is not 0."""
    for tool in ("git", "jq", "claude"):
        if not shutil.which(tool):
            raise CclError(f"{tool} is not installed. The demo needs git, Claude Code, and jq for the hooks.")
    home, project = directory / "home", directory / "slugs"
    shutil.copytree(TEMPLATES / "demo", project, ignore=shutil.ignore_patterns("__pycache__"))
    home.mkdir()
    (home / ".gitconfig").write_text("[user]\nname = ccl demo\nemail = demo@example.invalid\n")
    with ScriptedModel(reply_in_order(coder=_CODER, reviewer=_REVIEWER)) as model:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        terminal = {name: os.environ[name] for name in ("TERM", "LANG", "NO_COLOR") if name in os.environ}
        environment = model.build_environment(home, path) | terminal
        for command in ("init -q", "symbolic-ref HEAD refs/heads/main", "add -A", "commit -qm Start"):
            Git(project, env=environment)(*command.split())
        for step in _STEPS:
            print("\n$ ccl", *step, flush=True)
            if status := subprocess.call([sys.executable, "-m", "ccl", *step], cwd=project, env=environment):
                return status
    return 0
