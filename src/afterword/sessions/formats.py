"""Where each client keeps its transcripts, and what its records say. Unknown records say nothing."""

import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from afterword.native import claude_folder_name

Record = dict[str, Any]
Report = Callable[[OSError], None]  # told of each folder that cannot be listed
USER, ASSISTANT, TOOL = "user", "assistant", "tool"


class Header(NamedTuple):
    session: str  # the client's own id
    cwd: str
    alias: str = ""  # another name for the project, which serves when `cwd` is unknown or gone
    lineage: str = ""  # shared with forks, which hold a copy of this session; by default the session's id
    is_subagent: bool = False


class Said(NamedTuple):
    speaker: str
    parts: list[str]  # for TOOL, the name of the tool that was called
    timestamp: object


class Format(NamedTuple):
    paths: Callable[[str, Report], Iterator[str]]  # from the client's home
    header: Callable[[Record, str], Header | None]
    said: Callable[[Record], Iterator[Said]]


def _codex_paths(home: str, report: Report) -> Iterator[str]:
    for top in filter(
        os.path.isdir, (os.path.join(home, name) for name in ("sessions", "archived_sessions"))
    ):
        for folder, _, names in os.walk(top, onerror=report):
            yield from (os.path.join(folder, name) for name in names if _is_log(name))


def _codex_header(record: Record, path: str) -> Header | None:
    meta = _object(record, "payload")
    session = _text(meta, "id") or _text(meta, "session_id")
    if _word(record, "type") != "session_meta" or not session:
        return None
    return Header(
        session,
        _text(meta, "cwd"),
        alias=_text(_object(meta, "git"), "repository_url"),
        lineage=_text(meta, "forked_from_id"),
        is_subagent=not _object(meta, "source").keys().isdisjoint(("subagent", "internal"))
        or _text(meta, "thread_source") in ("subagent", "memory_consolidation"),
    )


def _codex_said(record: Record) -> Iterator[Said]:
    if _word(record, "type") != "response_item":  # events repeat these
        return
    item, timestamp = _object(record, "payload"), record.get("timestamp")
    kind, role = _word(item, "type"), _word(item, "role")
    if kind.endswith("_call"):
        namespace = _text(item, "namespace").rstrip("_")
        yield Said(TOOL, ["__".join(filter(None, (namespace, _text(item, "name")))) or kind], timestamp)
    elif kind == "message" and role in (USER, ASSISTANT):
        content = item.get("content")
        kinds = _object(item, "internal_chat_message_metadata_passthrough").get("content_item_kinds")
        if (
            role == USER
            and isinstance(kinds, list)
            and isinstance(content, list)
            and len(kinds) == len(content)
        ):
            labelled = zip(content, kinds, strict=True)
            content = [part for part, label in labelled if str(label).startswith(("user.", "unknown"))]
        yield Said(role, _texts(content), timestamp)


def _claude_paths(home: str, report: Report) -> Iterator[str]:
    for folder in _inside(os.path.join(home, "projects"), report):
        yield from filter(_is_log, _inside(folder, report))


def _claude_header(record: Record, path: str) -> Header | None:
    session, cwd = _text(record, "sessionId"), _text(record, "cwd")
    if _word(record, "type") not in (USER, ASSISTANT) or not (session and cwd):
        return None
    folder = os.path.basename(os.path.dirname(path))
    return Header(
        session,
        cwd,
        alias="" if folder == claude_folder_name(cwd) else folder,  # renamed after the project moved
        lineage=" ".join((_text(record, "uuid"), *_texts(_object(record, "message").get("content")))),
        is_subagent=record.get("isSidechain") is True,
    )


def _claude_said(record: Record) -> Iterator[Said]:
    speaker, timestamp = _word(record, "type"), record.get("timestamp")
    if any(map(record.get, ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage"))):
        return
    message = _object(record, "message")
    if speaker in (USER, ASSISTANT) and message.get("model") != "<synthetic>":
        parts = _objects(message, "content")
        if not any(part.get("type") == "tool_result" for part in parts):
            yield Said(speaker, _texts(message.get("content")), timestamp)
        for part in parts:
            if _text(part, "type").endswith("tool_use"):
                yield Said(TOOL, [_text(part, "name")], timestamp)
    # What is typed while the agent works reaches it as an attachment.
    queued = _object(record, "attachment")
    if queued.get("type") == "queued_command" and queued.get("commandMode", "prompt") == "prompt":
        yield Said(USER, _texts(queued.get("prompt")), timestamp)


def _gemini_paths(home: str, report: Report) -> Iterator[str]:
    for folder in _inside(os.path.join(home, "tmp"), report):
        paths = set(_inside(os.path.join(folder, "chats"), report))
        # Older versions wrote one JSON document, which resuming copies to a `.jsonl` beside it.
        yield from (
            path for path in paths if _is_log(path) or (is_document(path) and f"{path}l" not in paths)
        )


def _gemini_header(record: Record, path: str) -> Header | None:
    if not (session := _text(record, "sessionId")):
        return None
    try:
        marker = os.path.join(os.path.dirname(os.path.dirname(path)), ".project_root")
        with open(marker, encoding="utf-8-sig", errors="replace") as file:
            cwd = file.readline().strip()
    except OSError:
        cwd = ""
    return Header(session, cwd, _text(record, "projectHash"), is_subagent=record.get("kind") == "subagent")


def _gemini_said(record: Record) -> Iterator[Said]:
    for message in (record, *_objects(record, "messages"), *_objects(_object(record, "$set"), "messages")):
        kind, timestamp = _word(message, "type"), message.get("timestamp")
        if kind == "gemini":
            yield Said(ASSISTANT, _texts(message.get("content")), timestamp)
            yield from (
                Said(TOOL, [_text(call, "name")], timestamp) for call in _objects(message, "toolCalls")
            )
        elif kind == USER and not any("functionResponse" in part for part in _objects(message, "content")):
            # `content` also holds the files that the prompt named.
            parts = _texts(message.get("displayContent") or message.get("content"))
            typed = "\n".join(part for part in parts if not part.lstrip().startswith("<session_context>"))
            yield Said(USER, [typed.partition("--- Content from referenced files ---")[0]], timestamp)


FORMATS = {
    "codex": Format(_codex_paths, _codex_header, _codex_said),
    "claude": Format(_claude_paths, _claude_header, _claude_said),
    "gemini": Format(_gemini_paths, _gemini_header, _gemini_said),
}


def is_document(path: str) -> bool:
    """Whether the file is a single record, rather than one a line."""
    return path.lower().endswith(".json")


def _is_log(path: str) -> bool:
    # Compressed ones are listed so that they are reported.
    return path.lower().endswith((".jsonl", ".jsonl.zst", ".jsonl.gz"))


def _inside(folder: str, report: Report) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in os.listdir(folder)]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        report(error)
        return []


def _texts(content: object) -> list[str]:
    parts = content if isinstance(content, list) else [content]
    return [
        part if isinstance(part, str) else _text(part, "text")
        for part in parts
        if isinstance(part, str) or (isinstance(part, dict) and not part.get("thought"))
    ]


def _text(record: Record, key: str) -> str:
    value = record.get(key)
    return value if isinstance(value, str) else ""


def _word(record: Record, key: str) -> str:
    return _text(record, key).lower()


def _object(record: Record, key: str) -> Record:
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def _objects(record: Record, key: str) -> list[Record]:
    value = record.get(key)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
