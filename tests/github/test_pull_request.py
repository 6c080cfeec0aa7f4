"""Pull requests, with a fake gh and a bare remote."""

import os

import pytest

from ccl.errors import CclError
from ccl.event_log.events import CallResult
from ccl.github.pull_request import BODY_LENGTH_LIMIT, check_pull_request, open_pull_request
from tests.reports.records import read_events, replace_outcome, write_record

URL = "https://github.example/o/r/pull/7"
GH = f"""#!/bin/sh
here=$(dirname "$0")
echo "$*" >>"$here/calls"
case "$1 $2" in
  'auth status') [ ! -e "$here/logged-out" ] ;;
  'pr comment') cat >"$here/comment" ;;
  'pr create')
    if [ -e "$here/body" ]; then
      printf 'a pull request for branch "x" into branch "y" already exists:\\n{URL}\\n' >&2; exit 1
    fi
    cat >"$here/body"; echo {URL} ;;
esac
"""


def add_remote(project):
    """Add a bare remote with `main`, and return the directory of a fake gh."""
    project.write({"../gh/gh": GH})
    (project.root / "../gh/gh").chmod(0o755)
    project.git("init", "-q", "--bare", "../remote.git")
    project.git("remote", "add", "origin", "../remote.git")
    project.git("push", "-q", "origin", "main")
    return project.root.parent / "gh"


@pytest.fixture
def hosted(finished):
    os.environ["PATH"] = f"{add_remote(finished)}:{os.environ['PATH']}"
    return finished


def list_remote_branches(project):
    return dict(reversed(line.split()) for line in project.git("ls-remote", "--heads", "origin").splitlines())


def test_the_judged_commit_is_pushed_with_its_evidence_and_a_second_time_is_a_comment(hosted):
    judged = hosted.git("rev-parse", "HEAD")
    hosted.commit()

    assert open_pull_request(hosted.root, hosted.record) == URL

    assert list_remote_branches(hosted)["refs/heads/ccl/task"] == judged
    create, body = hosted.read("../gh/calls").splitlines()[-1], hosted.read("../gh/body")
    assert create.startswith("pr create --head ccl/task --title Fix add <script>")
    assert create.endswith("--base main --body-file -")
    assert f"Judged: commit `{judged}`" in body
    assert not any(text in body for text in ("@octocat", "<script>", "git switch"))

    replace_outcome(hosted.record, "stuck")
    assert open_pull_request(hosted.root, hosted.record) == URL
    assert hosted.read("../gh/comment").startswith("# stuck")
    assert hosted.read("../gh/calls").endswith(f"pr ready {URL} --undo\n")


def test_a_run_that_is_not_verified_is_a_draft_and_a_long_report_is_cut_to_fit(hosted):
    findings = [{"severity": "suggestion", "problem": f"{number} {'word ' * 390}"} for number in range(50)]
    events = read_events(hosted.record)
    next(event for event in reversed(events) if isinstance(event, CallResult)).answer["findings"] = findings
    replace_outcome(write_record(hosted.record, events), "approved")

    open_pull_request(hosted.root, hosted.record)

    assert hosted.read("../gh/calls").endswith("--draft\n")
    assert "## Rounds" in hosted.read("../gh/body")
    assert len(hosted.read("../gh/body")) < BODY_LENGTH_LIMIT


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("echo calc >>.claudeignore", "secrets or files in .claudeignore: calc"),
        (
            "git push -q origin main:refs/heads/ccl/task; git -C ../remote.git symbolic-ref HEAD refs/heads/ccl/task",
            "default",
        ),
        ("ccl undo --round 1 --yes", "undone"),
    ],
)
def test_nothing_is_pushed_that_should_not_be(hosted, command, cause):
    hosted.call("sh", "-c", command)
    before = list_remote_branches(hosted)
    with pytest.raises(CclError, match=cause):
        open_pull_request(hosted.root, hosted.record)
    assert list_remote_branches(hosted) == before


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("touch ../gh/logged-out", "gh auth login"),
        ("git remote remove origin", "git remote add"),
        ("rm -rf ../remote.git", "Cannot reach"),
        ("git remote rename origin a; git remote add b ../remote.git", "pushDefault"),
    ],
)
def test_the_check_names_what_is_missing(hosted, command, cause):
    hosted.call("sh", "-c", command)
    with pytest.raises(CclError, match=cause):
        check_pull_request(hosted.root)


def test_the_check_asks_for_gh(project, monkeypatch):
    monkeypatch.setenv("PATH", str(project.home))
    with pytest.raises(CclError, match="Install gh"):
        check_pull_request(project.root)
