"""Takes a task's work from the coder's checkout into the record, and from there onto the run's branch."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from ccl.event_log.events import Commit, Kept, Phase, Work
from ccl.event_log.recorder import Recorder
from ccl.project import format_path
from ccl.verification.excerpt import compute_failure_signature
from ccl.verification.gates import GateRunner
from ccl.workspace.branches import delete_branch, publish_commit
from ccl.workspace.commits import CheckedCommit, format_commit_message, run_commit_hooks, save_checkpoint
from ccl.workspace.filesystem import write_file
from ccl.workspace.reconciliation import follow_branch
from ccl.workspace.workspace import Workspace

_LIST_LIMIT = 200


class WorkTracker:
    """`artifacts` are the untracked files that the gates make, and so the coder's own test runs too."""

    def __init__(self, recorder: Recorder, workspace: Workspace, gates: GateRunner) -> None:
        self._recorder, self._state, self._workspace, self._gates = recorder, recorder.state, workspace, gates
        self._repository = workspace.repository
        self.artifacts: set[str] = set()

    def reconcile_work(self) -> None:
        """After a resume, take in what a crash kept out of the record, and what a person has changed or committed."""
        state, workspace = self._state, self._workspace
        if not state.resumed_from:
            return
        if workspace.is_populated and state.resumed_from != "undo":
            self._capture_work(is_external=state.resumed_from != "crash")
        follow_branch(self._repository, self._recorder)
        if workspace.is_populated:
            workspace.coder.update_files(state.tree)

    @contextmanager
    def track_coder(self) -> Iterator[None]:
        """Prepare the coder's checkout, and afterwards record its work, also if the call was cut short."""
        state, workspace = self._state, self._workspace
        if not workspace.is_populated:
            workspace.populate_coder(state.tree)
        workspace.prepare_coder(state.head, state.branch)
        try:
            yield
        finally:
            self._capture_work()
            self._keep_copies(workspace.list_scaffold_edits(), "edited during the run, to no effect")
            self._keep_copies(
                workspace.list_untracked_edits(state.left_out), "an untracked file of yours, as the coder changed it"
            )

    def commit_work(self) -> None:
        """Commit the current round's work."""
        coder = self._state.rounds[-1].coder
        subject, body = (coder.subject, coder.summary) if coder else (None, "")
        self._commit_tree(subject or self._state.task.title, body)

    def commit_regenerated(self, tree: str) -> None:
        """Commit `tree`, which holds files that the gates regenerated."""
        self._adopt_tree(tree)
        self._commit_tree("Regenerate files", "The build made these from the change.")

    def save_unfinished(self) -> None:
        """Put work that no commit holds on the run's branch."""
        save_checkpoint(self._repository, self._recorder)

    def has_changed_manifests(self, tree: str) -> bool:
        """Whether `tree` may declare other dependencies than the start did."""
        paths = self._repository.git.list_changed_paths(self._state.start_tree, tree)
        return bool(self._workspace.scaffold.match_list("manifests", paths))

    def _capture_work(self, is_external: bool = False) -> None:
        state, workspace = self._state, self._workspace
        tree, left_out = workspace.capture_work(self.artifacts, state.rounds[-1].written if state.rounds else ())
        installs = (
            not state.dependencies_changed
            and self.has_changed_manifests(tree)
            and workspace.has_installed_dependencies()
        )
        work = Work(
            tree=tree, head=state.head, left_out=left_out[:_LIST_LIMIT], dependencies=installs, external=is_external
        )
        self._recorder.record_event(work)

    def _keep_copies(self, contents: Mapping[str, bytes | None], why: str) -> None:
        """The suffix keeps test runners and linters from finding the copy."""
        for path, content in contents.items():
            copy = f"kept/{path}.kept"
            write_file(self._recorder.directory, copy, content or b"")
            shown = format_path(self._repository.root, self._recorder.directory / copy)
            self._recorder.record_event(Kept(path=path, why=why, copy=shown))

    def _adopt_tree(self, tree: str) -> None:
        if self._workspace.is_populated:
            self._workspace.coder.update_files(tree)
        self._recorder.record_event(Work(tree=tree, head=self._state.head, left_out=self._state.left_out))

    def _commit_tree(self, subject: str, body: str) -> None:
        state, repository = self._state, self._repository
        self._recorder.record_event(Phase(name="commit"))
        head, checked = state.head, CheckedCommit(state.tree, "")
        head_tree = repository.get_tree(head) if state.config.commit else state.tree
        if state.tree != head_tree:
            message = format_commit_message(subject, body, state.id)
            checked = run_commit_hooks(self._workspace, state, message, self._gates.run_hook)
        if checked.tree != state.tree:
            self._adopt_tree(checked.tree)
        if not checked.rejection and checked.message and checked.tree != head_tree:
            head = repository.create_commit(checked.tree, [head], checked.message)
        if not checked.rejection and state.config.commit:
            self._publish_head(head)
        commit = Commit(
            ok=not checked.rejection, tree=state.tree, head=head, made=head != state.head, output=checked.rejection
        )
        commit.files = repository.git.list_changed_paths(state.start_tree, state.tree)[:_LIST_LIMIT]
        commit.signature = checked.rejection and compute_failure_signature(checked.rejection)
        self._recorder.record_event(commit)

    def _publish_head(self, head: str) -> None:
        """Make `head` the tip of the run's branch, in place of any checkpoint. With no commit, there is no branch."""
        state = self._state
        if head != state.head or (head != state.base and state.checkpoint):
            publish_commit(self._repository, self._recorder, head)
        elif state.checkpoint:
            delete_branch(self._repository, state.branch, state.checkpoint)
