"""Codex's past sessions: where its transcripts are, what they say, and how to ask it about them."""

import json
import os
from collections.abc import Iterator

from afterword.base.files import read_text
from afterword.clients.client import Record, object_at, objects_at, text_at, texts_in, word_at
from afterword.clients.codex import home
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
    record_in,
    total,
)
from afterword.errors import UnavailableError

_FEATURES = ("hooks", "shell_tool", "view_image", "image_generation", "apps", "plugins", "goals")
_SETTINGS: Record = {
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
_SIGN_IN = ("model_provider", "openai_base_url", "chatgpt_base_url", "cli_auth_credentials_store")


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


def ask(child: Child, question: Question) -> Reply:
    """Ask one question, with no tools, hooks, MCP servers, attachments or transcript."""
    config = _config()
    sign_in, secrets = _sign_in(config)
    model = _model(child, config)
    settings = _SETTINGS | sign_in
    settings["model_catalog_json"] = child.write("models.json", json.dumps({"models": [model]}))
    settings["model_instructions_file"] = child.write("rules.md", question.rules)
    output = child.run(
        # Only ignoring the user's config keeps its MCP servers from starting.
        *("exec", "--skip-git-repo-check", "--ephemeral", "--ignore-user-config", "--ignore-rules", "--json"),
        *("-s", "read-only", "-m", text_at(model, "slug")),
        *(word for feature in _FEATURES for word in ("--disable", feature)),
        *(word for key, value in settings.items() for word in ("-c", f"{key}={_toml(value)}")),
        *("--output-schema", child.write("schema.json", json.dumps(question.schema))),
        stdin=question.without("$"),  # `$name` would attach that skill
        **secrets,
    )
    text, tokens = "", 0
    for event in map(record_in, output.split("\n")):
        if (item := object_at(event, "item")).get("type") == "agent_message":
            text = text_at(item, "text")
        tokens += total(object_at(event, "usage"), "input_tokens", "output_tokens")
    return Reply(text, tokens)


def _config() -> Record:
    import tomllib  # here, since a prompt hook loads this module to read transcripts

    path = os.path.join(home(), "config.toml")
    try:
        config = tomllib.loads(read_text(path))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError):
        raise UnavailableError(f"{path} cannot be read", "client failed") from None
    return config | object_at(object_at(config, "profiles"), text_at(config, "profile"))


def _sign_in(config: Record) -> tuple[Record, dict[str, str]]:
    """Pick the settings that send the text where the user's sessions go, and variables for their secrets."""
    settings, secrets = {key: config[key] for key in _SIGN_IN if key in config}, {}
    name = text_at(config, "model_provider")
    if provider := dict(object_at(object_at(config, "model_providers"), name)):
        # Other users of the machine can read a command line.
        if token := provider.pop("experimental_bearer_token", ""):
            secrets[provider.setdefault("env_key", "PROVIDER_TOKEN")] = str(token)
        for number, (header, value) in enumerate(object_at(provider, "http_headers").items()):
            secrets[variable := f"PROVIDER_HEADER_{number}"] = str(value)
            provider["env_http_headers"] = {header: variable} | object_at(provider, "env_http_headers")
        provider.pop("http_headers", None)
        settings["model_providers"] = {name: provider}
    return settings, secrets


def _model(child: Child, config: Record) -> Record:
    """Choose the newest small model or, since another provider may not have that, the user's own."""
    models = objects_at(record_in(child.run("debug", "models")), "models")
    if not models:
        raise UnavailableError("`codex debug models` lists no model", "client failed")
    small = next((model for model in models if text_at(model, "slug").endswith("-luna")), models[0])
    is_openai = config.get("model_provider", "openai") == "openai"
    if not (own := child.model or ("" if is_openai else text_at(config, "model"))):
        return small | _NO_TOOLS
    unknown = small | {"slug": own, "use_responses_lite": False}
    return next((model for model in models if model.get("slug") == own), unknown) | _NO_TOOLS


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False, default=str)


FORMAT = Format(
    _paths,
    _header,
    _said,
    _calls,
    alias_is_remote=True,
    delegating_tools=("spawn_agent", "wait_agent"),
    is_scripted=_is_scripted,
)
