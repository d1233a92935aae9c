"""GitHub Copilot CLI: its hooks and our MCP server.

It passes on every variable to a server, and runs read-only MCP tools without asking. What its hook input
lacks is read from the end of the session's log.
"""

import os
import time

from afterword.base import lean
from afterword.base.folders import variable
from afterword.base.lean import Callable
from afterword.clients import is_scripted
from afterword.clients.client import (
    ISOLATED,
    Answer,
    Client,
    Event,
    Record,
    context_and_hold,
    end_of,
    last_first,
    last_with,
    named_folder,
    object_at,
    patched,
    read_event,
    text_at,
)

_EDITORS = ("edit", "create", "apply_patch")
_SHELLS = ("bash", "powershell")
_OURS = "afterword-"
#: Its own texts come as prompts, with nothing to mark them. Each opening has what stands before and after
#: the user's words, if there are any.
_COMPOSED = {
    "<system_notification>": None,
    "You have not yet marked the task as complete": None,
    "Analyze this codebase and create a .github/copilot-instructions.md": None,
    "[[PLAN]]": ("\nMy request: ", ""),
    "You are now in fleet mode.": ("\nUser request: ", ""),
    "The user has requested a code review": ("\nAdditional instructions: ", ""),
    "The user explicitly invoked the ": ("\nARGUMENTS: ", "\n</skill-context>"),
    "<orchestrator_constraint>": ("the following topic:\n\n**", "**\n"),
}
_PATIENCE, _PAUSE = 1.5, 0.02  # seconds
_STOP_BEGUN, _STOP_ENDED = b'"hookType":"agentStop","input"', b'"hookType":"agentStop","success"'


def home() -> str:
    return named_folder("COPILOT_HOME", "~/.copilot")


def read(name: str, payload: dict[str, object]) -> Event | None:
    if isinstance(payload.get("timestamp"), str):  # its imitation of Claude Code's input, or VS Code's
        return None
    renamed = {
        "session_id": payload.get("parentAgentId") or payload.get("sessionId"),
        "agent_id": payload.get("agentId"),
        "agent_type": payload.get("agentType"),
        "tool_name": payload.get("toolName"),
    }
    parsed = read_event(name, payload | renamed)
    kept_in = os.path.join(home(), "session-state", parsed.session)
    # A subagent's subagent names only its parent, so the session and its mode are unknown.
    if parsed.agent and not os.path.isdir(kept_in):
        return None
    if parsed.tool:
        return _with_tool_call(parsed, payload)
    if parsed.agent:
        return parsed
    if name == "Stop":
        return parsed._replace(text=reply(text_at(payload, "transcriptPath"), payload.get("timestamp")))
    if parsed.text and parsed.text == stop_hook_reason(os.path.join(kept_in, "events.jsonl")):
        return None
    return parsed._replace(text=_typed(parsed.text))


def _typed(prompt: str) -> str:
    for opening, around in _COMPOSED.items():
        if prompt.startswith(opening):
            words = prompt.partition(around[0])[2] if around else ""
            return words.partition(around[1])[0] if around and around[1] else words
    return prompt


def _with_tool_call(parsed: Event, payload: Record) -> Event:
    given, error = object_at(payload, "toolArgs"), text_at(payload, "error")
    patch = text_at(payload, "toolArgs") or text_at(given, "input")
    is_on_file = parsed.tool in ("view", *_EDITORS)
    parsed = parsed._replace(
        paths=tuple(filter(None, (text_at(given, "path"), *patched(patch)))) if is_on_file else (),
        edits=parsed.tool in _EDITORS,
        external="-" in parsed.tool and not parsed.tool.startswith(_OURS),  # an MCP tool is SERVER-TOOL
        failed=bool(error),
        output=error,
    )
    if parsed.tool not in _SHELLS:
        return parsed
    # A command that fails is a success whose last line is "<shellId: 0 completed with exit code 3>".
    result = text_at(object_at(payload, "toolResult"), "textResultForLlm")
    printed, _, last = result.rpartition("\n")
    code = last.partition(" exit code ")[2] if last.startswith("<") else ""
    return parsed._replace(
        command=text_at(given, "command"),
        failed=parsed.failed or code not in ("", "0>"),
        output=error or (printed if code else result),
    )


def encode(_: str, answer: Answer) -> bytes:
    """Send the message as a line of progress before the answer. Headless, that would go to its stdout."""
    lines: list[Record] = [context_and_hold(answer)]
    if answer.message and not (variable("AFTERWORD_PROBE") or is_scripted("copilot")):
        lines.insert(0, {"type": "progress", "message": answer.message})
    return "\n".join(lean.dump_json(line, ensure_ascii=False) for line in lines).encode("utf-8", "ignore")


def reply(path: str, timestamp: object) -> str:
    """Find the main agent's last message before the Stop of this time. Never that of an earlier turn."""
    stop = f'"timestamp":{timestamp},'.encode()
    before = _awaited(path, lambda end: stop in end).rpartition(stop)[0]
    for record in last_first(before):
        kind, data = text_at(record, "type"), object_at(record, "data")
        if record.get("agentId"):
            continue
        if kind == "user.message":
            break
        if kind in ("assistant.message", "session.task_complete"):
            return text_at(data, "content") or text_at(data, "summary")
    return ""


def stop_hook_reason(path: str) -> str:
    """Find what another Stop hook said to make the last turn go on. It comes back as a prompt."""
    end = _awaited(path, lambda end: end.rfind(_STOP_ENDED) >= end.rfind(_STOP_BEGUN))
    return text_at(object_at(object_at(last_with(end, _STOP_ENDED), "data"), "output"), "reason")


def _awaited(path: str, is_written: Callable[[bytes], bool]) -> bytes:
    """Read the end of the log, which is written a moment after the fact."""
    until = time.monotonic() + _PATIENCE
    while not is_written(end := end_of(path)) and path and time.monotonic() < until:
        time.sleep(_PAUSE)
    return end


def _entry(program: str) -> Record:
    """Show the model every tool. It still asks before one that writes."""
    return {"type": "local", "command": program, "args": ["mcp"], "env": ISOLATED, "tools": ["*"]}


CLIENT = Client(
    name="copilot",
    title="GitHub Copilot CLI",
    home=home,
    home_variable="COPILOT_HOME",
    events={
        "SessionStart": "sessionStart",
        "UserPromptSubmit": "userPromptSubmitted",
        "Stop": "agentStop",
        "SubagentStart": "subagentStart",
        "PostToolUse": "postToolUse",
        "PostToolUseFailure": "postToolUseFailure",
        "PreToolUse": "preToolUse",
    },
    read=read,
    is_headless=lambda _: is_scripted("copilot"),
    action_tools=(),
    held_tools=(*_SHELLS, *_EDITORS),
    external_tools=("web_",),
    own_tools=(_OURS,),
    hooks_file="hooks/afterword.json",
    mcp_file=lambda home: os.path.join(home, "mcp-config.json"),
    mcp_entry=_entry,
    mcp_add="mcp add afterword -- {command}",
    mcp_remove="mcp remove afterword",
    encode=encode,
    file_version=1,
    waits_for_start=False,
    resumes_with_context=False,
    reports_compaction=False,
    reports_clear=False,
    shows_status=False,
    shell="bash",
    project_files=(".claude/settings.json", ".github/copilot/settings.json"),
    off_switches=(("disableAllHooks", True),),
)
