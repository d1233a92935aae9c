"""The MCP server in each client, with permission for its read-only tools."""

import json
import os
import shlex
import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from afterword import clients
from afterword.base.folders import variable
from afterword.clients.client import (
    CERTIFICATES,
    CREDENTIAL,
    PROXIES,
    SERVER,
    Client,
    Rules,
)
from afterword.clients.config import lookup, program_of, read_settings
from afterword.clients.history import Child
from afterword.errors import ConflictError, InvalidError
from afterword.settings import Settings
from afterword.setup import changes, hooks_file
from afterword.setup.json_file import JsonFile
from afterword.setup.records import Addition, Record, key_of
from afterword.setup.report import Finding, Offer, listed

SERVER_NAME = "the MCP server"

_Actions = dict[str, Callable[[], None]]


def move_offers(record: Record, harness: Client, program: str) -> Iterator[Offer]:
    ours = record.clients.get(harness.home())
    if ours and _is_ours(harness, ours.program) and ours.program != program:
        key = key_of(f"mcp from {ours.program} to {program}", harness)
        actions: _Actions = {key: partial(_register, record, harness, program)}
        yield _offer([harness], f"Afterword has moved to {program}.", actions)


def offers(record: Record, clients: Sequence[Client], program: str) -> Iterator[Offer]:
    """One question serves all the clients that are alike: guarded or not, declined before or not."""
    groups: dict[tuple[str, bool], list[Client]] = {}
    wanted = {harness.name: _still_wanted(record, harness, program) for harness in clients}
    for harness in clients:
        if key_of("mcp", harness) in (actions := wanted[harness.name]):
            guarded = "" if harness.mcp_entry else harness.name
            groups.setdefault((guarded, key_of("mcp", harness) in record.settled), []).append(harness)
        elif actions:
            detail = "The MCP server's read-only tools run without asking. Free; it goes in its settings."
            yield Offer(f"Permissions in {harness.title}", detail, actions)
    for group in groups.values():
        actions = {key: action for one in group for key, action in wanted[one.name].items()}
        detail = "The agent can search and save by itself."
        if permitted := [one.title for one in group if key_of("permissions", one) in actions]:
            detail += f" Its read-only tools get permission in {listed(permitted)}."
        yield _offer(group, detail, actions)


def _offer(clients: Sequence[Client], detail: str, actions: _Actions) -> Offer:
    is_guarded = not clients[0].mcp_entry
    cost = f"`{clients[0].name} mcp add` changes" if is_guarded else "Free; it goes in"
    files = ", ".join(one.mcp_file(one.home()) for one in clients)
    title = f"MCP server for {listed([one.title for one in clients])}"
    return Offer(title, f"{detail} {cost} {files}.", actions, is_guarded)


def _still_wanted(record: Record, harness: Client, program: str) -> _Actions:
    """Permissions come only with the server, or where it is already."""
    entry = registered(harness)
    by_plugin = not entry and any(hook.route == "plugin" for hook in hooks_file.registrations(harness))
    server, rules = key_of("mcp", harness), key_of("permissions", harness)
    actions: _Actions = {server: partial(_register, record, harness, program)}
    in_effect = {server: bool(entry or by_plugin)}
    if permissions := harness.mcp_permissions:
        decisions = permissions.decisions(harness.home(), "", by_plugin)
        unruled = [tool for tool, decision in decisions.items() if not decision]
        actions[rules] = partial(
            _permit, record, harness, permissions.rules(harness.home(), unruled, by_plugin)
        )
        in_effect[rules] = not unruled
    keys = record.still_open(in_effect)
    return {key: actions[key] for key in keys} if server in keys or in_effect[server] else {}


def take_back(record: Record, harness: Client, *, dry_run: bool) -> list[str]:
    """The names of what goes. An entry that now runs another program, or an edited file, is the user's."""
    if not (ours := record.clients.get(harness.home())):
        return []
    files = [Path(path) for path, text in ours.files.items() if changes.read(Path(path)) == text.encode()]
    names = ["the tools' permissions"] if ours.rules or files else []
    if not dry_run:
        for path in files:
            path.unlink()
            changes.remove_empty_folders({path.parent})
        while ours.rules:
            _remove(ours.rules[-1])
            ours.rules.pop()
            record.save()
    if _is_ours(harness, ours.program):
        names.insert(0, SERVER_NAME)
        if ours.entry and not dry_run:
            _remove(ours.entry)
        elif not dry_run:
            _run(harness, how_to_remove(harness))
    if not dry_run:
        del record.clients[harness.home()]
        offered_anew = (key_of("mcp", harness), key_of("permissions", harness))
        record.settled = [key for key in record.settled if key not in offered_anew]
        record.save()
    return names


def _remove(addition: Addition) -> None:
    file = JsonFile(addition.file)
    file.remove(addition)
    file.save()


def _is_ours(harness: Client, program: str) -> bool:
    settings = read_settings(path := harness.mcp_file(harness.home()))
    if program and not settings and SERVER.encode() in (changes.read(Path(path)) or b""):
        raise InvalidError(f"{path} cannot be understood. Correct it and try again.")
    return bool(program) and program_of(lookup(settings, harness.mcp_key, SERVER)) == program


def _register(record: Record, harness: Client, program: str) -> None:
    def note(entry: Addition | None) -> None:
        record.client(harness).program, record.client(harness).entry = program, entry
        record.save()

    if not (entry_for := harness.mcp_entry):
        _run(harness, how_to_add(harness, program))
        note(None)
        return
    place, entry = (harness.mcp_key, SERVER), record.client(harness).entry
    file = JsonFile(path := harness.mcp_file(harness.home()))
    command = lookup(file.json.value, *place, "command")
    if entry and command:  # whatever the user has added to it stays
        file.json.replace(
            (*place, "command", 0) if isinstance(command, list) else (*place, "command"), program
        )
    else:
        file.add(entry := Addition(file=path, place=place, value=entry_for(program)))
    file.save(then=partial(note, entry))


def _permit(record: Record, harness: Client, rules: Rules) -> None:
    def note_file() -> None:
        record.client(harness).files[rules.file] = rules.text
        record.save()

    def note_items() -> None:
        record.client(harness).rules.append(addition)
        record.save()

    if rules.place:
        file = JsonFile(rules.file)
        file.add(addition := Addition(file=rules.file, place=rules.place, value=list(rules.items)))
        file.save(then=note_items)
    elif os.path.lexists(rules.file):
        raise ConflictError(f"{rules.file} is there already, and leaves tools out. Edit it, or move it away.")
    else:
        changes.apply([changes.Change(Path(rules.file), None, rules.text.encode())], note_file)


def _run(harness: Client, command: str) -> None:
    """In the client's home, where no project's settings apply."""
    Child(harness.name, harness.home()).run(*shlex.split(command)[1:])


# MERGED: Whether a client would start our MCP server, give it what it needs, and let it be called.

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
    if not harness.mcp_add and (entry := harness.mcp_entry):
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
    present = filter(variable, needed_variables(has_gateway=has_gateway))
    if lost := [name for name in present if harness.mcp_withholds(server, name)]:
        message = f"{harness.title} does not pass {', '.join(lost)} on to the MCP server."
        fix = f"{harness.mcp_passing(server, lost)} in {harness.mcp_file(harness.home())}."
        yield Finding(harness.name, "mcp", "warning", message, fix)


def _unpermitted(harness: Client, cwd: str, *, by_plugin: bool) -> Iterator[Finding]:
    if not (permissions := harness.mcp_permissions):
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
