"""Cursor: its hooks and our MCP server. Written from its documentation, and never run in it.

It gets no permissions: a list in `permissions.json` would replace the one that the user keeps in the app.
"""

import os
import sys

from afterword.base import lean
from afterword.base.folders import find, on_disk, variable
from afterword.clients import is_scripted
from afterword.clients.client import (
    ISOLATED,
    READ_ONLY_TOOLS,
    Answer,
    Client,
    Event,
    Record,
    end_of,
    last_first,
    object_at,
    read_event,
    system_folder,
    text_at,
    texts_in,
)

_EDITORS = ("Write", "Delete")
_SESSIONS_KEPT = 200
# The name of an MCP tool does not say whose it is.
_OURS = (*READ_ONLY_TOOLS, "memory_save", "memory_forget")


def system_files(platform: str) -> tuple[str, ...]:
    return (f"{system_folder(platform, 'Cursor', 'cursor')}/hooks.json",)


def read(name: str, payload: dict[str, object]) -> Event:
    renamed = {"session_id": payload.get("conversation_id") or payload.get("session_id")}
    parsed = read_event(name, payload | renamed, turn="generation_id", reply="text")
    if parsed.tool:
        parsed = _with_tool_call(parsed, payload)
    # Claude Code's Stop hook is run on `stop`, which has no reply.
    if payload.get("hook_event_name") == "stop" and payload.get("status") == "completed":
        parsed = parsed._replace(text=_reply_in(parsed.transcript))
    # A user's hook starts in ~/.cursor, and `cwd` is only a tool's.
    roots = list(map(_folder_of, texts_in(payload.get("workspace_roots"))))
    first = _folder_of(variable("CURSOR_PROJECT_DIR")) or next(iter(roots), parsed.cwd)
    root = (len(roots) > 1 and _root_at_work(parsed, first, roots)) or first
    return parsed._replace(cwd=root, launch=first if root != first else "")


def _folder_of(root: str) -> str:
    """Read a root, which on Windows is written as in a URL: `/c:/shop`."""
    return on_disk(root.removeprefix("/") if sys.platform == "win32" and root[2:3] == ":" else root)


def _root_at_work(parsed: Event, first: str, roots: list[str]) -> str:
    """Choose among a workspace's folders: a call's own, and for a reply that of the turn's last edit."""
    from afterword.base.files import keep_newest, read_record, write_record

    record = os.path.join(find().state, "roots", lean.hashed_session("cursor", parsed.session))
    if parsed.name == "Stop":
        edited_in = read_record(record).get("root")
        return next((root for root in roots if lean.digest(root) == edited_in), "")
    place = _comparable(os.path.join(first, on_disk(parsed.paths[0] if parsed.paths else parsed.folder)))
    root = max((root for root in roots if place.startswith(_comparable(root))), key=len, default="")
    with lean.suppress(OSError):
        if parsed.name == "UserPromptSubmit":
            os.unlink(record)
        elif root and parsed.edits and not parsed.failed:
            write_record(record, {"root": lean.digest(root)})
            keep_newest(os.path.dirname(record), _SESSIONS_KEPT)
    return root


def _comparable(path: str) -> str:
    return os.path.join(os.path.normcase(os.path.normpath(path)), "")


def _reply_in(transcript: str) -> str:
    last = next((record for record in last_first(end_of(transcript)) if "role" in record), {})
    is_reply = last.get("role") == "assistant"
    return "\n".join(filter(None, texts_in(object_at(last, "message").get("content")))) if is_reply else ""


def _with_tool_call(parsed: Event, payload: Record) -> Event:
    given, error = object_at(payload, "tool_input"), text_at(payload, "error_message")
    parsed = parsed._replace(failed=bool(error) and payload.get("is_interrupt") is not True, output=error)
    if parsed.tool != "Shell":
        path = text_at(given, "file_path") or text_at(given, "path")
        is_on_file = path and parsed.tool in ("Read", *_EDITORS)
        return parsed._replace(paths=(path,) if is_on_file else (), edits=parsed.tool in _EDITORS)
    output = text_at(payload, "tool_output")  # an object, as JSON in a string
    result = next(last_first(output.encode("utf-8", "replace")), {})
    printed = "\n".join(filter(None, (text_at(result, key) for key in ("stdout", "stderr", "output"))))
    return parsed._replace(
        folder=text_at(given, "working_directory") or parsed.cwd,
        command=text_at(given, "command"),
        failed=parsed.failed or result.get("exitCode") not in (0, None),
        output=error or (printed if result else output),
    )


def encode(_: str, answer: Answer) -> bytes:
    """Leave out the message, which it shows only when the hook blocks."""
    fields = {"continue": True} | ({"additional_context": answer.context} if answer.context else {})
    return lean.dump_json(fields, ensure_ascii=False).encode("utf-8", "ignore")


def _entry(program: str) -> Record:
    """Name the project in the variable that our server reads: Cursor may start it in another folder."""
    env = {"CLAUDE_PROJECT_DIR": "${workspaceFolder}"} | ISOLATED
    return {"type": "stdio", "command": program, "args": ["mcp"], "env": env}


CLIENT = Client(
    name="cursor",
    title="Cursor (untested)",
    home=lambda: os.path.abspath(os.path.expanduser("~/.cursor")),
    home_variable="",
    events={
        "SessionStart": "sessionStart",
        "UserPromptSubmit": "beforeSubmitPrompt",
        "Stop": "afterAgentResponse",
        "PostToolUse": "postToolUse",
        "PostToolUseFailure": "postToolUseFailure",
    },
    read=read,
    is_headless=lambda _: is_scripted("cursor-agent") or is_scripted("agent"),
    action_tools=(),
    held_tools=(),  # it gets no PreToolUse: untried, a hook that can refuse a call might refuse them all
    external_tools=("MCP:", "WebFetch", "WebSearch"),
    own_tools=tuple(f"MCP:{tool}" for tool in _OURS),
    hooks_file="hooks.json",
    mcp_file=lambda home: os.path.join(home, "mcp.json"),
    mcp_entry=_entry,
    mcp_add="",
    mcp_remove="",
    encode=encode,
    file_version=1,
    has_groups=False,
    reports_compaction=False,
    reports_clear=False,
    shows_status=False,
    system_files=system_files(sys.platform),
)
