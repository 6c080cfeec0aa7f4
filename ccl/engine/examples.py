"""Examples as the specification: an input and expected output that a test must use, and paths for code and tests."""

import itertools
import shlex
from pathlib import Path

from ccl.agents.prompts import render_prompt
from ccl.config.arguments import RunArguments
from ccl.errors import CclError
from ccl.event_log.events import Start
from ccl.path_lists import match_paths, read_path_list
from ccl.project import find_relative_path
from ccl.workspace.repository import Repository

_LIMIT_BYTES = 10 << 20
_PREVIEW_BYTES = 1500


def add_examples(repository: Repository, start: Start, arguments: RunArguments) -> None:
    """Put the examples into the trees of `start`, and tell the agents of them and of the required paths."""
    root, parts = repository.root, []
    if (arguments.input_data is None) != (arguments.expected_output is None):
        raise CclError("--input-data and --expected-output go together. Give both.")
    required = {"solution-path": arguments.solution_path, "test-path": arguments.test_path}
    paths = {name: _locate_path(root, path) for name, path in required.items() if path}
    if arguments.input_data and arguments.expected_output:
        previews = []
        for label, stem, name in (
            ("input", "input", arguments.input_data),
            ("expected-output", "expected", arguments.expected_output),
        ):
            content = _read_example(root, Path(name))
            start.examples.append(_store_example(repository, start, Path(name), stem, paths.get("test-path", "")))
            preview = content[:_PREVIEW_BYTES].decode(errors="replace").replace("\0", "").replace("\r", "").rstrip("\n")
            previews.append(f'<{label} path="{start.examples[-1]}" bytes="{len(content)}">\n{preview}\n</{label}>')
        parts.append(("examples", "\n".join(previews)))
    start.brief = "".join(
        render_prompt(root, name, text).rstrip("\n") + "\n" for name, text in (*parts, *paths.items())
    )
    start.task.checks += [f"test -e {shlex.quote(path)}" for path in paths.values()]


def _locate_path(root: Path, name: str) -> str:
    if path := find_relative_path(root, Path(name)):
        return path
    raise CclError(f"{name} is not inside the repository.")


def _read_example(root: Path, file: Path) -> bytes:
    if match_paths(read_path_list(root, "secrets"), [file.name]):
        raise CclError(f"{file} may hold secrets, and an example is committed.")
    try:
        if file.stat().st_size > _LIMIT_BYTES:
            raise CclError(f"{file} is over the limit of 10 MB for an example.")
        return file.read_bytes()
    except OSError as error:
        raise CclError(f"Cannot read the example {file}: {error.strerror}.") from error


def _store_example(repository: Repository, start: Start, file: Path, stem: str, test_path: str) -> str:
    """Return the example's path. A test needs its data in every clone, so a file that is not committed gets a copy."""
    root, tracked = repository.root, repository.list_tree(start.first_tree)
    blob = repository.git("hash-object", "-w", "--no-filters", "--", str(file.absolute()))
    own_path = find_relative_path(root, file)
    if own_path in tracked and repository.read_blob(start.first_tree, own_path) == file.read_bytes():
        return own_path
    default = "test" if (root / "test").is_dir() and not (root / "tests").is_dir() else "tests"
    prefix = f"{test_path.rpartition('/')[0] or default}/examples/{start.task.slug}/{stem}"
    candidates = (f"{prefix}{f'-{number}' * (number > 1)}{file.suffix}" for number in itertools.count(1))
    path = next(
        name for name in candidates if (tracked[name].id == blob if name in tracked else not (root / name).exists())
    )
    for field in ("start_tree", "first_tree"):
        with repository.open_index(getattr(start, field)) as git:
            git("update-index", "--add", "--cacheinfo", "100644", blob, path)
            setattr(start, field, git("write-tree"))
    return path
