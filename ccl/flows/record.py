"""What a flow stores in its record beside the events: its request, the names of its steps, and its results."""

import hashlib
import json
import threading
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ccl.changes import read_text
from ccl.errors import CclError
from ccl.event_log.events import Json
from ccl.event_log.records import replace_file
from ccl.flows.chunks import FilePart

_VERSION = 1
_REQUEST_FILE, _RESULTS_FILE, _NAMES_FILE = "order.json", "result.json", "requests.log"


@dataclass(frozen=True)
class FlowRequest:
    """What the user asked for. `roles` is a last layer over the flow's tables, and `model` is that of every role."""

    flow: str
    prompt: str
    vars: Json = field(default_factory=dict)
    roles: dict[str, Json] = field(default_factory=dict)
    model: str | None = None


@dataclass(frozen=True)
class FileSelection:
    """The chunks of `--files`, and the files that are left out, each with the reason."""

    chunks: list[list[FilePart]] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Failure:
    """A call of `agent` that gave no answer; with no agent, a condition that never came true."""

    step: str
    reason: str
    agent: str = ""
    about: str = ""

    def __str__(self) -> str:
        about = f": {self.about[:200]}" if self.about else ""
        return f"{self.step} ({self.agent}{about}) failed. {self.reason}" if self.agent else self.reason


@dataclass(frozen=True)
class FlowResults:
    """Each step's value, and all that the answer does not cover."""

    values: Json = field(default_factory=dict)
    failures: tuple[Failure, ...] = ()
    skipped: dict[str, str] = field(default_factory=dict)


class StepNames:
    """A step is known by its name, so one whose inputs have changed since the last session needs another."""

    def __init__(self, directory: Path) -> None:
        self._path, self._lock = directory / _NAMES_FILE, threading.Lock()
        self._digests: dict[str, list[str]] = {}
        for line in filter(None, (read_text(self._path) or "").splitlines()):
            name, _, digest = line.partition(" ")
            self._digests.setdefault(name, []).append(digest)

    def allocate_name(self, name: str, *inputs: Any) -> str:
        """Return `name` for its first `inputs`, `name-2` for the next that differ, and so on."""
        digest = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:16]
        with self._lock:
            digests = self._digests.setdefault(name, [])
            if digest not in digests:
                digests.append(digest)
                with self._path.open("a") as log:
                    log.write(f"\n{name} {digest}")
            return f"{name}-{digests.index(digest) + 1}" if digests.index(digest) else name


def save_request(directory: Path, request: FlowRequest, files: FileSelection) -> None:
    """Store all that a resume needs."""
    _save_json(directory / _REQUEST_FILE, {"order": asdict(request), "chunks": files.chunks, "skipped": files.skipped})


def read_request(directory: Path) -> tuple[FlowRequest, FileSelection]:
    """Return what `save_request` stored."""
    path = directory / _REQUEST_FILE
    try:
        stored = json.loads(path.read_bytes())
        chunks = [[FilePart(*part) for part in chunk] for chunk in stored["chunks"]]
        return FlowRequest(**stored["order"]), FileSelection(chunks, stored["skipped"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise CclError(f"Cannot resume: {path} is missing or invalid: {error}. Start the flow again.") from error


def save_results(directory: Path, results: FlowResults) -> None:
    """Write `result.json`."""
    _save_json(directory / _RESULTS_FILE, vars(results) | {"failures": list(map(asdict, results.failures))})


def read_results(directory: Path) -> FlowResults:
    """Return what `save_results` stored, which is nothing until a session has ended."""
    if not (text := read_text(directory / _RESULTS_FILE)):
        return FlowResults()
    stored = json.loads(text)
    return FlowResults(stored["values"], tuple(Failure(**failure) for failure in stored["failures"]), stored["skipped"])


def _save_json(path: Path, content: Json) -> None:
    replace_file(path, json.dumps({"version": _VERSION} | content, default=str) + "\n")
