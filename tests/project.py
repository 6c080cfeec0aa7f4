"""A user's repository, on a machine that has nothing of the developer's: a scratch HOME and a clean environment."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests import claude

TOOLS = [Path(shutil.which(name)).parent for name in ("jq", "git", "node") if shutil.which(name)]
# The dev dependency's claude comes first, so no other can be found.
PATH = os.pathsep.join(
    map(str, dict.fromkeys([claude.DIRECTORY, Path(sys.executable).parent, *TOOLS, "/usr/bin", "/bin"]))
)
GITCONFIG = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"


class Project:
    def __init__(self, directory, name="repo"):
        self.directory = directory.resolve()
        self.root = self.directory / name
        self.home = self.directory / "home"
        self.root.mkdir(parents=True)
        self.home.mkdir(exist_ok=True)
        (self.home / ".gitconfig").write_text(GITCONFIG)
        (self.home / ".npmrc").write_text("offline=true\naudit=false\nfund=false\nupdate-notifier=false\n")
        self.env = {"HOME": str(self.home), "PATH": PATH, "LANG": "C.UTF-8"}
        self.git("init", "-q")

    def write(self, files):
        """Write text or bytes to each path; None deletes it."""
        for name, content in files.items():
            path = self.root / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def read(self, name):
        return (self.root / name).read_text()

    def read_checkout(self):
        """Every file with its mode and bytes, git's HEAD and index among them. Run records are left out."""
        paths = [path for path in self.root.rglob("*") if not path.is_relative_to(self.root / ".git")]
        files = [path for path in (*paths, self.root / ".git/HEAD", self.root / ".git/index") if path.is_file()]
        contents = {str(path.relative_to(self.root)): (path.stat().st_mode, path.read_bytes()) for path in files}
        commit = self.call("git", "rev-parse", "HEAD").stdout
        return {name: file for name, file in contents.items() if not name.startswith(".claude/logs/")}, commit

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "By the user")
        return self

    def call(self, *command, cwd=".", env=None, input=""):
        return subprocess.run(
            command,
            cwd=self.root / cwd,
            env=self.env | (env or {}),
            input=input,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=240,
        )

    def git(self, *arguments):
        done = self.call("git", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def ccl(self, *arguments, **options):
        return self.call("ccl", *arguments, **options)
