"""The one way to change config.json. Hooks never import this."""

import json
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

from afterword.base import folders
from afterword.base.files import locked, write_atomically
from afterword.errors import ConfigError
from afterword.redaction.redact import has_secret
from afterword.settings import (
    KEYS,
    LOCKED,
    Settings,
    allowed,
    known_key,
    load_settings,
    locked_names,
    read_file,
    system_settings,
    values_in,
)


def checked(values: Mapping[str, Any]) -> dict[str, Any]:
    """Check settings by their keys in config.json, converting from text where needed. None stays None.

    A value that a lock would overrule is refused.
    """
    if unknown := values.keys() - KEYS.keys():
        raise ConfigError(f"There is no setting {min(unknown)}. `afterword config list` shows them.")
    valid = {key: None if value is None else _converted(key, value) for key, value in values.items()}
    _, locks = system_settings()
    for key, value in valid.items():
        if value not in (None, "") and allowed(locks, key, value) != value:
            name, path = "the mode" if key == "projectModes" else key, folders.system_config_file()
            raise ConfigError(f"Your administrator has locked {name} in {path}. Ask them to change it.")
    return valid


def _converted(key: str, value: Any) -> Any:
    if not KEYS[key].is_valid(value):  # such as "800" or "true", as they are typed
        from pydantic import TypeAdapter, ValidationError

        try:
            value = TypeAdapter(Settings.__annotations__[KEYS[key].field]).validate_python(value)
        except ValidationError:
            value = None
    if value is None or not KEYS[key].is_valid(value):
        cause = f"it must be {KEYS[key].wanted}"
    elif key == "gatewayUrl" and value:
        cause = _fault_in_url(value)
    elif key == "authCommand" and has_secret(value):
        cause = "it holds a secret; give a command that reads the secret from elsewhere"
    else:
        cause = ""
    if cause:
        raise ConfigError(f"Cannot use that value for {key}: {cause}.")
    return value


def _fault_in_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_http = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError as error:
        return str(error)
    if not is_http:
        return "it must start with https:// or http:// and name a host"
    if "@" in parts.netloc or parts.query or parts.fragment:
        return "it must hold no credential or query; use AMP_MEMORY_AUTH_HEADER for a token"
    return ""


def unknown_keys(path: str) -> list[str]:
    """List the keys of a settings file that nothing reads, which are probably misspelt."""
    content = read_file(path)
    names = list(content)
    if path == folders.system_config_file():
        names = [key for key in names if key.strip().lower() != LOCKED] + locked_names(path, content)
    return [key for key in names if known_key(key) is None]


def update(changes: Mapping[str, Any]) -> None:
    """Set these keys in the user's config.json; None removes one. Other keys stay as they are."""
    valid = checked(changes)
    _rewrite(lambda _: valid)


def turn_on_personal_notes() -> bool:
    """Turn them on if there is a gateway, unless the user or the administrator has chosen. Tell if it did."""
    settings, (system, locks) = load_settings(), system_settings()
    if settings.has_own_store or "personalNotes" in {
        *values_in(settings.folders.config_file),
        *system,
        *locks,
    }:
        return False
    update({"personalNotes": True})
    return True


def set_project_mode(project: str, mode: str | None) -> None:
    if mode:
        checked({"projectModes": {project: mode}})

    def change(current: Mapping[str, Any]) -> dict[str, Any]:
        modes = {**(current.get("projectModes") or {}), project: mode}
        return {"projectModes": {key: value for key, value in modes.items() if value} or None}

    _rewrite(change)


def _rewrite(changes_to: Callable[[Mapping[str, Any]], Mapping[str, Any]]) -> None:
    path = folders.find().config_file
    busy = ConfigError(f"Another program is changing {path}. Try again.")
    try:
        with locked(f"{path}.lock", 10, busy):
            before = read_file(path)
            current = {known_key(key) or key: value for key, value in before.items()}
            changes = changes_to(current)
            after = {k: v for k, v in {**current, **changes}.items() if v is not None or k not in changes}
            if after != before:
                write_atomically(path, json.dumps(after, indent=2).encode() + b"\n")
    except OSError as error:
        raise ConfigError(f"{path} cannot be written: {error.strerror}.") from None
