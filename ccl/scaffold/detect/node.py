"""Probes of package.json: dependencies, scripts and workspaces."""

import re
from fnmatch import fnmatchcase
from functools import partial

from ccl.scaffold.detect.directory import Directory, Fact, Probe
from ccl.scaffold.detect.documents import coerce_table, list_strings, read_value
from ccl.scaffold.detect.scripts import CHECKERS, is_chain, list_steps

_MANIFEST = "package.json"


def _probe_dependency(
    directory: Directory, glob: str, fields: tuple[str, ...] = ("dependencies", "devDependencies")
) -> Fact | None:
    names = (
        name
        for field in fields
        for name in coerce_table(read_value(directory, _MANIFEST, field))
        if fnmatchcase(name, glob)
    )
    return next((Fact(f"{directory.format_path(_MANIFEST)} depends on {name}") for name in names), None)


def _read_scripts(directory: Directory) -> dict[str, str]:
    return {
        name: text
        for name, text in coerce_table(read_value(directory, _MANIFEST, "scripts")).items()
        if isinstance(text, str)
    }


def _find_defect(directory: Directory, name: str) -> str | None:
    """Why a script cannot be a gate as it stands."""
    found = list_steps(_read_scripts(directory), name)
    if "test" in name and not any(step.may_test for step in found):
        return "runs no tests"
    if any(step.is_unsuitable for step in found):
        return "never ends, or needs more than this checkout"
    if any(step.rewrites for step in found):
        return "rewrites files"
    if any(step.single_run != step for step in found):
        return "watches files or updates snapshots"
    if "lint" in name:
        for program in CHECKERS.intersection(step.program for step in found):
            # A plugin or preset brings its tool along.
            globs = (f"*{program}*", "*-scripts")
            if not any(_probe_dependency(each, glob) for each in [directory, *directory.parents] for glob in globs):
                return f"needs {program}, which is no dependency"
    return None


def _probe_script(directory: Directory, names: str) -> Fact | None:
    """The first of these scripts that can be a gate as it stands."""
    for name in names.split(","):
        if name in _read_scripts(directory) and not _find_defect(directory, name):
            return Fact(f"{directory.format_path(_MANIFEST)} has a {name} script", name)
    return None


def _probe_flawed_script(directory: Directory, name: str) -> Fact | None:
    defect = name in _read_scripts(directory) and _find_defect(directory, name)
    return Fact(f"the {name} script of {directory.format_path(_MANIFEST)} {defect}") if defect else None


def _probe_mended_script(directory: Directory, name: str) -> Fact | None:
    """A flawed test script as a command that runs once and rewrites nothing."""
    scripts, defect = _read_scripts(directory), _probe_flawed_script(directory, name)
    kept = [step.single_run for step in list_steps(scripts, name) if not step.rewrites]
    if (
        defect
        and is_chain(scripts[name])
        and any(step.may_test for step in kept)
        and not any(step.is_unsuitable for step in kept)
    ):
        return Fact(defect.why, " && ".join(" ".join(step.words) for step in kept))
    return None


def _probe_script_program(directory: Directory, argument: str) -> Fact | None:
    """`SCRIPT:PROGRAM`: the script ends with this program, so added arguments reach it."""
    name, _, program = argument.rpartition(":")
    text = _read_scripts(directory).get(name, "")
    last = list_steps({name: text}, name)[-1:]
    return Fact(f"the {name} script runs {program}") if last and last[0].program == program else None


def _list_members(directory: Directory) -> list[Directory]:
    declared = read_value(directory, _MANIFEST, "workspaces")
    globs = list_strings(coerce_table(declared).get("packages", declared)) + _parse_pnpm_packages(
        directory.read_text("pnpm-workspace.yaml")
    )

    def find_manifests(glob: str) -> list[str]:
        glob = glob.removeprefix("./").strip("/")
        return (
            directory.find_files(f"{glob}/{_MANIFEST}")
            if ".." not in glob and glob.count("{") == glob.count("}")
            else []
        )

    excluded = {file for glob in globs if glob.startswith("!") for file in find_manifests(glob[1:])}
    files = [file for glob in globs if glob.strip("./") for file in find_manifests(glob) if file not in excluded]
    return [directory / file.removesuffix(_MANIFEST) for file in files]


def _parse_pnpm_packages(yaml: str) -> list[str]:
    """The `packages` list, in block or flow style. Nothing else of the file matters, so no YAML parser is loaded."""
    block = re.search(r"^packages:(.*(?:\n(?:[ \t#-].*)?$)*)", yaml, re.MULTILINE)
    items = re.findall(r"""#.*|"([^"]*)"|'([^']*)'|([^\s,\[\]-][^\s,\]]*)""", block[1] if block else "")
    return [glob for item in items if (glob := "".join(item))]


def _probe_workspace_script(directory: Directory, name: str) -> Fact | None:
    """Some members of the workspace have this script, and each can be a gate as it stands."""
    members = [member for member in directory.compute_once(_list_members) if name in _read_scripts(member)]
    is_usable = members and not any(_find_defect(member, name) for member in members)
    return Fact(f"{len(members)} of the workspace's packages have a {name} script", name) if is_usable else None


def _probe_workspace_member(directory: Directory, _: str) -> Fact | None:
    owners = (parent for parent in directory.parents if directory in parent.compute_once(_list_members))
    return next((Fact(f"{owner.format_path(_MANIFEST)} has it in its workspace") for owner in owners), None)


def _probe_workspace_dependency(directory: Directory, glob: str) -> Fact | None:
    return next(
        filter(None, (_probe_dependency(each, glob) for each in [directory, *directory.compute_once(_list_members)])),
        None,
    )


PROBES: dict[str, Probe] = {
    "npm": _probe_dependency,
    "npm-runtime": partial(_probe_dependency, fields=("dependencies",)),
    "npm-workspace": _probe_workspace_dependency,
    "npm-member": _probe_workspace_member,
    "script": _probe_script,
    "script-runs": _probe_script_program,
    "flawed-script": _probe_flawed_script,
    "mended-script": _probe_mended_script,
    "workspace-script": _probe_workspace_script,
}
