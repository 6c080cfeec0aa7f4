"""A private git remote on loopback, and a project that is pushed to it."""

import base64
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.project import PATH

TOKEN = "dummy-token-that-pushes"


class Remote(ThreadingHTTPServer):
    """Serves the bare repositories in a directory to whoever has the token."""

    def __init__(self, project):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.project, self.directory, self.refuses_pushes = project, project.directory / "server", False
        self.host = f"http://127.0.0.1:{self.server_port}"
        self.url, self.bare = f"{self.host}/team/calc", self.directory / "team/calc"
        project.git("init", "-q", "--bare", str(self.bare))

    def publish(self, files=None):
        self.project.commit(files).git("push", "-q", str(self.bare), "main")

    def git(self, *arguments):
        return self.project.git("--git-dir", str(self.bare), *arguments)

    @property
    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads/ccl/").splitlines()


@contextmanager
def serving(project):
    with Remote(project) as remote:
        threading.Thread(target=remote.serve_forever, args=(0.02,), daemon=True).start()
        project.git("remote", "add", "origin", remote.url)
        yield remote
        remote.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers["Authorization"] != "Basic " + base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode():
            return self._send_reply(401, ['WWW-Authenticate: Basic realm="git"'])
        if self.server.refuses_pushes and "receive-pack" in self.path:
            return self._send_reply(503)
        path, _, query = self.path.partition("?")
        env = {
            "PATH": PATH,
            "GIT_PROJECT_ROOT": self.server.directory,
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "ccl",
        }
        env |= {"REQUEST_METHOD": self.command, "PATH_INFO": path, "QUERY_STRING": query}
        env |= {"CONTENT_TYPE": self.headers.get("Content-Type", "")}
        env |= {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in self.headers.items()}
        result = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True)
        head, _, content = result.stdout.partition(b"\r\n\r\n")
        return self._send_reply(404 if b"Status: 404" in head else 200, head.decode().splitlines(), content)

    do_POST = do_GET

    def _send_reply(self, status, headers=(), content=b""):
        self.send_response(status)
        for header in [*headers, f"Content-Length: {len(content)}"]:
            self.send_header(*header.split(": ", 1))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
