"""The options and their layers, and the text of tasks and plans."""
