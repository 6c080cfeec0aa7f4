"""Merges without a checkout, with a current git and with one that lacks `merge-tree --write-tree`."""

import os
import shutil

import pytest

from ccl.workspace.merging import merge_commits
from ccl.workspace.repository import Repository

BASE = {"lines": "1\n2\n3\n4\n5\n", "text": "old\n", "logo": "\0old", "doomed": "old\n"}


@pytest.fixture(params=["current", "old"])
def merge_changes(project, monkeypatch, request):
    """Commit two changes to `BASE`, and merge them. Returns the files of the merged tree, and its conflicts."""
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    if request.param == "old":
        wrapper = f'#!/bin/sh\ncase " $* " in *" merge-tree "*) exit 129 ;; esac\nexec {shutil.which("git")} "$@"\n'
        project.write({"../bin/git": wrapper})
        (project.directory / "bin/git").chmod(0o755)
        monkeypatch.setenv("PATH", f"{project.directory}/bin:{project.env['PATH']}")

    def merge(ours, theirs):
        project.commit(BASE).git("branch", "theirs")
        project.commit(ours).git("switch", "-q", "theirs")
        checkout = project.commit(theirs).read_checkout()
        tree, conflicts = merge_commits(Repository(project.root), *project.git("rev-parse", "main", "theirs").split())
        assert project.read_checkout() == checkout
        paths = project.git("ls-tree", "-r", "--name-only", tree).split("\n")
        return {path: project.git("show", f"{tree}:{path}") for path in paths}, conflicts

    return merge


def test_independent_changes_are_combined(merge_changes):
    files, conflicts = merge_changes(
        {"lines": "a\n2\n3\n4\n5\n", "doomed": None}, {"lines": "1\n2\n3\n4\nb\n", "b c": "x"}
    )

    assert (files, conflicts) == ({"lines": "a\n2\n3\n4\nb", "text": "old", "logo": "\0old", "b c": "x"}, [])


def test_a_conflict_has_markers_or_keeps_one_side(merge_changes):
    ours = {"text": "ours\n", "logo": "\0ours", "doomed": "ours\n"}
    files, conflicts = merge_changes(ours, {"text": "theirs\n", "logo": "\0theirs", "doomed": None})

    assert conflicts == ["doomed", "logo", "text"]
    assert [line[:7] for line in files["text"].split("\n")] == ["<<<<<<<", "ours", "=======", "theirs", ">>>>>>>"]
    assert (files["logo"], files["doomed"]) == ("\0ours", "ours")


def test_a_file_that_collides_with_a_directory_is_kept(merge_changes):
    files, conflicts = merge_changes({"docs": "file"}, {"docs/page": "page"})

    assert conflicts
    assert sorted(content for path, content in files.items() if path.startswith("docs")) == ["file", "page"]
