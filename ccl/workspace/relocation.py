"""Points installed dependencies and variables at a workspace, so that it runs its own code."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

# A virtualenv names its checkout in path files and script headers. So do pnpm's shims and state, and pre-commit's hook.
_NAMES_CHECKOUT = re.compile(
    r"""(^|/)(
        \.?bin/[^/]+ | [^/]+\.(pth|egg-link) | _+editable_[^/]+\.py | _[^/]+_editable[^/]*\.py | direct_url\.json
        | pyvenv\.cfg | \.modules\.yaml | \.pnpm-workspace-state[^/]*\.json | \.git/hooks/.+
    )$""",
    re.VERBOSE,
)
_TEXT_LIMIT_BYTES = 1 << 20


class Relocator:
    """Replaces each absolute path in `origins` by its value, a path relative to `target`."""

    def __init__(self, origins: Mapping[str, str], target: Path) -> None:
        self._targets = {origin: os.path.normpath(target / path) for origin, path in origins.items()}
        self._siblings = tuple(f"{path}/" for path in origins.values() if path.startswith("../"))
        # A target maps to itself, in case an origin is one of its parents.
        self._targets[str(target)] = str(target)
        alternatives = "|".join(map(re.escape, sorted(self._targets, key=len, reverse=True)))
        self._pattern = re.compile(rf"(?<![\w.-])(?:{alternatives})(?![\w.+@-])")

    def relocate_text(self, text: str) -> str:
        """Return `text` with every origin replaced."""
        return self._pattern.sub(lambda match: self._targets[match[0]], text)

    def relocate_file(self, path: str, source: str, size: int) -> bytes | None:
        """Return the new content of the file `path`, which is read from `source`. None if it stays as it is."""
        if size > _TEXT_LIMIT_BYTES or not _NAMES_CHECKOUT.search(path):
            return None
        text = os.fsdecode(Path(source).read_bytes())
        relocated = text if "\0" in text else self.relocate_text(text)
        return None if relocated == text else os.fsencode(relocated)

    def relocate_link(self, path: str, link: str, origin: str) -> str:
        """Return the new target of the symbolic link `path`. `origin` is the link's own first location."""
        destination = os.path.normpath(os.path.join(os.path.dirname(path), link))
        if destination.startswith("../") and not f"{destination}/".startswith(self._siblings):
            link = os.path.normpath(os.path.join(os.path.dirname(origin), link))
        return self.relocate_text(link)
