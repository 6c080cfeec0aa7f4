"""`ccl export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ccl.cli.app import AsJson, DryRun, command, group
from ccl.cli.output import print_json, print_plan, print_table

Parallelism = Annotated[int | None, typer.Option(metavar="N", min=1, help="Most tasks at a time. [default: 3]")]
Minutes = Annotated[
    int | None, typer.Option("--time-limit", metavar="MINUTES", min=1, help="Longest one task may work. [default: 120]")
]

_NEXT_STEPS = {
    "docker": ["docker build -t IMAGE {directory}"],
    "k8s": [
        "Build the image {image} (`ccl export docker`) and push it to where the cluster finds it. Then:",
        "kubectl apply -k {directory}",
        "kubectl -n {namespace} create secret generic ccl-claude --from-literal=ANTHROPIC_API_KEY=...",
        "kubectl -n {namespace} create secret generic ccl-git --from-literal=GIT_TOKEN=...",
    ],
    "github": [
        "Commit and push, and let Actions create pull requests (Settings, Actions, General). Then:",
        "gh secret set ANTHROPIC_API_KEY",
        "gh workflow run ccl -f tasks=task.md    # or put the label `{label}` on an issue",
    ],
}


def _declare_option(metavar: str, summary: str) -> Any:
    return typer.Option(metavar=metavar, help=summary)


def _print_exports(as_json: AsJson = False) -> None:
    from ccl.api.scaffolding import list_exports

    exports = list_exports()
    if as_json:
        print_json({kind: {"settings": export.settings, "files": export.paths} for kind, export in exports.items()})
    elif exports:
        print_table([(kind, path) for kind, export in exports.items() for path in export.paths])
    else:
        print("Nothing is exported. Choose one: `ccl export docker`, `ccl export k8s` or `ccl export github`.")


_export = group("export", "Set up runs in Docker, Kubernetes or GitHub Actions.", _print_exports)


@command("docker", _export)
def docker(dry_run: DryRun = False) -> None:
    """Write a Dockerfile with the project's toolchain, Claude Code and ccl."""
    _write_export("docker", dry_run)


@command("k8s", _export)
def k8s(
    tasks: Annotated[
        list[Path] | None, typer.Argument(metavar="TASK", help="Task files. [default: as before, or task.md]")
    ] = None,
    interactive: Annotated[bool, typer.Option("--interactive", help="A Deployment to exec into, not a Job.")] = False,
    image: Annotated[str | None, _declare_option("NAME", "The image built from `ccl export docker`.")] = None,
    parallelism: Parallelism = None,
    minutes: Minutes = None,
    repository: Annotated[str | None, _declare_option("URL", "What the pods clone. [default: origin]")] = None,
    ref: Annotated[str | None, _declare_option("BRANCH", "Where they start. [default: this branch]")] = None,
    namespace: Annotated[str | None, _declare_option("NAME", "[default: ccl- and the repository's name]")] = None,
    name: Annotated[str | None, _declare_option("NAME", "The Job's name. A new one runs the same tasks again.")] = None,
    shared_storage: Annotated[str | None, _declare_option("CLASS", "A ReadWriteMany class, to use many nodes.")] = None,
    dry_run: DryRun = False,
) -> None:
    """Write a kustomization that runs each task in a pod, and pushes its branch.

    Options that you leave out stay as you last gave them.
    """
    source = {"tasks": tasks, "interactive": interactive, "repository": repository, "ref": ref}
    cluster = {"image": image, "namespace": namespace, "name": name, "shared_storage": shared_storage}
    _write_export("k8s", dry_run, parallelism=parallelism, minutes=minutes, **source, **cluster)


@command("github", _export)
def github(
    label: Annotated[
        str | None, _declare_option("NAME", "The label that starts a run on an issue. [default: ccl]")
    ] = None,
    parallelism: Parallelism = None,
    minutes: Minutes = None,
    dry_run: DryRun = False,
) -> None:
    """Write a workflow that runs tasks or an issue, and opens pull requests.

    Options that you leave out stay as you last gave them.
    """
    _write_export("github", dry_run, label=label, parallelism=parallelism, minutes=minutes)


def _write_export(kind: str, dry_run: bool, **settings: Any) -> None:
    from ccl.api import scaffolding

    plan = scaffolding.export(kind, settings=settings, dry_run=dry_run)
    print_plan(plan, dry_run)
    if plan.conflicts:
        raise typer.Exit(1)
    if not plan.changes:
        print("Already exported; nothing to change.")
    elif not dry_run:
        export = plan.lock.exports[kind]
        steps = "\n  ".join(_NEXT_STEPS[kind]).format(directory=Path(export.paths[0]).parent, **export.settings)
        print("\nNext:", steps)
