"""Claude Code's past sessions: where its transcripts are, what they say, and how to ask it about them."""

import json
import os
from collections.abc import Iterator

from afterword.clients.claude import CLIENT, folder_name
from afterword.clients.client import Record, object_at, objects_at, text_at, texts_in, word_at
from afterword.clients.history import (
    ASSISTANT,
    TOOL,
    USER,
    Call,
    Child,
    Format,
    Header,
    Question,
    Reply,
    Report,
    Said,
    is_log,
    paths_in,
    record_in,
    total,
)

_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


def _paths(home: str, report: Report) -> Iterator[str]:
    for folder in paths_in(os.path.join(home, "projects"), report):
        yield from filter(is_log, paths_in(folder, report))


def _header(record: Record, path: str) -> Header | None:
    session, cwd = text_at(record, "sessionId"), text_at(record, "cwd")
    if word_at(record, "type") not in (USER, ASSISTANT) or not (session and cwd):
        return None
    folder = os.path.basename(os.path.dirname(path))
    return Header(
        session,
        cwd,
        alias="" if folder == folder_name(cwd) else folder,  # renamed after the project moved
        lineage=" ".join((text_at(record, "uuid"), *texts_in(object_at(record, "message").get("content")))),
        is_subagent=record.get("isSidechain") is True,
    )


def _said(record: Record) -> Iterator[Said]:
    speaker, timestamp = word_at(record, "type"), record.get("timestamp")
    if any(map(record.get, ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage"))):
        return
    message = object_at(record, "message")
    if speaker in (USER, ASSISTANT) and message.get("model") != "<synthetic>":
        parts = objects_at(message, "content")
        if not any(part.get("type") == "tool_result" for part in parts):
            yield Said(speaker, texts_in(message.get("content")), timestamp)
        for part in parts:
            if text_at(part, "type").endswith("tool_use"):
                yield Said(TOOL, [text_at(part, "name")], timestamp)
    # What is typed while the agent works reaches it as an attachment.
    queued = object_at(record, "attachment")
    if queued.get("type") == "queued_command" and queued.get("commandMode", "prompt") == "prompt":
        yield Said(USER, texts_in(queued.get("prompt")), timestamp)


def _calls(record: Record) -> Iterator[Call]:
    for part in [] if record.get("isSidechain") else objects_at(object_at(record, "message"), "content"):
        if part.get("type") == "tool_use" and part.get("name") in CLIENT.action_tools:
            yield Call(text_at(part, "id"), text_at(object_at(part, "input"), "command"), has_ended=False)
        elif part.get("type") == "tool_result":
            error = "\n".join(texts_in(part.get("content"))) or "failed" if part.get("is_error") else ""
            yield Call(text_at(part, "tool_use_id"), error=error)


def _is_scripted(record: Record) -> bool | None:
    return text_at(record, "entrypoint").startswith("sdk") if "entrypoint" in record else None


def _is_bookkeeping(record: Record) -> bool:
    return "type" in record and str(record["type"]).lower() not in (USER, ASSISTANT)


def remembered_folders(home: str) -> Iterator[str]:
    """List the folders that it keeps a memory for. It deletes old transcripts, so those may not name them."""
    import glob  # here, since a prompt hook loads this module to read transcripts

    for memory in sorted(glob.glob(os.path.join(glob.escape(home), "projects", "*", "memory"))):
        yield from _named(os.path.basename(os.path.dirname(memory)), os.path.abspath(os.sep))


def _named(name: str, below: str) -> Iterator[str]:
    """Search the disk for folders of this name, which is ambiguous: "/", "." and "-" all become "-"."""
    for path in sorted(paths_in(below, lambda _: None)):
        own = folder_name(path)
        if own == name and os.path.isdir(path):
            yield path
        elif name.startswith(f"{own}-"):
            yield from _named(name, path)


def ask(child: Child, question: Question) -> Reply:
    """Ask one question, with no tools, hooks, MCP servers, attachments or transcript."""
    output = child.run(
        # Not `--bare`, which loses a subscription's sign-in.
        *("-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence"),
        *("--model", child.model or "haiku", "--system-prompt", question.rules),
        *("--output-format", "json", "--json-schema", json.dumps(question.schema)),
        stdin=question.text,
        CLAUDE_CODE_DISABLE_ATTACHMENTS="1",  # or `@path` in the text would send that file
        CLAUDE_CODE_MAX_RETRIES="2",
    )
    result = record_in(output)
    answer = result.get("structured_output")
    text = json.dumps(answer) if answer else text_at(result, "result")
    return Reply(text, total(object_at(result, "usage"), *_COUNTS))


FORMAT = Format(
    _paths,
    _header,
    _said,
    _calls,
    aliases=lambda folder: (folder_name(folder),),
    delegating_tools=("Agent", "Task"),
    is_scripted=_is_scripted,
    is_bookkeeping=_is_bookkeeping,
    remembered_folders=remembered_folders,
)
