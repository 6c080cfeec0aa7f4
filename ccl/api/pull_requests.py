"""Pull requests for runs."""

from ccl.github.pull_request import check_pull_request, open_pull_request

__all__ = ["check_pull_request", "open_pull_request"]
