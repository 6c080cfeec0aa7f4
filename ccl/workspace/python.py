"""Makes a workspace's Python import the workspace's code."""

import os
import posixpath
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from ccl.project import TEMPLATES

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile")
# Poetry and Pipenv keep an environment outside the project, and find it by the project's path.
_VIRTUALENV_QUERIES = {"poetry.lock": ("poetry", "env", "info", "--path"), "Pipfile": ("pipenv", "--venv")}
_IN_PROJECT_VARIABLES = {"POETRY_VIRTUALENVS_IN_PROJECT": "true", "PIPENV_VENV_IN_PROJECT": "1"}
_QUERY_TIMEOUT_SECONDS = 60
_MAX_PROJECT_DEPTH = 2  # a query takes a second, and deeper manifests are mostly test fixtures
_SHIM_DIRECTORY = str(TEMPLATES / "environment")  # holds sitecustomize.py and a wrapper of uv


def find_external_virtualenvs(root: Path, tracked: Iterable[str]) -> dict[str, str]:
    """Return the virtualenvs outside `root` that its projects use, by the path at which a checkout gets each."""
    manifests = (path for path in tracked if path.endswith(_MANIFESTS) and path.count("/") <= _MAX_PROJECT_DEPTH)
    paths = sorted({posixpath.join(posixpath.dirname(manifest), ".venv") for manifest in manifests})
    paths = [path for path in paths if not (root / path).exists()]
    with ThreadPoolExecutor() as executor:
        virtualenvs = executor.map(lambda path: _find_virtualenv(root, (root / path).parent), paths)
    return {path: str(virtualenv) for path, virtualenv in zip(paths, virtualenvs, strict=True) if virtualenv}


def build_python_variables(
    origin: Path, checkout: Path, source_directories: Iterable[str], inherited: Mapping[str, str], has_virtualenv: bool
) -> dict[str, str]:
    """Return the variables for a command in `checkout`, a copy of `origin`, on top of the `inherited` ones."""
    search_path = [_SHIM_DIRECTORY, *(str(checkout / name) for name in source_directories), inherited.get("PYTHONPATH")]
    variables = _IN_PROJECT_VARIABLES | {"PYTHONPATH": os.pathsep.join(filter(None, search_path))}
    variables |= {"CCL_ORIGIN": str(origin), "CCL_CHECKOUT": str(checkout)}
    if has_virtualenv and shutil.which("uv", path=inherited["PATH"]):
        # A fresh checkout has new timestamps, for which `uv run` would build the project again, over the network.
        variables |= {"UV_NO_SYNC": "1", "PATH": os.pathsep.join([_SHIM_DIRECTORY, inherited["PATH"]])}
    return variables


def _find_virtualenv(root: Path, project: Path) -> Path | None:
    """Return the package manager's virtualenv for `project`, or for the top project one that the environment names."""
    candidates = [
        _run_query(query, project) for name, query in _VIRTUALENV_QUERIES.items() if (project / name).exists()
    ]
    if project == root:
        candidates += [os.environ.get("UV_PROJECT_ENVIRONMENT", ""), os.environ.get("VIRTUAL_ENV", "")]
    paths = (Path(os.path.normpath(project / name)) for name in candidates if name)
    return next((path for path in paths if (path / "pyvenv.cfg").is_file() and not path.is_relative_to(root)), None)


def _run_query(query: tuple[str, ...], directory: Path) -> str:
    """Return the output of `query`, or "" if its program is missing or hangs."""
    with suppress(OSError, subprocess.SubprocessError):
        result = subprocess.run(
            query, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, timeout=_QUERY_TIMEOUT_SECONDS
        )
        return os.fsdecode(result.stdout).strip()
    return ""
