"""A real Kubernetes control plane on loopback: etcd, the API server and the controllers. It has no node."""

import json
import os
import secrets
import socket
import subprocess
from contextlib import ExitStack, contextmanager

from tests.runs import wait_until


class ControlPlane:
    def __init__(self, directory):
        self.directory = directory
        self.env = {"PATH": os.environ["PATH"], "HOME": str(directory), "KUBECONFIG": str(directory / "kubeconfig")}

    def call(self, *command, input=None):
        text = input if input is None or isinstance(input, str) else json.dumps(input)
        return subprocess.run(
            command, input=text, env=self.env, cwd=self.directory, capture_output=True, text=True, timeout=60
        )

    def kubectl(self, *arguments, input=None):
        """Its output. A warning, such as one of the security standard's, is a failure."""
        result = self.call("kubectl", "--warnings-as-errors", *arguments, input=input)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def get(self, *arguments):
        return json.loads(self.kubectl("get", "-o", "json", *arguments))

    @contextmanager
    def server(self, program, **flags):
        command = [program, *(f"--{name.replace('_', '-')}={value}" for name, value in flags.items())]
        with (self.directory / f"{program}.log").open("w") as log:
            process = subprocess.Popen(command, env=self.env, cwd=self.directory, stdout=log, stderr=log)
        try:
            yield process
        finally:
            process.kill()
            process.wait()


@contextmanager
def control_plane(directory):
    plane, token = ControlPlane(directory), secrets.token_hex()
    client, peer, api = _free_ports(3)
    etcd = f"http://127.0.0.1:{client}"
    assert plane.call("openssl", "genrsa", "-out", "key", "2048").returncode == 0
    (directory / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    cluster = {"server": f"https://127.0.0.1:{api}", "certificate-authority": str(directory / "apiserver.crt")}
    config = {
        "clusters": [{"name": "here", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "here", "context": {"cluster": "here", "user": "admin"}}],
        "current-context": "here",
    }
    (directory / "kubeconfig").write_text(json.dumps(config))
    with ExitStack() as servers:
        urls = {
            "listen_client_urls": etcd,
            "advertise_client_urls": etcd,
            "listen_peer_urls": f"http://127.0.0.1:{peer}",
        }
        servers.enter_context(plane.server("etcd", data_dir="etcd", **urls))
        api_server = plane.server(
            "kube-apiserver",
            etcd_servers=etcd,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=api,
            endpoint_reconciler_type="none",
            cert_dir=directory,
            token_auth_file="tokens",
            authorization_mode="RBAC",
            service_account_issuer="test",
            service_account_key_file="key",
            service_account_signing_key_file="key",
            service_cluster_ip_range="10.0.0.0/24",
        )
        process = servers.enter_context(api_server)
        wait_until(
            lambda: process.poll() is not None or plane.call("kubectl", "get", "--raw=/readyz").stdout == "ok", 120
        )
        assert process.poll() is None, (directory / "kube-apiserver.log").read_text()
        controllers = "job,deployment,replicaset,serviceaccount"
        flags = {"kubeconfig": "kubeconfig", "secure_port": 0, "leader_elect": "false", "controllers": controllers}
        servers.enter_context(plane.server("kube-controller-manager", **flags))
        yield plane


def _free_ports(count):
    with ExitStack() as sockets:
        return [sockets.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
