"""`ccl export`: what it writes, and its life under `upgrade` and `uninstall`."""

import json
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
import yaml

from ccl.api import scaffolding
from ccl.errors import CclError
from ccl.export.render import CLAUDE
from tests.scaffolds import LOCK, PYTHON, edit_json, expect_refusal, expect_success, load_json, take_snapshot

DOCKERFILE, JOB, WORKFLOW = "deploy/ccl/docker/Dockerfile", "deploy/ccl/k8s/job.yaml", ".github/workflows/ccl.yml"
SETTINGS = "deploy/ccl/k8s/job.json"
OWN_TOOLCHAINS = ".claude/ccl/toolchains.toml"


@pytest.fixture
def remote_project(project, monkeypatch):
    """A project with a remote and a task, for calls of the Python API too."""
    monkeypatch.setenv("HOME", str(project.home))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    project.git("remote", "add", "origin", "git@example.com:team/My_App.git")
    return project.write({"task.md": "Do it.\n"})


def export_k8s(project, **settings):
    return scaffolding.export("k8s", project.root, settings=settings).lock.exports["k8s"].settings


def test_exports_come_and_go_without_touching_the_users_files(remote_project):
    before = take_snapshot(
        remote_project.write(PYTHON | {"Dockerfile": "FROM mine\n", ".github/workflows/ci.yml": "mine\n"}).root
    )
    assert "ccl init" in expect_refusal(remote_project, "export", "docker")
    scaffolding.init(remote_project.root)
    scaffold = take_snapshot(remote_project.root)
    shown = expect_success(remote_project, "export", "docker", "--dry-run").stdout
    assert "+FROM python:" in shown and ".whl\n" in shown and len(shown) < 5000
    assert take_snapshot(remote_project.root) == scaffold
    for kind in ("docker", "k8s", "github"):
        assert "Next:" in expect_success(remote_project, "export", kind).stdout
        assert scaffolding.export(kind, remote_project.root).changes == []
    assert WORKFLOW in json.loads(expect_success(remote_project, "export", "--json").stdout)["github"]["files"]
    assert (
        scaffolding.upgrade(remote_project.root).changes
        == scaffolding.init(remote_project.root, existing="overwrite").changes
        == []
    )
    expect_success(remote_project, "uninstall", "--yes")
    assert take_snapshot(remote_project.root) == before


def test_a_file_of_the_users_at_an_exports_path_is_refused(remote_project):
    scaffolding.init(remote_project.write({WORKFLOW: "mine\n"}).root)
    assert f"{WORKFLOW} is yours" in expect_refusal(remote_project, "export", "github")


def test_upgrade_renders_anew_and_keeps_edits_and_deletions(remote_project):
    scaffolding.init(remote_project.write(PYTHON).root)
    export_k8s(remote_project, parallelism=7)
    scaffolding.export("docker", remote_project.root)
    [wheel] = remote_project.root.glob("deploy/ccl/docker/*.whl")
    old = wheel.rename(wheel.with_name("old.whl")).relative_to(remote_project.root).as_posix()

    def downgrade_lock(lock):
        export = lock["exports"]["docker"]
        lock["ccl"], export["digests"] = "0.0.1", {old: export["digests"].popitem()[1]}

    edit_json(remote_project, LOCK, downgrade_lock)
    with pytest.raises(CclError, match="ccl upgrade"):
        export_k8s(remote_project)
    edited = remote_project.read(DOCKERFILE) + "# mine\n"
    remote_project.write({DOCKERFILE: edited, ".python-version": "3.12.1\r\n", "deploy/ccl/k8s/records.yaml": None})
    scaffolding.upgrade(remote_project.root)
    assert remote_project.read(DOCKERFILE) == edited.replace("python:3.13", "python:3.12") != edited
    assert list(wheel.parent.glob("*.whl")) == [wheel]
    assert (
        "parallelism: 7" in remote_project.read(JOB)
        and not (remote_project.root / "deploy/ccl/k8s/records.yaml").exists()
    )
    wheel.write_bytes(b"\xffmine")
    scaffolding.upgrade(remote_project.root)
    scaffolding.uninstall(remote_project.root)
    assert sorted(file.name for file in remote_project.root.glob("deploy/*/*/*")) == ["Dockerfile", wheel.name]
    assert wheel.read_bytes() == b"\xffmine"


def test_the_wheel_is_a_working_ccl_that_gives_the_same_wheel(remote_project):
    scaffolding.init(remote_project.root)
    scaffolding.export("docker", remote_project.root)
    [wheel] = remote_project.root.glob("deploy/ccl/docker/*.whl")
    zipfile.ZipFile(wheel).extractall(site := remote_project.directory / "site")
    script = "import ccl.cli; print(ccl.__file__); ccl.cli.main()"
    result = remote_project.call(sys.executable, "-c", script, "upgrade", env={"PYTHONPATH": str(site)})
    assert result.stdout.startswith(str(site)) and "Already up to date" in result.stdout


def test_the_exported_claude_is_the_one_that_the_tests_run(project):
    dev = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert f"claude-agent-sdk=={CLAUDE['sdk']}" in dev["dev"]
    assert project.call("claude", "--version").stdout.startswith(CLAUDE["version"])


NODE = {"package.json": '{"scripts": {"test": "vitest run"}, "devDependencies": {"vitest": "3"}}'}


@pytest.mark.parametrize(
    ("files", "lines"),
    [
        ({"Makefile": "test:\n\ttrue\n"}, ["FROM buildpack-deps:"]),
        (NODE | {".nvmrc": "\ufeffv22.1.0\r\n", "pnpm-lock.yaml": ""}, ["FROM node:22-", "RUN corepack enable"]),
        ({"go.mod": "module m\ngo 1.27\n", "m.go": ""}, ["FROM golang:1.27-"]),
        ({"Cargo.toml": "[package]\n"}, ["FROM rust:"]),
        ({"pom.xml": "<project><java.version>17</java.version></project>"}, ["FROM eclipse-temurin:17-", "=maven:"]),
        (
            PYTHON | {"uv.lock": "", "frontend/package.json": NODE["package.json"], "frontend/.nvmrc": "20"},
            ["FROM python:", "COPY --from=node:20-", " uv=="],
        ),
        (
            {
                ".claude/ccl/stacks/elixir.toml": 'manifests = ["mix.exs"]\ntest = "MIX_ENV=test mix test"\n',
                OWN_TOOLCHAINS: '[elixir]\nprograms = ["mix"]\nimage = "elixir:1.18"\ninstall = "mix local.hex"\n',
                "mix.exs": "",
            },
            ["FROM elixir:1.18", "RUN mix local.hex"],
        ),
        (NODE | {".nvmrc": "22", OWN_TOOLCHAINS: '[node]\nversion = "20"\n'}, ["FROM node:20-"]),
    ],
)
def test_the_image_has_what_the_projects_commands_run(remote_project, files, lines):
    scaffolding.init(remote_project.write(files).root)
    scaffolding.export("docker", remote_project.root)
    assert [line for line in lines if line not in remote_project.read(DOCKERFILE)] == []


def test_a_job_is_named_for_its_work_and_remembers_its_options(remote_project):
    scaffolding.init(remote_project.write({"tasks/it's b.md": "B\n", "tasks/a.md": "A\n"}).root)
    result = expect_success(
        remote_project, "export", "k8s", "it's b.md", "a.md", "./a.md", "--time-limit", "10", cwd="tasks"
    )
    assert "Commit and push there first" in result.stderr
    assert load_json(remote_project, SETTINGS)["tasks"] == ["tasks/it's b.md", "tasks/a.md"]
    job = yaml.safe_load(remote_project.read(JOB))
    assert (job["spec"]["completions"], job["spec"]["template"]["spec"]["activeDeadlineSeconds"]) == (2, 40 * 60)
    remote_project.commit().git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert scaffolding.export("k8s", remote_project.root).notes == []

    assert export_k8s(remote_project, parallelism=1)["name"] == job["metadata"]["name"]
    assert export_k8s(remote_project, name="again")["name"] == export_k8s(remote_project)["name"] == "again"
    changed = export_k8s(remote_project.write({"tasks/a.md": "Changed\n"}))
    assert changed["name"] not in ("again", job["metadata"]["name"])
    assert (changed["minutes"], changed["parallelism"], changed["namespace"]) == (10, 1, "ccl-my-app")
    export_k8s(remote_project, interactive=True)
    assert not (remote_project.root / JOB).exists() and "deployment.yaml" in remote_project.read(
        "deploy/ccl/k8s/kustomization.yaml"
    )


def test_the_pods_clone_by_https_and_no_password_is_written(remote_project):
    scaffolding.init(remote_project.root)
    assert export_k8s(remote_project)["repository"] == "https://example.com/team/My_App.git"
    for url, cloned in {
        "ssh://git@example.com:2222/a/b.git": "https://example.com/a/b.git",
        "https://me:p@ss-word@example.com:8443/a/b/": "https://example.com:8443/a/b",
    }.items():
        export_k8s(remote_project, repository=url)
        assert load_json(remote_project, SETTINGS)["repository"] == cloned
    assert "ss-word" not in str(take_snapshot(remote_project.root))


def test_what_cannot_work_is_refused(remote_project):
    scaffolding.init(remote_project.write({"../outside.md": "x", "a\nb.md": "x"}).root)
    task = remote_project.root / "task.md"
    for kind, settings, message in [
        ("k8s", {"tasks": [remote_project.root / "missing.md"]}, "not a file"),
        ("k8s", {"tasks": [remote_project.directory / "outside.md"]}, "outside the repository"),
        ("k8s", {"tasks": [remote_project.root / "a\nb.md"]}, "Rename"),
        ("k8s", {"tasks": [task] * 1001}, "at most 1000"),
        ("k8s", {"tasks": [task], "interactive": True}, "takes no tasks"),
        ("k8s", {"namespace": "My Space"}, "--namespace"),
        ("k8s", {"repository": "/srv/git/app"}, "--repository"),
        ("github", {"label": "${{ secrets.X }}"}, "--label"),
        ("github", {"minutes": 400}, "six hours"),
    ]:
        with pytest.raises(CclError, match=message):
            scaffolding.export(kind, remote_project.root, settings=settings)
    for text in ("[a", "[a]\nimgae = 'x'", "[a]\nprograms = 'x'", "a = 1", "[a]\nversion_from = { f = '(' }"):
        with pytest.raises(CclError, match=r"toolchains\.toml"):
            scaffolding.export("docker", remote_project.write({OWN_TOOLCHAINS: text}).root)
    assert not (remote_project.root / "deploy").exists()
