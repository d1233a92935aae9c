"""Ask Codex one question, with no tools, hooks, MCP servers, attachments or transcript."""

import json
import os
import tomllib

from afterword.clients.child import Child, Question, Reply, record_in, total
from afterword.clients.codex.hooks import home
from afterword.clients.records import Record, object_at, objects_at, text_at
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


def ask(child: Child, question: Question) -> Reply:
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
    path = os.path.join(home(), "config.toml")
    try:
        with open(path, encoding="utf-8-sig") as file:
            config = tomllib.loads(file.read())
    except FileNotFoundError:
        return {}
    except (OSError, ValueError):
        raise UnavailableError(f"{path} cannot be read", "client failed") from None
    return config | object_at(object_at(config, "profiles"), text_at(config, "profile"))


def _sign_in(config: Record) -> tuple[Record, dict[str, str]]:
    """The settings that send the text where the user's sessions go, and variables for their secrets."""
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
    """The newest of the small models or, since another provider may not have that, the user's own."""
    models = objects_at(record_in(child.run("debug", "models")), "models")
    if not models:
        raise UnavailableError("`codex debug models` lists no model", "client failed")
    small = next((model for model in models if text_at(model, "slug").endswith("-luna")), models[0])
    if config.get("model_provider", "openai") == "openai" or not (own := text_at(config, "model")):
        return small | _NO_TOOLS
    unknown = small | {"slug": own, "use_responses_lite": False}
    return next((model for model in models if model.get("slug") == own), unknown) | _NO_TOOLS


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False, default=str)
