"""Probes of Maven and Gradle builds, modules included."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from ccl.scaffold.detect.directory import Directory, Fact
from ccl.scaffold.detect.documents import coerce_table, read_value

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_MAX_MODULES = 60
# A library's examples and integrations do not make it an application of their framework.
_AUXILIARY_NAMES = re.compile(r"(^|[/-])(example|sample|demo|test|starter)")
_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*"|'[^'\n]*')|//.*|/\*(?s:.*?)\*/""")
_PLUGIN = re.compile(r"""\b(?:id|plugin)\s*[(:=]?\s*["']([\w.-]+)["']""")
_DEPENDENCY = re.compile(r"""\b(?:implementation|api|compile|runtimeOnly)\s*\(?\s*["']([\w.-]+:[\w.-]+)""")
_ALIAS = re.compile(r"\b(?:alias|implementation|api)\s*\(?\s*libs\.([\w.]+)")
_SETTING = re.compile(r"\b(\w+) ?[({]|^\s*(\w+)\s*$", re.MULTILINE)


def _probe_usage(directory: Directory, glob: str) -> Fact | None:
    """A plugin's id, `group:artifact` of a parent, plugin or dependency outside the tests, or a setting's name."""
    matches = (
        (name, file) for name, file in directory.compute_once(_read_declarations).items() if fnmatchcase(name, glob)
    )
    return next((Fact(f"{directory.format_path(file)} uses {name}") for name, file in matches), None)


def _read_declarations(directory: Directory) -> dict[str, str]:
    found: dict[str, str] = {}
    poms = directory.find_files("pom.xml")
    for file in poms:  # grows with each pom's modules
        if (pom := directory.parse_file(file, _parse_xml)) is not None:
            found = dict.fromkeys(_list_maven_names(pom), file) | found
            modules = [(module.text or "").strip() for module in pom.iterfind("{*}modules/{*}module")]
            inner = [
                f"{file.removesuffix('pom.xml')}{name}/pom.xml" for name in modules if not _AUXILIARY_NAMES.search(name)
            ]
            poms += inner[: _MAX_MODULES - len(poms)]
    if directory.find_files("{build,settings}.gradle{,.kts}"):
        for file in directory.find_files("**/build.gradle{,.kts}")[:_MAX_MODULES]:
            if not _AUXILIARY_NAMES.search(file):
                found = dict.fromkeys(_list_gradle_names(directory, file), file) | found
    return found


def _parse_xml(text: str) -> "Element":
    from xml.etree.ElementTree import fromstring

    return fromstring(text.lstrip())


def _list_maven_names(pom: "Element") -> Iterator[str]:
    for path in ("{*}parent", "{*}dependencies/{*}dependency", "{*}build/{*}plugins/{*}plugin"):
        for node in pom.iterfind(path):
            group, artifact, scope, optional = (
                node.findtext(f"{{*}}{tag}", "").strip() for tag in ("groupId", "artifactId", "scope", "optional")
            )
            if scope not in ("test", "provided") and optional != "true":
                yield f"{group}:{artifact}"
    for node in pom.iterfind("{*}build//{*}configuration//*"):
        yield node.tag.rpartition("}")[2]
        if node.tag.endswith("style"):
            yield (node.text or "").strip().lower()


def _list_gradle_names(directory: Directory, file: str) -> Iterator[str]:
    """A build script is a program, so this reads its declarations and runs nothing."""
    script = _COMMENT.sub(lambda match: match[1] or "", directory.read_text(file))
    yield from _PLUGIN.findall(script) + _DEPENDENCY.findall(script)
    yield from map("".join, _SETTING.findall(script))
    catalog = directory.compute_once(_read_catalog)
    yield from (catalog[alias] for alias in _ALIAS.findall(script) if alias in catalog)


def _read_catalog(directory: Directory) -> dict[str, str]:
    """The version catalog, by the names that follow `libs.` in a script."""
    found = {}
    for section, prefix, fields in (("plugins", "plugins.", 1), ("libraries", "", 2)):
        for alias, entry in coerce_table(read_value(directory, "gradle/libs.versions.toml", section)).items():
            keys = coerce_table(entry)
            name = keys.get("id") or keys.get("module") or f"{keys.get('group')}:{keys.get('name')}" if keys else entry
            found[prefix + re.sub(r"[-_]", ".", alias)] = ":".join(str(name).split(":")[:fields])
    return found


PROBES = {"jvm": _probe_usage}
