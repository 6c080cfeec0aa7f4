"""Turns Claude Code's stream-json into events. Only structured fields decide anything, never text."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from ccl.agents.answers import validate_answer
from ccl.event_log import events
from ccl.event_log.events import Event, Json

_TEXT_LIMIT = 2000
_WRITING_TOOLS = ("Write", "Edit", "NotebookEdit")
_DETAIL_FIELDS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "subject")
_TERMINATIONS = {
    "subtype": {
        "error_max_turns": "turns",
        "error_max_budget_usd": "budget",
        "error_max_structured_output_retries": "malformed",
        "error_during_execution": "aborted",
    },
    "terminal_reason": {"prompt_too_long": "context", "completed": "setup"},
    "api_error": {"usage_limit_reached": "limit", "max_output_tokens": "output", "no_credential": "setup"},
    "stop_reason": {"refusal": "refusal"},
}
_SETUP_ERRORS = ("authentication_failed", "billing_error", "model_not_found")


class StreamParser:
    """Parses the output of one call that runs in `directory` and must answer by `schema`."""

    def __init__(self, directory: Path, schema: Json) -> None:
        self.is_tool_running = False
        self._prefix, self._schema = f"{directory}/", schema
        self._message_id: str | None = None
        self._error: str | None = None
        self._proposed_answer: object = None

    def parse_line(self, line: bytes) -> list[Event]:
        """Return the events of one line. A line that is no message, such as a warning, has none."""
        try:
            return list(self._parse_message(json.loads(line)))
        except (ValueError, LookupError, TypeError, AttributeError):
            return []

    def _parse_message(self, message: Json) -> Iterator[Event]:
        match message["type"], message.get("subtype"):
            case "system", "init":
                yield events.CallSession(id=message["session_id"], model=message.get("model"))
            case "system", "api_retry":
                yield events.ApiRetry(status=message.get("error_status"), error=message.get("error"))
            case "system", "permission_denied":
                yield events.ToolDenied(name=message["tool_name"])
            case "rate_limit_event", _ if message["rate_limit_info"]["status"] == "rejected":
                yield events.RateLimit(resets_at=float(message["rate_limit_info"]["resetsAt"]))
            case "assistant", _:
                self._error = message.get("error")
                if message["message"].get("model") != "<synthetic>":
                    yield from self._parse_reply(message["message"])
            case "user", _:
                self.is_tool_running = False
            case "result", _:
                yield self._parse_result(message)

    def _parse_reply(self, reply: Json) -> Iterator[Event]:
        if reply.get("id") != self._message_id and reply.get("usage"):
            yield events.Usage(usd=_estimate_cost(reply))
        self._message_id, self._proposed_answer = reply.get("id"), None
        for block in reply["content"]:
            if text := block.get("text") or block.get("thinking"):
                yield events.Thought(text=text[:_TEXT_LIMIT], reasoning=block["type"] == "thinking")
            elif block["type"] == "tool_use" and block["name"] == "StructuredOutput":
                self._proposed_answer = block["input"]
            elif block["type"] == "tool_use":
                name, arguments = block["name"], block["input"]
                self.is_tool_running = name == "Bash"
                yield from _parse_todo(name, arguments)
                detail = str(next(filter(None, map(arguments.get, _DETAIL_FIELDS)), ""))
                yield events.ToolUse(
                    name=name, writes=name in _WRITING_TOOLS, detail=detail.removeprefix(self._prefix)[:500]
                )

    def _parse_result(self, result: Json) -> events.CallResult:
        structured, termination = result.get("structured_output"), _classify_result(result, self._error)
        answer = structured if isinstance(structured, dict) else None
        # Claude Code drops an answer whose request crossed the budget, though it is paid for.
        if termination == "budget" and (answer := answer or validate_answer(self._proposed_answer, self._schema)):
            termination = "answered"
        costs = [usage.get("costUSD", 0) for usage in (result.get("model_usage_since_last_result") or {}).values()]
        is_mode_error = result.get("is_error") and result.get("terminal_reason") == "completed"
        return events.CallResult(
            termination=termination,
            answer=answer,
            cause="permission_mode" if is_mode_error else self._error,
            text="" if structured else (result.get("result") or " ".join(result.get("errors") or ()))[:_TEXT_LIMIT],
            total=result.get("total_cost_usd"),
            own=sum(costs) if costs else None,
            priced=all(usage.get("costBasis") != "unknown" for usage in (result.get("modelUsage") or {}).values()),
            denied=list(filter(None, map(_suggest_rule, result.get("permission_denials") or ()))),
        )


def _classify_result(result: Json, error: str | None) -> str:
    if result.get("is_error") is not True:
        return "answered"
    for field, terminations in _TERMINATIONS.items():
        if result.get(field) in terminations:
            return terminations[result[field]]
    if error in _SETUP_ERRORS or result.get("api_error_status") in (401, 402, 403, 404):
        return "setup"
    return "rejected" if result.get("api_error_status") in (400, 413, 422) else "transient"


def _estimate_cost(reply: Json) -> float:
    """Estimate a request's cost from its tokens, on the high side. It counts until claude reports the real figure."""
    model, usage = reply.get("model") or "", {name: count or 0 for name, count in reply["usage"].items()}
    usd_per_million = 1 if "haiku" in model else 3 if "sonnet" in model else 5
    output = max(usage.get("output_tokens", 0), len(json.dumps(reply["content"])) / 4)
    cached = 2 * usage.get("cache_creation_input_tokens", 0) + 0.1 * usage.get("cache_read_input_tokens", 0)
    return float((usage.get("input_tokens", 0) + cached + 5 * output) * usd_per_million / 1e6)


def _suggest_rule(denial: Json) -> str | None:
    """Return the rule that would have allowed a denied call. Guards on files are meant to hold, so they give none."""
    if (tool := denial["tool_name"]) != "Bash":
        return None if tool in (*_WRITING_TOOLS, "Read", "Grep", "Glob") else str(tool)
    command = denial["tool_input"]["command"]
    simple = re.fullmatch(r"([\w./-]+( [a-z][\w:-]*(?= |$))?)[^;&|<>$`\n]*", command)
    return f"Bash({simple[1]} *)" if simple else f"Bash({command[:200]})"


def _parse_todo(tool: str, arguments: Json) -> Iterator[Event]:
    if tool == "TodoWrite":
        items = [events.TodoItem(text=item["content"], status=item["status"]) for item in arguments["todos"]]
        yield events.TodoChange(items=items)
    elif tool == "TaskCreate":
        yield events.TodoChange(text=arguments["subject"])
    elif tool == "TaskUpdate":
        yield events.TodoChange(index=int(arguments["taskId"]) - 1, status=arguments.get("status"))
