"""Finds the option that a name means, in any letter case and with `-`, `_` or `.` between its words."""

from collections.abc import Iterable

from ccl.config.options import ARGUMENTS, OPTIONS, Option


def normalize_name(name: str) -> str:
    """Return the form in which all spellings of `name` are equal."""
    return name.lower().replace("-", "_").replace(".", "_")


ARGUMENT_NAMES = tuple(usage.split()[0].removeprefix("--") for usage in ARGUMENTS)

_OPTIONS_BY_KEY = {option.key: option for option in OPTIONS}
_OPTIONS_BY_KEY |= {f"no_{option.key}": option for option in OPTIONS if option.kind == "switch"}
_OPTIONS_BY_NAME = {normalize_name(key): option for key, option in _OPTIONS_BY_KEY.items()}


def find_option(name: str) -> Option | None:
    """Return the option that `name` means. `no-NAME` means the switch NAME."""
    return _OPTIONS_BY_NAME.get(normalize_name(name))


def is_negated(name: str) -> bool:
    """Return whether `name`, which means an option, has the form `no-NAME`."""
    return normalize_name(name).startswith("no_")


def suggest_key(name: str) -> str:
    """Return the config key that is most similar to `name`."""
    return find_closest_name(name, _OPTIONS_BY_KEY)


def suggest_flag(name: str) -> str:
    """Return the flag that is most similar to `name`."""
    return "--" + find_closest_name(name, [*_OPTIONS_BY_NAME, *ARGUMENT_NAMES]).replace("_", "-")


def find_closest_name(name: str, candidates: Iterable[str]) -> str:
    """Return the one of `candidates` that is most similar to `name`."""
    from difflib import get_close_matches

    spellings = {normalize_name(candidate): candidate for candidate in candidates}
    return spellings[get_close_matches(normalize_name(name[:40]), spellings, n=1, cutoff=0)[0]]
