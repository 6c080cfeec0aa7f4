"""Options that earlier releases had. A config file or a variable that still sets one does not stop a run."""

from ccl import jsontext
from ccl.config.names import normalize_name

_REMOVED_OPTIONS = {"start_ahead": "was removed in ccl 0.2: claude now starts when it is called"}


def get_removal_notice(name: str) -> str | None:
    """Return what became of the option `name`, if it was removed."""
    return _REMOVED_OPTIONS.get(normalize_name(name).removeprefix("no_"))


def migrate_config_text(text: str) -> str:
    """Return the config file `text` without removed options. Other bytes stay, as does text that is no JSON object."""
    try:
        document = jsontext.parse(text)
    except ValueError:
        return text
    key = next(filter(get_removal_notice, document), None) if isinstance(document, dict) else None
    return text if key is None else migrate_config_text(jsontext.remove(text, [key]))
