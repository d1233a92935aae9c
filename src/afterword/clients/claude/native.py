"""Claude Code's own memory: whether it is on, and where it is."""

import os

from afterword.base.files import read_record
from afterword.base.folders import variable
from afterword.base.lean import Any
from afterword.clients.records import object_at

_LONGEST_FOLDER_NAME = 200


def is_on(home: str, cwd: str) -> bool:
    settings: dict[str, Any] = {}
    switch = variable("CLAUDE_CODE_DISABLE_AUTO_MEMORY")
    for path in (
        os.path.join(home, "settings.json"),
        os.path.join(cwd, ".claude", "settings.json"),
        os.path.join(cwd, ".claude", "settings.local.json"),
    ):
        if os.path.isfile(path):  # a repository could link it to a device that never ends
            settings |= read_record(path)
            switch = str(object_at(settings, "env").get("CLAUDE_CODE_DISABLE_AUTO_MEMORY", switch))
    if switch.lower() in ("1", "true", "yes", "on"):
        return False
    return switch.lower() in ("0", "false", "no", "off") or settings.get("autoMemoryEnabled") is not False


def index_file(home: str, main_root: str) -> str:
    """The part that every session loads."""
    return os.path.join(memory_folder(home, main_root), "MEMORY.md")


def memory_folder(home: str, main_root: str) -> str:
    """Only the user's own settings can move it: a repository's must not choose what is read or written."""
    moved = read_record(os.path.join(home, "settings.json")).get("autoMemoryDirectory")
    if isinstance(moved, str) and os.path.isabs(folder := os.path.expanduser(moved.strip())):
        return os.path.normpath(folder)
    fixed = variable("CLAUDE_CONFIG_DIR") and variable("CLAUDE_CODE_PROJECT_DIR_NAME")
    return os.path.join(home, "projects", fixed or folder_name(main_root), "memory")


def folder_name(path: str) -> str:
    """Claude Code's name for a project. It counts in UTF-16 units, and ends a long name with a hash."""
    units = memoryview(path.encode("utf-16", "surrogatepass")).cast("H")[1:]
    name = "".join(chr(unit) if unit < 128 and chr(unit).isalnum() else "-" for unit in units)
    if len(name) <= _LONGEST_FOLDER_NAME:
        return name
    number = 0
    for unit in units:
        number = (number * 31 + unit) % 2**32
    number, suffix = min(number, 2**32 - number), ""
    while number:
        number, digit = divmod(number, 36)
        suffix = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + suffix
    return f"{name[:_LONGEST_FOLDER_NAME]}-{suffix or 0}"
