"""A scrolling view of many lines, which draws only the visible ones."""

from collections.abc import Iterable, Iterator

from rich.text import Text
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip


class LineView(ScrollView, can_focus=False):
    """Wraps each line under its own indent. With `auto_scroll`, it stays at the end unless the user scrolls up."""

    def __init__(self, id: str, auto_scroll: bool = False) -> None:
        super().__init__(id=id)
        self._auto_scroll = auto_scroll
        self._lines: list[Text] = []
        self._rows: list[Text] = []
        self._width = 0

    @property
    def text(self) -> str:
        """Everything that it holds."""
        return "\n".join(line.plain for line in self._lines)

    def replace_lines(self, lines: Iterable[Text]) -> None:
        """Show these lines instead."""
        self._lines, self._rows = [], []
        self.append_lines(lines)

    def append_lines(self, lines: Iterable[Text]) -> None:
        """Add lines at the end."""
        is_at_end = self.scroll_y >= self.max_scroll_y
        new = [part for line in lines for part in (line.split(allow_blank=True) if "\n" in line.plain else [line])]
        self._lines += new
        if self._width:
            self._rows += (row for line in new for row in self._wrap_line(line))
        self.virtual_size = Size(self._width, len(self._rows))
        if self._auto_scroll and is_at_end:
            self.scroll_end(animate=False, immediate=True, force=True, x_axis=False)
        self.refresh()

    def on_resize(self) -> None:
        width = self.scrollable_content_region.width
        if width and width != self._width:
            self._width = width
            self.replace_lines(self._lines)
        elif self._auto_scroll:
            self.scroll_end(animate=False, x_axis=False)

    def _wrap_line(self, line: Text) -> Iterator[Text]:
        if "\t" in line.plain:
            line = line.copy()
            line.expand_tabs(4)
        if line.cell_len <= self._width:
            yield line
            return
        indent = min(len(line.plain) - len(line.plain.lstrip(" ")), self._width // 3)
        rows = line[indent:].wrap(self.app.console, max(self._width - indent - 2, 2))
        for number, row in enumerate(rows):
            row.pad_left(indent + 2 * bool(number))
            yield row

    def render_line(self, y: int) -> Strip:
        index, style = self.scroll_offset.y + y, self.rich_style
        if index >= len(self._rows):
            return Strip.blank(self.size.width, style)
        row = Text.assemble(self._rows[index])
        return Strip(row.render(self.app.console)).apply_style(style).adjust_cell_length(self.size.width, style)
