"""The pydantic model of config.json, and the one way to change that file. Hooks never import this."""

import json
import os
from collections.abc import Callable, Mapping
from typing import Any, Literal
from urllib.parse import urlsplit

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic.alias_generators import to_camel

from afterword.base import folders
from afterword.base.files import make_private_folder, write_atomically
from afterword.errors import ConfigError
from afterword.redaction.redact import has_secret
from afterword.settings.load import DEADLINES, TOKEN_BUDGETS, known_key, read_file

Mode = Literal["on", "recall-only", "learn-only", "off"]


class ConfigFile(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid")

    gateway_url: str | None = Field(None, description="A team gateway; unset means the embedded store")
    host_id: str | None = Field(None, description="This machine's name in a memory's source")
    auth_command: str | None = Field(None, description="A command that prints the Authorization value")
    ca_file: str | None = Field(None, description="The certificate authority of a private gateway")
    allow_insecure_auth: bool | None = Field(None, description="Send credentials over plain HTTP")
    capture: Literal["strict", "full"] | None = Field(None, description="What the hooks propose")
    mode: Mode | None = Field(None, description="Whether to recall and to learn")
    project_modes: dict[str, Mode] | None = Field(None, description="Modes of single projects")
    review_policy: Literal["auto", "manual"] | None = Field(
        None, description="Whether the embedded store recalls proposals before they are approved"
    )
    token_budget: int | None = Field(
        None, ge=TOKEN_BUDGETS[0], le=TOKEN_BUDGETS[1], description="Tokens per injection"
    )
    deadline_seconds: float | None = Field(
        None, ge=DEADLINES[0], le=DEADLINES[1], description="When a hook gives up"
    )
    receipts: bool | None = Field(None, description="Show a line when memories are used")
    learn_from_external_context: bool | None = Field(
        None, description="Capture from turns that used web or MCP tools"
    )

    @field_validator("gateway_url")
    @classmethod
    def _plain_http_url(cls, url: str | None) -> str | None:
        if url:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("it must start with https:// or http:// and name a host")
            if "@" in parts.netloc or parts.query or parts.fragment:
                raise ValueError(
                    "it must hold no credential or query; use AMP_MEMORY_AUTH_HEADER for a token"
                )
        return url

    @field_validator("auth_command")
    @classmethod
    def _holds_no_token(cls, command: str | None) -> str | None:
        if command and has_secret(command):
            raise ValueError("it holds a secret; give a command that reads the secret from elsewhere")
        return command


def checked(values: Mapping[str, Any]) -> dict[str, Any]:
    """Settings by their keys in config.json, converted from text where needed. None stays None."""
    try:
        return ConfigFile.model_validate(values).model_dump(by_alias=True, exclude_unset=True)
    except ValidationError as error:
        first = error.errors()[0]
        key, cause = first["loc"][0], first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            raise ConfigError(f"There is no setting {key}. `afterword config list` shows them.") from None
        raise ConfigError(f"Cannot use that value for {key}: {cause}.") from None


def unknown_keys(path: str) -> list[str]:
    """Keys of a settings file that nothing reads, which are probably misspelt."""
    return [key for key in read_file(path) if known_key(key) is None]


def update(changes: Mapping[str, Any]) -> None:
    """Set these keys in the user's config.json; None removes one. Other keys stay as they are."""
    valid = checked(changes)
    _rewrite(lambda _: valid)


def set_project_mode(project: str, mode: str | None) -> None:
    def change(current: Mapping[str, Any]) -> dict[str, Any]:
        modes = {**(current.get("projectModes") or {}), project: mode}
        return checked({"projectModes": {key: value for key, value in modes.items() if value} or None})

    _rewrite(change)


def _rewrite(changes_to: Callable[[Mapping[str, Any]], Mapping[str, Any]]) -> None:
    path = folders.find().config_file
    try:
        make_private_folder(os.path.dirname(path))
        with FileLock(f"{path}.lock", timeout=10, mode=0o600):
            before = read_file(path)
            current = {known_key(key) or key: value for key, value in before.items()}
            changes = changes_to(current)
            after = {k: v for k, v in {**current, **changes}.items() if v is not None or k not in changes}
            if after != before:
                write_atomically(path, json.dumps(after, indent=2).encode() + b"\n")
    except Timeout:
        raise ConfigError(f"Another program is changing {path}. Try again.") from None
    except OSError as error:
        raise ConfigError(f"{path} cannot be written: {error.strerror}.") from None
