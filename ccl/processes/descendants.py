"""Finds and terminates the processes that a child started, wherever they went.

Claude Code runs each command in a session of its own, so a process group does not hold them all. Every child
therefore inherits a marker variable. `python -m ccl.processes.descendants MARKER` terminates those that have it.
"""

import sys
import time
from collections.abc import Set
from contextlib import suppress
from pathlib import Path

import psutil

_GRACE_SECONDS = 0.3
_TIMEOUT_SECONDS = 1.0
_POLL_SECONDS = 0.01


def terminate_descendants(
    marker: str, value: str | None = None, *, ignored_pids: Set[int] = frozenset(), directory: Path | None = None
) -> bool:
    """Terminate the processes whose variable `marker` has `value`, or any value. Returns whether there were any.

    A process that cleared its environment is found by its working `directory`, unless it has a terminal.
    """
    start, terminated = time.monotonic(), set[int]()
    while (elapsed := time.monotonic() - start) < _TIMEOUT_SECONDS:
        found = [pid for pid in set(psutil.pids()) - ignored_pids if _is_descendant(pid, marker, value, directory)]
        if not found:
            break
        for pid in found:
            with suppress(psutil.Error):
                if elapsed > _GRACE_SECONDS:
                    psutil.Process(pid).kill()
                elif pid not in terminated:
                    psutil.Process(pid).terminate()
        terminated.update(found)
        time.sleep(_POLL_SECONDS)
    return bool(terminated)


def _is_descendant(pid: int, marker: str, value: str | None, directory: Path | None) -> bool:
    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        if (actual := process.environ().get(marker)) is not None:
            return value in (None, actual)
        return bool(directory and Path(process.cwd()).is_relative_to(directory) and not process.terminal())
    return False


if __name__ == "__main__":
    terminate_descendants(sys.argv[1])
