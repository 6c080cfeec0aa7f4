"""`ccl status`."""

from ccl import __version__
from ccl.cli.app import AsJson, command
from ccl.cli.output import build_setup_rows, print_json, print_table


@command("status")
def status(as_json: AsJson = False) -> None:
    """Show how ccl is set up here."""
    from ccl.api.scaffolding import get_status

    found = get_status()
    if as_json:
        print_json(found._asdict())
        return
    version_note = "" if found.scaffold == __version__ else f" (this is {__version__}; see `ccl upgrade`)"
    print_table(
        [
            ("Project", found.root),
            *build_setup_rows(found.stack, found.reasons, found._asdict()),
            ("Rounds", f"at most {found.iterations}"),
            ("Loop", f"{found.loop}, from ccl {found.scaffold}{version_note}"),
        ]
    )
