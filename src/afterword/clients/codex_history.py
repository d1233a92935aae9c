"""Codex's past sessions: where its transcripts are, what they say, and how to ask it about them."""

import base64
import functools
import json
import os
import sys
import time
from collections.abc import Iterator

from afterword.base.files import read_record, read_text
from afterword.clients import route
from afterword.clients.client import LOG_END, Record, object_at, objects_at, text_at, texts_in, word_at
from afterword.clients.codex import home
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
    read_variables,
    record_in,
    total,
)
from afterword.errors import UnavailableError
from afterword.text.clean import typed_text

_FEATURES = ("hooks", "shell_tool", "view_image", "image_generation", "apps", "plugins", "goals")
_SETTINGS: Record = {
    "analytics.enabled": False,  # the user's config, where they may have opted out, is not loaded
    "features.enable_request_compression": False,  # a proxy may not take it
    "web_search": "disabled",
    "agents.enabled": False,
    "skills.include_instructions": False,
    "tools.experimental_request_user_input.enabled": False,
    "project_doc_max_bytes": 0,
}
# Which tools a model gets is in its catalogue entry, where no setting reaches.
_NO_TOOLS: Record = {
    "tool_mode": None,
    "multi_agent_version": None,
    "apply_patch_tool_type": None,
    "supports_search_tool": False,
    "experimental_supported_tools": [],
    "default_service_tier": None,  # "priority" costs more
}
_SIGN_IN = (
    *("openai_base_url", "chatgpt_base_url", "cli_auth_credentials_store"),
    *("forced_login_method", "forced_chatgpt_workspace_id"),
)
_EFFORT = "model_reasoning_effort"
_ID = 36  # characters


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


def _is_scripted(record: Record) -> bool | None:
    """Recognise `codex exec` by the session's start, or by a turn's: it may resume a person's session."""
    payload = object_at(record, "payload")
    if word_at(record, "type") == "session_meta":
        return payload.get("source") == "exec"
    trigger = text_at(object_at(payload, "turn_attribution"), "turn_trigger")
    return trigger == "exec" if trigger else None


def _completed(record: Record) -> Record:
    event = object_at(record, "payload")
    return object_at(event, "item") if event.get("type") == "item_completed" else {}


def _withdrawn(path: str, records: Records) -> Iterator[range]:
    """Follow a revert, and the rollbacks of older versions, which take back a number of turns."""
    prompts = []
    for start, record in records:
        event = object_at(record, "payload")
        if any(said.speaker == USER and any(map(typed_text, said.parts)) for said in _said(record)):
            prompts.append(start)
        elif event.get("type") == "thread_rolled_back" and prompts and (turns := total(event, "num_turns")):
            yield range(prompts[-turns:][0], start)
            del prompts[-turns:]
    thread, part = _ids_in(path)
    if ends := _reverted(home(), int(time.monotonic())).get(thread):
        yield range(ends.get(part or thread, 0), sys.maxsize)


def _ids_in(path: str) -> tuple[str, str]:
    """Read the thread's id and the part's, if any, from a name such as `rollout-DATE-THREAD_PART.jsonl`."""
    start, _, part = os.path.splitext(os.path.basename(path))[0].partition("_")
    return start[-_ID:], part


@functools.lru_cache(maxsize=1)
def _reverted(home: str, second: int) -> dict[str, dict[str, int]]:
    """Find how many bytes of each of a reverted thread's files stand. `second` ages the cache.

    A revert leaves the file as it is. It starts a new part, whose first record says which file it goes on
    from, and from where. The ids of parts grow with time.
    """
    parts: dict[str, dict[str, str]] = {}
    for path in _paths(home, lambda _: None):
        thread, part = _ids_in(path)
        if part:
            parts.setdefault(thread, {})[part] = path
    found = {}
    for thread, paths in parts.items():
        found[thread] = ends = {(part := max(paths)): sys.maxsize}
        while part in paths:
            first = read_text(paths.pop(part), LOG_END).partition("\n")[0]
            base = object_at(object_at(record_in(first), "payload"), "history_base")
            part = text_at(base, "thread_id")
            ends[part] = total(base, "end_byte_offset")
    return found


def _route(record: Record) -> route.Facts:
    meta = object_at(record, "payload")
    if word_at(record, "type") != "session_meta":
        return {"provider": text_at(object_at(meta, "thread_settings"), "model_provider_id")}
    owner = f"{text_at(meta, 'creator_account_id')} {text_at(meta, 'creator_user_id')}".strip()
    return {
        "provider": text_at(meta, "model_provider"),
        "owner": owner or "key" * ("account_scoped" in meta),  # older versions name nobody
        "source": text_at(meta, "source"),
        "model": text_at(object_at(object_at(meta, "base_instructions"), "provenance"), "model"),
    }


def _account(past: Past) -> Account:
    """Follow its order: flags, the profile, the user's config, the system's. A project's is ignored."""
    config = _config_of(past)
    name, settings = config["model_provider"], _connection(config)
    provider = object_at(object_at(settings, "model_providers"), name)
    if not set((past.seen or {}).get("flags", "").split()) <= set(map(route.mark, _strings_in(settings))):
        raise UnknownRouteError("its provider was set on the command line")
    names = [
        *route.CODEX_PROVIDERS.get(name, ()),
        *_strings_in([*object_at(provider, "env_http_headers").values()]),
    ]
    names += filter(None, [text_at(provider, "env_key")])
    has_login = name == "openai" or provider.get("requires_openai_auth") is True
    is_exec = "exec" in (past.shown.get("source", "exec"), (past.seen or {}).get("source"))
    if has_login and (past.seen is not None or past.shown.get("owner", "key") == "key"):
        # Only `codex exec` takes this key, and it does so in place of the login.
        takes_key = is_exec and config.get("forced_login_method") != "chatgpt"
        names += [key for key in route.CODEX_KEYS if takes_key or key != "CODEX_API_KEY"]
    dotenv = read_variables(os.path.join(home(), ".env"))
    forced = {key: value for key, value in dotenv.items() if not key.startswith("CODEX_")}
    wanted = past.variables(names, dict(os.environ), {}, forced)
    if has_login and wanted.keys().isdisjoint(route.CODEX_KEYS):
        _check_login(past, text_at(config, "forced_login_method"))
    if name != "openai":  # which may not have OpenAI's small model
        settings["model"] = text_at(config, "model") or past.shown.get("model", "")
    settings |= {_EFFORT: config[_EFFORT]} if _EFFORT in config else {}
    label = host_of(text_at(settings, "openai_base_url")) if name == "openai" else f"provider {name}"
    variables = assignments(wanted, dict(os.environ), (*names, *route.CODEX_KEYS))
    return Account("codex", label, variables, json.dumps(settings, default=str))


def _config_of(past: Past) -> Record:
    """Find the config that the session had. If no hook saw its profile, all that fit must agree."""
    base = _merged(_read(route.CODEX_SYSTEM), _read(os.path.join(home(), "config.toml")))
    tables = object_at(base, "profiles")  # of versions before 0.134
    profiles = {"/": object_at(tables, text_at(base, "profile"))} | {
        name: object_at(tables, name) for name in tables
    }
    for path in sorted(paths_in(home(), lambda _: None)):
        if path.endswith(".config.toml"):
            profiles[os.path.basename(path).removesuffix(".config.toml")] = _read(path)
    managed = _read(route.CODEX_MANAGED)
    configs = {
        name: _merged(_merged({"model_provider": "openai"} | base, one), managed)
        for name, one in profiles.items()
    }
    provider = past.shown.get("provider") or configs["/"]["model_provider"]
    known = (past.seen or {}).get("profile", "" if past.cwd else "/")
    changed = _changed_files(past, provider)
    fitting = [
        config
        for name, config in configs.items()
        if known in ("", name)
        and f"{name}.config.toml" not in changed
        and (provider in route.CODEX_PROVIDERS or provider in object_at(config, "model_providers"))
    ]
    had = {place.rpartition(" ")[0] for place in past.seen or ()}
    if any(not file.endswith(".config.toml") or (not known and file in had) for file in changed):
        raise UnknownRouteError(f"the settings of its provider, {provider}, have changed since")
    if not fitting or managed.get("model_provider", provider) != provider:
        raise UnknownRouteError(f"its provider, {provider}, is not set up here as it was")
    # Otherwise `--oss` or `-c model_provider=…` chose it, and the config's model is another provider's.
    chosen = [config for config in fitting if config["model_provider"] == provider] or [
        config | {"model_provider": provider, "model": ""} for config in fitting
    ]
    if any(_connection(config) != _connection(chosen[0]) for config in chosen):
        raise UnknownRouteError(f"profiles differ on its provider, {provider}, and no hook saw which it used")
    return chosen[0]


def _changed_files(past: Past, provider: str) -> set[str]:
    """Name the config files that say something else of the provider than when the hook read them."""
    now = {place: route.mark(" ".join(words)) for place, words in route.codex_settings(home()).items()}
    places = (place for place in {*now, *(past.seen or ())} if place.endswith((" ", f" {provider}")))
    return {place.rpartition(" ")[0] for place in places if past.saw_other(place, now.get(place, ""))}


def _connection(config: Record) -> Record:
    """Pick the settings that say where requests go, and how they sign in."""
    name = config["model_provider"]
    settings = {key: config[key] for key in ("model_provider", *_SIGN_IN) if key in config}
    provider = object_at(object_at(config, "model_providers"), name)
    return settings | ({"model_providers": {name: provider}} if provider else {})


def _check_login(past: Past, forced: str) -> None:
    """Raise unless the stored login is the session's. One in a keyring cannot be read, and is trusted."""
    stored = read_record(os.path.join(home(), "auth.json"))
    tokens = {} if stored.get("auth_mode") == "apikey" else object_at(stored, "tokens")
    if stored and forced not in ("", "chatgpt" if tokens else "api"):  # Codex would log the user out
        raise UnknownRouteError("the sign-in that Codex has is one that forced_login_method rules out")
    claims = record_in(_claims(text_at(tokens, "id_token")))
    user = text_at(object_at(claims, "https://api.openai.com/auth"), "chatgpt_user_id")
    now = {text_at(tokens, "account_id"), user} if tokens else {"key"}
    is_other = bool(stored) and not set(past.shown.get("owner", "").split()[: 1 + bool(user)]) <= now
    if is_other or past.saw_other("login", route.codex_login(home())):
        raise UnknownRouteError(OTHER_SIGN_IN)


def _claims(token: str) -> str:
    try:
        return base64.urlsafe_b64decode(token.partition(".")[2].partition(".")[0] + "==").decode()
    except ValueError:
        return ""


def _read(path: str) -> Record:
    import tomllib  # here, since a prompt hook loads this module to read transcripts

    try:
        return tomllib.loads(read_text(path))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError):
        raise UnknownRouteError(f"{path} cannot be read") from None


def _merged(under: Record, over: Record) -> Record:
    tables = {key: _merged(object_at(under, key), one) for key, one in over.items() if isinstance(one, dict)}
    return under | over | tables


def _strings_in(value: object) -> list[str]:
    """List the keys and the values of settings, at any depth."""
    if isinstance(value, dict):
        value = [*value, *value.values()]
    return [text for item in value for text in _strings_in(item)] if isinstance(value, list) else [str(value)]


def ask(child: Child, question: Question) -> Reply:
    """Ask one question, with no tools, hooks, MCP servers, attachments or transcript."""
    settings = _SETTINGS | json.loads(child.account.settings)
    secrets = _move_secrets(object_at(object_at(settings, "model_providers"), settings["model_provider"]))
    model = _model(child, settings)
    settings["model_catalog_json"] = child.write("models.json", json.dumps({"models": [model]}))
    settings["model_instructions_file"] = child.write("rules.md", question.rules)
    text, events = child.run(
        # Only ignoring the user's config keeps its MCP servers from starting.
        *("exec", "--skip-git-repo-check", "--ephemeral", "--ignore-user-config", "--ignore-rules", "--json"),
        *("-s", "read-only", "-m", text_at(model, "slug")),
        *(word for feature in _FEATURES for word in ("--disable", feature)),
        *(word for key, value in settings.items() for word in ("-c", f"{key}={_toml(value)}")),
        *("--output-schema", child.write("schema.json", json.dumps(question.schema))),
        stdin=question.without("$"),  # `$name` would attach that skill
        texts=_written,
        **secrets,
    )
    return Reply(
        text, sum(total(object_at(event, "usage"), "input_tokens", "output_tokens") for event in events)
    )


def _written(event: Record) -> list[str]:
    item = object_at(event, "item")
    return [text_at(item, "text")] if item.get("type") == "agent_message" else []


def _move_secrets(provider: Record) -> dict[str, str]:
    """Move a provider's secrets into variables, since other users of the machine can read a command line."""
    secrets = {}
    if (token := provider.pop("experimental_bearer_token", "")) and "env_key" not in provider:
        secrets[provider.setdefault("env_key", "PROVIDER_TOKEN")] = str(token)
    for number, (header, value) in enumerate(object_at(provider, "http_headers").items()):
        secrets[variable := f"PROVIDER_HEADER_{number}"] = str(value)
        provider["env_http_headers"] = {header: variable} | object_at(provider, "env_http_headers")
    provider.pop("http_headers", None)
    return secrets


def _model(child: Child, settings: Record) -> Record:
    """Choose the newest small model, unless one is named. Fit the effort in the settings to it."""
    # `debug models` loads the user's config, and may fetch the list from the provider that is named there.
    is_usual = settings["model_provider"] == "openai" and not child.account.label
    _, printed = child.run("debug", "models", *(() if is_usual else ("--bundled",)))
    models = [model for record in printed for model in objects_at(record, "models")]
    if not models:
        raise UnavailableError("`codex debug models` lists no model", "client failed")
    small = next((model for model in models if text_at(model, "slug").endswith("-luna")), models[0])
    configured = settings.pop("model", "")
    if own := child.model or configured:
        unknown = small | {"slug": own, "use_responses_lite": False}
        return next((model for model in models if model.get("slug") == own), unknown) | _NO_TOOLS
    efforts = [level.get("effort") for level in objects_at(small, "supported_reasoning_levels")]
    if efforts and settings.get(_EFFORT, efforts[0]) not in efforts:  # it was set for the user's own model
        settings[_EFFORT] = efforts[0]
    return small | _NO_TOOLS


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False, default=str)


FORMAT = Format(
    _paths,
    _header,
    _said,
    _calls,
    _is_scripted,
    _withdrawn,
    _account,
    alias_is_remote=True,
    delegating_tools=("spawn_agent", "wait_agent"),
    route=_route,
)
