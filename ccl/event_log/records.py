"""Finds the records of runs, and reads their state."""

import json
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from ccl.errors import CclError
from ccl.event_log.events import Json
from ccl.event_log.log import EVENTS_FILE, EventReader, is_running
from ccl.event_log.reducer import reduce_events
from ccl.event_log.state import RunState

RUN_ID = r"\d{8}-\d{6}-[0-9a-f]{4}"
SUMMARY_FILE = "summary.json"
REPORT_FILE = "report.md"


def allocate_run_directory(log_directory: Path, record: str | None = None) -> tuple[str, Path]:
    """Return the id and the directory of a new run. `record` is the value of `--record`."""
    run_id = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(2).hex()}"
    directory = Path(record or log_directory / run_id).absolute()
    return directory.name if re.fullmatch(RUN_ID, directory.name) else run_id, directory


def get_record_size(directory: Path) -> int:
    """Return the size of the event log in `directory`, or 0 if there is none."""
    path = directory / EVENTS_FILE
    return path.stat().st_size if path.exists() else 0


def list_run_directories(log_directory: Path) -> list[Path]:
    """Return the records in `log_directory`, newest first."""
    directories = (path.parent for path in log_directory.glob(f"*/{EVENTS_FILE}") if path.stat().st_size)
    return sorted(directories, key=_get_start_order, reverse=True)


def list_running_runs(log_directory: Path) -> list[Path]:
    """Return the records in `log_directory` whose run is running, newest first."""
    return [directory for directory in list_run_directories(log_directory) if is_running(directory)]


def find_run(log_directory: Path, run_id: str | None = None, kind: str | None = None) -> Path:
    """Return the record of the latest run whose id starts with `run_id`, and that is of this `kind`."""
    for directory in list_run_directories(log_directory):
        if directory.name.startswith(run_id or "") and (not kind or read_state(directory).kind == kind):
            return directory
    raise build_no_run_error(log_directory, run_id, kind)


def build_no_run_error(log_directory: Path, run_id: str | None, kind: str | None = None) -> CclError:
    """Return the error of a search that found nothing."""
    advice = "`ccl history` lists the runs." if run_id or kind else "Start one with `ccl run task.md`."
    return CclError(f"There is no {kind or 'run'}{f' {run_id}' if run_id else ''} in {log_directory}. {advice}")


def read_state(directory: Path) -> RunState:
    """Return the state of the run in `directory`, as of its last event."""
    try:
        state = reduce_events(EventReader(directory).read_events())
    except (LookupError, TypeError, ValueError) as error:
        raise CclError(f"{directory / EVENTS_FILE} is damaged: its events are out of order.") from error
    if not state.id:
        raise CclError(f"{directory / EVENTS_FILE} is damaged: it has no start event.")
    return state


def read_saved_summary(directory: str | Path) -> Json | None:
    """Return `summary.json`, if the run has ended and the file is from its last event. This reads no other event."""
    with (
        suppress(OSError, ValueError, KeyError, TypeError),
        open(f"{directory}/{SUMMARY_FILE}", "rb", 0) as file,  # noqa: PTH123
        open(f"{directory}/{EVENTS_FILE}", "rb", 0) as log,  # noqa: PTH123
    ):
        summary: Json = json.loads(file.read())
        log.seek(-40, os.SEEK_END)
        if summary["outcome"] and float(log.read().rpartition(b'"time":')[2].strip(b"}\n")) == summary["updated"]:
            return summary
    return None


def get_status(directory: Path, outcome: str | None) -> str:
    """Return `outcome`. A run that has none is `running`, or `interrupted` if its process is gone."""
    return outcome or ("running" if is_running(directory) else "interrupted")


def replace_file(path: Path, text: str) -> None:
    """Write one of a record's files atomically."""
    temporary = path.with_suffix(".tmp")
    temporary.write_text(text, "utf-8", "backslashreplace")
    temporary.replace(path)


def _get_start_order(directory: Path) -> tuple[str, int]:
    """An id gives the second. The time of the file that is written first settles a tie."""
    first_file = directory / ".gitignore"
    return directory.name[:15], first_file.stat().st_mtime_ns if first_file.exists() else 0
