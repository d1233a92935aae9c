"""Our MCP server in each client, with permission for its read-only tools: offer, add, remove and check."""

import contextlib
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
from afterword.base.program import typed
from afterword.clients.client import CERTIFICATES, CREDENTIAL, ISOLATED, PROXIES, SERVER, Client, Rules
from afterword.clients.config import lookup, program_of, read_settings
from afterword.errors import AfterwordError, ConflictError, InvalidError
from afterword.settings import Settings
from afterword.setup import changes, hooks_file
from afterword.setup.changes import Change
from afterword.setup.json_file import JsonFile
from afterword.setup.records import Addition, ClientRecord, Record, key_of
from afterword.setup.report import Finding, Offer, listed

SERVER_NAME = "the MCP server"

_Actions = dict[str, Callable[[], None]]

#: What decides the store, and where the transcripts are. A server without these would use another memory.
PLACES = (
    "AFTERWORD_HOME",
    "AMP_MEMORY_GATEWAY_URL",
    "AMP_MEMORY_HOST_ID",
    "XDG_CONFIG_DIRS",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    *(one.home_variable for one in clients.every() if one.has_transcripts),
)
_SET_UP = "`afterword setup --all`"


def registered(client: Client) -> Any:
    """Find the client's entry for our server, or None."""
    files = [client.mcp_file(client.home()), *client.system_files]
    found = (lookup(read_settings(path), client.mcp_key, SERVER) for path in files)
    return next(filter(None, found), None)


def how_to_add(client: Client, program: str) -> str:
    """Give the client's own command or, if it has none, what to write."""
    if not client.mcp_add and client.mcp_entry:
        return f'add "{SERVER}": {json.dumps(client.mcp_entry(program))} to {_list_of_servers(client)}'
    return typed(client.name, *_adding(client, program))


def _adding(client: Client, program: str) -> list[str]:
    """Give the arguments with which the client's own command registers the server."""
    # Only places are written down: a mode is for one launch, a token is secret, and a proxy changes.
    pairs = (f"{name}={variable(name)}" for name in PLACES if variable(name))
    variables = "".join(f"--env {shlex.quote(pair)} " for pair in pairs)
    return shlex.split(client.mcp_add.format(variables=variables, command=shlex.join([program, "mcp"])))


def how_to_remove(client: Client) -> str:
    if client.mcp_remove:
        return f"{client.name} {client.mcp_remove}"
    return f'delete "{SERVER}" from {_list_of_servers(client)}'


def _list_of_servers(client: Client) -> str:
    return f'"{client.mcp_key}" in {client.mcp_file(client.home())}'


def take_back_if_misplaced(record: Record, client: Client) -> None:
    """Remove our entry from a file that the client does not read, so that the server is offered anew.

    On Windows, 0.2.0 put Claude Code's in `.claude\\.claude.json`.
    """
    ours = record.added_to(client)
    if ours.entry and ours.entry.file != client.mcp_file(client.home()) and _our_program(client, ours):
        take_back(record, client, dry_run=False)


def move_offers(record: Record, client: Client, program: str) -> Iterator[Offer]:
    ours = record.added_to(client)
    running = _our_program(client, ours)
    if running and running != program:
        key = key_of(f"mcp from {running} to {program}", client)
        actions: _Actions = {key: partial(_register, record, client, program)}
        yield _offer([client], f"Afterword has moved to {program}.", actions, program)
    if ours.entry and running and _place_to_isolate(client):
        actions = {key_of("mcp without PYTHONPATH", client): partial(_isolate, client)}
        yield _offer([client], "Keep a project's PYTHONPATH from the server.", actions, program)


def _place_to_isolate(client: Client) -> tuple[str, ...]:
    """Find where an entry lacks `ISOLATED`, as those of 0.2.0 do. Codex passes on no PYTHONPATH."""
    entry = lookup(read_settings(client.mcp_file(client.home())), client.mcp_key, SERVER)
    if not (client.mcp_entry and isinstance(entry, dict)):
        return ()
    field = "environment" if "environment" in client.mcp_entry("") else "env"
    return (client.mcp_key, SERVER, field) if lookup(entry, field, "PYTHONPATH") is None else ()


def _isolate(client: Client) -> None:
    file, place = JsonFile(Path(client.mcp_file(client.home())), {}), _place_to_isolate(client)
    file.add(place, (lookup(file.json.value, *place) or {}) | ISOLATED)
    changes.apply(file.planned())


def offers(record: Record, targets: Sequence[Client], program: str) -> Iterator[Offer]:
    """Offer the server once for all clients that are alike in whether they were declined before.

    Codex gets an offer to itself: its `config.toml`, which holds its trust, changes only on a yes to that.
    """
    groups: dict[tuple[str, bool], list[Client]] = {}
    wanted = {client.name: _still_wanted(record, client, program) for client in targets}
    for client in targets:
        if key_of("mcp", client) in (actions := wanted[client.name]):
            asked_alone = "" if client.mcp_entry else client.name
            groups.setdefault((asked_alone, key_of("mcp", client) in record.settled), []).append(client)
        elif actions:
            detail = "The MCP server's read-only tools run without asking."
            yield Offer(f"Permissions in {client.title}", detail, actions)
    for group in groups.values():
        actions = {key: action for one in group for key, action in wanted[one.name].items()}
        detail = "The agent can search and save by itself."
        if permitted := [one.title for one in group if key_of("permissions", one) in actions]:
            detail += f" Searching is allowed without asking in {listed(permitted)}."
        yield _offer(group, detail, actions, program)


def _offer(targets: Sequence[Client], detail: str, actions: _Actions, program: str) -> Offer:
    first, title = targets[0], f"MCP server for {listed([one.title for one in targets])}"
    if first.mcp_entry:
        return Offer(title, detail, actions)
    detail += f" `{first.name} mcp add` changes {first.mcp_file(first.home())}."
    return Offer(title, detail, actions, how_to_add(first, program), needs_yes=True)


def _still_wanted(record: Record, client: Client, program: str) -> _Actions:
    """Collect the actions that are open. Permissions come only with the server, or where it is already."""
    entry = registered(client)
    by_plugin = not entry and "plugin" in hooks_file.routes(client)
    server, rules = key_of("mcp", client), key_of("permissions", client)
    actions: _Actions = {server: partial(_register, record, client, program)}
    in_effect = {server: bool(entry or by_plugin)}
    if permissions := client.mcp_permissions:
        decisions = permissions.decisions(client.home(), "", by_plugin)
        unruled = [tool for tool, decision in decisions.items() if not decision]
        ours = record.added_to(client)
        written = str([*ours.files.values(), *(addition.value for addition in ours.rules)])
        granted = [tool for tool in decisions if tool in written]
        if granted and unruled and set(granted).isdisjoint(unruled):  # an upgrade has brought more tools
            rules = key_of(f"permissions for {' '.join(unruled)}", client)
        tools = sorted({*granted, *unruled}) if ours.files else unruled  # our own file is written anew
        actions[rules] = partial(_permit, record, client, permissions.rules(client.home(), tools, by_plugin))
        in_effect[rules] = not unruled
    keys = record.still_open(in_effect)
    return {key: actions[key] for key in keys} if server in keys or in_effect[server] else {}


def _register(record: Record, client: Client, program: str) -> None:
    ours = record.added_to(client)
    fields = {"program": program, "former": _our_program(client, ours)}
    if not client.mcp_entry:
        with _recorded(record, client, **fields):
            _run(client, _adding(client, program))
        return
    path, place, entry = client.mcp_file(client.home()), (client.mcp_key, SERVER), ours.entry
    file = JsonFile(Path(path), {})
    command = lookup(file.json.value, *place, "command")
    if entry and command:  # the program has moved, and whatever the user has added to the entry stays
        first_word = (0,) if isinstance(command, list) else ()
        file.json.replace((*place, "command", *first_word), program)
    else:
        value = client.mcp_entry(program)
        entry = Addition(file=path, place=place, value=value, found=file.add(place, value))
    with _recorded(record, client, entry=entry, **fields):
        changes.apply(file.planned())


def _permit(record: Record, client: Client, rules: Rules) -> None:
    ours, path = record.added_to(client), Path(rules.file)
    changes.apply(_deletions(ours))
    if rules.place:
        file, items = JsonFile(path, {}), list(rules.items)
        added = Addition(file=rules.file, place=rules.place, value=items, found=file.add(rules.place, items))
        with _recorded(record, client, rules=[*ours.rules, added]):
            changes.apply(file.planned())
    elif os.path.lexists(path):
        raise ConflictError(f"{rules.file} is there already, and leaves tools out. Edit it, or move it away.")
    else:
        with _recorded(record, client, files=ours.files | {rules.file: rules.text}):
            changes.apply([Change(path, None, rules.text.encode())])


@contextlib.contextmanager
def _recorded(record: Record, client: Client, **fields: Any) -> Iterator[None]:
    """Save these fields of the client's record before the change that they describe. A failure undoes it."""
    before = record.clients
    record.clients = before | {client.home(): record.added_to(client).model_copy(update=fields)}
    try:
        record.save()
        yield
    except (AfterwordError, OSError):
        record.clients = before
        record.save()
        raise


def take_back(record: Record, client: Client, *, dry_run: bool) -> list[str]:
    """Remove what `setup` added, and name it. An edited file, or an entry for another program, stays."""
    if not (ours := record.clients.get(client.home())):
        return []
    deletions = _deletions(ours)
    names = ["the tools' permissions"] if ours.rules or deletions else []
    if not dry_run:  # by themselves, so that they go even if the list of servers is damaged
        changes.apply([*deletions, *_removals(ours.rules)])
        changes.remove_empty_folders({change.path.parent for change in deletions})
        ours.rules, ours.files = [], {}
        record.save()
    if _our_program(client, ours):
        names.insert(0, SERVER_NAME)
        if ours.entry and not dry_run:
            changes.apply(_removals([ours.entry]))
        elif not dry_run:
            _run(client, client.mcp_remove.split())
    if not dry_run:
        del record.clients[client.home()]
        offered_anew = (key_of("mcp", client), key_of("permissions", client))
        record.settled = [key for key in record.settled if key not in offered_anew]
        record.save()
    return names


def _deletions(ours: ClientRecord) -> list[Change]:
    """Plan to delete the files of our own that nobody has edited."""
    written = (Change(Path(path), text.encode(), None) for path, text in ours.files.items())
    return [change for change in written if changes.read(change.path) == change.before]


def _removals(additions: Sequence[Addition]) -> list[Change]:
    """Plan to take these out, the latest first, with one change for each file."""
    files = {addition.file: JsonFile(Path(addition.file), {}) for addition in additions}
    for addition in reversed(additions):
        files[addition.file].take_out(addition.place, addition.value, addition.found)
    return [change for file in files.values() for change in file.planned()]


def _our_program(client: Client, ours: ClientRecord) -> str:
    """Find the program that the client's entry runs, if it is one that we registered."""
    path = ours.entry.file if ours.entry else client.mcp_file(client.home())
    settings = read_settings(path)
    if ours.program and not settings and SERVER.encode() in (changes.read(Path(path)) or b""):
        raise InvalidError(f"{path} cannot be understood. Correct it and try again.")
    program = program_of(lookup(settings, client.mcp_key, SERVER))
    return program if program in (ours.program, ours.former) else ""


def _run(client: Client, arguments: list[str]) -> None:
    """Run the client's own command in its home, where no project's settings apply."""
    from afterword.clients.history import Child

    Child(client.name, client.home()).run(*arguments)


def check(
    client: Client, program: str, cwd: str, settings: Settings | None, *, by_plugin: bool
) -> list[Finding]:
    """Check that the client would start our server, give it what it needs, and let it be called."""
    server, add = registered(client), how_to_add(client, program)
    finding = partial(Finding, client.name, "mcp")
    if not server and not by_plugin:
        message = "The MCP server is not registered, so the agent cannot search or save by itself."
        by_hand = f", or by hand: {add}" if shutil.which(program) else "."  # `setup` installs it
        return [finding("note", message, f"Run {_SET_UP}{by_hand}")]
    again = f"Register it again: {how_to_remove(client)}; {add}"
    command = program_of(server) or SERVER
    if not shutil.which(command):
        fix = again if server else "Put the folder that holds `afterword` on your PATH."
        return [finding("warning", f"The MCP server's program, {command}, is not found.", fix)]
    if lookup(server, "enabled") is False:
        return [finding("warning", "The MCP server is disabled.", again)]
    has_gateway = bool(settings and settings.gateway_url)
    faults = [*_withheld(client, server, has_gateway), *_unpermitted(client, cwd, by_plugin=not server)]
    return faults or [finding("ok", "The MCP server is registered.")]


def needed_variables(*, has_gateway: bool) -> list[str]:
    return [*PLACES, "AFTERWORD_MODE", CREDENTIAL, *(CERTIFICATES + PROXIES if has_gateway else ())]


def _withheld(client: Client, server: Any, has_gateway: bool) -> Iterator[Finding]:
    if not isinstance(server, dict):
        return
    present = filter(variable, needed_variables(has_gateway=has_gateway))
    if lost := [name for name in present if client.mcp_withholds(server, name)]:
        message = f"{client.title} does not pass {', '.join(lost)} on to the MCP server."
        fix = f"{client.mcp_passing(server, lost)} in {client.mcp_file(client.home())}."
        yield Finding(client.name, "mcp", "warning", message, fix)


def _unpermitted(client: Client, cwd: str, *, by_plugin: bool) -> Iterator[Finding]:
    if not (permissions := client.mcp_permissions):
        return
    decisions = permissions.decisions(client.home(), cwd, by_plugin)
    if unruled := [tool for tool, decision in decisions.items() if not decision]:
        message = (
            f"{client.title} has no permission for {', '.join(unruled)}: "
            "it asks before each call, and refuses in a headless run."
        )
        yield Finding(client.name, "mcp", "warning", message, f"Run {_SET_UP}.")
    if barred := [f"{tool} ({said})" for tool, said in decisions.items() if said not in ("", "allow")]:
        message = f"Rules in {client.title}'s settings hold back {', '.join(barred)}."
        yield Finding(client.name, "mcp", "note", message)
