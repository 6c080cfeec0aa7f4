"""Repositories as release 0.1 left them. tests/fixtures/release_0_1/README.md says what each one holds."""

import functools
import io
import lzma
import os
import tarfile
from pathlib import Path

from tests.project import Project

ARCHIVE = Path(__file__).parent / "fixtures/release_0_1/projects.tar.xz"
ORIGINAL_DIRECTORY = "/tmp/ccl-fixture"


@functools.cache
def _read_archive() -> bytes:
    return lzma.decompress(ARCHIVE.read_bytes())


def restore_release_fixture(name: str, directory: Path) -> Project:
    """Unpack the fixture `name` into `directory`, which must have no `repo` yet, and rewrite its absolute paths."""
    project = Project(directory)
    directory = project.root.parent
    old_path, new_path = os.fsencode(f"{ORIGINAL_DIRECTORY}/{name}"), os.fsencode(directory)
    with tarfile.open(fileobj=io.BytesIO(_read_archive())) as archive:
        members = [member for member in archive if member.name.startswith(f"{name}/")]
        assert members, f"{ARCHIVE.name} has no fixture named {name}"
        for member in members:
            path = directory / member.name.removeprefix(f"{name}/")
            if member.isdir():
                path.mkdir(parents=True, exist_ok=True)
            else:
                path.write_bytes(archive.extractfile(member).read().replace(old_path, new_path))
            path.chmod(member.mode)
    for link in (project.root / ".git", *project.home.glob(".local/share/ccl/worktrees/*/*/.git")):
        project.call("git", "-C", str(link.parent), "update-index", "-q", "--refresh")
    return project
