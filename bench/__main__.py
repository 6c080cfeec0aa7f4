"""`python -m bench [SECTION...]`."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from bench import api, commands, hooks, loops, plans, scale
from bench.measure import Bench, Broken
from bench.tables import PAGE, hardware, placed

SECTIONS: dict[str, Callable[[Bench], str]] = {
    "bytes": loops.request_bytes,
    "time": loops.wall_time,
    "hooks": hooks.hooks,
    "commands": commands.commands,
    "api": api.api,
    "parallel": plans.parallel,
    "scale": scale.scale,
    "plan": scale.long_plan,
}
USUAL = [name for name in SECTIONS if name != "plan"]


def main() -> int:
    """Print each section's table. A missed target is a result; only a job that breaks makes the status 1."""
    parser = argparse.ArgumentParser(prog="python -m bench", description="Measure ccl against its targets.")
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; by default, all but plan"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="small inputs and one trial, to see that it works")
    mode.add_argument("--write", action="store_true", help=f"also put the tables into docs/{PAGE.name}")
    asked = parser.parse_args()
    if unknown := set(asked.sections) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(sorted(unknown))}; choose from {', '.join(SECTIONS)}")

    def show(name: str, text: str) -> None:
        print(f"## {name}\n\n{text}", flush=True)
        if asked.write:
            PAGE.write_text(placed(PAGE.read_text(), name, text))

    show("hardware", hardware())
    status = 0
    for name in asked.sections or USUAL:
        start = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="ccl-bench-") as directory:
            Path(directory).chmod(0o755)  # one contender may run as another user
            try:
                show(name, SECTIONS[name](Bench(Path(directory), asked.quick)))
            except Broken as error:
                print(f"bench: {name} has no figures, because {error}", file=sys.stderr)
                status = 1
        print(f"bench: {name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main())
