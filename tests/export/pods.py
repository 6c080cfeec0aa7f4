"""Emulates a kubelet with local processes: each container's command and variables, with directories as mounts."""

import os
import re
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.project import PATH

IMAGE = {"PATH": PATH, "LANG": "C.UTF-8", "HOME": "/job/home"}


class Node:
    """`sources` has the data of each ConfigMap and Secret, by name."""

    def __init__(self, directory, sources, image=None):
        self.directory, self.sources, self.image = directory, sources, IMAGE | (image or {})
        self.volume = directory / "volume"


class Pod:
    def __init__(self, node, manifest):
        self.node, self.manifest = node, manifest
        self.exits, self.log, self.process, self.root = {}, "", None, None

    def run(self):
        """Run the containers in turn, until one fails."""
        spec = self.manifest["spec"]
        for container in spec["initContainers"] + spec["containers"]:
            self.exits[container["name"]] = self._run(container)
            if self.exits[container["name"]]:
                break
        print(self.log)
        return self

    def terminate(self):
        """SIGTERM reaches only a container's first process."""
        self.process.terminate()

    def kill(self):
        """End every process of the container at once, so that none can tidy up."""
        for number in (signal.SIGSTOP, signal.SIGSTOP, signal.SIGKILL):
            listing = subprocess.run(["ps", "axeww", "-o", "pid=,command="], capture_output=True).stdout
            for line in listing.splitlines():
                if f"CONTAINER={self.root}".encode() in line:
                    with suppress(ProcessLookupError):
                        os.kill(int(line.split()[0]), number)

    def _run(self, container):
        root = self.root = Path(tempfile.mkdtemp(dir=self.node.directory))
        env = self.node.image | self._build_environment(container)
        mounts = {"/job": root} | {
            mount["mountPath"]: self._resolve_mount(mount, env) for mount in container["volumeMounts"]
        }

        def map_path(text):
            return next(
                (f"{to}{text[len(at) :]}" for at, to in mounts.items() if f"{text}/".startswith(f"{at}/")), text
            )

        env = {name: map_path(value) for name, value in env.items()} | {"TMPDIR": str(root), "CONTAINER": str(root)}
        command, log = list(map(map_path, container["command"])), root / "log"
        with log.open("w") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            self.process = subprocess.Popen(
                command, env=env, cwd=map_path(container["workingDir"]), start_new_session=True, **streams
            )
        try:
            status = self.process.wait(180)
        finally:
            self.kill()
        self.log += log.read_text(errors="replace")
        return status if status >= 0 else 128 - status

    def _build_environment(self, container):
        env = {}
        for source in container["envFrom"]:
            env |= self.node.sources[next(iter(source.values()))["name"]]
        for variable in container["env"]:
            if "valueFrom" in variable:
                path = variable["valueFrom"]["fieldRef"]["fieldPath"]
                kind, key = re.fullmatch(r"metadata\.(\w+)\['(.*)'\]", path).groups()
                variable = variable | {"value": self.manifest["metadata"][kind][key]}
            env[variable["name"]] = variable["value"]
        return env

    def _resolve_mount(self, mount, env):
        volume = next(volume for volume in self.manifest["spec"]["volumes"] if volume["name"] == mount["name"])
        if "configMap" in volume:
            directory = Path(tempfile.mkdtemp(dir=self.root))
            for name, text in self.node.sources[volume["configMap"]["name"]].items():
                (directory / name).write_text(text)
        else:
            directory = self.node.volume / re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], mount["subPathExpr"])
            directory.mkdir(parents=True, exist_ok=True)
        return directory
