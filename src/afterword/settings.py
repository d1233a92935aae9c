"""Settings, as every program reads them."""

import os

from afterword.base import folders, lean
from afterword.base.folders import Folders, variable
from afterword.base.lean import Any, Callable, NamedTuple
from afterword.errors import ConfigError

MODES = ("on", "recall-only", "learn-only", "off")
CAPTURES = ("strict", "full")
DISTILLING = ("off", "background")
INVITATIONS = ("auto", "always", "never")
POLICIES = ("auto", "manual")
TOKEN_BUDGETS = (100, 2_400)  # the most that fits in a hook's 10,000 bytes, with the frame
DEADLINES = (0.1, 25.0)  # seconds; below the timeout that the installed hooks declare
MAX_FILE_BYTES = 1_000_000


class Settings(NamedTuple):
    folders: Folders
    gateway_url: str = ""  # empty: the embedded store
    gateway_source: str = "no gateway URL is set"  # where the URL came from, for `doctor`
    host_id: str = ""
    capture: str = "full"
    mode: str = "on"
    project_modes: dict[str, str] | None = None
    review_policy: str = "auto"
    token_budget: int = 1_000
    deadline: float = 5.0
    receipts: bool = True
    learn_from_external_context: bool = True
    invite_notes: str = "auto"
    distill: str = "off"
    auth_command: str = ""
    ca_file: str = ""
    allow_insecure_auth: bool = False

    def mode_in(self, project: str, session_mode: str = "") -> str:
        """Give the session's mode, else the variable's, else the project's, else the general one."""
        forced = variable("AFTERWORD_MODE").lower()
        if forced and forced not in MODES:
            raise ConfigError(f"AFTERWORD_MODE is not a mode. Set it to one of: {', '.join(MODES)}.")
        return session_mode or forced or (self.project_modes or {}).get(project) or self.mode


def recalls(mode: str) -> bool:
    return mode in ("on", "recall-only")


def learns(mode: str) -> bool:
    return mode in ("on", "learn-only")


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_budget(value: Any) -> bool:
    return type(value) is int and TOKEN_BUDGETS[0] <= value <= TOKEN_BUDGETS[1]


def _is_deadline(value: Any) -> bool:
    return type(value) in (int, float) and DEADLINES[0] <= value <= DEADLINES[1]


def _is_mode_table(value: Any) -> bool:
    return isinstance(value, dict) and all(mode in MODES for mode in value.values())


class Key(NamedTuple):
    """A key of config.json."""

    field: str  # of Settings, which gives its type and default
    is_valid: Callable[[Any], bool]
    wanted: str  # what `is_valid` accepts, for an error message
    meaning: str
    choices: tuple[str, ...] = ()


def _switch(field: str, meaning: str) -> Key:
    return Key(field, lambda value: isinstance(value, bool), "true or false", meaning)


def _choice(field: str, choices: tuple[str, ...], meaning: str) -> Key:
    wanted = " or ".join(choices) if len(choices) == 2 else "one of " + ", ".join(choices)
    return Key(field, choices.__contains__, wanted, meaning, choices)


KEYS = {
    "gatewayUrl": Key("gateway_url", _is_text, "a URL", "A team gateway; unset means the embedded store"),
    "hostId": Key("host_id", _is_text, "text", "This machine's name in a memory's source"),
    "authCommand": Key(
        "auth_command", _is_text, "a command", "A command that prints the Authorization value"
    ),
    "caFile": Key("ca_file", _is_text, "a path", "The certificate authority of a private gateway"),
    "allowInsecureAuth": _switch("allow_insecure_auth", "Send credentials over plain HTTP"),
    "capture": _choice("capture", CAPTURES, "What the hooks propose"),
    "inviteNotes": _choice(
        "invite_notes", INVITATIONS, "Ask the agent for notes; auto leaves headless runs out"
    ),
    "distill": _choice("distill", DISTILLING, "Distil idle sessions by itself, on your client's quota"),
    "mode": _choice("mode", MODES, "Whether to recall and to learn"),
    "projectModes": Key(
        "project_modes", _is_mode_table, "a table of projects and modes", "Modes of single projects"
    ),
    "reviewPolicy": _choice(
        "review_policy", POLICIES, "Whether the embedded store recalls proposals before they are approved"
    ),
    "tokenBudget": Key(
        "token_budget",
        _is_budget,
        "a whole number from {} to {}".format(*TOKEN_BUDGETS),
        "Tokens per injection",
    ),
    "deadlineSeconds": Key(
        "deadline", _is_deadline, "a number from {} to {}".format(*DEADLINES), "When a hook gives up"
    ),
    "receipts": _switch("receipts", "Show a line when memories are used"),
    "learnFromExternalContext": _switch(
        "learn_from_external_context", "Capture from turns that read outside text"
    ),
}


def load_settings(*, default_gateway_url: str = "", codex_home: str | None = None) -> Settings:
    """Merge the variables and files. `default_gateway_url` is the hook's flag."""
    ours = folders.find()
    npm_file, system_file = folders.npm_config_file(codex_home), folders.system_config_file()
    user, system = values_in(ours.config_file), values_in(system_file)
    npm = values_in(npm_file, only=("gatewayUrl", "hostId"))
    url_sources = (
        (variable("AMP_MEMORY_GATEWAY_URL"), "AMP_MEMORY_GATEWAY_URL"),
        (user.get("gatewayUrl"), ours.config_file),
        (npm.get("gatewayUrl"), npm_file),
        (default_gateway_url.strip(), "the hook's --gateway-url flag"),
        (system.get("gatewayUrl"), system_file),
    )
    fields = {KEYS[key].field: value for key, value in (system | user).items()}
    for url, source in url_sources:
        if url:
            fields = {"capture": "strict", **fields, "gateway_url": url, "gateway_source": source}
            break
    fields["host_id"] = (
        user.get("hostId")
        or npm.get("hostId")
        or variable("AMP_MEMORY_HOST_ID")
        or system.get("hostId")
        or _host_name()
    )
    return Settings(ours, **fields)


def values_in(path: str, only: tuple[str, ...] = ()) -> dict[str, Any]:
    """Read and check the known settings that one file sets. Blank and null mean unset."""
    values = {}
    for written, value in read_file(path).items():
        key = known_key(written)
        value = value.strip() if isinstance(value, str) else value
        if key is None or value in ("", None) or (only and key not in only):
            continue
        if KEYS[key].choices and isinstance(value, str):
            value = value.lower()
        if not KEYS[key].is_valid(value):
            raise ConfigError(f"{path}: {key} must be {KEYS[key].wanted}. Correct or remove it.")
        values[key] = value
    return values


def known_key(written: str) -> str | None:
    """Find the setting that a key names, whatever its letter case or separators."""
    plain = written.strip().lower().replace("_", "").replace("-", "")
    return next((key for key in KEYS if key.lower() == plain), None)


def read_file(path: str) -> dict[str, Any]:
    """Read a settings file as written; empty if there is none."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None
    if len(data) > MAX_FILE_BYTES:
        raise ConfigError(f"{path} is over {MAX_FILE_BYTES:,} bytes. Correct or remove it.")
    try:
        content = lean.load_json(data) if data.strip() else {}  # given bytes, json detects a BOM and UTF-16
    except (ValueError, RecursionError) as error:
        if hasattr(error, "msg") and hasattr(error, "lineno"):  # a JSONDecodeError
            cause = f"{error.msg} at line {error.lineno}"
            raise ConfigError(f"{path} is not valid JSON: {cause}. Correct or remove it.") from None
        raise ConfigError(f"{path} is not UTF-8 JSON of a usable depth. Correct or remove it.") from None
    if not isinstance(content, dict):
        raise ConfigError(f"{path} must hold a JSON object. Correct or remove it.")
    return content


def _host_name() -> str:
    name = os.uname().nodename if hasattr(os, "uname") else variable("COMPUTERNAME")
    plain = "".join(char if char.isascii() and char.isalnum() else " " for char in name.lower())
    return "-".join(plain.split()) or "unknown"
