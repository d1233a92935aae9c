"""The one shape that every client's hook input takes, and the one that every answer has."""

import os

from afterword.base import lean
from afterword.base.lean import NamedTuple
from afterword.clients.records import text_at
from afterword.errors import InvalidError

MAIN_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop")
TOOL_EVENTS = ("PostToolUse", "PostToolUseFailure")
EVENTS = (*MAIN_EVENTS, "SubagentStart", *TOOL_EVENTS)
_PATCHED = ("*** Update File:", "*** Add File:", "*** Delete File:", "*** Move to:")


class Event(NamedTuple):
    name: str  # ours, one of EVENTS
    session: str = ""
    turn: str = ""  # empty if the host has no turn id
    cwd: str = ""
    launch: str = ""  # where the session began, if it has gone on to a repository inside that folder
    source: str = ""  # why a session starts: startup, resume, clear, compact or fork
    text: str = ""  # the prompt, or the final message
    agent: str = ""  # a subagent's type; empty for the main agent
    agent_id: str = ""
    continued: bool = False  # another Stop hook made the turn go on
    tool: str = ""
    external: bool = False  # the tool brought in text from the web, or from an MCP server other than ours
    paths: tuple[str, ...] = ()  # the files that the tool read or edited, absolute or from `folder`
    edits: bool = False  # it changed them
    folder: str = ""  # where it ran, if that is not `cwd`
    command: str = ""  # the shell command that it ran
    failed: bool = False  # as far as the client tells
    output: str = ""  # of a command, or of any tool that failed
    takes_context: bool = True  # the client would pass our answer on to the model
    transcript: str = ""  # its path
    headless: bool = False  # only where the input tells; ask `Harness.is_headless`


def edited(event: Event) -> list[str]:
    """The absolute paths that a tool call has changed."""
    paths = event.paths if event.edits and not event.failed else ()
    return [os.path.join(event.folder or event.cwd, path) for path in paths if "\0" not in path]


def patched(patch: str) -> tuple[str, ...]:
    """The files that a patch names, in the format of OpenAI's models."""
    return tuple(line.partition(":")[2].strip() for line in patch.splitlines() if line.startswith(_PATCHED))


class Answer(NamedTuple):
    context: str = ""  # for the model
    message: str = ""  # for the user; the model never sees it


def read(
    name: str, payload: dict[str, object], *, turn: str = "turn_id", reply: str = "last_assistant_message"
) -> Event:
    """The fields that the clients share. `turn` and `reply` are the keys in which they differ."""
    text_key = {"UserPromptSubmit": "prompt", "Stop": reply}.get(name)
    agent_id = _text(payload, "agent_id")
    # A main agent that was started as a named one has a type too, but no id.
    is_subagent = agent_id or name == "SubagentStart"
    return Event(
        name,
        session=_text(payload, "session_id"),
        turn=_text(payload, turn),
        cwd=_text(payload, "cwd"),
        source=_text(payload, "source"),
        text=_text(payload, text_key) if text_key else "",
        agent=(_text(payload, "agent_type") or "default") if is_subagent else "",
        agent_id=agent_id,
        continued=payload.get("stop_hook_active") is True,
        tool=_text(payload, "tool_name"),
        transcript=text_at(payload, "transcript_path"),
    )


def encode(event_name: str, answer: Answer) -> bytes:
    """Only keys that every client accepts: Codex drops the whole answer for one that it does not know."""
    fields: dict[str, object] = {"continue": True}
    if answer.context:
        fields["hookSpecificOutput"] = {"hookEventName": event_name, "additionalContext": answer.context}
    if answer.message:
        fields["systemMessage"] = answer.message
    return lean.dump_json(fields, ensure_ascii=False).encode("utf-8", "ignore")


def _text(payload: dict[str, object], key: str) -> str:
    value = payload.get(key)
    if value is not None and not isinstance(value, str):
        raise InvalidError(f"The hook's input has a {key} that is not text.")
    return value or ""
