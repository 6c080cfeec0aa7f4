"""A copy of a project in which a smoke test can do no harm."""

import shutil
from contextlib import suppress
from pathlib import Path

from ccl import jsontext
from ccl.changes import read_text
from ccl.errors import CclError
from ccl.git import Git
from ccl.scaffold import settings

# Settings that would send the smoke test's requests to a real, billed model.
_PROVIDER_PREFIXES = ("ANTHROPIC_", "CLAUDE_CODE_USE_", "CLAUDE_CODE_OAUTH_")


def copy_project(root: Path, copy: Path) -> None:
    """Copy the files, with the installed dependencies and without the history or any way to a real model."""
    home = root / ".claude"
    excluded = {root / ".claude", home / "logs", home / "worktrees"}

    def list_excluded(directory: str, names: list[str]) -> list[str]:
        return [name for name in names if name == ".git" or Path(directory, name) in excluded]

    # The error comes after all else is copied, and lists such things as sockets and dangling links.
    with suppress(shutil.Error):
        shutil.copytree(root, copy, symlinks=True, ignore=list_excluded)
    with suppress(shutil.Error):
        shutil.copytree(home, copy / ".claude", symlinks=False, ignore=list_excluded)  # no write may follow a link out
    for path in (copy / ".claude").glob("settings*.json"):
        with suppress(CclError):  # Claude Code will not read it either
            _remove_provider_settings(path)


def commit_all(copy: Path, environment: dict[str, str], forced_path: str) -> None:
    """Make `copy` a repository of one commit, which has `forced_path` even if git ignores it."""
    Path(environment["HOME"], ".gitconfig").write_text("[user]\nname = ccl doctor\nemail = doctor@example.invalid\n")
    for command in (["init"], ["add", "--all"], ["add", "--force", forced_path], ["commit", "--message=Scratch copy"]):
        Git(copy, env=environment)(*command)


def _remove_provider_settings(path: Path) -> None:
    value = settings.parse_settings(read_text(path) or "")
    value.pop("apiKeyHelper", None)
    if isinstance(variables := value.get("env"), dict):
        value["env"] = {name: text for name, text in variables.items() if not name.startswith(_PROVIDER_PREFIXES)}
    path.unlink()
    path.write_text(jsontext.dump(value), "utf-8", "surrogateescape")
