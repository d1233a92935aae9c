"""GitHub Copilot CLI's hooks, and where its settings are."""

import os

from afterword.base import lean
from afterword.base.folders import variable
from afterword.clients import event
from afterword.clients.client import Client, folder, is_scripted
from afterword.clients.copilot import log
from afterword.clients.event import Answer, Event
from afterword.clients.records import Record, object_at, text_at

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


def home() -> str:
    return folder("COPILOT_HOME", "~/.copilot")


def read(name: str, payload: dict[str, object]) -> Event | None:
    if isinstance(payload.get("timestamp"), str):  # its imitation of Claude Code's input, or VS Code's
        return None
    renamed = {
        "session_id": payload.get("parentAgentId") or payload.get("sessionId"),
        "agent_id": payload.get("agentId"),
        "agent_type": payload.get("agentType"),
        "tool_name": payload.get("toolName"),
    }
    parsed = event.read(name, payload | renamed)
    kept_in = os.path.join(home(), "session-state", parsed.session)
    # A subagent's subagent names only its parent, so the session and its mode are unknown.
    if parsed.agent and not os.path.isdir(kept_in):
        return None
    if parsed.tool:
        return _with_tool_call(parsed, payload)
    if parsed.agent:
        return parsed
    if name == "Stop":
        return parsed._replace(text=log.reply(text_at(payload, "transcriptPath"), payload.get("timestamp")))
    if parsed.text and parsed.text == log.stop_hook_reason(os.path.join(kept_in, "events.jsonl")):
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
        paths=tuple(filter(None, (text_at(given, "path"), *event.patched(patch)))) if is_on_file else (),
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
    """It shows a line of progress that comes before the answer. Headless, that would go to its stdout."""
    lines: list[Record] = [{"additionalContext": answer.context} if answer.context else {}]
    if answer.message and not (variable("AFTERWORD_PROBE") or is_scripted("copilot")):
        lines.insert(0, {"type": "progress", "message": answer.message})
    return "\n".join(lean.dump_json(line, ensure_ascii=False) for line in lines).encode("utf-8", "ignore")


HARNESS = Client(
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
    },
    read=read,
    is_headless=lambda _: is_scripted("copilot"),
    action_tools=(),
    external_tools=("web_",),
    own_tools=(_OURS,),
    hooks_file="hooks/afterword.json",
    mcp_file=lambda home: os.path.join(home, "mcp-config.json"),
    mcp_add="mcp add afterword -- {command}",
    mcp_remove="mcp remove afterword",
    encode=encode,
    file_version=1,
    waits_for_start=False,
    resumes_with_context=False,
    reports_compaction=False,
    shows_status=False,
    has_native_memory=False,
    has_transcripts=False,
)
