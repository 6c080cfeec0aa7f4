"""The calls of a task's coder, reviewers and supervisor."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ccl.agents.files import check_agents
from ccl.agents.prompts import read_schema, render_prompt
from ccl.agents.request import READ_ONLY_TOOLS, AgentContext, AgentRequest
from ccl.config.commands import list_coder_commands, split_command_chain
from ccl.engine import briefs
from ccl.engine.calls import call_agent, find_conversation, get_role_settings
from ccl.engine.review_diff import list_diff_parts
from ccl.engine.session import Session
from ccl.event_log import inbox
from ccl.event_log.events import Message, Order
from ccl.event_log.recorder import Recorder
from ccl.workspace.workspace import Workspace

_CODER_TOOLS = ("Read", "Edit", "Write", "Bash", "Grep", "Glob")
_MEMORY_FILE = re.compile(r"(^|/)(claude|claude\.local|agents)\.md$", re.IGNORECASE)


class Roles:
    """Each call returns false at a usage limit. `directory` is for temporary files."""

    def __init__(self, session: Session, recorder: Recorder, workspace: Workspace, directory: Path) -> None:
        self._session, self._recorder, self._state, self._workspace = session, recorder, recorder.state, workspace
        self._scaffold, self._diff_directory = workspace.scaffold.directory, directory / "review"
        self._diff_directory.mkdir()

    def call_coder(self) -> bool:
        """Have the coder work in its checkout."""
        checkout = self._workspace.coder
        environment = self._workspace.build_environment(checkout, self._state.config)
        context = AgentContext(
            directory=checkout.path,
            scaffold=self._scaffold,
            shell_environment=environment,
            inbox=self._recorder.directory / "inbox",
        )
        return call_agent(self._session, self._recorder, context, self._build_coder_request, self.read_inbox)

    def call_judge(self, role: str, agent: str = "") -> bool:
        """Call the reviewer, the further reviewer `agent`, or the supervisor, in a fresh checkout of the commit."""
        state, workspace = self._state, self._workspace
        if agent:
            check_agents(self._scaffold, agent)
        checkout = workspace.reset_gates(state.tree, state.head, state.branch, state.config.build_caches)
        changed_paths = workspace.repository.git.list_changed_paths(state.start_tree, state.tree)
        context = AgentContext(
            directory=checkout.path,
            scaffold=self._scaffold,
            shell_environment=workspace.build_environment(checkout, state.config),
            readable_directories=[self._diff_directory],
            loads_memory=not any(map(_MEMORY_FILE.search, changed_paths)),  # the coder could instruct its judge there
            owns_directory=True,
        )
        return call_agent(self._session, self._recorder, context, lambda: self._build_judge_request(role, agent))

    def read_inbox(self, kinds: tuple[str, ...] = (inbox.DELIVERED, "reset")) -> str:
        """Record the inbox entries of these `kinds`. Returns `reset` if the coder is to start afresh."""
        entries = list(inbox.take_entries(self._recorder.directory, kinds))
        for entry in entries:
            message = Message(text=entry.text, delivered=entry.kind == inbox.DELIVERED)
            self._recorder.record_event(Order(name="reset") if entry.kind == "reset" else message)
        return "reset" if any(entry.kind == "reset" for entry in entries) else ""

    def _build_coder_request(self) -> AgentRequest:
        state, escalated = self._state, self._state.rounds[-1].escalated
        self.read_inbox((inbox.DELIVERED, inbox.PENDING))
        settings = get_role_settings(state.config, "coder", escalated)
        gate_commands = (part for command in briefs.list_gate_commands(state) for part in split_command_chain(command))
        rules = [f"Bash({command} *)" for command in sorted({*list_coder_commands(state.config), *gate_commands})]
        return AgentRequest(
            role="coder",
            settings=replace(settings, allow=(*settings.allow, *rules)),
            prompt=self._render_parts(briefs.brief_coder(state, bool(find_conversation(state, "coder")))),
            schema=read_schema(self._scaffold, "coder"),
            tools=_CODER_TOOLS,
            escalated=settings.model != get_role_settings(state.config, "coder").model,
        )

    def _build_judge_request(self, role: str, agent: str) -> AgentRequest:
        state, settings = self._state, get_role_settings(self._state.config, role)
        settings = replace(settings, agent=agent, command=None) if agent else settings
        if find_conversation(state, role, agent):
            parts = list(briefs.brief_continuation(state, role))
        else:
            parts = list(briefs.brief_reviewer(state, agent) if role == "reviewer" else briefs.brief_supervisor(state))
            parts += list_diff_parts(self._workspace, state, self._diff_directory, bool(settings.command))
        prompt, schema = self._render_parts(parts), read_schema(self._scaffold, role)
        return AgentRequest(
            role=role, settings=settings, prompt=prompt, schema=schema, tools=READ_ONLY_TOOLS, further_reviewer=agent
        )

    def _render_parts(self, parts: Iterable[tuple[str, str]]) -> str:
        return "".join(render_prompt(self._scaffold, name, text) for name, text in parts)
