"""Pushes a run's branch and opens a pull request for it."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from ccl.errors import CclError
from ccl.event_log.records import get_status, read_state
from ccl.event_log.state import RunState
from ccl.git import Git
from ccl.reports.markdown import render_report
from ccl.reports.markup import split_sections
from ccl.reports.trees import open_scratch_git
from ccl.text import format_line, format_list, strip_control_characters

BODY_LENGTH_LIMIT = 60_000  # GitHub refuses more than 65,536 characters

# These are about the user's machine, or hold whatever a command printed.
_PRIVATE_SECTIONS = ("Delivery", "Next", "Kept copies", "Failing output")
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GH_PROMPT_DISABLED": "1", "NO_COLOR": "1"}
_REMOTE_URL = re.compile(r"(?:\w+://)?(?:[^@/]+@)?(?P<host>[\w.-]+)(?::\d+/|[:/])(?P<owner>[^/]+)/[^/]+/?")


def check_pull_request(root: Path) -> None:
    """Raise the error that would later prevent a pull request, if there is one: no gh, no remote, or no login."""
    if not shutil.which("gh"):
        raise CclError(
            "A pull request needs the GitHub CLI. Install gh (https://cli.github.com), then `gh auth login`."
        )
    git = Git(root, env=os.environ | _NO_PROMPTS)
    remote = _find_push_remote(git)
    # Without a host, gh fails if its login to any one of several has expired.
    url = _REMOTE_URL.fullmatch(git("remote", "get-url", remote))
    if _run_gh(root, "auth", "status").returncode and (
        not url or _run_gh(root, "auth", "status", "--hostname", url["host"]).returncode
    ):
        raise CclError("gh is not logged in. Run `gh auth login`, or set GH_TOKEN.")
    _list_remote_refs(git, remote, "HEAD")


def open_pull_request(root: Path, directory: Path) -> str:
    """Push the last commit of the run in `directory`, and return the URL of its pull request: a draft unless verified.

    If the branch has a pull request already, the evidence becomes a comment, so that no edit of its text is lost.
    """
    state = read_state(directory)
    _check_run(directory, state)
    git = Git(root, env=os.environ | _NO_PROMPTS)
    remote, branch, base = _find_push_remote(git), state.branch, state.from_branch
    _check_no_secrets(root, state, remote)
    refs = _list_remote_refs(git, remote, "HEAD", f"refs/heads/{base}")
    if f"ref: refs/heads/{branch}\tHEAD" in refs:
        raise CclError(f"The run's work is on {branch}, the default branch of {remote}, so nothing was pushed.")
    git("push", "--quiet", remote, f"{state.head}:refs/heads/{branch}")
    if not git.query("config", f"branch.{branch}.remote"):
        git.run("branch", f"--set-upstream-to={remote}/{branch}", branch)
    flags = ["--head", _qualify_branch(git, remote, branch), "--title", format_line(state.task.title, 200)]
    if base != branch and any(line.endswith(f"\trefs/heads/{base}") for line in refs):
        flags += ["--base", base]
    return _create_or_update(root, state, flags)


def _create_or_update(root: Path, state: RunState, flags: list[str]) -> str:
    is_draft, body = state.outcome != "verified", _build_body(state)
    result = _run_gh(root, "pr", "create", *flags, "--body-file", "-", *["--draft"] * is_draft, input=body)
    if not result.returncode:
        return result.stdout.strip().rpartition("\n")[2]
    if not (existing := re.search(r"already exists:\s*(https?://\S+)", result.stderr)):
        raise _build_gh_error(state, "open a pull request", result.stderr)
    url = existing[1]
    for command in (("comment", url, "--body-file", "-"), ("ready", url, *["--undo"] * is_draft)):
        if (result := _run_gh(root, "pr", *command, input=body)).returncode:
            raise _build_gh_error(state, f"update {url}", result.stderr)
    return url


def _build_gh_error(state: RunState, action: str, stderr: str) -> CclError:
    return CclError(f"{state.branch} is pushed, but gh could not {action}: {strip_control_characters(stderr).strip()}")


def _check_run(directory: Path, state: RunState) -> None:
    if get_status(directory, state.outcome) == "running":
        raise CclError(f"Run {state.id} is still running. Wait for it, or end it with `ccl stop`.")
    if state.undone:
        raise CclError(f"Run {state.id} was undone, so its evidence is not about its branch. Resume it first.")
    if state.head in ("", state.base) or not state.branch:
        raise CclError(f"Run {state.id} made no commit on a branch, so there is nothing to open a pull request for.")


def _check_no_secrets(root: Path, state: RunState, remote: str) -> None:
    """A push uploads every commit that the remote lacks, the user's own too."""
    with open_scratch_git(root, state) as git:
        commits = (state.head, "--not", f"--remotes={remote}")
        paths = git.list_entries("log", "-z", "--format=", "--name-only", "--no-renames", "-m", *commits, "--")
        denied = sorted(git.find_denied_paths(paths, git.resolve_tree(state.base)))
    if denied:
        raise CclError(
            f"Nothing was pushed: the commits change secrets or files in .claudeignore: {format_list(denied)}."
            f"\nReview them, and push {state.branch} yourself if they may be published."
        )


def _find_push_remote(git: Git) -> str:
    remotes = git("remote").split()
    if not remotes:
        raise CclError("A pull request needs a remote. Add one with `git remote add origin URL`.")
    keys = (f"branch.{git.get_branch()}.pushRemote", "remote.pushDefault")
    for name in (*(git.query("config", key) for key in keys), "origin", *remotes * (len(remotes) == 1)):
        if name in remotes:
            return name
    raise CclError(f"Cannot choose among the remotes {format_list(remotes)}. Run `git config remote.pushDefault NAME`.")


def _list_remote_refs(git: Git, remote: str, *refs: str) -> list[str]:
    try:
        return git("ls-remote", "--symref", remote, *refs).splitlines()
    except CclError as error:
        raise CclError(f"Cannot reach the remote {remote}. Check its URL and your access.\n{error}") from None


def _qualify_branch(git: Git, remote: str, branch: str) -> str:
    """With several remotes the branch may be in a fork, and gh would look for it upstream."""
    url = _REMOTE_URL.fullmatch(git("remote", "get-url", remote))
    return f"{url['owner']}:{branch}" if url and len(git("remote").split()) > 1 else branch


def _build_body(state: RunState) -> str:
    """Only whole sections are kept, since a cut could open a code block and expose its text as markup."""
    sections, remaining_length = [], BODY_LENGTH_LIMIT
    for title, text in split_sections(render_report(state)):
        if title.rpartition(": ")[2] not in _PRIVATE_SECTIONS:  # the title of a step's section has a prefix
            section = _disable_mentions(f"## {title}\n\n{text}" if title else text)
            placeholder = f"## {title}\n\nToo long for a pull request."
            sections.append(section if len(section) < remaining_length else placeholder)
            remaining_length -= len(sections[-1])
    return "\n\n".join([*sections, f"---\nMade by ccl. `ccl report {state.id}` has the whole report.\n"])


def _disable_mentions(markdown: str) -> str:
    """GitHub would notify each @name that a model wrote outside code."""
    pattern = r"\\.|(`+).*?(?<!`)\1(?!`)|(?<!\w)@(?=\w)"
    return re.sub(pattern, lambda match: "@\u2060" if match[0] == "@" else match[0], markdown, flags=re.DOTALL)


def _run_gh(root: Path, *arguments: str, input: str = "") -> subprocess.CompletedProcess[str]:
    command, env = ["gh", *arguments], os.environ | _NO_PROMPTS
    return subprocess.run(command, cwd=root, env=env, input=input, capture_output=True, encoding="utf-8", check=False)
