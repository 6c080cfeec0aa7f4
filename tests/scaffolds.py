"""What the tests of the scaffold share."""

import json
import os

LOCK = ".claude/ccl/lock.json"
CONFIG = ".claude/ccl/ccl.json"
SETTINGS = ".claude/settings.json"
PYTHON = {
    "pyproject.toml": '[project]\nname = "sample"\ndependencies = ["pytest"]\n\n[tool.ruff]\n',
    "tests/test_sample.py": "def test_sample():\n    assert 1 + 1 == 2\n",
}


def expect_success(project, *arguments, **options):
    done = project.ccl(*arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def expect_refusal(project, *arguments, **options):
    """The message of a command that must exit 2 and leave every file alone."""
    before = take_snapshot(project.directory)
    done = project.ccl(*arguments, **options)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert "Traceback" not in done.stderr
    assert take_snapshot(project.directory) == before
    return done.stderr


def take_snapshot(directory):
    """Every path outside .git, with its mode and its bytes or its link's target."""
    paths = (path for path in directory.rglob("*") if ".git" not in path.relative_to(directory).parts)
    return {
        str(path.relative_to(directory)): (
            path.lstat().st_mode,
            os.fspath(path.readlink()) if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in paths
    }


def load_json(project, path):
    return json.loads((project.root / path).read_bytes())


def edit_json(project, path, change):
    value = load_json(project, path)
    change(value)
    project.write({path: json.dumps(value, indent=2) + "\n"})


def build_agent(name, body="Mine.\n", fields=""):
    return f"---\nname: {name}\ndescription: My own: {name}\n{fields}---\n{body}"


def simulate_older_scaffold(project, files):
    """Make it look as if an earlier version had written these texts."""
    project.write(files)
    edit_json(project, LOCK, lambda lock: lock.update(ccl="0.0.1", files=lock["files"] | files))
