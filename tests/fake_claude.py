"""Scripts for a fake claude: for what the real one must not be able to do, and for tables of its failures."""

import json
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

FIXTURES = Path(__file__).parent / "fixtures"


def emit_messages(*messages):
    return "".join(f"printf '%s\\n' {shlex.quote(json.dumps(message))}\n" for message in messages)


def emit_request(tokens=1000, model="claude-sonnet-5-6"):
    message = {"id": f"m{tokens}", "model": model, "content": [], "usage": {"input_tokens": tokens, "output_tokens": 0}}
    return emit_messages({"type": "assistant", "message": message})


STARTS = emit_messages({"type": "system", "subtype": "init", "session_id": "session-1"}) + emit_request()


def emit_result(answer=None, cost=0.1, **fields):
    base = {"type": "result", "subtype": "success", "is_error": False, "total_cost_usd": cost}
    return emit_messages(base | ({"structured_output": answer} if answer else {}) | fields)


_LIMIT = '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%s}}'
LIMITED = (
    f"{STARTS}printf '{_LIMIT}\\n' $(($(date +%s) + 4))\n{emit_result(is_error=True, api_error='usage_limit_reached')}"
)


def script_writes(files):
    """Bash that writes each file, or deletes it for None."""
    lines = []
    for name, text in files.items():
        path, directory = shlex.quote(f"./{name}"), shlex.quote(f"./{Path(name).parent}")
        lines.append(f"rm {path}" if text is None else f"mkdir -p {directory}; printf %s {shlex.quote(text)} >{path}")
    return "".join(f"{line}\n" for line in lines)


def script_coder(files=None, sh="", status="done", summary="All tests pass.", **fields):
    answer = {"status": status, "summary": summary}
    return f"{STARTS}{script_writes(files or {})}{{ :\n{sh}\n}} >&2\n{emit_result(answer, **fields)}"


def build_finding(problem="It is wrong.", severity="important", **fields):
    return {"severity": severity, "file": "calc", "line": 1, "problem": problem} | fields


def script_reviewer(*findings, verdict="pass", sh="", requirements=(), **fields):
    answer = {"verdict": verdict, "findings": findings, "requirements": requirements}
    return f"{STARTS}{sh}\n{emit_result(answer, **fields)}"


def script_supervisor(cause="The sign is wrong.", advice="Use a plus.", **fields):
    return STARTS + emit_result({"cause": cause, "advice": advice} | fields)


def replay_stream(name, status=1):
    """A stream recorded from Claude Code 2.1.358."""
    return f"cat {shlex.quote(str(FIXTURES / 'streams' / f'{name}.jsonl'))}\nexit {status}\n"


@dataclass
class Call:
    prompt: str
    flags: list

    def get_flag(self, name):
        return self.flags[self.flags.index(name) + 1] if name in self.flags else None


class FakeClaude:
    def __init__(self, directory, **scripts):
        self.directory = directory
        (directory / "calls").mkdir(parents=True)
        shutil.copy(FIXTURES / "claude.sh", directory / "claude")
        (directory / "claude").chmod(0o755)
        for role, steps in scripts.items():
            for name, step in [*enumerate(steps, 1), ("last", steps[-1])]:
                (directory / f"{role}.{name}").write_text(step)

    def list_calls(self, role):
        prompts = sorted(self.directory.glob(f"calls/{role}.*.prompt"), key=lambda path: int(path.name.split(".")[1]))
        return [Call(path.read_text(), path.with_suffix(".flags").read_text().split("\0")) for path in prompts]
