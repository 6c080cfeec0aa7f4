"""The interface of a result format. Each format's module exports its subclass of `Adapter` as `ADAPTER`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ccl.verification.inventory import Result

WHOLE_FILE = "(the whole file)"


class Runner(NamedTuple):
    """A runner ran and names its tests, so the absence of a result means that no test ran."""

    name: str


class Interference(NamedTuple):
    """Code in the test process tampered with the runner or with assertions."""

    description: str


Record = Result | Runner | Interference


@dataclass(frozen=True)
class Adapter(ABC):
    """Handles one format for one run of a test command in `root`."""

    results_directory: Path
    root: Path

    def request_results(self, environment: Mapping[str, str]) -> dict[str, str]:
        """Prepare the run, and return the variables to override in `environment`."""
        return {}

    @abstractmethod
    def read_results(self, log: Path) -> Iterator[Record]:
        """Yield what this format's runner reported, or nothing if it did not run."""
