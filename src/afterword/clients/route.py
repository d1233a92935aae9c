"""Note where a session sends its requests, and on whose account, as far as its first hook can see.

A key, an address or an account is kept only as a short hash: enough to tell later whether it is the same.
The hook parses no settings file. It picks out a few values, which are only ever compared with themselves.
"""

import os

from afterword.base.files import make_private_folder, read_text, write_atomically
from afterword.base.lean import digest, dump_json, load_json, suppress
from afterword.clients import running
from afterword.clients.client import Client, text_of

Facts = dict[str, str]

CLAUDE_BACKENDS = tuple(
    f"CLAUDE_CODE_USE_{name}"
    for name in (
        "BEDROCK",
        "MANTLE",
        "VERTEX",
        "FOUNDRY",
        "ANTHROPIC_AWS",
        "ANTHROPIC_GOOGLE_CLOUD",
        "GATEWAY",
    )
)
CLAUDE_ENDPOINTS = ("ANTHROPIC_BASE_URL", "ANTHROPIC_UNIX_SOCKET", "ANTHROPIC_CUSTOM_HEADERS")
CLAUDE_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
CLAUDE_PROFILES = (
    *("ANTHROPIC_PROFILE", "ANTHROPIC_CONFIG_DIR", "ANTHROPIC_FEDERATION_RULE_ID"),
    *("ANTHROPIC_ORGANIZATION_ID", "ANTHROPIC_WORKSPACE_ID"),
)
CLAUDE_LOGINS = "CLAUDE_SECURESTORAGE_CONFIG_DIR"
CLAUDE_CHOOSING = (*CLAUDE_BACKENDS, *CLAUDE_ENDPOINTS, *CLAUDE_KEYS, *CLAUDE_PROFILES, CLAUDE_LOGINS)
AWS = ("AWS_PROFILE", "AWS_REGION", "AWS_ACCESS_KEY_ID", "AWS_BEARER_TOKEN_BEDROCK")
GOOGLE_CLOUD = ("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID", "GOOGLE_APPLICATION_CREDENTIALS")
#: How the names start that matter only with one of `CLAUDE_BACKENDS`.
CLAUDE_CLOUDS = (
    *(f"ANTHROPIC_{name}_" for name in ("BEDROCK", "VERTEX", "FOUNDRY", "AWS", "GOOGLE_CLOUD")),
    *(f"CLAUDE_CODE_SKIP_{name}_AUTH" for name in ("BEDROCK", "MANTLE", "VERTEX", "FOUNDRY")),
    *(*AWS, *GOOGLE_CLOUD, "CLOUD_ML_REGION", "AZURE_CLIENT_ID", "AZURE_TENANT_ID"),
)
CLAUDE_MODEL = "ANTHROPIC_DEFAULT_HAIKU_MODEL"
CLAUDE_YES = ("1", "true", "yes", "on")
_CLAUDE_SCRUB = "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB"

_OSS = ("CODEX_OSS_BASE_URL", "CODEX_OSS_PORT")
#: Codex's built-in providers, with the variables that each reads.
CODEX_PROVIDERS = {
    "openai": ("OPENAI_BASE_URL", "OPENAI_ORGANIZATION", "OPENAI_PROJECT"),
    "ollama": _OSS,
    "lmstudio": _OSS,
    "amazon-bedrock": AWS,
}
CODEX_KEYS = ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_FEDERATION_RULE_ID")
CODEX_SYSTEM, CODEX_MANAGED = "/etc/codex/config.toml", "/etc/codex/managed_config.toml"

_GEMINI_API = ("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "GEMINI_CLI_CUSTOM_HEADERS")
_VERTEX = ("GOOGLE_API_KEY", "GOOGLE_VERTEX_BASE_URL", "GOOGLE_CLOUD_LOCATION", "GEMINI_CLI_CUSTOM_HEADERS")
_CODE_ASSIST = ("CODE_ASSIST_ENDPOINT", *GOOGLE_CLOUD)
_GEMINI_REDACTION = "environmentVariableRedaction"
_GEMINI_SWITCHES = ("GOOGLE_GENAI_USE_GCA", "GOOGLE_GENAI_USE_VERTEXAI", "GEMINI_CLI_USE_COMPUTE_ADC")
#: Gemini CLI's ways to sign in, with the variables that each reads. If none is selected, variables choose.
GEMINI_SIGN_INS = {
    "gemini-api-key": _GEMINI_API,
    "gateway": _GEMINI_API,
    "vertex-ai": (*_VERTEX, *GOOGLE_CLOUD),
    "oauth-personal": _CODE_ASSIST,
    "compute-default-credentials": _CODE_ASSIST,
    "": (*_GEMINI_SWITCHES, *_GEMINI_API, *_VERTEX, *_CODE_ASSIST),
}

_LOG = "routes"
_LARGEST_LOG = 4_000_000  # bytes, or some 15,000 sessions; past it the older half goes


def record(state: str, client: Client, session: str, cwd: str) -> None:
    """Add a line for this start. A session that is resumed on another account gets two that differ."""
    observe = {"claude": _claude, "codex": _codex, "gemini": _gemini}[client.name]
    facts = {name: value for name, value in observe(client, cwd).items() if value}
    path = os.path.join(state, _LOG)
    with suppress(OSError):
        make_private_folder(state)
        with open(os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "r+b") as log:
            log.write(f"{session} {dump_json(facts)}\n".encode())
            log.seek(_LARGEST_LOG // 2)
            newer = log.read() if os.fstat(log.fileno()).st_size > _LARGEST_LOG else b""
        if newer:
            write_atomically(path, newer.partition(b"\n")[2], durable=False)


def starts(state: str) -> dict[str, list[Facts]]:
    """Read what the hook saw at each start, by session."""
    found: dict[str, list[Facts]] = {}
    with suppress(FileNotFoundError):
        for line in dict.fromkeys(read_text(os.path.join(state, _LOG)).splitlines()):
            session, _, facts = line.partition(" ")
            with suppress(ValueError, AttributeError):  # a full disk may have cut it short
                seen = {name: str(value) for name, value in load_json(facts).items()}
                found.setdefault(session, []).append(seen)
    return found


def mark(value: str) -> str:
    return value and digest("route", value)[:12]


def _claude(client: Client, cwd: str) -> Facts:
    """Its hooks get the `env` of every settings file, and each key but CLAUDE_CODE_OAUTH_TOKEN."""
    names = (*CLAUDE_CHOOSING, *CLAUDE_CLOUDS, CLAUDE_MODEL)
    given = _flags(running("claude")[0], "--settings")
    strongest_first = [
        text_of(client.system_files[0]),
        *(text if text.startswith("{") else text_of(text) for text in given),
        *(text_of(os.path.join(cwd, name)) for name in reversed(client.project_files)),
        text_of(os.path.join(client.home(), "settings.json")),
    ]
    return _variables(names) | {
        "apiKeyHelper": mark(_first(strongest_first, "apiKeyHelper")),
        "owner": claude_owner(client),
        "hidden": _CLAUDE_SCRUB if os.environ.get(_CLAUDE_SCRUB, "").lower() in CLAUDE_YES else "",
    }


def claude_owner(client: Client) -> str:
    account = text_of(client.mcp_file(client.home())).partition('"oauthAccount"')[2]
    return mark(_quoted(account, "accountUuid") + _quoted(account, "organizationUuid"))


def _codex(client: Client, cwd: str) -> Facts:
    arguments = running("codex")[0]
    settings = codex_settings(client.home())
    flagged = [
        word
        for flag in _flags(arguments, "-c", "--config")
        if flag.startswith("model_providers") or "base_url" in flag.partition("=")[0]
        for word in _strings(flag) or [flag.partition("=")[2]]
    ]
    # Any string there may be the name of a variable, as in `env_key = "AZURE_KEY"`.
    named = {word for words in (flagged, *settings.values()) for word in words}
    names = (*CODEX_KEYS, *(name for names in CODEX_PROVIDERS.values() for name in names))
    facts = _variables(names) | {name: mark(value) for name, value in os.environ.items() if name in named}
    facts |= {place: mark(" ".join(words)) for place, words in settings.items()}
    if arguments and "app-server" not in arguments:  # a server is told each session's profile unseen
        facts["profile"] = "".join(_flags(arguments, "-p", "--profile")[-1:]) or "/"
        facts["source"] = "" if {"exec", "e"}.isdisjoint(arguments) else "exec"
    return facts | {"flags": " ".join(map(mark, flagged)), "login": codex_login(client.home())}


def codex_settings(home: str) -> dict[str, list[str]]:
    """Pick the strings that make up each provider, by "FILE PROVIDER". A base URL at the top has "FILE "."""
    paths = [CODEX_SYSTEM, CODEX_MANAGED]
    with suppress(OSError):
        paths += [os.path.join(home, name) for name in os.listdir(home) if name.endswith("config.toml")]
    found: dict[str, list[str]] = {}
    for path in paths:
        table = ""
        for line in map(str.strip, text_of(path).splitlines()):
            provider = table.partition("model_providers.")[2].partition("]")[0].partition(".")[0].strip("\"'")
            is_address = "base_url" in line and (not table or table.startswith("[profiles"))
            is_ours = is_address or "model_providers" in table + line
            if line.startswith("["):
                table = line
            elif is_ours and not line.startswith(("#", "name")) and (words := _strings(line)):
                place = path if path == CODEX_SYSTEM else os.path.basename(path)
                found.setdefault(f"{place} {provider}", []).extend(words)
    return found


def codex_login(home: str) -> str:
    stored = text_of(os.path.join(home, "auth.json"))
    return mark(_quoted(stored, "account_id") or _quoted(stored, "OPENAI_API_KEY"))


def _gemini(client: Client, cwd: str) -> Facts:
    """Its hooks get the variables of the `.env` that it loaded."""
    return _variables(GEMINI_SIGN_INS[""]) | gemini_sign_in(client, cwd)


def gemini_sign_in(client: Client, cwd: str) -> Facts:
    system = os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or client.system_files[0]
    project = cwd and os.path.join(cwd, ".gemini", "settings.json")
    paths = (system, project, os.path.join(client.home(), "settings.json"), client.system_files[1])
    texts = list(map(text_of, paths))
    selected = _first(texts, "selectedType")
    tables = (text.partition(f'"{_GEMINI_REDACTION}"')[2].partition("}")[0] for text in texts)
    redacts = any("true" in table for table in tables) or "GITHUB_ENV" in os.environ  # always, in Actions
    owner = _quoted(text_of(os.path.join(client.home(), "google_accounts.json")), "active")
    return {"type": selected[:40], "owner": mark(owner), "hidden": _GEMINI_REDACTION if redacts else ""}


def _variables(starts: tuple[str, ...]) -> Facts:
    return {name: mark(os.environ[name]) for name in os.environ if name.startswith(starts)}


def _flags(arguments: list[str], *names: str) -> list[str]:
    """List the values of a flag, given as `-p work`, `-pwork` or `--profile=work`."""
    values = []
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        if argument in names:
            values.append(following)
        elif argument.partition("=")[0] in names:
            values.append(argument.partition("=")[2])
        elif argument[:2] in names:
            values.append(argument[2:])
    return values


def _first(texts: list[str], key: str) -> str:
    return next(filter(None, (_quoted(text, key) for text in texts)), "")


def _quoted(text: str, key: str) -> str:
    """Find the string that a key of a JSON text has, unless that line is a comment."""
    before, found, rest = text.partition(f'"{key}"')
    if found and before.rpartition("\n")[2].lstrip().startswith("//"):
        return _quoted(rest, key)
    value = rest.lstrip(": \t\r\n")
    if value.startswith('"'):
        closing = value.replace('\\"', "..").find('"', 1)
        with suppress(ValueError):
            return str(load_json(value[: closing + 1]))
    return ""


def _strings(line: str) -> list[str]:
    return line.replace("'", '"').partition(" #")[0].split('"')[1::2]
