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
LOCKED = "locked"  # in the system's file: the keys whose values there hold for everyone


class Settings(NamedTuple):
    folders: Folders
    gateway_url: str = ""  # empty: the embedded store
    gateway_source: str = "no gateway URL is set"  # where the URL came from, for `doctor`
    host_id: str = ""
    capture: str = "full"
    mode: str = "on"
    project_modes: dict[str, str] | None = None
    review_policy: str = "auto"
    token_budget: int = 1_300
    deadline: float = 5.0
    receipts: bool = True
    hold_calls: bool = True
    learn_from_external_context: bool = True
    invite_notes: str = "auto"
    distill: str = "off"
    distill_model: str = ""
    auth_command: str = ""
    ca_file: str = ""
    allow_insecure_auth: bool = False
    personal_notes: bool = False
    locks: dict[str, Any] | None = None  # the locked keys, with the system's values
    overruled: tuple[str, ...] = ()  # what the user has set in vain, such as "capture in config.json"
    team_projects: list[str] | None = None

    @property
    def is_beside(self) -> bool:
        """Whether the person's own store serves beside a gateway."""
        return bool(self.gateway_url) and self.personal_notes

    @property
    def has_own_store(self) -> bool:
        return self.personal_notes or not self.gateway_url

    def is_teams(self, project: str) -> bool:
        """Tell whether anything of a project may go to the gateway."""
        if self.team_projects is None:
            return bool(self.gateway_url and not (self.personal_notes and folders.is_place(project)))
        has_remote = bool(self.gateway_url and project) and not folders.is_place(project)
        return has_remote and any(_matches(project, pattern) for pattern in self.team_projects)

    def mode_in(self, project: str, session_mode: str = "") -> str:
        """Give the session's mode, else the variable's, else the project's, else the general one."""
        forced = variable("AFTERWORD_MODE").lower()
        if forced and forced not in MODES:
            raise ConfigError(f"AFTERWORD_MODE is not a mode. Set it to one of: {', '.join(MODES)}.")
        wanted = session_mode or forced or (self.project_modes or {}).get(project) or self.mode
        return common_mode(wanted, locked_mode(self.locks or {}, project))

    def overruled_in(self, project: str) -> str:
        """Say which of the user's choices a lock overrules, if any."""
        forced = variable("AFTERWORD_MODE").lower()
        is_lost = self.locks and forced and self.mode_in(project) != forced
        names = (*self.overruled, "AFTERWORD_MODE") if is_lost else self.overruled
        return f"your administrator's lock overrules {', '.join(names)}." if names else ""


def common_mode(first: str, second: str) -> str:
    """Give the mode that does only what both do: recall-only and learn-only make off."""
    return second if first in ("on", second) else first if second == "on" else "off"


def locked_mode(locks: dict[str, Any], project: str) -> str:
    """Give the most that the locks allow in a project. A person may always choose less."""
    return str((locks.get("projectModes") or {}).get(project) or locks.get("mode") or "on")


def allowed(locks: dict[str, Any], key: str, value: Any) -> Any:
    """Give what the locks leave of a value that the user sets."""
    if key == "mode":
        return common_mode(value, locked_mode(locks, ""))
    if key == "projectModes":
        return {project: common_mode(mode, locked_mode(locks, project)) for project, mode in value.items()}
    return locks.get(key, value)


def recalls(mode: str) -> bool:
    return mode in ("on", "recall-only")


def learns(mode: str) -> bool:
    return mode in ("on", "learn-only")


def _matches(project: str, pattern: str) -> bool:
    """Match `git.example.com/team/*`, also if written as a remote: `git@git.example.com:team/*.git`."""
    _, has_scheme, address = pattern.strip().lower().rpartition("://")
    host, _, path = (
        address.rpartition("@")[2].replace(*(("", "") if has_scheme else (":", "/"))).partition("/")
    )
    first, *rest = f"{host.partition(':')[0]}/{path}".rstrip("/").removesuffix(".git").split("*")
    if not rest or not project.startswith(first):  # by hand, since `fnmatch` would cost a hook `re`
        return project == first
    project = project.removeprefix(first)
    for piece in filter(None, rest[:-1]):
        _, is_found, project = project.partition(piece)
        if not is_found:
            return False
    return project.endswith(rest[-1])


def _is_patterns(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(one, str) and one.strip() for one in value)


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
    "personalNotes": _switch("personal_notes", "With a gateway, keep a store of your own beside the team's"),
    "teamProjects": Key(
        "team_projects",
        _is_patterns,
        "a list of patterns, such as git.example.com/team/*",
        "The remotes that are the team's; any other project sends nothing",
    ),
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
    "distillModel": Key("distill_model", _is_text, "text", "The model that distils; unset means a small one"),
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
    "holdCalls": _switch("hold_calls", "Hold a command or an edit once, for a rule that names it"),
    "learnFromExternalContext": _switch(
        "learn_from_external_context", "Capture from turns that read outside text"
    ),
}


_MODE_KEYS = ("mode", "projectModes")
#: The variables that stand in for a key. AFTERWORD_MODE is read for each project.
_VARIABLES = {
    "gatewayUrl": "AMP_MEMORY_GATEWAY_URL",
    "hostId": "AMP_MEMORY_HOST_ID",
    "authCommand": "AMP_MEMORY_AUTH_HEADER",
}


def load_settings(
    *, default_gateway_url: str = "", default_personal_notes: bool = False, codex_home: str | None = None
) -> Settings:
    """Merge the variables and files. The defaults are the hook's flags."""
    if not (default_gateway_url or default_personal_notes):
        default_gateway_url, default_personal_notes = _shared_flags()
    ours = folders.find()
    npm_file, system_file = folders.npm_config_file(codex_home), folders.system_config_file()
    system, locks = system_settings()
    overruled: list[str] = []

    def within_locks(values: dict[str, Any], source: str) -> dict[str, Any]:
        """Leave out what is locked, but for a mode, which is cut down to what is allowed."""
        left = {key: allowed(locks, key, value) for key, value in values.items() if value != ""}
        overruled.extend(f"{key} in {source}" for key in left if left[key] != values[key])
        return {key: value for key, value in left.items() if key not in locks or key in _MODE_KEYS}

    user = within_locks(values_in(ours.config_file), ours.config_file)
    npm = within_locks(values_in(npm_file, only=("gatewayUrl", "hostId")), npm_file)
    variables = within_locks({key: variable(name) for key, name in _VARIABLES.items()}, "the environment")
    is_url_locked = bool(locks.get("gatewayUrl"))
    url_sources = (
        (variables.get("gatewayUrl"), "AMP_MEMORY_GATEWAY_URL"),
        (user.get("gatewayUrl"), ours.config_file),
        (npm.get("gatewayUrl"), npm_file),
        ("" if is_url_locked else default_gateway_url.strip(), "the hook's --gateway-url flag"),
        (system.get("gatewayUrl"), system_file),
    )
    tables = {key: system.get(key, {}) | value for key, value in user.items() if isinstance(value, dict)}
    fields = {KEYS[key].field: value for key, value in (system | user | tables).items()}
    for url, source in url_sources:
        if url:
            fields |= {"gateway_url": url, "gateway_source": source}
            break
    fields["host_id"] = (
        user.get("hostId")
        or npm.get("hostId")
        or variables.get("hostId")
        or system.get("hostId")
        or _host_name()
    )
    fields.setdefault("personal_notes", default_personal_notes)
    if fields.get("gateway_url") and not fields.get("personal_notes"):
        fields.setdefault("capture", "strict")
    return Settings(ours, **fields, locks=locks, overruled=tuple(overruled))


def system_settings() -> tuple[dict[str, Any], dict[str, Any]]:
    """Read the system's values, and the locks. A locked key without a value there keeps its default."""
    path = folders.system_config_file()
    content = read_file(path)
    values = _known_values(path, content)
    locks = {key: values.get(key) for key in map(known_key, locked_names(path, content)) if key}
    if "mode" in locks:  # with the administrator's own exceptions
        locks["projectModes"] = values.get("projectModes")
    return values, locks


def locked_names(path: str, content: dict[str, Any]) -> list[str]:
    names = next((value for key, value in content.items() if key.strip().lower() == LOCKED), None) or []
    if not (isinstance(names, list) and all(map(_is_text, names))):
        raise ConfigError(f"{path}: {LOCKED} must be a list of settings' names. Correct or remove it.")
    return names


def _shared_flags() -> tuple[str, bool]:
    """Read the flags that the system's hooks have left, if this process runs from their copy."""
    copy = folders.own_copy()
    flags = values_in(os.path.join(copy, folders.FLAGS_FILE)) if copy else {}
    return flags.get("gatewayUrl", ""), flags.get("personalNotes", False)


def values_in(path: str, only: tuple[str, ...] = ()) -> dict[str, Any]:
    """Read and check the known settings that one file sets. Blank and null mean unset."""
    return _known_values(path, read_file(path), only)


def _known_values(path: str, content: dict[str, Any], only: tuple[str, ...] = ()) -> dict[str, Any]:
    values = {}
    for written, value in content.items():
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
