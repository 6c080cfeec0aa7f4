"""The steps of a plan or a flow. Each is a job of the run's process, with a record of its own that the run's relays."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

from ccl.agents.prompts import render_prompt
from ccl.agents.request import AgentContext, AgentRequest
from ccl.config.options import Config
from ccl.engine.briefs import brief_continuation
from ccl.engine.calls import call_agent, find_conversation, wait_for_reset
from ccl.engine.migrations import migrate_step
from ccl.engine.policy import RunResult
from ccl.engine.preflight import describe_task
from ccl.engine.script import execute_task
from ccl.engine.session import Session
from ccl.engine.task import TaskRun
from ccl.errors import RunAborted
from ccl.event_log import inbox
from ccl.event_log.events import Event, ExistingWork, Json, Location, Message, Resume, RoundStart, Start, StepEvent
from ccl.event_log.log import EventReader
from ccl.event_log.recorder import Recorder
from ccl.event_log.state import RunState
from ccl.verification.baseline import BaselineCache

_ANSWER_ATTEMPTS = 2
_RUN_OUTCOMES = ("setup", "limit", "stopped", "interrupted", "time", "budget")  # one step's ends the whole run


class Answer(NamedTuple):
    """What an agent answered, or the `failure` that kept it from answering."""

    value: Json | None
    failure: str


@dataclass(frozen=True, kw_only=True)
class TaskStep:
    """A task that starts from the commit `base`, and commits to `branch`. It never runs again after a `final_code`.

    `first_tree` holds its files, if they are not those of `base`. With `existing`, the change from `start_tree` to
    those files counts as the task's own. `budget_usd` limits its cost if the run has no budget.
    """

    text: str
    config: Config
    base: str
    branch: str
    first_tree: str = ""
    start_tree: str = ""
    existing: ExistingWork | None = None
    final_codes: tuple[int, ...] = (0, 3)
    budget_usd: float | None = None


class Steps:
    """Runs the steps of `session`, from any thread. A step is known by its name: a resume skips a finished one."""

    def __init__(self, session: Session) -> None:
        self._session, self._baselines = session, BaselineCache()
        self.directory = session.directory / "steps"
        for directory in sorted(self.directory.glob("*")):
            self._relay_missing_events(directory)

    def get_state(self, name: str) -> RunState | None:
        """Return the state of the step `name`, if it has ever started."""
        return self._session.state.steps.get(name)

    def call_agent(
        self, name: str, request: AgentRequest, open_context: Callable[[], AgentContext | None] = lambda: None
    ) -> Answer:
        """Call an agent, unless the step `name` has its answer. Without a context, it reads the user's checkout."""
        state = self.get_state(name)
        if not state or state.outcome != "answered":
            work = partial(self._ask_agent, request, open_context)
            config = _build_step_config(self._session.state.config)
            state = self._run_step(name, Start(kind="call", id=name), config, work)
        return Answer(state.answer, state.reason or "")

    def run_task(self, name: str, step: TaskStep) -> RunState:
        """Run a task through `loop.sh`, unless the step `name` has finished. Returns its state."""
        session, state = self._session, self.get_state(name)
        if state and state.exit_code in step.final_codes:
            return state
        task = describe_task(session.root, step.config, step.text + self._format_messages(), f"Step {name}")
        start = Start(id=session.state.id, task=task, existing=step.existing, base=step.base, branch=step.branch)
        start.first_tree = step.first_tree or session.repository.get_tree(step.base)
        start.start_tree = step.start_tree or start.first_tree
        config = _build_step_config(step.config, step.budget_usd)
        return self._run_step(name, start, config, partial(self._execute_task, step))

    def _relay_missing_events(self, directory: Path) -> None:
        """A crash may have come between a step's event and its relay."""
        known = self.get_state(directory.name) or RunState()
        for event in () if known.exit_code == 0 else EventReader(directory).read_events()[known.event_count :]:
            self._session.record_event(StepEvent(name=directory.name, event=event))

    def _run_step(self, name: str, start: Start, config: Config, work: Callable[[Recorder], RunResult]) -> RunState:
        session = self._session
        session.check_limits()
        with self._open_record(name) as recorder:
            opening = Resume() if recorder.state.id else start
            opening.config, opening.pid = config.to_record(), os.getpid()
            recorder.record_event(opening)
            session.steps[name] = recorder
            self._end_step(recorder, session.capture_result(partial(work, recorder)))
        if recorder.state.outcome in _RUN_OUTCOMES or session.is_tainted:
            session.halt = session.halt or RunAborted(recorder.state.outcome or "", recorder.state.reason or "")
            raise session.halt
        return recorder.state

    @contextmanager
    def _open_record(self, name: str) -> Iterator[Recorder]:
        session = self._session

        def relay_event(event: Event) -> None:
            session.write_files(recorder, event)
            session.record_event(StepEvent(name=name, event=event))

        recorder = Recorder(self.directory / name, relay_event)
        try:
            yield recorder
        finally:
            session.steps.pop(name, None)
            recorder.writer.close()
            for entry in inbox.take_entries(recorder.directory, [inbox.PENDING]):  # it came too late for this step
                inbox.write_entry(session.directory, entry.kind, entry.text, entry.id)

    def _end_step(self, recorder: Recorder, result: RunResult) -> None:
        if not recorder.state.outcome:
            recorder.record_event(self._session.build_end_event(recorder, result))

    def _execute_task(self, step: TaskStep, recorder: Recorder) -> RunResult:
        migrate_step(self._session.repository, recorder, self._session.state)
        self._forward_messages(recorder)
        task = TaskRun(self._session, recorder, self._baselines)
        result = execute_task(task, partial(self._end_step, recorder))
        if recorder.state.exit_code in step.final_codes:
            task.pool.release_workspace(task.workspace)
        return result

    def _forward_messages(self, recorder: Recorder) -> None:
        """Give a resumed task the run's messages that it lacks, and that of the resume even if it is a repetition."""
        state, opening = recorder.state, self._session.opening
        latest = opening.message if isinstance(opening, Resume) else ""
        for text in dict.fromkeys(self._session.state.messages if state.resumed_from else ()):
            if text == latest or not (text in state.messages or _format_message(text) in state.task.text):
                recorder.record_event(Message(text=text))

    def _ask_agent(
        self, request: AgentRequest, open_context: Callable[[], AgentContext | None], recorder: Recorder
    ) -> RunResult:
        session, state = self._session, recorder.state
        context = open_context() or self._build_checkout_context()
        if str(context.directory) != (state.workspace or str(session.root)):
            recorder.record_event(Location(workspace=str(context.directory)))
        if not state.rounds:
            recorder.record_event(RoundStart())
        while state.answer is None:
            if state.last_call and state.rounds[-1].unanswered_count >= _ANSWER_ATTEMPTS:
                return RunResult("error", f"No answer in two tries ({state.last_call.termination}).")
            session.check_limits(recorder)
            if not call_agent(session, recorder, context, lambda: self._build_request(request, state, context)):
                wait_for_reset(session, recorder)
        return RunResult("answered", "")

    def _build_checkout_context(self) -> AgentContext:
        root, hidden = self._session.root, self._session.state.config.hidden_variables
        environment = {name: value for name, value in os.environ.items() if name not in hidden}
        return AgentContext(directory=root, scaffold=root, shell_environment=environment)

    def _build_request(self, request: AgentRequest, state: RunState, context: AgentContext) -> AgentRequest:
        if find_conversation(state, request.role):
            parts = brief_continuation(state, request.role)
            return replace(request, prompt="".join(render_prompt(context.scaffold, name) for name, _ in parts))
        # Claude Code would take a prompt that starts with a slash for a command.
        prefix = "Your request:\n" * request.prompt.lstrip().startswith("/")
        return replace(request, prompt=prefix + request.prompt + self._format_messages())

    def _format_messages(self) -> str:
        return "".join(map(_format_message, self._session.state.messages))


def _build_step_config(config: Config, budget_usd: float | None = None) -> Config:
    """Remove the run's limits from `config`: the session applies those to all steps together."""
    return config.replace_values({"token_budget": budget_usd, "time_limit": None})


def _format_message(text: str) -> str:
    return f"\n\nThe author adds:\n{indent(text, '> ')}"
