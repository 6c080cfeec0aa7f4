"""The exported manifests in a real control plane, with the test as kubelet and a scripted model for Claude Code."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ccl.mock_api.model import ScriptedModel, call_tool, give_answer
from tests.deploy.control_plane import control_plane
from tests.export.pods import Node, Pod
from tests.export.remote import TOKEN, serving
from tests.project import PATH
from tests.runs import DONE, PASS, set_up, wait_until
from tests.samples import SHELL
from tests.scaffolds import expect_success

K8S = "deploy/ccl/k8s"
INDEX = "batch.kubernetes.io/job-completion-index"


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("plane")) as plane:
        yield plane


def apply_export(plane, project, namespace, *arguments):
    expect_success(project, "export", "k8s", "--namespace", namespace, *arguments)
    built = plane.call("kustomize", "build", project.root / K8S)
    assert (built.returncode, built.stderr) == (0, "")
    plane.kubectl("apply", "--validate=strict", "-f", "-", input=built.stdout)
    return wait_until(lambda: plane.get("-n", namespace, "pods")["items"])


class Model:
    """Writes a file, then the fix. The first conversations of `evicted` and `killed` hang in between."""

    def __init__(self):
        self.hanging = {"evicted": threading.Event(), "killed": threading.Event()}
        self.released, self.started_tasks = threading.Event(), []

    def __call__(self, request):
        if request.role == "reviewer":
            return PASS
        task = re.search(r"Be (\w+)\.", request.text)[1]
        if request.turn == 0:
            self.started_tasks.append(task)
            if self.started_tasks.count(task) == 1:
                return call_tool("Bash", command=f"echo {task} > before")
        if task == "blocked":
            return give_answer(status="blocked", summary="It cannot be done.")
        if not self.hanging[task].is_set():
            self.hanging[task].set()
            self.released.wait(100)
        fixed = "a + b" in json.dumps(request.body["messages"])
        return DONE if fixed else call_tool("Bash", command="echo 'a + b' > calc")


class Kubelet:
    """Takes each pod that the Job controller makes, runs it, and reports how its containers ended."""

    def __init__(self, plane, node, namespace, pool):
        self.plane, self.node, self.namespace, self.pool = plane, node, namespace, pool
        self.pods, self.futures = {}, []

    def sync_pods(self):
        for manifest in self.plane.get("-n", self.namespace, "pods")["items"]:
            if (name := manifest["metadata"]["name"]) not in self.pods:
                self.pods[name] = Pod(self.node, manifest)
                self.futures.append(self.pool.submit(self._run, name))
        for future in filter(lambda future: future.done(), self.futures):
            future.result()

    def list_pods(self, index):
        return [pod for pod in self.pods.values() if pod.manifest["metadata"]["annotations"][INDEX] == str(index)]

    def evict_pod(self, pod):
        self._post_subresource(pod.manifest["metadata"]["name"], "eviction", apiVersion="policy/v1", kind="Eviction")
        pod.terminate()

    def _post_subresource(self, name, verb, **body):
        path = f"/api/v1/namespaces/{self.namespace}/pods/{name}/{verb}"
        self.plane.kubectl("create", "--raw", path, "-f", "-", input=body | {"metadata": {"name": name}})

    def _report_status(self, name, **status):
        patch = json.dumps({"status": status})
        self.plane.kubectl("-n", self.namespace, "patch", "pod", name, "--subresource=status", "-p", patch)

    def _run(self, name):
        self._post_subresource(name, "binding", apiVersion="v1", kind="Binding", target={"name": "here"})
        self._report_status(name, phase="Pending")
        exits = self.pods[name].run().exits
        states = [{"name": container, "state": {"terminated": {"exitCode": code}}} for container, code in exits.items()]
        phase = "Failed" if any(exits.values()) else "Succeeded"
        self._report_status(name, phase=phase, initContainerStatuses=states[:2], containerStatuses=states[2:])


def test_three_indexes_one_evicted_one_killed_and_one_that_fails(plane, project):
    tasks = {f"tasks/{name}.md": f"Be {name}.\n" for name in ("evicted", "killed", "blocked")}
    script = Model()
    with serving(project) as remote, ScriptedModel(script) as model, ThreadPoolExecutor(6) as pool:
        set_up(project, SHELL, tasks)
        remote.publish()
        apply_export(plane, project, "batch", "--name", "three", *tasks)
        sources = {item["metadata"]["name"]: item["data"] for item in plane.get("-n", "batch", "configmaps")["items"]}
        sources |= {"ccl-git": {"GIT_TOKEN": TOKEN}, "ccl-claude": model.build_environment("/job/home", PATH)}
        kubelet = Kubelet(plane, Node(project.directory, sources), "batch", pool)

        def get_final_status():
            kubelet.sync_pods()
            status = plane.get("-n", "batch", "job", "three")["status"]
            return (
                any(condition["type"] in ("Complete", "Failed") for condition in status.get("conditions", []))
                and status
            )

        try:
            wait_until(lambda: kubelet.sync_pods() or all(event.is_set() for event in script.hanging.values()), 120)
            kubelet.evict_pod(*kubelet.list_pods(0))
            kubelet.list_pods(1)[0].kill()
            status = wait_until(get_final_status, 180)
        finally:
            script.released.set()
            for pod in kubelet.pods.values():
                pod.kill()

    results = [[list(pod.exits.items())[-1] for pod in kubelet.list_pods(index)] for index in range(3)]
    assert results == [[("work", 143), ("push", 0)], [("work", 137), ("push", 0)], [("push", 1)]]
    assert (status["completedIndexes"], status["failedIndexes"]) == ("0,1", "2")
    successors = [kubelet.list_pods(index)[1].manifest["metadata"]["annotations"] for index in (0, 1)]
    assert [each["batch.kubernetes.io/job-index-failure-count"] for each in successors] == ["0", "1"]
    assert remote.branches == ["ccl/three-0-evicted", "ccl/three-1-killed", "ccl/three-2-blocked"]
    assert [remote.git("show", f"{branch}:before") for branch in remote.branches] == ["evicted", "killed", "blocked"]
    assert [remote.git("show", f"{branch}:calc") for branch in remote.branches] == ["a + b", "a + b", "a - b"]
    assert script.started_tasks.count("evicted") == script.started_tasks.count("blocked") == 1
    history = json.loads(
        expect_success(project, "history", "--json", "--log-dir", kubelet.node.volume / "records").stdout
    )
    assert sorted((run["outcome"], run["iterations"]) for run in history) == [("blocked", 1), *[("verified", 1)] * 2]


def test_the_deployment_and_the_records_pod_meet_the_standard_that_is_enforced(plane, project):
    expect_success(project, "init")
    arguments = ["--interactive", "--repository", "https://example.com/a/b", "--shared-storage", "nfs"]
    [pod] = apply_export(plane, project, "by-hand", *arguments)
    assert pod["spec"]["volumes"][1]["configMap"]["name"].startswith("ccl-scripts-")
    plane.kubectl("apply", "--validate=strict", "-f", project.root / K8S / "records.yaml")
    as_root = project.read(f"{K8S}/records.yaml").replace("runAsNonRoot: true", "").replace("ccl-records", "root")
    assert 'violates PodSecurity "restricted' in plane.call("kubectl", "apply", "-f", "-", input=as_root).stderr
