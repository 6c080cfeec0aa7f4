"""The one place that starts an agent: prompt on stdin, deadlines, and every event in the record."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ccl.agents import claude
from ccl.agents.command import parse_command_output
from ccl.agents.files import read_agent_prompt
from ccl.agents.prompts import render_prompt
from ccl.agents.request import AgentContext, AgentRequest
from ccl.agents.stream import StreamParser
from ccl.config.resolver import get_log_directory
from ccl.event_log.events import CallEnd, CallResult, CallStart
from ccl.event_log.recorder import Recorder
from ccl.processes.runner import Command, ProcessResult, ProcessRunner
from ccl.text import read_tail

_LINGER_SECONDS = 2
_STDERR_LIMIT_BYTES = 2000
_OUTPUT_LIMIT_BYTES = 1_000_000


@dataclass
class AgentCall:
    """One attempt at `request`. `get_stop_reason` can end it. `directory` is for its temporary files.

    `root` is the user's checkout. A command is the user's configuration, so it runs there, out of the coder's reach.
    """

    request: AgentRequest
    context: AgentContext
    recorder: Recorder
    processes: ProcessRunner
    directory: Path
    root: Path
    get_stop_reason: Callable[[], str]

    def execute(self, session: str | None, is_budget_shared: bool) -> None:
        """Run it, as a further turn of the conversation `session` if one is given."""
        request, state = self.request, self.recorder.state
        stem = self.recorder.directory / f"calls/{state.iterations}-{request.role}-{state.event_count}"
        prompt = claude.escape_attachments(request.prompt) if self.context.inbox else request.prompt
        Path(f"{stem}.prompt").write_text(prompt, "utf-8", "replace")
        command, model = request.settings.command, request.settings.model or ""
        start = CallStart(
            role=request.role,
            agent=request.further_reviewer,
            model=command or model,
            program=command or "claude",
            escalated=request.escalated,
        )
        self.recorder.record_event(start)
        status, stopped = self._run_command(command, stem) if command else self._run_claude(stem, session)
        stderr = read_tail(self.directory / "stderr", _STDERR_LIMIT_BYTES)
        self.recorder.record_event(
            CallEnd(status=status, stopped=stopped, stderr=stderr, budget_shared=is_budget_shared)
        )

    def _build_command(self, arguments: list[str], environment: dict[str, str], stdin: Path) -> Command:
        timeout, context = self.recorder.state.config.phase_timeout, self.context
        command = Command(arguments, context.directory, environment, stdin, stderr=self.directory / "stderr")
        return command._replace(timeout=timeout.seconds if timeout else None, owns_directory=context.owns_directory)

    def _run_command(self, command: str, stem: Path) -> ProcessResult:
        request, scaffold, schema = self.request, self.context.scaffold, json.dumps(self.request.schema)
        system = request.system or read_agent_prompt(scaffold, request.settings.agent)
        prompt, output = self.directory / "prompt", Path(f"{stem}.out")
        prompt.write_text(
            f"{system}\n{request.prompt}{render_prompt(scaffold, 'answer-json', schema)}", "utf-8", "replace"
        )
        environment = os.environ | {
            "CCL_ROLE": request.role,
            "CCL_SCHEMA": schema,
            "CCL_WORKSPACE": str(self.context.directory),
        }
        process = self._build_command(["bash", "-c", command], environment, prompt)
        process = process._replace(stdout=output, directory=self.root, owns_directory=False)
        result = self.processes.run(process, get_stop_reason=self.get_stop_reason)
        texts = read_tail(output, _OUTPUT_LIMIT_BYTES), read_tail(self.directory / "stderr", _STDERR_LIMIT_BYTES)
        for event in (
            () if result.stopped else parse_command_output(*texts, result.status, request.schema, prompt.stat().st_size)
        ):
            self.recorder.record_event(event)
        return result

    def _run_claude(self, stem: Path, session: str | None) -> ProcessResult:
        context, state, clock = self.context, self.recorder.state, self.processes.clock
        settings_file, shell_file = self.directory / "settings.json", self.directory / "environment"
        settings_file.write_text(
            json.dumps(
                claude.build_settings(context, get_log_directory(self.root, state.config), self.recorder.directory)
            )
        )
        shell_file.write_bytes(os.fsencode(claude.format_shell_file(context.shell_environment)))
        parser, idle_timeout = StreamParser(context.directory, self.request.schema), state.config.idle_timeout
        last_output, answer_time = clock.get_seconds(), float("inf")

        def handle_line(line: bytes) -> None:
            nonlocal last_output, answer_time
            last_output = clock.get_seconds()
            transcript.write(line)
            for event in parser.parse_line(line):
                answer_time = min(answer_time, last_output) if isinstance(event, CallResult) else answer_time
                self.recorder.record_event(event)

        def get_stop_reason() -> str:
            now = clock.get_seconds()
            # `gate_timeout` bounds a shell command, during which claude prints nothing.
            if idle_timeout and 0 < idle_timeout.seconds < now - last_output and not parser.is_tool_running:
                return "silent"
            return "lingering" if now - answer_time > _LINGER_SECONDS else self.get_stop_reason()

        arguments = claude.build_arguments(self.request, context, settings_file, session)
        environment = claude.build_environment(context, state.config, state.id, shell_file)
        with Path(f"{stem}.jsonl").open("wb", buffering=0) as transcript:
            command = self._build_command(arguments, environment, Path(f"{stem}.prompt"))
            return self.processes.run(command, handle_line, get_stop_reason)
