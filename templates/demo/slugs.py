def slugify(title: str) -> str:
    """A title as part of a URL."""
    return title.replace(" ", "-")
