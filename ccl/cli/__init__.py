"""The command line: one thin module a command. Each imports what is slow only when it runs."""

import atexit
import gc
import io
import os
import sys

from ccl.errors import CclError


def main() -> None:
    """Run the CLI. An expected error is one message and exit 2."""
    # Most of a short command's time goes into imports, and collecting during them or at exit finds nothing.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # In a pipe too, a result must come before the note that follows it. A file name need not be valid text.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    try:
        _dispatch_command(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    except (CclError, OSError) as error:
        if os.environ.get("CCL_DEBUG"):
            raise
        print(f"ccl: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        _flush_output()


def _flush_output() -> None:
    """Python would exit with status 120 if it could not flush, as when the reader of a pipe is gone."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _dispatch_command(words: list[str]) -> None:
    """A plain run does not wait for Typer to load. `ccl loop SCRIPT ARGUMENT...` is how `loop.sh` starts the engine."""
    own_flags = {"--plan", "--pr", "--yes", "-y", "--help", "--cwd"}
    is_plain_run = words[:1] == ["run"] and own_flags.isdisjoint(word.partition("=")[0] for word in words)
    if is_plain_run or (words[:1] == ["loop"] and words[1:]):
        from ccl.cli.execution import execute_run, execute_script

        sys.exit(execute_run(words[1:]) if is_plain_run else execute_script(words[1], words[2:]))
    from ccl.cli.app import app

    app(prog_name="ccl")
