"""Claude Code's past sessions: where its transcripts are, what they say, and how to ask it about them."""

import contextlib
import itertools
import json
import os
import sys
from collections.abc import Iterator

from afterword.base.files import read_record
from afterword.clients import route
from afterword.clients.claude import CLIENT, folder_name
from afterword.clients.client import Record, object_at, objects_at, text_at, texts_in, upwards, word_at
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
    is_log,
    paths_in,
    total,
)

_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
_KEY, _TOKEN, _OAUTH_TOKEN = route.CLAUDE_KEYS
_HELPER = "apiKeyHelper"
# What its transcript calls each, strongest first.
_CREDENTIALS = ((_TOKEN, "token"), (_KEY, "key"), (_HELPER, "token"))
_CHOOSING = (*route.CLAUDE_CHOOSING, _HELPER)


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


def _withdrawn(path: str, records: Records) -> Iterator[range]:
    """Find the prompts that the last one does not descend from.

    After `/rewind`, the next prompt has an older parent. Only prompts count, since the results of parallel
    tool calls branch too.
    """
    prompt_of: dict[str, int] = {}  # by a record's id, where the prompt that it descends from starts
    before: dict[int, int] = {}  # the same for each prompt
    last = -1
    for start, record in records:
        id, parent = text_at(record, "uuid"), record.get("parentUuid", "")
        if not id or record.get("isSidechain"):
            continue
        if id in prompt_of or record.get("subtype") == "compact_boundary":  # what is summarised stands
            prompt_of[id] = last
            continue
        prompt_of[id] = -1 if parent is None else prompt_of.get(str(parent), last)
        if word_at(record, "type") == USER and any(_said(record)):
            before[start], prompt_of[id], last = prompt_of[id], start, start
    standing = set()
    while last in before:
        standing.add(last)
        last = before[last]
    spans = itertools.pairwise([*before, sys.maxsize])
    return (range(start, end) for start, end in spans if start not in standing)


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


def _route(record: Record) -> route.Facts:
    if record.get("type") == "session-owner":
        return {"owner": route.mark(text_at(record, "accountUuid") + text_at(record, "organizationUuid"))}
    if record.get("type") == "api-request-route" and record.get("credential") != "none":
        return {name: text_at(record, name) for name in ("provider", "credential")}
    return {}


def _account(past: Past) -> Account:
    """Follow its order: a cloud, a bearer token, an API key, a helper, an OAuth token, and the login."""
    own, project, managed = _settings(past.cwd)
    credential = past.shown.get("credential", "")
    if credential != "login":  # whose owner the transcript names
        past.check_visible()

    def had(*names: str) -> route.Facts:
        return past.variables(names, own, project, managed)

    switches = had(*route.CLAUDE_BACKENDS) if credential in ("", "cloud") else {}
    clouds = {name: value for name, value in switches.items() if value.lower() in route.CLAUDE_YES}
    known = {*own, *project, *managed, *(past.seen or ())}
    of_clouds = [name for name in known if clouds and name.startswith(route.CLAUDE_CLOUDS)]
    wanted = clouds | had(*of_clouds, route.CLAUDE_LOGINS)
    if past.seen is not None or (past.shown.get("provider"), credential) != ("anthropic", "login"):
        wanted |= had(*route.CLAUDE_ENDPOINTS, *route.CLAUDE_PROFILES)
    keys = {} if credential == "login" else _usable(had(_KEY, _TOKEN, _HELPER), own | managed)
    kind = "cloud" if clouds else next((kind for name, kind in _CREDENTIALS if name in keys), "login")
    if kind == "login" and "owner" not in past.shown:  # no hook is shown this token
        keys = past._replace(seen=None).variables([_OAUTH_TOKEN], own, project, managed)
    urls = [value for name, value in wanted.items() if name.endswith(("_BASE_URL", "_SOCKET"))]
    _check(past, kind, is_stored=kind == "login" and not keys, hosts=set(map(host_of, urls)))
    wanted |= keys
    with contextlib.suppress(UnknownRouteError):  # an endpoint may have a name of its own for the model
        wanted |= had(route.CLAUDE_MODEL)
    if overruled := [name for name in _CHOOSING if managed.get(name) and name not in wanted]:
        raise UnknownRouteError(f"it ran without {overruled[0]}, which an administrator has set since")
    variables = dict(assignments(wanted, own, (*_CHOOSING, *of_clouds)))
    helper = {_HELPER: variables.pop(_HELPER)} if _HELPER in variables else {}
    names = [name.removeprefix("CLAUDE_CODE_USE_").title() for name in clouds]
    label = ", ".join([*names, *map(host_of, urls), *["API key"] * (kind == "key")])
    return Account(CLIENT.name, label, tuple(variables.items()), json.dumps(helper | {"env": variables}))


def _usable(keys: route.Facts, own: route.Facts) -> route.Facts:
    """Leave out a key that the user declined. It remembers that key's end, but `claude -p` would bill it."""
    if _HELPER in keys and keys[_HELPER] != own.get(_HELPER):
        raise UnknownRouteError("its key came from its project's apiKeyHelper, which Afterword does not run")
    declined = texts_in(object_at(_state(), "customApiKeyResponses").get("rejected"))
    return {name: key for name, key in keys.items() if name != _KEY or key.strip()[-20:] not in declined}


def _check(past: Past, kind: str, *, is_stored: bool, hosts: set[str]) -> None:
    """Raise unless this kind of credential, the stored login and these hosts fit what the session shows."""
    credential, owner = past.shown.get("credential", ""), past.shown.get("owner", "")
    is_console_key = credential == "key" and is_stored and bool(owner or _state().get("primaryApiKey"))
    if credential not in ("", kind) and not is_console_key:
        raise UnknownRouteError(f"it signed in with a {credential} that is declined, or not set here and now")
    if is_stored:
        now = route.claude_owner(CLIENT)
        # A transcript names the owner of a stored login, so one that names nobody ran on a token.
        is_shown = owner or credential == "login"
        if owner != now if is_shown else past.saw_other("owner", now):
            raise UnknownRouteError(OTHER_SIGN_IN)
    if past.shown.get("provider") == ("anthropic" if hosts - {"api.anthropic.com"} else "customEndpoint"):
        raise UnknownRouteError("its endpoint is not the one that is set here and now")


def _state() -> Record:
    return read_record(CLIENT.mcp_file(CLIENT.home()))


def _settings(cwd: str) -> tuple[route.Facts, route.Facts, route.Facts]:
    """Read the variables and the key helper that the user, the project and the administrator set."""
    from afterword.clients.config import layers, read_settings  # here, since a prompt hook loads this module

    general = layers(CLIENT)
    user = [layer.settings for layer in reversed(general) if layer.owner == "user"]
    managed = [layer.settings for layer in general if layer.owner == "system"]
    managed.append(read_settings(os.path.join(CLIENT.home(), "remote-settings.json")))
    # Every checkout above it too, since a worktree may lie inside its main checkout.
    roots = [one for one in reversed(upwards(cwd)) if one == cwd or os.path.exists(os.path.join(one, ".git"))]
    project = [read_settings(os.path.join(root, name)) for root in roots for name in CLIENT.project_files]
    return dict(os.environ) | _env(user), _env(project), _env(managed)


def _env(weakest_first: list[Record]) -> route.Facts:
    found: route.Facts = {}
    for settings in weakest_first:
        found |= {name: str(value) for name, value in object_at(settings, "env").items()}
        if helper := text_at(settings, _HELPER):
            found[_HELPER] = helper
    return found


def ask(child: Child, question: Question) -> Reply:
    """Ask one question, with no tools, hooks, MCP servers, attachments or transcript."""
    text, records = child.run(
        # Not `--bare`, which loses a subscription's sign-in.
        *("-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence"),
        # The `env` of the user's settings outranks the environment, and this outranks both.
        *("--settings", child.write("settings.json", child.account.settings)),
        # In a file, since npm's `claude.cmd` would end the command at the first line break.
        *("--model", child.model or "haiku", "--system-prompt-file", child.write("rules.md", question.rules)),
        *("--output-format", "stream-json", "--verbose", "--json-schema", json.dumps(question.schema)),
        stdin=question.text,
        texts=_written,
        CLAUDE_CODE_DISABLE_ATTACHMENTS="1",  # or `@path` in the text would send that file
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",  # the session may have opted out of analytics
        CLAUDE_CODE_MAX_RETRIES="2",
    )
    return Reply(text, sum(total(object_at(record, "usage"), *_COUNTS) for record in records))


def _written(record: Record) -> Iterator[str]:
    """List what the model wrote, since the result lacks an answer that was not given through the tool."""
    message = object_at(record, "message")
    if record.get("type") == ASSISTANT and message.get("model") != "<synthetic>":
        for part in objects_at(message, "content"):
            yield (
                json.dumps(part.get("input"))
                if part.get("name") == "StructuredOutput"
                else text_at(part, "text")
            )
    if answer := record.get("structured_output"):
        yield json.dumps(answer)
    elif record.get("is_error") is False:
        yield text_at(record, "result")


FORMAT = Format(
    _paths,
    _header,
    _said,
    _calls,
    _is_scripted,
    _withdrawn,
    _account,
    aliases=lambda folder: (folder_name(folder),),
    delegating_tools=("Agent", "Task"),
    is_bookkeeping=_is_bookkeeping,
    remembered_folders=remembered_folders,
    route=_route,
)
