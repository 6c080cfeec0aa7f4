"""Works out where a run starts: its commit, its trees and its branch."""

from pathlib import Path

from ccl.config.arguments import RunArguments
from ccl.config.options import Config
from ccl.errors import CclError
from ccl.event_log.events import Start
from ccl.git import has_operation_in_progress
from ccl.path_lists import find_denied_paths, match_paths, read_path_list
from ccl.text import format_list
from ccl.workspace.branches import find_free_branch, is_default_branch, read_branch
from ccl.workspace.filesystem import read_status
from ccl.workspace.repository import CheckoutStatus, Repository, stage_paths
from ccl.workspace.scaffold import find_blocking_edits, is_below, list_protected_paths
from ccl.workspace.snapshot import LARGE_FILE_BYTES


def locate_start(repository: Repository, script: Path, start: Start, config: Config, arguments: RunArguments) -> None:
    """Check the user's repository, and set the fields of `start` that say where the work begins and goes."""
    check_repository(repository, config)
    status = repository.read_status()
    if config.commit and not config.worktree and status.commit:
        _refuse_edits(find_blocking_edits(repository.root, script, status.dirty_paths, start.task.file))
    start.from_branch, start.checkout_commit = status.branch, status.commit
    start.base = _choose_base(repository, status, arguments)
    if config.worktree and not start.base:
        raise CclError("--worktree needs a commit to start from, and this repository has none.")
    needs_new_branch = config.worktree or arguments.from_ref or is_default_branch(repository, status.branch)
    if config.commit or arguments.branch:
        start.branch = arguments.branch or (
            find_free_branch(repository, start.task.slug) if needs_new_branch else status.branch
        )
    start.target_branch = start.branch if start.branch == status.branch else ""
    start.start_tree = start.first_tree = repository.get_tree(start.base)
    if not config.commit and not config.worktree and start.base == status.commit:
        start.start_tree = start.first_tree = capture_dirty_tree(
            repository, script, start.start_tree, status.dirty_paths
        )
    if arguments.base is not None:
        start.existing, start.start_tree = "unreviewed", find_review_tree(repository, script, start, arguments.base)


def describe_checkout(repository: Repository, start: Start) -> None:
    """Make `start` that of a run which begins at the checkout's commit, has no branch, and accepts any edits."""
    start.from_branch, start.checkout_commit = repository.git.get_branch(), repository.git.resolve_object("HEAD")
    start.base = start.checkout_commit
    start.start_tree = start.first_tree = repository.get_tree(start.base)


def check_repository(repository: Repository, config: Config) -> None:
    """Refuse, before any money is spent, a repository in which the run could not commit."""
    if has_operation_in_progress(repository.git_directory):
        raise CclError("A git merge or rebase is under way. Finish or abort it first.")
    if config.commit and not repository.has_identity:
        raise CclError(
            "git does not know who you are. Set user.name and user.email with `git config`, or use --no-commit."
        )
    if config.commit and repository.signs_commits:
        repository.create_commit(repository.get_tree(""), [], "Test of commit signing")


def capture_dirty_tree(repository: Repository, script: Path, tree: str, dirty_paths: list[str]) -> str:
    """Return `tree` with the user's uncommitted work, apart from secrets, large files and what tools generate."""
    root = repository.root
    generated = "\n".join(read_path_list(root, name) for name in ("caches", "dependencies"))
    untracked = repository.git.list_entries("ls-files", "-z", "--others", "--exclude-standard")
    small = {path for path in untracked if (status := read_status(root / path)) and status.st_size <= LARGE_FILE_BYTES}
    paths = {*dirty_paths, *(small - match_paths(generated, small))}
    protected = list_protected_paths(root, script)
    paths = {path for path in paths - find_denied_paths(root, paths) if not is_below(path, protected)}
    with repository.open_index(tree) as git:
        stage_paths(git, [path for path in paths if not (root / path / ".git").exists()])
        return git("write-tree")


def find_review_tree(repository: Repository, script: Path, start: Start, base: str) -> str:
    """Return the tree that makes the commits since `base` the run's change. It omits secrets and the scaffold."""
    merge_base = repository.git.query("merge-base", "--end-of-options", base, start.base or "HEAD")
    if not merge_base:
        raise CclError(f"--base {base} is not a commit that shares history with HEAD.")
    changed = repository.git.list_changed_paths(merge_base, start.base, "--ignore-submodules")
    protected = list_protected_paths(repository.root, script)
    secrets = match_paths(read_path_list(repository.root, "secrets"), changed)
    if not (paths := [path for path in changed if path not in secrets and not is_below(path, protected)]):
        raise CclError(f"There is no change since {base} to judge.")
    return repository.graft_paths(start.first_tree, merge_base, paths)


def _choose_base(repository: Repository, status: CheckoutStatus, arguments: RunArguments) -> str:
    if (name := arguments.branch) is not None:
        if name.startswith("-") or repository.git.run("check-ref-format", f"refs/heads/{name}").returncode:
            raise CclError(f"{name} is not a valid branch name.")
        if commit := read_branch(repository, name).commit:
            return commit
    if not arguments.from_ref:
        return status.commit
    if commit := repository.git.resolve_object(f"{arguments.from_ref}^{{commit}}"):
        return commit
    raise CclError(f"--from {arguments.from_ref} is not a commit.")


def _refuse_edits(paths: list[str]) -> None:
    if paths:
        names = "".join(f"  {format_list([path])}\n" for path in paths[:20]) + f"  and {len(paths) - 20} more\n" * (
            len(paths) > 20
        )
        raise CclError(
            f"These files have uncommitted changes:\n{names}Commit or stash them, or use --worktree or --no-commit."
        )
