"""ccl's section, between two comment lines, of a file that is the user's."""

import re

from ccl.errors import CclError
from ccl.scaffold.lock import Section


class Document:
    """A file's text (None for no file), split around the section."""

    def __init__(self, path: str, text: str | None) -> None:
        comment = "# ccl:{}" if path.endswith((".gitignore", ".gitattributes")) else "<!-- ccl:{} -->"
        self._begin, self._end = comment.format("begin"), comment.format("end")
        self._text = text or ""
        self._exists = text is not None
        begins, ends = self._find_marker_lines(self._begin), self._find_marker_lines(self._end)
        self._newline = "\r\n" if "\r\n" in (begins[0][0] if begins else self._text) else "\n"
        self._markers = (begins[0], ends[0]) if len(begins) == len(ends) == 1 else None
        if (begins or ends) and not (self._markers and begins[0].start() < ends[0].start()):
            raise CclError(
                f"{path} should have one line `{self._begin}` and, after it, one line `{self._end}`.\n"
                "Put them right, or delete them, and try again. Nothing was changed."
            )

    @property
    def body(self) -> str | None:
        """The text between the markers, if they are there."""
        return self._text[self._markers[0].end() : self._markers[1].start()] if self._markers else None

    def append_section(self, body: str, seed: str) -> tuple[str, Section]:
        """Return the file with a section at its end, and the record that undoes this. A new file starts with `seed`."""
        text = self._text if self._exists else seed
        gap = "" if not text or text.endswith(("\n\n", "\n\r\n")) else "\n" if text.endswith("\n") else "\n\n"
        block = f"{gap}{self._begin}\n{body}{self._end}\n"
        return text + self._convert_newlines(block), Section(body, gap, None if self._exists else seed)

    def replace_section(self, body: str) -> str:
        """Return the file with another text between the markers."""
        assert self._markers
        return (
            self._text[: self._markers[0].end()] + self._convert_newlines(body) + self._text[self._markers[1].start() :]
        )

    def remove_section(self, record: Section) -> str | None:
        """Return the file without the section; None where nothing else was ever in it."""
        assert self._markers
        before, after = self._text[: self._markers[0].start()], self._text[self._markers[1].end() :]
        rest = before + after if after else before.removesuffix(self._convert_newlines(record.gap))
        return None if rest.replace("\r\n", "\n") == record.seed else rest

    def _find_marker_lines(self, marker: str) -> list[re.Match[str]]:
        return list(re.finditer(rf"(?:^|(?<=\ufeff)){marker}[ \t\r]*$\n?", self._text, re.MULTILINE))

    def _convert_newlines(self, text: str) -> str:
        return text.replace("\n", self._newline)
