"""ccl's own files: whole, runnable, current, and in every clone."""

from collections.abc import Iterator
from pathlib import Path

from ccl import __version__
from ccl.changes import read_text
from ccl.doctor.check import Check, convert_error, summarize_problems
from ccl.doctor.machine import run_query
from ccl.errors import CclError
from ccl.export.render import render_export
from ccl.project import LOCK
from ccl.scaffold.clones import find_clone_problems
from ccl.scaffold.lifecycle import plan_upgrade
from ccl.scaffold.lock import Lock
from ccl.scaffold.merge import compute_digest
from ccl.scaffold.plan import CONFLICT_SUFFIX
from ccl.scaffold.wheel import WHEEL_PATH
from ccl.text import format_list


def check_scaffold(root: Path, lock: Lock) -> Iterator[Check]:
    """Check the files that the lock records."""
    yield from summarize_problems("scaffold", f"up to date with ccl {__version__}", _check_version(root, lock))
    yield from summarize_problems(
        "scripts", f"{lock.loop_script} and the hooks are complete", _check_scripts(root, lock)
    )
    causes = (Check("clones", "fail", cause, fix) for cause, fix in find_clone_problems(root, lock))
    yield from summarize_problems("clones", "git ignores none of ccl's files", causes)


def _check_version(root: Path, lock: Lock) -> Iterator[Check]:
    for path in (*lock.files, *lock.sections):
        if (root / (path + CONFLICT_SUFFIX)).exists():
            fix = f"Resolve {path}{CONFLICT_SUFFIX} and move it over the file, or delete it."
            yield Check("scaffold", "fail", f"The upgrade of {path} is not finished.", fix)
    if lock.is_outdated:
        detail = f"The scaffold is outdated: it is from ccl {lock.ccl}, and this is {__version__}."
        yield Check("scaffold", "fail", detail, "Run `ccl upgrade`.")
        return
    try:
        outdated = [change.path for change in plan_upgrade(root, render_export).changes if change.path != LOCK]
    except CclError as error:
        yield convert_error("scaffold", error, "Then run `ccl upgrade`.")
        return
    if outdated:
        detail = f"Outdated, since ccl or the project has changed: {format_list(outdated, 3)}."
        yield Check("scaffold", "warn", detail, "Run `ccl upgrade`; with --dry-run it shows the changes.")


def _check_scripts(root: Path, lock: Lock) -> Iterator[Check]:
    needed = (path for path in lock.paths if path.startswith((".claude/ccl/", f"{lock.scripts}/")))
    texts = {path: read_text(root / path) for path in needed if not Path(path).name.startswith(".")}
    if missing := [path for path, text in texts.items() if text is None]:
        yield Check(
            "scripts",
            "fail",
            f"Missing: {format_list(missing, 3)}.",
            "Run `ccl init`, which puts back what is missing.",
        )
    fix = "Correct it, or delete it and run `ccl init`."
    for path, text in texts.items():
        if path == WHEEL_PATH and text is not None and compute_digest(text) != lock.digests[path]:
            detail = f"{path} does not match its digest in {LOCK}, so a clone may fail to install it."
            yield Check("scripts", "fail", detail, "Delete it and run `ccl init`.")
        if text is None or text == lock.files.get(path) or not path.endswith(".sh"):
            continue
        if "\r\n" in text:
            yield Check("scripts", "fail", f"{path} has CRLF line endings, which bash cannot run.", fix)
        elif (syntax := run_query(root, "bash", "-n", path)).returncode:
            yield Check("scripts", "fail", syntax.stderr.partition("\n")[0], fix)
