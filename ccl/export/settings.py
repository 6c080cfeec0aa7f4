"""An export's settings: those given now, else those given before, else what the repository suggests."""

import hashlib
import re
from pathlib import Path

from ccl import __version__
from ccl.errors import CclError
from ccl.export.render import MARGIN_MINUTES, Settings
from ccl.git import Git
from ccl.project import CONFIG
from ccl.text import format_list

MAX_TASKS = 1000

_DEFAULTS: Settings = {"parallelism": 3, "minutes": 120}
_MAX_GITHUB_MINUTES = 360 - MARGIN_MINUTES
_NAME = (r"[a-z0-9]([a-z0-9-]{0,48}[a-z0-9])?", "up to 50 lower-case letters, digits and dashes")
_FORMATS = {
    "name": _NAME,
    "namespace": _NAME,
    "image": (r"[a-zA-Z0-9][\w.:/@-]*", "an image's name, such as example.com/team/ccl:1"),
    "shared_storage": (r"([a-z0-9][a-z0-9.-]*)?", "a storage class's name"),
    "ref": (r"[^\s~^:?*\[\\-][^\s~^:?*\[\\]*", "the name of a branch or tag"),
    "label": (r"[^{}\x00-\x1f]{1,50}", "up to 50 characters, and no braces"),
}
_URL = re.compile(r"(?P<scheme>[a-z+]+)://(?:[^/]*@)?(?P<host>[^/:]+)(?P<port>:\d+)?/(?P<path>[^?#\s]+)")
_SCP = re.compile(r"(?:[^/]*@)?(?P<host>[^/:]+):/?(?P<path>[^/?#\s][^?#\s]*)")


def resolve_settings(root: Path, kind: str, previous: Settings, given: Settings) -> Settings:
    """Return all settings of an export. A value of None in `given` is not given."""
    given = {key: value for key, value in given.items() if value is not None}
    for key, (pattern, form) in _FORMATS.items():
        if key in given and not re.fullmatch(pattern, given[key], re.ASCII):
            raise CclError(f"--{key.replace('_', '-')} must be {form}, not {given[key]!r}.")
    if kind == "k8s":
        return _resolve_k8s_settings(root, previous, given)
    if kind == "github" and given.get("minutes", 0) > _MAX_GITHUB_MINUTES:
        raise CclError(f"GitHub ends a job after six hours, so --time-limit can be at most {_MAX_GITHUB_MINUTES}.")
    return _DEFAULTS | {"label": "ccl"} | previous | given if kind == "github" else {}


def list_unpushed_notes(root: Path, settings: Settings) -> list[str]:
    """Return a note of the files that a pod needs and that differ on `origin`, as of the last fetch."""
    if "ref" not in settings:
        return []
    paths = [CONFIG, *settings["tasks"]]
    remote = f"refs/remotes/origin/{settings['ref']}"
    git = Git(root, ["--literal-pathspecs"])
    pushed = git.query("ls-tree", "-z", "--name-only", remote, "--", *paths).split("\0")
    edited = git.query("diff", "-z", "--name-only", remote, "--", *paths).split("\0")
    same = set(pushed) - set(edited)
    unpushed = [path for path in paths if path not in same]
    return (
        [f"The pods clone {settings['ref']}. Commit and push there first: {format_list(unpushed, 3)}."]
        if unpushed
        else []
    )


def _resolve_k8s_settings(root: Path, previous: Settings, given: Settings) -> Settings:
    interactive, named = bool(given.get("interactive")), given.get("tasks")
    if interactive and named:
        raise CclError("--interactive makes a pod to work in by hand, which takes no tasks.")
    settings: Settings = _DEFAULTS | {"shared_storage": ""} | previous | given | {"interactive": interactive}
    settings["repository"] = _convert_to_web_url(
        settings.get("repository") or Git(root).query("config", "remote.origin.url")
    )
    settings["ref"] = settings.get("ref") or Git(root).get_branch()
    if not settings["ref"]:
        raise CclError("HEAD is on no branch. Name the one that the pods start from with --ref.")
    words = re.findall("[a-z0-9]+", settings["repository"].removesuffix(".git").rpartition("/")[2].lower()[:40])
    settings.setdefault("namespace", "-".join(["ccl", *words]))
    settings.setdefault("image", f"{settings['namespace']}:{__version__}")
    files = named or [root / task for task in previous.get("tasks") or ["task.md"]]
    settings["tasks"] = [] if interactive else _normalize_task_paths(root, [Path(file) for file in files])
    # A name stands for one list of tasks, so a name that the user chose lasts as long as that list.
    batch = _compute_batch_digest(root, settings)
    settings["name"] = given.get("name") or (previous["name"] if batch == previous.get("batch") else f"tasks-{batch}")
    return dict(sorted((settings | {"batch": batch}).items()))


def _convert_to_web_url(url: str) -> str:
    """The address at which a token opens the repository, without any password that was in it."""
    found = _URL.fullmatch(url) or _SCP.fullmatch(url)
    if not found:
        cause = "The repository's address is not one that a pod can clone" if url else "There is no remote `origin`"
        raise CclError(f"{cause}. Give its https address with --repository.")
    if found.groupdict().get("scheme") in ("http", "https"):
        return found.expand(r"\g<scheme>://\g<host>\g<port>/\g<path>").rstrip("/")
    return found.expand(r"https://\g<host>/\g<path>").rstrip("/")


def _normalize_task_paths(root: Path, files: list[Path]) -> list[str]:
    """Each file once, by its path in the repository."""
    if len(files) > MAX_TASKS:
        raise CclError(f"One Job takes at most {MAX_TASKS} tasks, not {len(files)}. Export them in batches.")
    tasks = []
    for file in files:
        if not file.is_file():
            raise CclError(f"{file} is not a file. Name the task files: `ccl export k8s tasks/*.md`.")
        if not (real := file.resolve()).is_relative_to(root):
            raise CclError(f"{file} is outside the repository, and a pod reads its task from its clone. Move it in.")
        tasks.append(real.relative_to(root).as_posix())
        if re.search(r"[\x00-\x1f\ud800-\udfff]", tasks[-1]):
            raise CclError(f"The name {tasks[-1]!r} is not plain UTF-8 text. Rename the file.")
    return list(dict.fromkeys(tasks))


def _compute_batch_digest(root: Path, settings: Settings) -> str:
    """A digest of the work asked for. The same work keeps its directories on the volume, and is not paid for again."""
    texts = [(task, (root / task).read_bytes().replace(b"\r\n", b"\n")) for task in settings["tasks"]]
    return hashlib.sha256(repr([settings["repository"], settings["ref"], texts]).encode()).hexdigest()[:8]
