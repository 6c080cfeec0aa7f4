"""The errors that end a command or a run."""


class CclError(Exception):
    """Says what happened and what to do next. The CLI prints it and exits 2."""


class RunAborted(Exception):
    """Ends a run, or one of its steps, with `outcome`."""

    def __init__(self, outcome: str, reason: str) -> None:
        super().__init__(reason)
        self.outcome, self.reason = outcome, reason
