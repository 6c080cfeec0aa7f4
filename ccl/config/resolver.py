"""Merges the layers. The last wins: defaults, the stack, the user's file, the project's, `CCL_*` variables, flags."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ccl.config.layers import Entry, read_environment_entries, read_file_entries
from ccl.config.migrations import get_removal_notice
from ccl.config.names import find_option, normalize_name, suggest_flag
from ccl.config.options import OPTIONS, Config
from ccl.errors import CclError

_DEFAULTS = {option.key: option.default for option in OPTIONS}


class Setting(NamedTuple):
    """A flag or an API keyword as given, not yet validated. None switches a limit or a command off."""

    name: str
    value: Any


class RecordedConfig(NamedTuple):
    """The `values` of a run to resume, and its `ResolvedConfig.file_values`, which a 0.1 record lacks."""

    values: dict[str, Any]
    file_values: dict[str, Any] | None = None


class ResolvedConfig(NamedTuple):
    """The options in effect, the layer that set each key, and the values that the config files alone give."""

    config: Config
    sources: dict[str, str]
    file_values: dict[str, Any]


@dataclass
class _MergedLayers:
    values: dict[str, Any] = field(default_factory=_DEFAULTS.copy)
    sources: dict[str, str] = field(default_factory=lambda: dict.fromkeys(_DEFAULTS, "default"))

    def apply_entries(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            option, value = entry.get_option(), entry.validate_value()
            if option.kind == "additions":
                value = [item for item in self.values[option.key] if item not in value] + value
            self.values[option.key], self.sources[option.key] = value, entry.source

    def apply_record(self, recorded: RecordedConfig) -> None:
        """Replace the values of the config files by the recorded ones, except where a file was edited since."""
        if recorded.file_values is None:
            edited_keys = set() if self.sources["setup"] == "default" else {"setup"}
        else:
            previous = _DEFAULTS | recorded.file_values
            edited_keys = {key for key, value in self.values.items() if value != previous[key]}
        for key in _DEFAULTS.keys() - edited_keys:
            self.values[key] = recorded.values.get(key, _DEFAULTS[key])
            self.sources[key] = "run" if key in recorded.values else "default"


def resolve_config(root: Path, flags: Sequence[Setting] = (), recorded: RecordedConfig | None = None) -> ResolvedConfig:
    """Resolve the options of the project in `root`. On a resume, `recorded` replaces the layers below `flags`."""
    merged = _MergedLayers()
    merged.apply_entries(read_file_entries(root))
    file_values = merged.values.copy()
    if recorded is None:
        merged.apply_entries(read_environment_entries())
    else:
        merged.apply_record(recorded)
    merged.apply_entries(_convert_flag(setting) for flag in flags for setting in _expand_gates(flag))
    return ResolvedConfig(Config.from_record(merged.values), merged.sources, file_values)


def list_settings(options: Mapping[str, Any]) -> list[Setting]:
    """Return API keywords or a flow's options as flags: `token_budget=2` is `--token-budget 2`."""
    return [
        setting for key, value in options.items() for setting in _expand_gates(Setting(key.replace("_", "-"), value))
    ]


def format_resolved_config(resolved: ResolvedConfig) -> str:
    """Return the table of `--dry-run`: each key with its value and source."""
    return "\n".join(
        f"{key:25} {json.dumps(value, ensure_ascii=False, separators=(',', ':')):23} ({resolved.sources[key]})"
        for key, value in resolved.config.to_record().items()
    )


def get_log_directory(root: Path, config: Config | None = None) -> Path:
    """Return the directory of the run records. Without `config`, only `log_dir` is validated."""
    log_dir = config.log_dir if config else Config.log_dir
    if config is None:
        for entry in (*read_file_entries(root), *read_environment_entries()):
            if normalize_name(entry.name) == "log_dir":
                log_dir = entry.validate_value()
    return root / Path(log_dir).expanduser()


def _expand_gates(setting: Setting) -> list[Setting]:
    if setting.name == "gates" and isinstance(setting.value, Mapping):
        return [Setting(f"gates-{gate}", command) for gate, command in setting.value.items()]
    return [setting]


def _convert_flag(setting: Setting) -> Entry:
    if not find_option(setting.name) and not get_removal_notice(setting.name):
        raise CclError(f"unknown option --{setting.name}. Did you mean {suggest_flag(setting.name)}?")
    return Entry(setting.name, _convert_to_json(setting.value), "flag", f"--{setting.name}")


def _convert_to_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _convert_to_json(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_to_json(item) for item in value]
    return os.fsdecode(value) if isinstance(value, os.PathLike) else value
