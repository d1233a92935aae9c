"""Which clients are here, and their settings. Hooks seldom import this."""

import glob
import json
import os
import re
import shutil
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from afterword.clients import every
from afterword.clients.client import READ_ONLY_TOOLS, Client, Record, text_of, texts_in, upwards

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
STRING_OR_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?(?:\*/|\Z))", re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[]}}])", re.DOTALL)
_STRONGEST_FIRST = ("deny", "ask", "allow")


class Layer(NamedTuple):
    """One of the files that make up a client's settings."""

    owner: str  # user, project or system
    path: str
    settings: Record


def present() -> list[Client]:
    """List the clients that have a program or a home here, or whose home a variable has moved."""
    return [
        client
        for client in every()
        if shutil.which(client.name)
        or os.path.isdir(client.home())
        or (client.home_variable and Path(client.home()) != Path.home() / f".{client.name}")
    ]


def read_settings(path: str) -> Record:
    """Read JSON, which may have comments, or TOML. Empty if it cannot be understood."""
    text = text_of(path)
    try:
        settings = tomllib.loads(text) if path.endswith(".toml") else loads_leniently(text)
    except (ValueError, RecursionError):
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


def layers(client: Client, cwd: str = "") -> list[Layer]:
    """Read the user's settings, those of the project in `cwd` if one is given, and the system's."""
    home = client.home()
    files = dict.fromkeys([os.path.join(home, client.hooks_file), client.mcp_file(home)], "user")
    is_read = cwd and (not client.needs_folder_trust or trusts_folder(client, cwd))
    for folder in _from_the_root(cwd) if is_read else ():
        for path in (os.path.normpath(os.path.join(folder, name)) for name in client.project_files):
            if os.path.realpath(path) not in map(os.path.realpath, files):  # as in the home folder
                files[path] = "project"
    files |= {path: "system" for pattern in client.system_files for path in sorted(glob.glob(pattern))}
    return [Layer(owner, path, read_settings(path)) for path, owner in files.items()]


def trusts_folder(client: Client, cwd: str) -> bool:
    """Tell whether the user has told the client to trust this folder, or the checkout that it lies in."""
    if not client.folder_trust:
        return False
    key, value = client.folder_trust
    projects = lookup(read_settings(client.mcp_file(client.home())), "projects")
    spellings = (name for folder in _from_the_root(cwd) for name in (folder, folder.replace(os.sep, "/")))
    return any(lookup(projects, name, key) == value for name in spellings)


def _from_the_root(cwd: str) -> list[str]:
    """List the folders from the checkout's root down to `cwd`. Outside git, that is `cwd` alone."""
    folders = upwards(os.path.normpath(cwd))
    root = next((at for at, folder in enumerate(folders) if os.path.exists(os.path.join(folder, ".git"))), 0)
    return folders[root::-1]


def decisions(settings: list[Record], server: str, *, allows_the_rest: bool) -> dict[str, str]:
    """Look up each read-only tool in lists to allow, ask and deny, as Claude Code and Qwen Code keep."""

    def decision(tool: str) -> str:
        for kind in _STRONGEST_FIRST:
            names = (name for one in settings for name in texts_in(lookup(one, "permissions", kind)))
            if any(name == server or fnmatchcase(f"{server}__{tool}", name) for name in names):
                return kind
        return "allow" if allows_the_rest else ""

    return {tool: decision(tool) for tool in READ_ONLY_TOOLS}
