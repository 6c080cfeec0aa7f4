"""Shares a run's budget among the calls that run side by side."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ccl.errors import RunAborted
from ccl.event_log.state import RunState
from ccl.processes.runner import POLL_SECONDS
from ccl.text import format_usd

MIN_CALL_USD = 0.0001


class Allowance(NamedTuple):
    """The most that a call may cost, if there is a budget. `is_shared`: other calls hold a part of what is left."""

    usd: float | None = None
    is_shared: bool = False


class Budget:
    """`run` is the state of the whole run. The allowances never add up to more than it has left."""

    def __init__(self, run: RunState, check_limits: Callable[[], None]) -> None:
        self._run, self._check_limits = run, check_limits
        self._lock = threading.Lock()
        self._reservations: dict[object, tuple[RunState, float]] = {}  # each with the cost that its step may reach

    def is_exhausted(self, step: RunState) -> bool:
        """Whether what is left pays for no call of `step`."""
        remaining = self._get_owner(step).remaining_usd
        return remaining is not None and remaining < MIN_CALL_USD

    def raise_if_exhausted(self, step: RunState) -> None:
        """End the run if nothing is left, and no running call can turn out cheaper than its estimate."""
        if self.is_exhausted(step) and not self._reservations:
            budget = self._get_owner(step).config.token_budget or 0
            raise RunAborted("budget", f"The budget of {format_usd(budget)} is used up.")

    @contextmanager
    def reserve_share(self, step: RunState, takes_all: bool) -> Iterator[Allowance]:
        """Wait until a call of `step` may start. With `takes_all`, it gets all that is unallocated."""
        key = object()
        while (allowance := self._allocate_share(key, step, takes_all)) is None:
            time.sleep(POLL_SECONDS)
            self._check_limits()
        try:
            yield allowance
        finally:
            with self._lock:
                del self._reservations[key]

    def _get_owner(self, step: RunState) -> RunState:
        """Return the state whose budget pays for `step`: its own, if the run has none."""
        return step if self._run.remaining_usd is None else self._run

    def _allocate_share(self, key: object, step: RunState, takes_all: bool) -> Allowance | None:
        with self._lock:
            self.raise_if_exhausted(step)
            run, allowance = self._run, Allowance(step.remaining_usd)
            if run.wait and run.wait.limit and run.wait.until > time.time():  # another step has met the usage limit
                return None
            if (remaining := run.remaining_usd) is not None:
                free = remaining - sum(max(cap - state.cost_usd, 0) for state, cap in self._reservations.values())
                if free < MIN_CALL_USD:
                    return None
                slot_count = 1 if takes_all or step is run else max(run.config.jobs - len(self._reservations), 1)
                share = max(free / slot_count, MIN_CALL_USD)
                allowance = Allowance(share, is_shared=share < remaining)
            self._reservations[key] = step, step.cost_usd + (allowance.usd or 0)
            return allowance
