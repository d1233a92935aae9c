"""The commands that read and change settings: config and mode."""

import json
import os
from typing import Any

import click

from afterword.base import folders
from afterword.cli.common import TEXT, json_option, note, opened, print_json, print_table, say
from afterword.errors import ConfigError
from afterword.redaction.redact import safe
from afterword.settings import KEYS, MODES, Settings, known_key, load_settings
from afterword.workspace import configure

_MEANINGS = {
    "on": "memories are recalled and learned",
    "recall-only": "memories are recalled, and nothing is learned",
    "learn-only": "memories are learned, and nothing is recalled",
    "off": "nothing is recalled or learned, and nothing is erased",
}


@click.command()
@click.argument("new", type=click.Choice(MODES, case_sensitive=False), required=False, metavar="[MODE]")
@click.option("--global", "everywhere", is_flag=True, help="For every project that has no mode of its own.")
@json_option
def mode(new: str | None, everywhere: bool, as_json: bool) -> None:
    """Show or set whether agents recall and learn here.

    MODE is on, recall-only, learn-only or off.
    """
    with opened() as here:
        settings, project = here.settings, here.project
    settings.mode_in(project.key)  # a bad AFTERWORD_MODE stops the command before it changes anything
    if new and everywhere:
        configure.update({"mode": new})
    elif new:
        # Back to normal leaves no entry behind that would outrank a later `mode off --global`.
        configure.set_project_mode(project.key, None if new == settings.mode == "on" else new)
    settings = load_settings()
    own_modes = settings.project_modes or {}
    in_force = settings.mode_in(project.key)
    if as_json:
        print_json({"mode": in_force, "project": own_modes.get(project.key), "global": settings.mode})
        return
    shown = settings.mode if everywhere else own_modes.get(project.key, settings.mode)
    say(f"Afterword is {shown} {'everywhere' if everywhere else 'in ' + project.label}: {_MEANINGS[shown]}.")
    for key, own in own_modes.items():
        if everywhere and own != shown:
            say(f"{key} keeps its own mode, {own}.")
    if folders.variable("AFTERWORD_MODE") and in_force != shown:
        say(f"In this shell, AFTERWORD_MODE makes it {in_force}.")


@click.group()
def config() -> None:
    """Show and change settings."""


@config.command("get")
@click.argument("key")
@json_option
def get_setting(key: str, as_json: bool) -> None:
    """Print the value in force."""
    value = _values(load_settings())[_known(key)]
    if as_json:
        print_json(value)
    else:
        say(_spelled(value))


@config.command("set")
@click.argument("key")
@click.argument("value", type=TEXT)
def set_setting(key: str, value: str) -> None:
    """Save a setting. An empty value unsets it."""
    key = _known(key)
    wanted = configure.checked({key: _parsed(key, value.strip())})[key]
    configure.update({key: wanted})
    say(f"Unset {key}." if wanted is None else f"Set {key} to {_spelled(wanted)}.")
    if key == "gatewayUrl":
        _note_other_gateway()


@config.command("list")
@json_option
def list_settings(as_json: bool) -> None:
    """Show every setting with the value in force."""
    settings = load_settings()
    values = _values(settings)
    path = settings.folders.config_file
    if as_json:
        print_json(values)
    else:
        rows = [(key, _spelled(value) or "-", KEYS[key].meaning) for key, value in values.items()]
        print_table(("SETTING", "VALUE", "MEANING"), rows)
        note(f"Your settings are in {path}.")
    for key in configure.unknown_keys(path):
        note(f"{path} has the key {safe(key)}, which is no setting. Correct or remove it.")


def _known(key: str) -> str:
    if known := known_key(key):
        return known
    raise ConfigError(f"There is no setting {key}. `afterword config list` shows them.")


def _values(settings: Settings) -> dict[str, Any]:
    """Redacted, since a variable or a file that was edited by hand can put a credential in a URL."""
    values = {key: getattr(settings, KEYS[key].field) for key in KEYS}
    return {key: (safe(value) or None) if isinstance(value, str) else value for key, value in values.items()}


def _parsed(key: str, value: str) -> Any:
    if not value:
        return None
    if key == "caFile":  # hooks run in other folders, where a relative path would name a repository's file
        return os.path.abspath(os.path.expanduser(value))
    if key == "projectModes":
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            raise ConfigError(
                "projectModes must be a JSON object. `afterword mode` sets one entry."
            ) from None
    return value.lower() if KEYS[key].choices else value


def _spelled(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _note_other_gateway() -> None:
    settings = load_settings()
    if settings.gateway_url and settings.gateway_source != settings.folders.config_file:
        note(f"The gateway in use is still {safe(settings.gateway_url)}, from {settings.gateway_source}.")
