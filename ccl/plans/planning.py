"""From a goal to a plan on disk: the planner drafts, a second agent scores, and perhaps a person approves."""

import os
from collections.abc import Callable
from hashlib import sha256
from itertools import count
from pathlib import Path

from ccl.agents.request import AgentRequest
from ccl.config.commands import list_coder_commands
from ccl.config.options import RoleSettings
from ccl.config.plans import Plan, find_plan_title, join_paragraphs, list_checks_needing_approval
from ccl.config.tasks import make_slug
from ccl.engine.calls import get_role_settings
from ccl.engine.policy import RunResult
from ccl.engine.session import Session
from ccl.engine.steps import Answer, Steps
from ccl.errors import CclError, RunAborted
from ccl.event_log.events import Json, Remark
from ccl.plans.drafts import convert_answer
from ccl.plans.goal import Goal
from ccl.plans.prompts import read_schema, render_prompt
from ccl.plans.request import get_request
from ccl.project import format_path
from ccl.text import format_count

# Shows a person the draft, and returns whether they approve it.
Approver = Callable[["Planning"], bool]

_SCORER_TURNS = 8


class Planning:
    """The draft of the plan for the goal of `session`."""

    def __init__(self, session: Session, steps: Steps) -> None:
        self._session, self._steps, self._config = session, steps, session.state.config
        self._goal = Goal(**get_request(session.state)["goal"])
        self._path: Path | None = None
        self.plan = Plan()
        self.score: float | None = None

    @property
    def display_path(self) -> str:
        """The plan's file, as the user would type it."""
        return format_path(Path.cwd(), self._path or Path())

    def make_plan(self, approver: Approver | None) -> RunResult:
        """Write the plan's file. The result's answer has its `path`, its `score` and the `plan` as data."""
        self.draft_plan()
        is_approved = bool(approver and approver(self))
        if approver:
            self.reload_plan()
        self.plan.approved = is_approved
        if not is_approved:
            self._demote_checks()
        self.save_plan()
        score = "not scored" if self.score is None else f"scored {self.score:g}"
        reason = f"{format_count(len(self.plan.tasks), 'task')}, {score}."
        reason += "" if is_approved else " No person has approved the plan yet."
        answer = {"path": self.display_path, "score": self.score, "plan": self.plan.to_json()}
        return RunResult("planned", reason, answer)

    def draft_plan(self, feedback: str = "") -> None:
        """Have the plan written, or changed as `feedback` says, and revised while its score is low. The best stays."""
        text, candidates = self.plan.markdown() if feedback else "", []
        if feedback:
            self._goal = self._goal._replace(text=f"{self._goal.text}\n\nThe user adds: {feedback}")
        for attempt in range(1, self._config.plan_revisions + 2):
            text = self._request_draft(attempt, text, feedback)
            try:
                plan = Plan.parse(text)
            except CclError as error:
                feedback = f"It cannot be run: {error}"
                self._session.record_event(Remark(text=feedback))
                continue
            score, weaknesses = self._request_score(attempt, text)
            candidates.append((score, plan))
            if score is None or score >= self._config.plan_threshold:
                break
            feedback = "\n- ".join([f"A colleague scored it {score:g} of 1, and found:", *weaknesses])
        if not candidates:
            raise RunAborted("error", f"The planner gave no usable plan. {feedback}")
        self.score, self.plan = max(reversed(candidates), key=lambda pair: 1 if pair[0] is None else pair[0])

    def ask_question(self, question: str) -> str:
        """Return the planner's answer to a `question` about the plan."""
        prompt = render_prompt("question", plan=self.plan.markdown(), question=question)
        return str(self._call_planner("question", prompt, "question")["answer"])

    def list_unapproved_checks(self) -> list[str]:
        """Return the checks that only a person's approval allows."""
        return list_checks_needing_approval(self.plan, self._config)

    def reload_plan(self) -> None:
        """Take the plan from its file, where the user may have edited it."""
        self.plan = Plan.load(self.display_path)

    def save_plan(self) -> None:
        """Write the plan's file, which is never one that was there before."""
        self._path = self._path or self._find_free_path()
        self.plan.save(self._path)

    def _find_free_path(self) -> Path:
        default = self._session.root / self._config.plans_dir / f"{make_slug(find_plan_title(self.plan.preamble))}.md"
        first = Path(get_request(self._session.state).get("output") or default)
        paths = (first.with_stem(f"{first.stem}-{number}") if number > 1 else first for number in count(1))
        return next(path for path in paths if not os.path.lexists(path))

    def _demote_checks(self) -> None:
        """Turn the checks that need approval into text for the reviewer."""
        demoted = self.list_unapproved_checks()
        for task in self.plan.tasks:
            notes = (f"This should pass, though it will not be run: {c}" for c in task.checks if c in demoted)
            task.body = join_paragraphs(task.body, *notes)
            task.checks = [check for check in task.checks if check not in demoted]

    def _request_draft(self, attempt: int, earlier_text: str, feedback: str) -> str:
        commands = list_coder_commands(self._config)
        prompt = render_prompt("plan", goal=self._goal, commands=commands, plan=earlier_text, feedback=feedback)
        return convert_answer(self._call_planner(f"planner{attempt}", prompt, "plan"), self._goal).markdown()

    def _request_score(self, attempt: int, text: str) -> tuple[float | None, list[str]]:
        request = AgentRequest(
            role="scorer",
            settings=RoleSettings("scorer", self._config.model, _SCORER_TURNS, permission_mode="dontAsk"),
            prompt=render_prompt("score", goal=self._goal, plan=text),
            schema=read_schema("score"),
            system=render_prompt("scorer"),
        )
        if (value := self._call_agent(f"scorer{attempt}", request).value) is None:
            return None, []
        self._session.record_event(Remark(text=f"The plan scores {value['score']:g} of 1."))
        return value["score"], value.get("weaknesses", [])

    def _call_planner(self, name: str, prompt: str, schema_name: str) -> Json:
        settings = get_role_settings(self._config, "planner")
        request = AgentRequest(role="planner", settings=settings, prompt=prompt, schema=read_schema(schema_name))
        answer = self._call_agent(name, request)
        if answer.value is None:
            raise RunAborted("error", f"The planner gave no answer. {answer.failure}")
        return answer.value

    def _call_agent(self, name: str, request: AgentRequest) -> Answer:
        """A step is known by its name, so that must tell one prompt from another."""
        digest = sha256(request.prompt.encode(errors="replace")).hexdigest()[:4]
        return self._steps.call_agent(f"{name}-{digest}", request)
