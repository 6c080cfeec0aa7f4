"""The `code` steps of a flow: tasks for `loop.sh`, one after the other on the flow's branch."""

from ccl.config.arguments import RunArguments
from ccl.config.resolver import RecordedConfig, list_settings, resolve_config
from ccl.engine.session import Session
from ccl.engine.steps import Steps, TaskStep
from ccl.event_log.events import Json, Location, PlanChange, Start
from ccl.event_log.state import RunState
from ccl.flows.record import StepNames
from ccl.workspace.branches import find_free_branch
from ccl.workspace.start import locate_start

RUN_OPTIONS = ("commit", "worktree")  # they decide where the work is, so they hold for the whole flow


class CodeSteps:
    """`last_step` is the latest that has succeeded in this pass over the flow, and so the base of the next."""

    def __init__(self, session: Session, steps: Steps, names: StepNames) -> None:
        self._session, self._state, self._steps, self._names = session, session.state, steps, names
        self.last_step: RunState | None = None

    def run_code(self, name: str, prompt: str, options: Json) -> RunState:
        """Run the task `prompt`, with `options` over those of the flow. Returns its state."""
        state, last = self._state, self.last_step
        if state.config.commit and not any(step.kind == "task" for step in state.steps.values()):
            self._locate_start()
        # Agents wrote part of `prompt`, so it may not run a command of its own choosing or unlock a test.
        name = self._allocate_name(name, text := f"Approved: no\n\n{prompt}\n")
        if state.branch and state.branch == state.target_branch and not self._steps.get_state(name):
            self._session.record_event(Location(branch=find_free_branch(self._session.repository, state.task.slug)))
        recorded = RecordedConfig(state.config.to_record(), state.file_config)
        config = resolve_config(self._session.root, list_settings(options), recorded).config
        task = TaskStep(
            text=text,
            config=config.replace_values({key: getattr(state.config, key) for key in RUN_OPTIONS}),
            base=last.head if last else state.base,
            first_tree=last.tree if last else state.first_tree,
            branch=state.branch,
            final_codes=(0,),
            budget_usd=None if state.config.token_budget else config.token_budget,
        )
        step = self._steps.run_task(name, task)
        if step.exit_code == 0:
            self.last_step = step
        elif step.last_round and step.last_round.proof:
            self._session.record_event(PlanChange(accept=step.last_round.proof.accept))
        return step

    def confirm_head(self) -> None:
        """Make the work of this pass the run's. An earlier pass may have run steps that this one skipped."""
        state, last = self._state, self.last_step
        head, tree = (last.head, last.tree) if last else (state.base, state.first_tree)
        if (head, tree) != (state.head, state.tree):
            files = self._session.repository.git.list_changed_paths(state.first_tree, tree)
            self._session.record_event(PlanChange(base=state.base, head=head, tree=tree, files=files))

    def _locate_start(self) -> None:
        """Only now must the checkout be clean: most runs of a flow may never reach a `code` step."""
        session, start = self._session, Start(id=self._state.id, task=self._state.task)
        locate_start(session.repository, session.script, start, self._state.config, RunArguments())
        base, tree = start.base, start.first_tree
        session.record_event(PlanChange(base=base, head=base, start_tree=tree, first_tree=tree, tree=tree))
        location = Location(branch=start.branch, target_branch=start.target_branch)
        location.from_branch, location.checkout_commit = start.from_branch, start.checkout_commit
        session.record_event(location)

    def _allocate_name(self, name: str, text: str) -> str:
        """A recorded step that did not start from `last_step` is another step."""
        first_choice = self._names.allocate_name(name, text)
        recorded, last = self._steps.get_state(first_choice), self.last_step
        if recorded and last and recorded.first_tree != last.tree:
            return self._names.allocate_name(name, text, last.tree)
        return first_choice
