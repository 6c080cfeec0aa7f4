"""The exported workflow and Dockerfile, for a project that needs every toolchain and for one that needs none."""

import os
import re
import sys
import tomllib
from pathlib import Path

import pytest

from ccl.project import TEMPLATES
from tests.runs import update_config
from tests.scaffolds import expect_success

DOCKERFILE = "deploy/ccl/docker/Dockerfile"
TOOLCHAINS = tomllib.loads((TEMPLATES / "export/toolchains.toml").read_text())
EVERY_PROGRAM = " && ".join(entry["programs"][0] for entry in TOOLCHAINS.values())
# actionlint and hadolint hand shell code to shellcheck.
TOOLS = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}


@pytest.fixture(params=[EVERY_PROGRAM, "make"], ids=["every toolchain", "none"])
def exported(project, request):
    expect_success(project, "init")
    update_config(project, gates={"test": request.param})
    expect_success(project, "export", "docker")
    expect_success(project, "export", "github", "--label", "ccl's: turn")
    return project


def assert_success(project, *command, **options):
    result = project.call(*command, env=TOOLS, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def test_actionlint_accepts_the_workflow_and_our_own(exported):
    assert_success(
        exported, "actionlint", ".github/workflows/ccl.yml", Path(__file__).parents[2] / ".github/workflows/ci.yml"
    )


def test_shellcheck_accepts_the_dockerfiles_commands(exported):
    commands = re.findall(r"^RUN ((?:.*\\\n)*.*)", exported.read(DOCKERFILE), re.MULTILINE)
    assert len(commands) >= 2
    assert_success(exported, "shellcheck", "--shell=sh", "-", input="\n".join(commands))


def test_hadolint_accepts_the_dockerfile(exported):
    assert_success(exported, "hadolint", "--failure-threshold=warning", DOCKERFILE)
