"""Gemini CLI's past sessions: where its transcripts are, what they say, and how to ask it about them."""

import json
import os
from collections.abc import Iterator

from afterword.base.lean import digest
from afterword.clients import route
from afterword.clients.client import (
    Record,
    object_at,
    objects_at,
    text_at,
    text_of,
    texts_in,
    upwards,
    word_at,
)
from afterword.clients.gemini import CLIENT, CONTEXT_END, CONTEXT_START, home
from afterword.clients.history import (
    ASSISTANT,
    OTHER_SIGN_IN,
    TOOL,
    USER,
    Account,
    Call,
    Child,
    Format,
    Header,
    Past,
    Question,
    Records,
    Reply,
    Report,
    Said,
    UnknownRouteError,
    assignments,
    host_of,
    is_document,
    is_log,
    paths_in,
    read_variables,
    total,
)

_NO_TOOLS = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'


def _paths(home: str, report: Report) -> Iterator[str]:
    for folder in paths_in(os.path.join(home, "tmp"), report):
        paths = set(paths_in(os.path.join(folder, "chats"), report))
        # Older versions wrote one JSON document, which resuming copies to a `.jsonl` beside it.
        yield from (path for path in paths if is_log(path) or (is_document(path) and f"{path}l" not in paths))


def _project_root(folder: str) -> str:
    """Find the working folder that one of the folders in `tmp` stands for."""
    return text_of(os.path.join(folder, ".project_root")).partition("\n")[0].strip()


def _header(record: Record, path: str) -> Header | None:
    if not (session := text_at(record, "sessionId")):
        return None
    cwd = _project_root(os.path.dirname(os.path.dirname(path)))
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


def _withdrawn(path: str, records: Records) -> Iterator[range]:
    """Follow each `$rewindTo`, which takes back a message and all after it; if it is unknown, all."""
    starts: dict[str, int] = {}
    for start, record in records:
        for message in _parts(record):
            starts.setdefault(text_at(message, "id"), start)
        if target := text_at(record, "$rewindTo"):
            yield range(starts.get(target, min(starts.values())), start)


def _account(past: Past) -> Account:
    """Follow its order: the selected sign-in, and then the environment before the nearest `.env`."""
    now, own_type = route.gemini_sign_in(CLIENT, past.cwd), route.gemini_sign_in(CLIENT, "")["type"]
    selected = now["type"]
    past.check_visible()
    if past.seen is None and past.cwd:  # a background pass inherits the hook's variables, and lacks them too
        past._replace(seen=now).check_visible()
    if past.seen is None and selected != own_type:
        raise UnknownRouteError("its project selects a sign-in, and no hook saw whether that applied")
    names = route.GEMINI_SIGN_INS.get(selected, route.GEMINI_SIGN_INS[""])
    own = _dotenv("") | dict(os.environ)
    wanted = past.variables(names, own, _dotenv(past.cwd) | ({} if past.seen else dict(os.environ)))
    is_login = selected == "oauth-personal" or "GOOGLE_GENAI_USE_GCA" in wanted
    if past.saw_other("type", selected) or (is_login and past.saw_other("owner", now["owner"])):
        raise UnknownRouteError(OTHER_SIGN_IN)
    hosts = (host_of(value) for name, value in wanted.items() if name.endswith(("_URL", "_ENDPOINT")))
    label = ", ".join(filter(None, (selected * (selected != own_type), *hosts)))
    settings = {"security": {"auth": {"selectedType": selected}}} if selected else {}
    return Account(CLIENT.name, label, assignments(wanted, own, names), json.dumps(settings))


def _dotenv(cwd: str) -> route.Facts:
    """Read the one `.env` that it loads when started in this folder."""
    folders = (*upwards(cwd), os.path.dirname(home()))
    paths = (os.path.join(folder, inner, ".env") for folder in folders for inner in (".gemini", ""))
    return read_variables(next(filter(os.path.exists, paths), ""))


def ask(child: Child, question: Question) -> Reply:
    """Ask one question, with no tools, hooks, MCP servers, attachments or transcript."""
    as_json = {"responseMimeType": "application/json", "responseJsonSchema": question.schema}
    override = {"match": {"overrideScope": "core"}, "modelConfig": {"generateContentConfig": as_json}}
    settings = json.loads(child.account.settings) | {
        "hooksConfig": {"enabled": False},
        "skills": {"enabled": False},
        "tools": {"core": [], "discoveryCommand": ""},
        "mcp": {"serverCommand": ""},
        "privacy": {"usageStatisticsEnabled": False},  # the session's project may have opted out
        "general": {"maxAttempts": 2},
        "context": {"includeDirectoryTree": False},
        "modelConfigs": {"customOverrides": [override]},
    }
    child.write(os.path.join(".gemini", "settings.json"), json.dumps(settings))
    try:
        text, records = child.run(
            *("-m", child.model or "flash", "-o", "json", "-e", "none", "--allowed-mcp-server-names", "none"),
            # For the tools of an administrator's settings, which outrank those above.
            *("--admin-policy", child.write("policy.toml", _NO_TOOLS)),
            *("-p", "Answer in JSON."),
            texts=lambda record: [text_at(record, "response")],
            stdin=question.without("@"),  # `@path` would attach that file
            GEMINI_SYSTEM_MD=child.write("rules.md", question.rules),
            GEMINI_CLI_TRUST_WORKSPACE="true",  # with `--skip-trust` the settings above are not read
            TMPDIR=child.folder,  # after an error it writes a report there, with the whole text
            TEMP=child.folder,  # the same on Windows
        )
    finally:
        _erase_transcripts(child.folder)
    stats = (object_at(object_at(record, "stats"), "models") for record in records)
    used = (object_at(object_at(models, name), "tokens") for models in stats for name in models)
    return Reply(text, sum(total(tokens, "total") for tokens in used))


def _erase_transcripts(folder: str) -> None:
    """Erase the transcript that it always saves, by folder: a run that fails may not name its session."""
    import shutil  # here, since a prompt hook loads this module to read transcripts

    for kept in paths_in(os.path.join(home(), "tmp"), lambda _: None):
        if _project_root(kept) == folder:
            shutil.rmtree(kept, ignore_errors=True)


FORMAT = Format(
    _paths,
    _header,
    _said,
    _calls,
    _is_scripted,
    _withdrawn,
    _account,
    _parts,
    aliases=lambda folder: (digest(folder),),
    delegating_tools=("invoke_agent",),
)
