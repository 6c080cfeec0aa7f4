"""The lines of the activity view and of the diff view. Text is never read as markup."""

from collections.abc import Iterator

from rich.text import Text

from ccl.api.watching import ActivityLine, Diff

_ACTIVITY_STYLES = {
    "prose": "italic",
    "reasoning": "italic dim",
    "outcome": "bold",
    "note": "magenta",
    "error": "red",
    "input": "bold magenta",
}
_DIFF_STYLES = {
    "hunk": ("", "cyan"),
    "added": ("+", "green"),
    "removed": ("-", "red"),
    "context": (" ", ""),
    "note": (" ", "dim"),
}


def render_activity_line(line: ActivityLine) -> Text:
    """Return `line` in the style of its kind. The model's own text is indented."""
    if line.kind == "event":
        return Text.from_ansi(line.text) if "\x1b" in line.text else Text(line.text)
    indented = "\n".join(f"  {part}" for part in line.text.split("\n") if part.strip())
    return Text(indented if line.kind in ("prose", "reasoning") else line.text, _ACTIVITY_STYLES.get(line.kind, ""))


def render_diff(diff: Diff) -> Iterator[Text]:
    """Yield a heading for each file, followed by its lines."""
    if not diff.files:
        yield Text(diff.error or "No changes.", "dim")
    for file in diff.files:
        counts = ((f"  +{file.added}", "green"), (f" -{file.removed}", "red"))
        notes = [file.status] * (file.status != "changed") + [f"not shown: {file.omitted}"] * bool(file.omitted)
        yield Text.assemble((file.label, "bold"), *counts, (f"  {', '.join(notes)}", "dim"))
        for line in file.lines:
            sign, color = _DIFF_STYLES[line.kind]
            yield Text(sign + line.text, color)
        if file.lines:
            yield Text()
