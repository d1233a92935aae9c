"""Everywhere that a client may have been told to run a memory hook: by the user, a plugin or the system."""

import glob
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from afterword.clients.client import Client
from afterword.clients.settings_file import lookup, read_settings
from afterword.setup.install import bundle, commands
from afterword.setup.install.hooks_file import entries


class Registration(NamedTuple):
    route: str  # user, system, plugin or npm
    file: str
    event: str  # ours
    command: str
    matcher: str = ""


def find(harness: Client) -> list[Registration]:
    ours = {theirs: event for event, theirs in harness.events.items()}
    found = []
    for route, path in _files(harness):
        settings = read_settings(path)
        for entry in entries(settings, has_groups=harness.has_groups):
            is_npm = commands.runs_npm_package(entry.command)
            if entry.event in ours and (is_npm or commands.runs_ours(entry.command)):
                matcher = str(settings["hooks"][entry.event][entry.group].get("matcher") or "")
                found.append(
                    Registration("npm" if is_npm else route, path, ours[entry.event], entry.command, matcher)
                )
        if _enables_plugin(lookup(settings, harness.plugins_key)):
            declared = [pair for pair in bundle.declared().items() if pair[0] in harness.events]
            found += [Registration("plugin", path, event, handler["command"]) for event, handler in declared]
    return found


def switched_off(harness: Client, routes: set[str]) -> Iterator[tuple[str, str]]:
    """Each file and key that stops the hooks of these routes from running."""
    for _, path in _files(harness):
        settings = read_settings(path)
        for key, value in harness.off_switches:
            spares_ours = "managed" in key.lower() and "system" in routes
            if lookup(settings, *key.split(".")) is value and not spares_ours:
                yield path, key


def _files(harness: Client) -> list[tuple[str, str]]:
    home = harness.home()
    user = dict.fromkeys([os.path.join(home, harness.hooks_file), harness.mcp_file(home)])
    system = [path for pattern in harness.system_files for path in sorted(glob.glob(pattern))]
    return [*(("user", path) for path in user), *(("system", path) for path in system)]


def _enables_plugin(plugins: Any) -> bool:
    """Claude Code keeps a switch for each plugin, and Codex a table."""
    return isinstance(plugins, dict) and any(
        name.startswith("afterword@") and state is not False and lookup(state, "enabled") is not False
        for name, state in plugins.items()
    )
