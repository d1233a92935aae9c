"""Permissions as Claude Code and Qwen Code keep them: lists of names to allow, ask about and deny."""

import glob
import os
from collections.abc import Sequence
from fnmatch import fnmatchcase

from afterword.clients.client import Client
from afterword.clients.mcp_dialect import READ_ONLY_TOOLS, Rules
from afterword.clients.records import Record, texts_in
from afterword.clients.settings_file import lookup, read_settings

_STRONGEST_FIRST = ("deny", "ask", "allow")


def in_force(harness: Client, home: str, cwd: str, *project_files: str) -> list[Record]:
    """The user's settings, the system's and the project's."""
    files = [os.path.join(home, "settings.json")]
    files += [path for pattern in harness.system_files for path in glob.glob(pattern)]
    files += [os.path.join(cwd, name) for name in project_files if cwd]
    return list(map(read_settings, files))


def decisions(settings: list[Record], server: str, *, allows_the_rest: bool) -> dict[str, str]:
    def decision(tool: str) -> str:
        for kind in _STRONGEST_FIRST:
            names = (name for one in settings for name in texts_in(lookup(one, "permissions", kind)))
            if any(name == server or fnmatchcase(f"{server}__{tool}", name) for name in names):
                return kind
        return "allow" if allows_the_rest else ""

    return {tool: decision(tool) for tool in READ_ONLY_TOOLS}


def rules(home: str, server: str, tools: Sequence[str]) -> Rules:
    items = tuple(f"{server}__{tool}" for tool in tools)
    return Rules(os.path.join(home, "settings.json"), ("permissions", "allow"), items)
