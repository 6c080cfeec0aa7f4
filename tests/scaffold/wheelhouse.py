"""Packs the installed dependencies of ccl as wheels, so that pip can install ccl without a network."""

import zipfile
from importlib.metadata import distribution

from packaging.requirements import Requirement


def collect_dependencies(name, extras=(), found=None):
    """Return every distribution that `name` requires, directly or not, by its name."""
    found = {} if found is None else found
    for requirement in map(Requirement, distribution(name).requires or []):
        if not requirement.marker or any(requirement.marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            installed = distribution(requirement.name)
            found[installed.name] = installed
            collect_dependencies(requirement.name, requirement.extras, found)
    return found


def build_wheelhouse(directory):
    """Write a wheel of each of ccl's dependencies into `directory`."""
    for name, installed in collect_dependencies("claude-code-loops").items():
        tag = installed.read_text("WHEEL").rpartition("Tag: ")[2].split()[0]
        with zipfile.ZipFile(directory / f"{name.replace('-', '_')}-{installed.version}-{tag}.whl", "w") as wheel:
            for file in installed.files:
                if file.parts[0] != ".." and file.suffix != ".pyc":
                    wheel.write(file.locate(), file.as_posix())
    return directory
