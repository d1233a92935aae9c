"""Gemini CLI's past sessions: where its transcripts are, what they say, and how to ask it about them."""

import json
import os
from collections.abc import Iterator

from afterword.base.files import read_text
from afterword.base.lean import digest
from afterword.clients.client import Record, object_at, objects_at, text_at, texts_in, word_at
from afterword.clients.gemini import CONTEXT_END, CONTEXT_START, home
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
    is_document,
    is_log,
    paths_in,
    record_in,
    total,
)


def _paths(home: str, report: Report) -> Iterator[str]:
    for folder in paths_in(os.path.join(home, "tmp"), report):
        paths = set(paths_in(os.path.join(folder, "chats"), report))
        # Older versions wrote one JSON document, which resuming copies to a `.jsonl` beside it.
        yield from (path for path in paths if is_log(path) or (is_document(path) and f"{path}l" not in paths))


def project_root(folder: str) -> str:
    """Find the working folder that one of the folders in `tmp` stands for."""
    try:
        return read_text(os.path.join(folder, ".project_root")).partition("\n")[0].strip()
    except OSError:
        return ""


def _header(record: Record, path: str) -> Header | None:
    if not (session := text_at(record, "sessionId")):
        return None
    cwd = project_root(os.path.dirname(os.path.dirname(path)))
    return Header(session, cwd, text_at(record, "projectHash"), is_subagent=record.get("kind") == "subagent")


def _parts(record: Record) -> list[Record]:
    return [*objects_at(record, "messages"), *objects_at(object_at(record, "$set"), "messages")] or [record]


def _said(record: Record) -> Iterator[Said]:
    for message in _parts(record):
        kind, timestamp = word_at(message, "type"), message.get("timestamp")
        if kind == "gemini":
            yield Said(ASSISTANT, texts_in(message.get("content")), timestamp)
            yield from (
                Said(TOOL, [text_at(call, "name")], timestamp) for call in objects_at(message, "toolCalls")
            )
        elif kind == USER and not any("functionResponse" in part for part in objects_at(message, "content")):
            # `content` also holds the files that the prompt named.
            parts = texts_in(message.get("displayContent") or message.get("content"))
            typed = "\n".join(part for part in parts if not part.lstrip().startswith("<session_context>"))
            yield Said(USER, [typed.partition("--- Content from referenced files ---")[0]], timestamp)


def _calls(message: Record) -> Iterator[Call]:
    for call in objects_at(message, "toolCalls"):
        for result in objects_at(call, "result") if call.get("name") == "run_shell_command" else ():
            response = object_at(object_at(result, "functionResponse"), "response")
            output = text_at(response, "output")
            error = text_at(response, "error")
            if "\nExit Code: " in output[-200:]:  # the line is left out when the code is 0
                error = text_at(call, "resultDisplay") or output
            yield Call(text_at(call, "id"), text_at(object_at(call, "args"), "command"), error=error)


def _is_scripted(message: Record) -> bool | None:
    """Recognise a non-interactive run by its only trace: the start's context stands before the prompt."""
    text = "".join(texts_in(message.get("content"))[:1]) if word_at(message, "type") == USER else ""
    return True if text.startswith(CONTEXT_START) and text.partition(CONTEXT_END)[2].strip() else None


def ask(child: Child, question: Question) -> Reply:
    """Ask one question, with no tools, hooks, MCP servers, attachments or transcript."""
    as_json = {"responseMimeType": "application/json", "responseJsonSchema": question.schema}
    override = {"match": {"overrideScope": "core"}, "modelConfig": {"generateContentConfig": as_json}}
    settings = {
        "hooksConfig": {"enabled": False},
        "skills": {"enabled": False},
        "tools": {"core": []},
        "general": {"maxAttempts": 2},
        "context": {"includeDirectoryTree": False},
        "modelConfigs": {"customOverrides": [override]},
    }
    child.write(os.path.join(".gemini", "settings.json"), json.dumps(settings))
    try:
        output = child.run(
            *("-m", child.model or "flash", "-o", "json", "-e", "none", "--allowed-mcp-server-names", "none"),
            *("-p", "Answer in JSON."),
            stdin=question.without("@"),  # `@path` would attach that file
            GEMINI_SYSTEM_MD=child.write("rules.md", question.rules),
            GEMINI_CLI_TRUST_WORKSPACE="true",  # with `--skip-trust` the settings above are not read
            TMPDIR=child.folder,  # after an error it writes a report there, with the whole text
        )
    finally:
        _erase_transcripts(child.folder)
    result = record_in(output)
    models = object_at(object_at(result, "stats"), "models")
    tokens = sum(total(object_at(object_at(models, name), "tokens"), "total") for name in models)
    return Reply(text_at(result, "response"), tokens)


def _erase_transcripts(folder: str) -> None:
    """Erase the transcript that it always saves, by folder: a run that fails may not name its session."""
    import shutil  # here, since a prompt hook loads this module to read transcripts

    for kept in paths_in(os.path.join(home(), "tmp"), lambda _: None):
        if project_root(kept) == folder:
            shutil.rmtree(kept, ignore_errors=True)


FORMAT = Format(
    _paths,
    _header,
    _said,
    _calls,
    _parts,
    aliases=lambda folder: (digest(folder),),
    delegating_tools=("invoke_agent",),
    is_scripted=_is_scripted,
)
