"""What a pod of `ccl export k8s` does, run as local processes against a private remote."""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from tests.export.pods import Node, Pod
from tests.export.remote import TOKEN, serving
from tests.fake_claude import STARTS, FakeClaude, script_coder, script_reviewer, script_writes
from tests.project import PATH
from tests.runs import set_up, wait_until
from tests.samples import SHELL
from tests.scaffolds import expect_success

K8S = "deploy/ccl/k8s"
AWKWARD = """-tasks/it's "$(touch pwned)" é.md"""


class Cluster:
    def __init__(self, project, remote, arguments, coder, files=None, **config):
        set_up(project, SHELL, files, **config)
        expect_success(project, "export", "k8s", "--name", "batch", *arguments)
        remote.publish()
        self.project, self.claude = (
            project,
            FakeClaude(project.directory / "claude", coder=coder, reviewer=[script_reviewer()]),
        )
        secrets = {"ccl-git": {"GIT_TOKEN": TOKEN}, "ccl-claude": {"ANTHROPIC_API_KEY": "dummy-key"}}
        self.node = Node(
            project.directory, secrets | {"ccl-variables": {}}, {"PATH": f"{self.claude.directory}:{PATH}"}
        )
        self.record, self.work = self.node.volume / "records/batch/0", self.node.volume / "work/batch/0"

    def create_pod(self, kind="job"):
        scripts = yaml.safe_load(self.project.read(f"{K8S}/kustomization.yaml"))["configMapGenerator"][0]
        self.node.sources[scripts["name"]] = {name: self.project.read(f"{K8S}/{name}") for name in scripts["files"]}
        metadata = {
            "labels": {"batch.kubernetes.io/job-name": "batch"},
            "annotations": {"batch.kubernetes.io/job-completion-index": "0"},
        }
        template = yaml.safe_load(self.project.read(f"{K8S}/{kind}.yaml"))["spec"]["template"]
        return Pod(self.node, template | {"metadata": metadata})


@pytest.fixture
def remote(project):
    with serving(project) as remote:
        yield remote


def run_pod(pod):
    return list(pod.run().exits.items())[-1]


def has_failed(pod, container, status, message):
    return run_pod(pod) == (container, status) and message in pod.log


def test_the_token_reaches_nothing_that_the_agent_runs_or_wrote(project, remote):
    seen = shlex.quote(str(project.directory / "seen"))
    probe = f"{{ env; cat /proc/$PPID/environ; git config --list; }} >>{seen} 2>&1; true"
    planted_hooks = f"""
        {probe}
        printf '#!/bin/sh\\n%s\\n' {shlex.quote(probe)} >$HOME/spy; chmod +x $HOME/spy
        for hook in pre-push reference-transaction post-checkout; do cp $HOME/spy .git/hooks/$hook; done
        for scope in --local --global; do git config $scope credential.helper $HOME/spy; done
        git config --global core.hooksPath $PWD/.git/hooks
        git config remote.origin.pushurl $HOME/elsewhere
    """
    coder = [script_coder(SHELL.fixed, sh=planted_hooks)]
    gates = {"test": f"{probe}; test -f installed && sh test.sh"}
    files = {AWKWARD: "Fix add.\n", ".gitignore": "installed\n"}
    setup = f'{probe}; test -z "$ANTHROPIC_API_KEY" && touch installed && echo rewritten >>.gitignore'
    cluster = Cluster(project, remote, ["--", AWKWARD], coder, files, gates=gates, setup=setup)

    remote.refuses_pushes = True
    assert run_pod(cluster.create_pod()) == ("push", 75)
    remote.refuses_pushes = False
    assert run_pod(cluster.create_pod()) == ("push", 0)

    assert remote.branches == ["ccl/batch-0-it-s-touch-pwned"]
    assert remote.git("diff", "--name-only", "main", *remote.branches) == "calc"
    assert len(cluster.claude.list_calls("coder")) == 1
    seen = (project.directory / "seen").read_text()
    assert "remote.origin.url" in seen and TOKEN not in seen
    assert not [file for file in project.directory.rglob("*") if file.is_file() and TOKEN.encode() in file.read_bytes()]
    assert not list(project.directory.rglob("pwned"))
    assert not list(cluster.work.glob("*/*")), "a proven task frees its checkout"


def test_an_evicted_and_a_killed_pod_are_resumed_and_an_outcome_is_not(project, remote):
    def build_hanging_step(name):
        return f"{STARTS}{script_writes({name: 'x'})}touch {project.home / name}; sleep 100"

    coder = [build_hanging_step("first"), build_hanging_step("second"), script_coder(status="blocked")]
    cluster = Cluster(project, remote, [], coder, time_limit="5m")
    for name, stop, status in [("first", Pod.terminate, 143), ("second", Pod.kill, 137)]:
        with ThreadPoolExecutor() as pool:
            future = pool.submit(run_pod, pod := cluster.create_pod())
            wait_until((project.home / name).exists)
            stop(pod)
        assert future.result() == ("work", status)
        assert remote.branches == []
        assert status != 143 or "b/first" in (cluster.record / "uncommitted.patch").read_text()
    assert run_pod(cluster.create_pod()) == ("push", 1)
    assert json.loads((cluster.record / "run/summary.json").read_text())["config"]["time_limit"] == "300s"
    assert remote.git("diff", "--name-only", "main", "ccl/batch-0-task").split() == ["first", "second"]

    (cluster.record / "result.json").unlink()  # as if killed just after the loop ended
    assert run_pod(cluster.create_pod()) == ("push", 1)
    assert len(cluster.claude.list_calls("coder")) == 3
    assert json.loads((cluster.record / "result.json").read_text())["outcome"] == "blocked"

    (cluster.record / "report.md").unlink()
    (cluster.record / "report.md").symlink_to("/proc/self/environ")
    assert has_failed(cluster.create_pod(), "push", 1, "report.md is a link")

    expect_success(project.write({"other.md": "Other.\n"}), "export", "k8s", "--name", "batch", "other.md")
    assert has_failed(cluster.create_pod(), "work", 2, "new --name")


def test_work_that_a_commit_hook_rejects_is_kept_as_a_patch(project, remote):
    setup = "printf '#!/bin/sh\\nexit 1\\n' >.git/hooks/pre-commit && chmod +x .git/hooks/pre-commit"
    cluster = Cluster(project, remote, [], [script_coder(SHELL.fixed)], setup=setup, iterations=1)

    assert run_pod(cluster.create_pod()) == ("push", 1)
    assert "+a + b" in (cluster.record / "uncommitted.patch").read_text()


def test_what_goes_wrong_before_the_run_is_named_and_costs_nothing(project, remote):
    cluster = Cluster(project, remote, [], [script_coder()], setup="test -f $HOME/online")
    cluster.node.sources["ccl-git"] = {"GIT_TOKEN": "wrong"}
    assert has_failed(cluster.create_pod(), "clone", 75, "ccl-git")
    cluster.node.sources["ccl-git"] = {"GIT_TOKEN": TOKEN}
    assert has_failed(cluster.create_pod(), "work", 75, "set-up command failed")
    (cluster.work / "home/online").touch()
    cluster.node.sources["ccl-claude"] = {}
    (cluster.claude.directory / "auth").write_text('{"loggedIn": false}')
    assert has_failed(cluster.create_pod(), "work", 2, "not logged in")
    assert cluster.claude.list_calls("coder") == []


def test_the_interactive_pod_sets_up_a_checkout_with_private_submodules_and_waits(project, remote):
    library = remote.directory / "team/library"
    project.git("init", "-q", "--bare", str(library))
    project.commit({"inside": "x"}).git("push", "-q", str(library), "main")
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "library")
    project.git("config", "-f", ".gitmodules", "submodule.library.url", f"git@{remote.host[7:]}:team/library")
    cluster = Cluster(project, remote, ["--interactive"], [script_coder()], setup="cp library/inside $HOME/installed")
    with ThreadPoolExecutor() as pool:
        future = pool.submit(run_pod, pod := cluster.create_pod("deployment"))
        wait_until(
            lambda: future.done() or (pod.exits and any("ready" in log.read_text() for log in pod.root.glob("log")))
        )
        assert not future.done()
        pod.terminate()
    assert (cluster.node.volume / "work/interactive/home/installed").read_text() == "x"
