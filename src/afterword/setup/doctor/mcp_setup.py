"""Whether a client would start our MCP server, give it what it needs, and let it be called."""

import json
import shlex
import shutil
from collections.abc import Iterator
from functools import partial
from typing import Any

from afterword import clients
from afterword.base.folders import variable
from afterword.clients.client import Client
from afterword.clients.mcp_dialect import CERTIFICATES, CREDENTIAL, PROXIES, SERVER, dialect_of, program_of
from afterword.clients.settings_file import lookup, read_settings
from afterword.settings import Settings
from afterword.setup.doctor.findings import Finding

#: What decides the store, and where the transcripts are. A server without these would use another memory.
_PLACES = (
    "AFTERWORD_HOME",
    "AMP_MEMORY_GATEWAY_URL",
    "AMP_MEMORY_HOST_ID",
    "XDG_CONFIG_DIRS",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    *(one.home_variable for one in clients.every() if one.has_transcripts),
)
_SET_UP = "`afterword setup` in a terminal"


def needed_variables(*, has_gateway: bool) -> list[str]:
    return [*_PLACES, "AFTERWORD_MODE", CREDENTIAL, *(CERTIFICATES + PROXIES if has_gateway else ())]


def how_to_add(harness: Client, program: str) -> str:
    """The client's own command or, if it has none, what to write."""
    if not harness.mcp_add and (entry := dialect_of(harness).entry):
        return f'add "{SERVER}": {json.dumps(entry(program))} to {_list_of_servers(harness)}'
    # Only places are written down: a mode is for one launch, a token is secret, and a proxy changes.
    pairs = (f"{name}={variable(name)}" for name in _PLACES if variable(name))
    variables = "".join(f"--env {shlex.quote(pair)} " for pair in pairs)
    command = shlex.join([program, "mcp"])
    return f"{harness.name} {harness.mcp_add.format(variables=variables, command=command)}"


def how_to_remove(harness: Client) -> str:
    if harness.mcp_remove:
        return f"{harness.name} {harness.mcp_remove}"
    return f'delete "{SERVER}" from {_list_of_servers(harness)}'


def _list_of_servers(harness: Client) -> str:
    return f'"{harness.mcp_key}" in {harness.mcp_file(harness.home())}'


def registered(harness: Client) -> Any:
    """The client's entry for our server, or None."""
    files = [harness.mcp_file(harness.home()), *harness.system_files]
    found = (lookup(read_settings(path), harness.mcp_key, SERVER) for path in files)
    return next(filter(None, found), None)


def check(
    harness: Client, program: str, cwd: str, settings: Settings | None, *, by_plugin: bool
) -> list[Finding]:
    server, add = registered(harness), how_to_add(harness, program)
    finding = partial(Finding, harness.name, "mcp")
    if not server and not by_plugin:
        message = "The MCP server is not registered, so the agent cannot search or save by itself."
        return [finding("note", message, f"Run {_SET_UP}, or by hand: {add}")]
    again = f"Register it again: {how_to_remove(harness)}; {add}"
    command = program_of(server) or SERVER
    if not shutil.which(command):
        fix = again if server else "Put the folder that holds `afterword` on your PATH."
        return [finding("warning", f"The MCP server's program, {command}, is not found.", fix)]
    if lookup(server, "enabled") is False:
        return [finding("warning", "The MCP server is disabled.", again)]
    has_gateway = bool(settings and settings.gateway_url)
    faults = [*_withheld(harness, server, has_gateway), *_unpermitted(harness, cwd, by_plugin=not server)]
    return faults or [finding("ok", "The MCP server is registered.")]


def _withheld(harness: Client, server: Any, has_gateway: bool) -> Iterator[Finding]:
    if not isinstance(server, dict):
        return
    dialect = dialect_of(harness)
    present = filter(variable, needed_variables(has_gateway=has_gateway))
    if lost := [name for name in present if dialect.withholds(server, name)]:
        message = f"{harness.title} does not pass {', '.join(lost)} on to the MCP server."
        fix = f"{dialect.passing(server, lost)} in {harness.mcp_file(harness.home())}."
        yield Finding(harness.name, "mcp", "warning", message, fix)


def _unpermitted(harness: Client, cwd: str, *, by_plugin: bool) -> Iterator[Finding]:
    if not (permissions := dialect_of(harness).permissions):
        return
    decisions = permissions.decisions(harness.home(), cwd, by_plugin)
    if unruled := [tool for tool, decision in decisions.items() if not decision]:
        message = (
            f"{harness.title} has no permission for {', '.join(unruled)}: "
            "it asks before each call, and refuses in a headless run."
        )
        yield Finding(harness.name, "mcp", "warning", message, f"Run {_SET_UP}.")
    if barred := [f"{tool} ({said})" for tool, said in decisions.items() if said not in ("", "allow")]:
        message = f"Rules in {harness.title}'s settings hold back {', '.join(barred)}."
        yield Finding(harness.name, "mcp", "note", message)
