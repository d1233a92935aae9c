"""Codex's own memory: whether it is on, and what it loads."""

import os

from afterword.clients.records import object_at


def is_on(home: str, cwd: str) -> bool:
    path = os.path.join(home, "config.toml")
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read()
        if "memories" not in text:
            return False
        import tomllib

        settings = tomllib.loads(text)
    except (OSError, ValueError, RecursionError):
        return False
    is_enabled = object_at(settings, "features").get("memories") is True
    return is_enabled and object_at(settings, "memories").get("use_memories") is not False


def index_file(home: str, main_root: str) -> str:
    """The part that every session loads."""
    return os.path.join(home, "memories", "memory_summary.md")
