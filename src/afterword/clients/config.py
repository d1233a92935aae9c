"""Reading a client's settings, for `install`, `setup` and `doctor`. No hook imports this."""

import glob
import json
import os
import re
import tomllib
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from afterword.base.files import read_text
from afterword.clients.client import READ_ONLY_TOOLS, Client, Record, Rules, texts_in

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
STRING_OR_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?(?:\*/|\Z))", re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[]}}])", re.DOTALL)
_MOST_CHARACTERS = 10_000_000
_STRONGEST_FIRST = ("deny", "ask", "allow")


def read_settings(path: str) -> Record:
    """Read JSON, which may have comments, or TOML. Empty if it cannot be understood."""
    if not os.path.isfile(path):  # a repository could link it to a pipe that never ends
        return {}
    try:
        text = read_text(path, _MOST_CHARACTERS)
        settings = tomllib.loads(text) if path.endswith(".toml") else loads_leniently(text)
    except (OSError, ValueError, RecursionError):
        return {}
    return settings if isinstance(settings, dict) else {}


def lookup(settings: Any, *keys: str) -> Any:
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def program_of(entry: Any) -> str:
    """Find what a client's entry for a server runs, if anything. OpenCode lists the arguments with it."""
    return next(iter(texts_in(lookup(entry, "command"))), "")


def loads_leniently(text: str) -> Any:
    """Parse JSON that may have comments and trailing commas."""
    try:
        return json.loads(text)
    except ValueError:
        return json.loads(without_last_commas(without_comments(text)))


def without_comments(text: str) -> str:
    return _blanked(text, STRING_OR_COMMENT)


def without_last_commas(text: str) -> str:
    """Blank the trailing commas of a text that has no comments."""
    return _blanked(text, _STRING_OR_LAST_COMMA)


def _blanked(text: str, pattern: re.Pattern[str]) -> str:
    """Put spaces for what the pattern's group matches, so that every place and line stays where it is."""
    return pattern.sub(lambda found: re.sub(r"[^\r\n]", " ", found[1]) if found[1] else found[0], text)


def in_force(client: Client, home: str, cwd: str, *project_files: str) -> list[Record]:
    """Read the user's settings, the system's and the project's."""
    files = [os.path.join(home, "settings.json")]
    files += [path for pattern in client.system_files for path in glob.glob(pattern)]
    files += [os.path.join(cwd, name) for name in project_files if cwd]
    return list(map(read_settings, files))


def decisions(settings: list[Record], server: str, *, allows_the_rest: bool) -> dict[str, str]:
    """Look up each read-only tool in lists to allow, ask and deny, as Claude Code and Qwen Code keep."""

    def decision(tool: str) -> str:
        for kind in _STRONGEST_FIRST:
            names = (name for one in settings for name in texts_in(lookup(one, "permissions", kind)))
            if any(name == server or fnmatchcase(f"{server}__{tool}", name) for name in names):
                return kind
        return "allow" if allows_the_rest else ""

    return {tool: decision(tool) for tool in READ_ONLY_TOOLS}


def allowing(home: str, server: str, tools: Sequence[str]) -> Rules:
    """Name the tools for such a list to allow."""
    items = tuple(f"{server}__{tool}" for tool in tools)
    return Rules(os.path.join(home, "settings.json"), ("permissions", "allow"), items)
