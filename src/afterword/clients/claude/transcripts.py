"""Where Claude Code keeps its transcripts, and what their records say."""

import os
from collections.abc import Iterator

from afterword.clients.claude.hooks import HARNESS
from afterword.clients.claude.native import folder_name
from afterword.clients.records import Record, object_at, objects_at, text_at, texts_in, word_at
from afterword.clients.transcript import (
    ASSISTANT,
    TOOL,
    USER,
    Call,
    Format,
    Header,
    Report,
    Said,
    is_log,
    paths_in,
)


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
        if part.get("type") == "tool_use" and part.get("name") in HARNESS.action_tools:
            yield Call(text_at(part, "id"), text_at(object_at(part, "input"), "command"), has_ended=False)
        elif part.get("type") == "tool_result":
            error = "\n".join(texts_in(part.get("content"))) or "failed" if part.get("is_error") else ""
            yield Call(text_at(part, "tool_use_id"), error=error)


def _is_bookkeeping(record: Record) -> bool:
    return "type" in record and str(record["type"]).lower() not in (USER, ASSISTANT)


FORMAT = Format(
    _paths,
    _header,
    _said,
    _calls,
    aliases=lambda folder: (folder_name(folder),),
    is_bookkeeping=_is_bookkeeping,
)
