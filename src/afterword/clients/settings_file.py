"""A client's settings, only to look at. Not for hooks, which cannot afford its imports."""

import os
import tomllib
from typing import Any

from afterword.clients.records import Record
from afterword.text.jsonc import loads_leniently

_MOST_CHARACTERS = 10_000_000


def read_settings(path: str) -> Record:
    """JSON, which may have comments, or TOML. Empty if it cannot be understood."""
    if not os.path.isfile(path):  # a repository could link it to a pipe that never ends
        return {}
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(_MOST_CHARACTERS)
        settings = tomllib.loads(text) if path.endswith(".toml") else loads_leniently(text)
    except (OSError, ValueError, RecursionError):
        return {}
    return settings if isinstance(settings, dict) else {}


def lookup(settings: Any, *keys: str) -> Any:
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings
