"""Points editable installs of the user's checkout, CCL_ORIGIN, at the workspace's, CCL_CHECKOUT.

A conda, pyenv or user site is not copied, so its path files cannot be rewritten. Python imports this module after it
has read them. It runs in the project's interpreter, which may be old.
"""

# ruff: noqa: PTH117, PTH120 - importing pathlib would slow down every start of the interpreter
import os
import sys

ORIGIN, CHECKOUT = os.environ.get("CCL_ORIGIN"), os.environ.get("CCL_CHECKOUT")


def is_below(path, directory):
    return (path + os.sep).startswith(directory + os.sep)


def relocate_path(path):
    """Return the workspace's version of `path`. An interpreter inside the user's checkout keeps its own libraries."""
    real_path, prefix = os.path.realpath(path), os.path.realpath(sys.prefix)
    is_library = is_below(prefix, ORIGIN) and is_below(real_path, prefix)
    if is_library or not os.path.isabs(path) or not is_below(real_path, ORIGIN) or is_below(real_path, CHECKOUT):
        return path
    return CHECKOUT + real_path[len(ORIGIN) :]


def list_finder_tables():
    """Yield the paths by module name that the import hooks of setuptools and of `editables` (Hatch, PDM) hold."""
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            yield getattr(module, "MAPPING", {})
            yield getattr(module, "NAMESPACES", {})
        elif name == "editables.redirector":
            yield getattr(module.RedirectingFinder, "_redirections", {})


if ORIGIN and CHECKOUT:
    sys.path[:] = map(relocate_path, sys.path)
    for table in list_finder_tables():
        for key, value in table.items():
            table[key] = list(map(relocate_path, value)) if isinstance(value, list) else relocate_path(value)

# Import the sitecustomize that this one hides. If there is none, `site` ignores the ImportError.
sys.path.remove(os.path.dirname(__file__))
del sys.modules[__name__]
__import__(__name__)
