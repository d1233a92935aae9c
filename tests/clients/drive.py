"""Run one turn of a real coding-agent client against a scripted model on loopback.

`run(Turn("codex", home, cwd, prompt))` returns every request that the model received, and the client's exit
code, stdout and stderr. It writes no Codex or Claude Code settings: those see only what the test put in HOME.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import pwd
import shlex
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
DUMMY_KEY = "dummy-key"


@dataclass
class Turn:
    client: str  # one of Afterword's names for a harness
    home: str
    cwd: str
    prompt: str
    reply: str = "Done."  # empty: the model ends the turn without any text
    shell: str | None = None  # one shell tool call before the reply
    calls: list[Json] = field(default_factory=list)  # further calls: {"name", "input"}; or {"text"}
    insists: bool = False  # the model makes them even if it is offered no tool
    asks: bool = False  # Qwen Code and Copilot ask as they usually do, and so refuse what has no permission
    resume: bool = False  # continue the latest session of this home and cwd
    attended: bool = False  # Codex and Claude Code start as they do for a person: see attend.py
    trust_hooks: bool = True  # False: Codex runs only hooks the user has trusted
    bin: str = field(default_factory=lambda: os.environ.get("HARNESS_BIN", ""))
    path: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    args: list[str] = field(default_factory=list)  # extra client arguments
    instead: list[str] = field(default_factory=list)  # a command that starts the client by itself
    files: dict[str, str] = field(default_factory=dict)  # written in HOME, with the model's URL for {url}
    status: int = 200  # of the model's answers
    runs_out: bool = False  # after the calls, the account is at its usage limit
    sidecar: str | None = None  # a server (say, a gateway) to run beside the client
    sidecar_port: int | None = None  # wait for it on this loopback port
    netns: str = "auto"  # auto, require, or inherit (the caller has made one)
    timeout: float = 90


def _id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def _responses_events(text: str, call: Json | None) -> list[Json]:
    items: list[Json] = []
    if call:
        extra = {k: v for k, v in call.items() if k != "input"}  # name, maybe namespace
        items = [
            {"type": "function_call", "call_id": _id("call"), "arguments": json.dumps(call["input"]), **extra}
        ]
    elif text:
        items = [
            {
                "type": "message",
                "id": _id("msg"),
                "role": "assistant",
                "content": [{"type": "output_text", "text": text}],
            }
        ]
    response = {"id": _id("resp")}
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    return [
        {"type": "response.created", "response": response},
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]


def _messages_events(text: str, call: Json | None, model: str) -> list[Json]:
    block: Json = {"type": "text", "text": ""}
    delta: Json = {"type": "text_delta", "text": text}
    if call:
        block = {"type": "tool_use", "id": _id("toolu"), "name": call["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["input"])}
    usage = {"input_tokens": 10, "output_tokens": 5}
    return [
        {
            "type": "message_start",
            "message": {
                "id": _id("msg"),
                "type": "message",
                "role": "assistant",
                "model": model,
                "content": [],
                "usage": usage,
            },
        },
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "usage": usage,
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
        },
        {"type": "message_stop"},
    ]


def _gemini_chunk(text: str, call: Json | None) -> Json:
    part = {"functionCall": {"name": call["name"], "args": call["input"]}} if call else {"text": text}
    return {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 10, "totalTokenCount": 15},
    }


def _chat_events(text: str, call: Json | None) -> list[Json]:
    delta: Json = {"role": "assistant", "content": text}
    if call:
        function = {"name": call["name"], "arguments": json.dumps(call["input"])}
        calls = [{"index": 0, "id": _id("call"), "type": "function", "function": function}]
        delta = {"role": "assistant", "tool_calls": calls}
    head = {"id": _id("chat"), "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    return [
        {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {**head, "choices": [end], "usage": usage},
    ]


@contextlib.contextmanager
def mock_model(turn: Turn) -> Iterator[tuple[str, list[Json]]]:
    """Serve the scripted tool calls in order, then the reply. Yields (URL, requests)."""
    requests: list[Json] = []
    calls = list(turn.calls)
    if turn.shell is not None:
        name, key = {
            "codex": ("exec_command", "cmd"),
            "claude": ("Bash", "command"),
            "gemini": ("run_shell_command", "command"),
        }[turn.client]
        calls.insert(0, {"name": name, "input": {key: turn.shell}})

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            keys = [self.headers[name] for name in ("authorization", "x-api-key", "x-goog-api-key")]
            requests.append({"path": self.path, "body": body, "keys": list(filter(None, keys))})
            route = self.path.partition("?")[0]
            # Side requests (titles, summaries) offer no tools and must not use up a call.
            call = calls.pop(0) if calls and (body.get("tools") or turn.insists) else None
            if turn.status != 200:
                self.send_error(turn.status)
                return
            if turn.runs_out and not calls and not call:
                self.refuse_for_usage()
                return
            if route.endswith("/responses"):
                events = _responses_events(turn.reply, call)
            elif route.endswith("/messages") and body.get("stream"):
                events = _messages_events(turn.reply, call, body["model"])
            elif route.endswith(":streamGenerateContent"):
                events = [_gemini_chunk(turn.reply, call)]
            elif route.endswith("/chat/completions"):
                is_text = call and "text" in call  # a subagent's reply
                events = _chat_events(call["text"], None) if is_text else _chat_events(turn.reply, call)
            else:
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in events:
                label = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{label}data: {json.dumps(event)}\n\n".encode())
            if "/chat/" in route:
                self.wfile.write(b"data: [DONE]\n\n")

        def refuse_for_usage(self) -> None:
            kind = "rate_limit_error" if turn.client == "claude" else "usage_limit_reached"
            error = {"type": kind, "code": "insufficient_quota", "message": "You have hit your usage limit."}
            self.send_response(429)
            self.send_header("Content-Type", "application/json")
            self.send_header("anthropic-ratelimit-unified-status", "rejected")
            self.send_header("x-should-retry", "false")
            self.end_headers()
            self.wfile.write(json.dumps({"type": "error", "error": error}).encode())

        def do_GET(self) -> None:
            self.send_error(426)  # on which Codex gives up WebSockets at once

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def _prepare_gemini(path: Path) -> None:
    """Gemini has no flag for the sign-in method or usage statistics: add them to its settings."""
    needed = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    path.parent.mkdir(exist_ok=True)
    settings = json.loads(path.read_text("utf-8")) if path.exists() else {}
    if missing := {key: value for key, value in needed.items() if key not in settings}:
        path.write_text(json.dumps(settings | missing, indent=2), "utf-8")


def _chat_client(turn: Turn, url: str) -> tuple[list[str], dict[str, str]]:
    """The arguments and variables of a client that speaks Chat Completions, offline."""
    args = [*turn.args, *["--continue"] * turn.resume]
    if turn.client == "qwen":
        env = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": DUMMY_KEY, "OPENAI_MODEL": "mock"}
        mode = "--approval-mode=default" if turn.asks else "--yolo"
        return [mode, *args, turn.prompt], env | {"QWEN_USAGE_STATISTICS_ENABLED": "false"}
    if turn.client == "copilot":
        env = {"COPILOT_PROVIDER_BASE_URL": url, "COPILOT_MODEL": "mock", "COPILOT_OFFLINE": "true"}
        allowed = {} if turn.asks else {"COPILOT_ALLOW_ALL": "true"}  # which trusts the folder too
        return [*args, "-p", turn.prompt], env | allowed
    # Or it tries to fetch its package for plugins, and the next run waits a minute for that lock.
    home = Path(turn.home, ".config/opencode")
    (home / "node_modules").mkdir(parents=True, exist_ok=True)
    lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    (home / "package-lock.json").write_text(json.dumps(lock))
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url}, "models": {"mock": {}}}
    settings = json.dumps({"model": "mock/mock", "provider": {"mock": provider}})
    switches = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    env = {f"OPENCODE_DISABLE_{name}": "1" for name in switches} | {"npm_config_offline": "true"}
    return ["run", *args, turn.prompt], env | {"OPENCODE_CONFIG_CONTENT": settings}


def _attended(turn: Turn, args: list[str]) -> list[str]:
    script, client = Path(__file__).with_name("attend.py"), os.path.join(turn.bin, turn.client)
    return [sys.executable, str(script), turn.client, turn.prompt, client, *args, *turn.args]


def command(turn: Turn, url: str, scratch: str) -> tuple[list[str], dict[str, str]]:
    """The client's argument list and its whole environment."""
    node = shutil.which("node")  # the codex and gemini launchers are Node scripts
    path = [*turn.path, turn.bin, *([os.path.dirname(node)] if node else []), "/usr/bin", "/bin"]
    env = {
        "HOME": turn.home,
        "PATH": os.pathsep.join(dict.fromkeys(path)),
        "TMPDIR": scratch,
        "LANG": "C.UTF-8",
        "TERM": "dumb",
    }
    if turn.client == "codex":
        env["MOCK_API_KEY"] = DUMMY_KEY
        settings = [
            'model="gpt-5.5"',  # newer models reach the shell only through a JavaScript tool
            'model_provider="mock"',
            f'model_providers.mock={{name="mock",base_url="{url}/v1",env_key="MOCK_API_KEY"}}',
            "analytics.enabled=false",
            "feedback.enabled=false",
            "check_for_update_on_startup=false",
        ]
        overrides = [a for s in settings for a in ("-c", s)]
        if turn.attended:
            return _attended(turn, ["app-server", *overrides]), env | turn.env
        args = ["exec", "--skip-git-repo-check", *overrides]
        args += ["--dangerously-bypass-hook-trust"] * turn.trust_hooks
        args += [*turn.args, *["resume", "--last"] * turn.resume, "--", turn.prompt]
    elif turn.client == "claude":
        env |= {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        if turn.attended:
            return _attended(turn, ["--permission-mode=manual"]), env | turn.env
        args = ["--print", "--permission-mode=manual"]
        args += ["--allowedTools=Bash"] * (turn.shell is not None)
        args += [*turn.args, *["--continue"] * turn.resume, "--", turn.prompt]
    elif turn.client != "gemini":
        args, variables = _chat_client(turn, f"{url}/v1")
        env |= variables
    else:
        _prepare_gemini(Path(turn.home, ".gemini", "settings.json"))
        env |= {
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": DUMMY_KEY,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        args = ["--model=gemini-2.5-flash", *["--yolo"] * (turn.shell is not None)]
        args += [*turn.args, *["--resume=latest"] * turn.resume, f"--prompt={turn.prompt}"]
    for name, text in turn.files.items():
        Path(turn.home, name).parent.mkdir(parents=True, exist_ok=True)
        Path(turn.home, name).write_text(text.replace("{url}", url), "utf-8")
    return turn.instead or [os.path.join(turn.bin, turn.client), *args], env | turn.env


@contextlib.contextmanager
def _process(argv: list[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Start a process in a group of its own, and end that group afterwards."""
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, start_new_session=True, **options) as child:
        try:
            yield child
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)


def _wait_for_port(port: int) -> None:
    for _ in range(200):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return
        time.sleep(0.05)
    raise RuntimeError(f"the sidecar did not open port {port}")


def _run_here(turn: Turn) -> Json:
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        url, requests = stack.enter_context(mock_model(turn))
        argv, env = command(turn, url, scratch)
        if turn.sidecar:
            stack.enter_context(_process(shlex.split(turn.sidecar), env=env, cwd=turn.cwd, stdout=2))
            if turn.sidecar_port:
                _wait_for_port(turn.sidecar_port)
        # Files, not pipes: a process that a hook leaves behind must not hold the driver up.
        out, err = Path(scratch, "stdout"), Path(scratch, "stderr")
        code: int | None = None  # stays None if the client runs out of time
        started = time.monotonic()
        with (
            out.open("wb") as stdout,
            err.open("wb") as stderr,
            _process(argv, env=env, cwd=turn.cwd, stdout=stdout, stderr=stderr) as client,
            contextlib.suppress(subprocess.TimeoutExpired),
        ):
            code = client.wait(turn.timeout)
        return {
            "exit_code": code,
            "seconds": round(time.monotonic() - started, 2),
            "stdout": out.read_text("utf-8", "replace"),
            "stderr": err.read_text("utf-8", "replace"),
            "requests": requests,
        }


def no_network() -> list[str] | None:
    """The command prefix that gives a new network namespace, if the system permits one."""
    if tool := shutil.which("unshare"):
        for prefix in ([tool, "--net"], [tool, "--net", "--map-root-user"]):
            if subprocess.run([*prefix, "true"], capture_output=True).returncode == 0:
                return prefix
    return None


def _loopback_up() -> None:
    siocsifflags, iff_up = 0x8914, 0x1
    with socket.socket() as sock:
        fcntl.ioctl(sock, siocsifflags, struct.pack("16sH22x", b"lo", iff_up))


def run(turn: Turn) -> Json:
    """Run the turn. "isolated" in the result says whether it got its own network namespace."""
    if not turn.bin or not Path(turn.bin, turn.client).is_file():
        raise RuntimeError(f"no {turn.client} in {turn.bin!r}: set HARNESS_BIN")
    # The account's home, not $HOME, which the tests have already pointed at a throwaway one.
    if Path(turn.home).resolve() == Path(pwd.getpwuid(os.getuid()).pw_dir).resolve():
        raise RuntimeError("refusing to run a client in your real home: pass a throwaway one")
    spec = asdict(turn) | {k: os.path.abspath(getattr(turn, k)) for k in ("home", "cwd", "bin")}
    spec["path"] = [os.path.abspath(entry) for entry in turn.path]
    for folder in (spec["home"], spec["cwd"]):
        os.makedirs(folder, exist_ok=True)
    prefix = None if turn.netns == "inherit" else no_network()
    if prefix is None:
        if turn.netns == "require":
            raise RuntimeError("this system does not permit a network namespace")
        return {"isolated": False, **_run_here(Turn(**spec))}
    inner = subprocess.run(
        [*prefix, sys.executable, __file__],
        input=json.dumps(spec),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return {"isolated": True, **json.loads(inner.stdout)}


def model_saw(result: Json, text: str) -> bool:
    """Whether any request to the model contained this text."""
    return json.dumps(text)[1:-1] in json.dumps(result["requests"])


if __name__ == "__main__":  # the half of `run` that is inside the namespace
    _loopback_up()
    print(json.dumps(_run_here(Turn(**json.load(sys.stdin)))))
