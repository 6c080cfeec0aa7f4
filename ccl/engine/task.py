"""The steps of one task. Each is idempotent: what the record has of it is not done again, so a resume replays them."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import mkdtemp

from ccl.agents.prompts import render_prompt
from ccl.engine import policy
from ccl.engine.roles import Roles
from ccl.engine.session import Session
from ccl.engine.work import WorkTracker
from ccl.errors import RunAborted
from ccl.event_log import inbox
from ccl.event_log.events import Location, Phase, RoundStart
from ccl.event_log.recorder import Recorder
from ccl.verification.baseline import BaselineCache, BaselineFacts, load_baseline, run_baseline, run_setup
from ccl.verification.gates import GateRunner
from ccl.verification.proof import FilesRegenerated, Verifier

_REVIEW_ATTEMPTS = 3


class RateLimited(Exception):
    """A step met a usage limit, and can be repeated after the reset."""


class TaskRun:
    """The task that `recorder` records: the whole run of `session`, or one of its steps."""

    def __init__(self, session: Session, recorder: Recorder, baselines: BaselineCache) -> None:
        self.session, self.recorder, self.state, self._baselines = session, recorder, recorder.state, baselines
        self.pool = session.storage.open_pool()
        self.workspace = self.pool.acquire_workspace(self.state.workspace)
        directory = Path(mkdtemp(dir=session.temporary_directory))
        self._gates = GateRunner(self.workspace, recorder, session.processes, directory)
        self._roles = Roles(session, recorder, self.workspace, directory)
        self.work = WorkTracker(recorder, self.workspace, self._gates)
        self._baseline = BaselineFacts()
        self._built_tree = ""  # the tree that the gates' checkout holds, built, with nothing substituted
        self.replays_round = bool(self.state.rounds)

    def prepare_workspace(self) -> None:
        """Take in what happened since the last session, and make sure that there is a baseline."""
        state, workspace = self.state, self.workspace
        if state.workspace != str(workspace.coder.path):
            workspace.release_task()
            self.recorder.record_event(Location(workspace=str(workspace.coder.path)))
        baseline = state.baseline and load_baseline(self.recorder.directory, state.baseline.checksum)
        self.work.artifacts = set(baseline.artifacts if baseline else ())
        self.work.reconcile_work()
        if not baseline:
            self.session.check_limits(self.recorder)
            self.recorder.record_event(Phase(name="baseline"))
        needs_setup = state.config.worktree or self._has_installed_dependencies()
        if state.config.setup and needs_setup and not (baseline and (workspace.has_setup or workspace.is_populated)):
            run_setup(self._gates, state.tree if baseline else state.start_tree)
        if not baseline:  # before the coder's copy starts, which would halve the speed of this one
            self._gates.start_trial("baseline", state.start_tree)
        with ThreadPoolExecutor(1) as background:
            preparation = background.submit(self._prepare_first_call)
            self._baseline = baseline or run_baseline(self._gates, self._baselines)
        preparation.result()
        self.work.artifacts = set(self._baseline.artifacts)

    def decide_next(self) -> policy.RunResult | policy.NextRound:
        """Return what the evidence so far supports."""
        self._read_inbox()
        self._check_integrity()
        can_pay = not self.session.budget.is_exhausted(self.state) and not self.session.state.stopping
        return policy.decide_next(self.state, can_pay)

    def start_round(self) -> bool:
        """Start the next round, or after a resume enter the current one again. Returns false if none is due."""
        if self.replays_round:
            self.replays_round = False
            return True
        if isinstance(decision := self.decide_next(), policy.RunResult):
            return False
        self.session.check_limits(self.recorder)
        if self.state.rounds or self.state.existing in (None, "unfinished"):  # else its change exists, and is free
            self.session.budget.raise_if_exhausted(self.state)
        self.recorder.record_event(RoundStart(escalated=decision.escalated))
        return True

    def run_coder(self) -> bool:
        """Call the coder, and commit its work."""
        if not (current := self.state.last_round):
            return False
        if not current.coder:
            self._enter_phase("code")
            with self.work.track_coder():
                if not self._roles.call_coder():
                    raise RateLimited
        if not current.commit:
            self._built_tree = ""
            self.work.commit_work()
        self._read_inbox()
        return policy.is_ready_for_gates(self.state)

    def run_gates(self) -> bool:
        """Judge the commit. Files that the gates regenerate are committed, and the new commit is judged."""
        regenerated: set[str] = set()
        self._read_inbox()
        while policy.is_ready_for_gates(self.state) and not self.state.rounds[-1].proof:
            self._enter_phase("gates")
            try:
                proof = self._create_verifier(regenerated).judge_tree(self._baselines)
            except FilesRegenerated as error:
                regenerated.update(error.paths)
                self.work.commit_regenerated(error.tree)
            else:
                self._check_integrity(includes_snapshot=True)
                self._built_tree = proof.tree if proof.passed and self._gates.trial == "gates" else ""
                self.recorder.record_event(proof)
        return policy.is_ready_for_review(self.state)

    def run_added_gate(self, name: str, command: str) -> bool:
        """Run a gate that `loop.sh` adds, on the built commit."""
        if not policy.is_ready_for_gates(self.state):
            return False
        for gate in self.state.rounds[-1].gates:
            if (gate.trial, gate.name, gate.command) == ("script", name, command):
                return gate.ok
        self._enter_phase("gates")
        if self._built_tree != self.state.tree and not self._create_verifier(set()).start_trial("script"):
            return False
        self._built_tree, self._gates.trial = self.state.tree, "script"
        self._check_integrity(includes_snapshot=True)
        return self._gates.run_gate(name, command)

    def run_reviewer(self, agent: str = "") -> bool:
        """Have the configured reviewer, or the further one `agent`, judge the commit."""
        state = self.state
        self._read_inbox()
        if not policy.is_ready_for_review(state):
            return False
        if not state.config.review or state.reviewed_tree == state.tree:
            return True
        while not ((review := state.reviews.get(agent)) and review.tree == state.tree):
            if state.rounds[-1].unanswered_count >= _REVIEW_ATTEMPTS:
                cause = state.last_call.termination if state.last_call else ""
                raise RunAborted("error", f"The reviewer gave no verdict in three tries ({cause}).")
            self._call_judge("reviewer", "review", agent)
        return review.passed

    def run_supervisor(self) -> bool:
        """Ask for advice, if the run is stalling."""
        decision = self.decide_next()
        if isinstance(decision, policy.NextRound) and decision.needs_advice:
            self._call_judge("supervisor", "supervise")
        return True

    def _prepare_first_call(self) -> None:
        """This runs beside the baseline gates, in time that would else be spent waiting."""
        if self.state.existing in (None, "unfinished") and not self.workspace.is_populated:
            self.workspace.populate_coder(self.state.tree)
        render_prompt(self.workspace.scaffold.directory, "coder")

    def _call_judge(self, role: str, phase: str, agent: str = "") -> None:
        self._enter_phase(phase)
        self._built_tree = ""
        if not self._roles.call_judge(role, agent):
            raise RateLimited

    def _enter_phase(self, name: str) -> None:
        self.session.check_limits(self.recorder)
        self._check_integrity()
        if name == "gates" or self.state.phase != name:
            self.recorder.record_event(Phase(name=name))

    def _create_verifier(self, regenerated: set[str]) -> Verifier:
        installs = self._has_installed_dependencies() and self.work.has_changed_manifests(self.state.tree)
        return Verifier(self._gates, self._baseline, installs_dependencies=installs, regenerated=regenerated)

    def _has_installed_dependencies(self) -> bool:
        """Whether this task's coder, or that of another step of the run, has installed something."""
        return any(state.dependencies_changed for state in (self.state, *list(self.session.state.steps.values())))

    def _read_inbox(self) -> None:
        self._roles.read_inbox((inbox.DELIVERED, inbox.PENDING, "reset"))

    def _check_integrity(self, includes_snapshot: bool = False) -> None:
        """The evidence is in memory, but a resume reads the record, and every checkout is made from the snapshot."""
        if not (
            self.recorder.is_intact() and self.session.recorder.is_intact() and self.pool.is_intact(includes_snapshot)
        ):
            self.session.is_tainted = True
            cause = "Something that the run started has altered ccl's record of it"
            raise RunAborted("error", f"{cause}, so nothing can be verified. Start a new run.")
