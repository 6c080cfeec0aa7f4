"""A scripted Messages API on loopback."""

import json
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

Json = dict[str, Any]

_ROLES = {
    "reviewer": {"verdict"},
    "supervisor": {"cause", "advice"},
    "planner": {"critical_files"},
    "scorer": {"score", "weaknesses"},
    "splitter": {"replacements"},
}


@dataclass(frozen=True)
class Request:
    """One request, as Claude Code sent it."""

    body: Json
    size: int

    @property
    def role(self) -> str:
        """Who is asked, told by the answer's schema. Any role of a flow reads as `coder`."""
        schemas = (tool["input_schema"] for tool in self.body.get("tools", []) if tool["name"] == "StructuredOutput")
        fields = {name for schema in schemas for name in schema["properties"]}
        return next((role for role, marks in _ROLES.items() if marks <= fields), "coder")

    @property
    def turn(self) -> int:
        """How many times the model has already spoken in this conversation."""
        return sum(message["role"] == "assistant" for message in self.body["messages"])

    @property
    def text(self) -> str:
        """Everything in the conversation that the model did not say itself."""
        return "\n".join(_extract_text(message) for message in self.body["messages"] if message["role"] != "assistant")

    @property
    def results(self) -> list[Json]:
        """The tool results so far, oldest first, each with `text` and `is_error`."""
        contents = (message["content"] for message in self.body["messages"] if isinstance(message["content"], list))
        blocks = (block for content in contents for block in content if block["type"] == "tool_result")
        return [{"text": _extract_text(block), "is_error": block.get("is_error", False)} for block in blocks]


@dataclass(frozen=True)
class Failure:
    """An HTTP error in place of a reply."""

    status: int
    message: str = "scripted failure"
    headers: dict[str, str] = field(default_factory=dict)


Reply = Json | Failure
Script = Callable[[Request], Reply]


def reply_with_text(text: str) -> Json:
    """A reply in prose, which ends the model's turn."""
    return {"type": "text", "text": text}


def call_tool(tool: str, **arguments: Any) -> Json:
    """A reply that calls a tool."""
    return {"type": "tool_use", "name": tool, "input": arguments}


def give_answer(**fields: Any) -> Json:
    """A reply that gives the structured answer."""
    return call_tool("StructuredOutput", **fields)


def reply_in_order(**replies: Iterable[Reply | Script]) -> Script:
    """A script that gives each role its replies, one a request. A request too many is an error."""
    queues = {role: iter(queue) for role, queue in replies.items()}

    def script(request: Request) -> Reply:
        reply = next(queues.get(request.role, iter(())), Failure(400, f"the {request.role}'s script has run out"))
        return reply(request) if callable(reply) else reply

    return script


class ScriptedModel(ThreadingHTTPServer):
    """Serves a script while its `with` block runs, and keeps the requests."""

    def __init__(self, script: Script) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests: list[Request] = []

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()

    def build_environment(self, home: Path, path: str) -> dict[str, str]:
        """A whole environment in which `claude` reaches this model, and knows no real login."""
        return {
            "HOME": str(home),
            "PATH": path,
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self.server_port}",
            "ANTHROPIC_API_KEY": "scripted-model-dummy-key",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def handle(self) -> None:
        with suppress(ConnectionError):  # a rehearsal may end claude in mid-request
            super().handle()

    def do_POST(self) -> None:
        size = int(self.headers["Content-Length"])
        raw = self.rfile.read(size)
        if len(raw) < size or self.path.partition("?")[0] != "/v1/messages":
            self.send_error(404)
            return
        request = Request(json.loads(raw), size)
        self.server.requests.append(request)
        reply = self.server.script(request)
        if isinstance(reply, Failure):
            body = json.dumps({"type": "error", "error": {"type": "api_error", "message": reply.message}})
            self._send_response(reply.status, {"Content-Type": "application/json", **reply.headers}, body)
        else:
            events = (
                f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in _build_events(request, reply)
            )
            self._send_response(200, {"Content-Type": "text/event-stream"}, "".join(events))

    def _send_response(self, status: int, headers: dict[str, str], body: str) -> None:
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet."""


def _build_events(request: Request, block: Json) -> Iterator[Json]:
    """The server-sent events of a one-block message. A token is taken as four bytes."""
    key = uuid.uuid4().hex
    usage = {"input_tokens": request.size // 4, "output_tokens": len(json.dumps(block)) // 4}
    if block["type"] == "text":
        start, delta, stop = reply_with_text(""), {"type": "text_delta", "text": block["text"]}, "end_turn"
    else:
        start = {**block, "id": f"toolu_{key}", "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}, "tool_use"
    message = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": request.body["model"]}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": start}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


def _extract_text(node: Json) -> str:
    content = node.get("content") or node.get("text") or ""
    return content if isinstance(content, str) else "\n".join(map(_extract_text, content))
