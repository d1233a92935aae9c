"""Where Codex keeps its transcripts, and what their records say."""

import os
from collections.abc import Iterator

from afterword.clients.records import Record, object_at, text_at, texts_in, word_at
from afterword.clients.transcript import ASSISTANT, TOOL, USER, Call, Format, Header, Report, Said, is_log


def _paths(home: str, report: Report) -> Iterator[str]:
    for top in filter(
        os.path.isdir, (os.path.join(home, name) for name in ("sessions", "archived_sessions"))
    ):
        for folder, _, names in os.walk(top, onerror=report):
            yield from (os.path.join(folder, name) for name in names if is_log(name))


def _header(record: Record, path: str) -> Header | None:
    meta = object_at(record, "payload")
    session = text_at(meta, "id") or text_at(meta, "session_id")
    if word_at(record, "type") != "session_meta" or not session:
        return None
    return Header(
        session,
        text_at(meta, "cwd"),
        alias=text_at(object_at(meta, "git"), "repository_url"),
        lineage=text_at(meta, "forked_from_id"),
        is_subagent=not object_at(meta, "source").keys().isdisjoint(("subagent", "internal"))
        or text_at(meta, "thread_source") in ("subagent", "memory_consolidation"),
    )


def _said(record: Record) -> Iterator[Said]:
    # In code mode only an event tells which tools the model's script called.
    ran = _completed(record)
    if ran.get("type") in ("McpToolCall", "WebSearch"):
        name = f"mcp__{ran['server']}__{text_at(ran, 'tool')}" if "server" in ran else "web_search"
        yield Said(TOOL, [name], record.get("timestamp"))
    if word_at(record, "type") != "response_item":  # other events repeat these
        return
    item, timestamp = object_at(record, "payload"), record.get("timestamp")
    kind, role = word_at(item, "type"), word_at(item, "role")
    if kind.endswith("_call"):
        namespace = text_at(item, "namespace").rstrip("_")
        yield Said(TOOL, ["__".join(filter(None, (namespace, text_at(item, "name")))) or kind], timestamp)
    elif kind == "message" and role in (USER, ASSISTANT):
        content = item.get("content")
        kinds = object_at(item, "internal_chat_message_metadata_passthrough").get("content_item_kinds")
        if (
            role == USER
            and isinstance(kinds, list)
            and isinstance(content, list)
            and len(kinds) == len(content)
        ):
            labelled = zip(content, kinds, strict=True)
            content = [part for part, label in labelled if str(label).startswith(("user.", "unknown"))]
        yield Said(role, texts_in(content), timestamp)


def _calls(record: Record) -> Iterator[Call]:
    if (ran := _completed(record)).get("type") == "CommandExecution":
        words, code = texts_in(ran.get("command")), ran.get("exit_code")
        command = words[-1] if words[-2:-1] in (["-c"], ["-lc"], ["-Command"]) else " ".join(words)
        error = f"Exit code {code}\n{text_at(ran, 'aggregated_output')}" if code else ""
        yield Call(text_at(ran, "id"), command, error=error)


def _completed(record: Record) -> Record:
    event = object_at(record, "payload")
    return object_at(event, "item") if event.get("type") == "item_completed" else {}


FORMAT = Format(_paths, _header, _said, _calls, alias_is_remote=True)
