"""The files of each kind of export, from its settings."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ccl import jsontext
from ccl.export.toolchains import list_toolchains
from ccl.project import TEMPLATES
from ccl.scaffold.plan import DesiredExport
from ccl.scaffold.render import Files
from ccl.scaffold.wheel import WHEEL_NAME, build_wheel

Settings = dict[str, Any]

DOCKER, K8S, WORKFLOW = "deploy/ccl/docker", "deploy/ccl/k8s", ".github/workflows/ccl.yml"
# The Claude Code that this ccl is tested with, and the release of the SDK that carries it.
CLAUDE = {"version": "2.1.358", "sdk": "0.2.205"}
MARGIN_MINUTES = 30  # minutes that a pod or a runner gets beyond the run's time limit, for cloning and setting up

_TEMPLATE_DIRECTORY = TEMPLATES / "export"
_BASE = "buildpack-deps:bookworm"
_PACKAGES = ("ca-certificates", "git", "jq", "make", "procps", "python3-venv")
# Workflows have their own use for braces.
_JINJA = Environment(
    *("<%", "%>", "<<", ">>", "<#", "#>"),
    loader=FileSystemLoader(_TEMPLATE_DIRECTORY),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_JINJA.filters["quoted"] = lambda text: json.dumps(text, ensure_ascii=False)
_JINJA.globals |= {"claude": CLAUDE, "uid": 10001}


def render_export(root: Path, kind: str, settings: Settings) -> DesiredExport:
    """Return every file of the export `kind`, with the `settings` that they are rendered from."""
    return DesiredExport(settings, _RENDERERS[kind](root, settings))


def _render_docker(root: Path, settings: Settings) -> Files:
    tools = list_toolchains(root)
    values = {
        "tools": tools,
        "base": next((tool.image for tool in tools if tool.image), _BASE),
        "packages": sorted({*_PACKAGES, *(package for tool in tools for package in tool.packages)}),
        "wheel": WHEEL_NAME,
    }
    texts = _render_files(DOCKER, ["docker/Dockerfile", "docker/.dockerignore"], values)
    return texts | {f"{DOCKER}/{WHEEL_NAME}": build_wheel(root)}


def _render_k8s(root: Path, settings: Settings) -> Files:
    manifests = ["kustomization", "namespace", "network", "volume", "records"]
    manifests.append("deployment" if settings["interactive"] else "job")
    names = [*(f"k8s/{name}.yaml" for name in manifests), "k8s/pod.sh", "job.sh"]
    job = {"version": 1} | {key: settings[key] for key in ("repository", "ref", "minutes", "tasks")}
    return (
        _render_files(K8S, names, _add_deadline(settings))
        | {f"{K8S}/job.json": jsontext.dump(job)}
        | _render_attributes(K8S)
    )


def _render_github(root: Path, settings: Settings) -> Files:
    workflow = _render_template("github/ccl.yml", _add_deadline(settings) | {"tools": list_toolchains(root)})
    return {WORKFLOW: workflow, **_render_files(".github/ccl", ["github/step.sh", "job.sh"], {})} | _render_attributes(
        ".github/ccl"
    )


def _add_deadline(settings: Settings) -> Settings:
    return settings | {"deadline": settings["minutes"] + MARGIN_MINUTES}


def _render_attributes(directory: str) -> Files:
    return {f"{directory}/.gitattributes": "*.sh text eol=lf\n"}


def _render_files(directory: str, names: list[str], values: Settings) -> Files:
    return {f"{directory}/{Path(name).name}": _render_template(name, values) for name in names}


def _render_template(name: str, values: Settings) -> str:
    verbatim = _TEMPLATE_DIRECTORY / name
    return verbatim.read_text("utf-8") if verbatim.exists() else _JINJA.get_template(f"{name}.jinja").render(values)


_RENDERERS: dict[str, Callable[[Path, Settings], Files]] = {
    "docker": _render_docker,
    "k8s": _render_k8s,
    "github": _render_github,
}
