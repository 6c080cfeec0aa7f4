"""Carries out the single steps of a flow: agent calls and `code` tasks."""

import re

from ccl.agents.request import AgentRequest
from ccl.config.options import RoleSettings
from ccl.engine.policy import RunResult
from ccl.engine.session import Session
from ccl.engine.steps import Steps
from ccl.event_log.events import Json
from ccl.event_log.state import get_exit_code
from ccl.flows.code import CodeSteps
from ccl.flows.preparation import PreparedFlow
from ccl.flows.record import Failure, StepNames
from ccl.flows.roles import RoleAgent
from ccl.flows.workspace import CallWorkspace

_CALL_ATTEMPTS = 2


class StepRunner:
    """A step that is on record with the same inputs is not run again. Any thread may call an agent."""

    def __init__(self, session: Session, flow: PreparedFlow) -> None:
        self._session, self._flow = session, flow
        self._steps, self._names = Steps(session), StepNames(session.directory)
        self.code = CodeSteps(session, self._steps, self._names)
        self.workspace = CallWorkspace(session, [pattern for agent in flow.agents for pattern in agent.edit_patterns])

    def call_agent(self, name: str, agent: RoleAgent, prompt: str, schema: Json) -> Json | Failure:
        """Return the answer of `agent`, or why it gave none."""
        role = re.sub(r"[^\w.-]+", "-", agent.name)  # it becomes part of a file's name
        model = self._flow.get_model(agent, self._session.state.config)
        settings = RoleSettings(role, model, agent.turns, permission_mode="dontAsk", allow=agent.allow, mcp=agent.mcp)
        request = AgentRequest(
            role=role, settings=settings, prompt=prompt, schema=schema, system=agent.system, tools=agent.tools
        )
        name = self._names.allocate_name(name, prompt, agent.system, schema)
        for _ in range(_CALL_ATTEMPTS):
            answer = self._steps.call_agent(
                name, request, lambda: self.workspace.open_context(agent.can_write, self.code.last_step)
            )
            if answer.value is not None:
                return answer.value
        return Failure(name, answer.failure, agent.name)

    def deliver_work(self, result: RunResult) -> RunResult:
        """Deliver what the `result` allows: the commits first, since the calls' files may build on them."""
        if (exit_code := get_exit_code(result.outcome)) not in (0, 3):
            return result
        if result.outcome in ("answered", "partial"):
            self.code.confirm_head()
        self._session.storage.deliver_work(exit_code)
        return result._replace(reason=f"{result.reason} {self.workspace.deliver_changes()}".rstrip())
