"""The live view of a run. It only reads the record and writes to the inbox, so closing it does not end the run."""

from pathlib import Path


def open_view(root: Path, directory: Path | None = None, replay_speed: float | None = None) -> Path | None:
    """Show the run in `directory`, or none, until the user closes the view. Returns the run last shown."""
    from ccl.tui.app import WatchApp

    app = WatchApp(root, directory, replay_speed)
    app.run()
    return app.directory
