"""`doctor`'s checks of one client's hooks and skills."""

import contextlib
import json
import os
import shutil
import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, Literal

from afterword import __version__
from afterword.base import folders, processes
from afterword.clients.client import BEFORE_TOOL, MAIN_EVENTS, TOOL_EVENTS, Client
from afterword.errors import AfterwordError
from afterword.settings import Settings, load_settings
from afterword.setup import bundle, changes, commands, hooks_file, mcp, plan, probe, records, rollout
from afterword.setup.hooks_file import HooksFile, Registration
from afterword.setup.json_file import Json
from afterword.setup.report import Finding, listed
from afterword.workspace import outcomes

WAIT_SECONDS = 15  # for Codex's answer
HOW_TO_TRUST = "Start `codex` and approve the hooks when it asks, or with /hooks."


def check(
    client: Client, hooks: list[Registration], settings: Settings | None, cwd: str
) -> Iterator[Finding]:
    """Run every check. `settings` is None when they cannot be read, which is reported elsewhere."""
    ours = [hook for hook in hooks if hook.route != "npm"]
    yield from file_problems(client)
    yield from conflicts(client, hooks, cwd)
    if not ours and "plugin" in hooks_file.routes(client):
        message = f"This project turns the plugin off, under {client.plugins_key} in its settings."
        yield Finding(client.name, "hooks", "problem", message, "Remove that entry to have memory here.")
        return
    if not ours:
        yield Finding(
            client.name, "hooks", "note", "Afterword is not installed here.", _reinstall(client, hooks)
        )
        return
    yield from _completeness(client, ours, settings)
    yield from _variables(client, cwd)
    # A repository's own command may be anything, so it is never run, nor is its gateway recommended.
    trusted = [hook for hook in ours if hook.route != "project"]
    yield from _runs(client, trusted, cwd)
    if settings:
        yield from _same_store(client, trusted, settings)
    if client.trusts_by_position:
        trust = codex_trust(client, cwd)
        is_systems = all(hook.route == "system" for hook in ours)  # which Codex never asks anyone to approve
        yield trust._replace(fix="") if is_systems and trust.fix == HOW_TO_TRUST else trust
    if any(hook.route == "user" for hook in ours):
        yield from _own_files(client)
        yield _skills(client)
    state = "on too; Afterword leaves it alone" if client.native_is_on(cwd) else "off"
    if client.has_native_memory:
        yield Finding(client.name, "native memory", "ok", f"Its native memory is {state}.")


def file_problems(client: Client) -> Iterator[Finding]:
    """Report what makes a client pass over its whole hooks file."""
    problem = partial(Finding, client.name, "hooks file", "problem")
    try:
        file = HooksFile(client)
    except AfterwordError as error:
        yield problem(str(error), "Correct the file, or restore one of the .bak copies beside it.")
        return
    ignores = f"{client.title} ignores all of {file.path}"
    if file.has_bom and not client.takes_bom:
        yield problem(f"{ignores}, since it starts with a byte order mark.", _reinstall(client))
    if client.root_keys and (strays := [key for key in file.settings if key not in client.root_keys]):
        yield problem(
            f"{ignores}, since it has top-level keys it does not know.", f"Remove: {', '.join(strays)}."
        )


def conflicts(client: Client, hooks: list[Registration], cwd: str) -> Iterator[Finding]:
    """Report hooks that would run twice, or not at all."""
    routes = {hook.route for hook in hooks}
    if client.plugin_gives_way and routes >= {"user", "plugin"}:
        plugin = next(hook for hook in hooks if hook.route == "plugin")
        hooks = [hook for hook in hooks if hook.route != "plugin"]
        message = (
            f"Hooks are registered twice: by `install`, and {plugin.place}. The plugin's give way unless it "
            "is older than 0.3.0, but the skills and MCP tools come twice."
        )
        fix = f"Remove the plugin, or set it to false in {client.project_files[-1]}."
        yield Finding(client.name, "duplicates", "warning", message, fix)
    repeated = [
        hook
        for at, hook in enumerate(hooks)
        if any(_overlap(client, hook, other) for other in hooks[:at] + hooks[at + 1 :])
    ]
    if repeated:
        events = ", ".join(dict.fromkeys(hook.event for hook in repeated))
        message = f"Hooks are registered twice, and both would run ({events}): {_places(repeated)}."
        yield Finding(client.name, "duplicates", "problem", message, _keep_one(client, repeated))
    for path, key in hooks_file.switched_off(client, routes, cwd):
        message = f"{key} in {path} stops our hooks from running."
        fix = "Remove that setting or, if it is your administrator's, ask for `afterword system-config`."
        yield Finding(client.name, "hooks", "problem", message, fix)


def _overlap(client: Client, first: Registration, second: Registration) -> bool:
    """Tell whether both would run. Tool hooks with different matchers are for different tools."""
    is_for_tools = first.event in (BEFORE_TOOL, *TOOL_EVENTS)
    is_divided = is_for_tools and first.matcher and second.matcher and first.matcher != second.matcher
    is_copy = client.runs_copies_once and first.command == second.command and first.file != second.file
    return first.event == second.event and not (is_divided or is_copy)


def _places(hooks: list[Registration]) -> str:
    return " and ".join(dict.fromkeys(hook.place for hook in hooks))


def _reinstall(client: Client, hooks: list[Registration] | None = None) -> str:
    flag = " --replace-npm" if any(hook.route == "npm" for hook in hooks or ()) else ""
    return f"Run `afterword install --harness {client.name}{flag}`."


def _keep_one(client: Client, hooks: list[Registration]) -> str:
    routes, uninstall = {hook.route for hook in hooks}, f"`afterword uninstall --harness {client.name}`"
    if "system" in routes and len(routes) > 1:
        trust = " and their trust entries (hooks.state in config.toml)" if client.trusts_by_position else ""
        return (
            f"First see that {client.title} finds the system hooks (/hooks lists them). Only then remove "
            f"the older declarations{trust}; {uninstall} removes those that `install` wrote."
        )
    if routes == {"system"}:
        return "Ask your administrator to keep one declaration of each."
    if routes == {"user", "plugin"}:
        return f"Remove the plugin, or run {uninstall}."
    editable = str(Path(client.home(), client.hooks_file))
    if all(
        hook.file == editable and (hook.route == "npm" or commands.is_ours(hook.command)) for hook in hooks
    ):
        return _reinstall(client, hooks)
    return "Keep one declaration of each, and remove the others."


def _completeness(client: Client, hooks: list[Registration], settings: Settings | None) -> Iterator[Finding]:
    events, fix = {hook.event for hook in hooks}, _reinstall(client)
    if system := [hook.file for hook in hooks if hook.route == "system"]:
        fix = f"Ask your administrator to run system-config again, without --strict, for {system[0]}."
    if missing := [event for event in MAIN_EVENTS if event not in events]:
        yield Finding(client.name, "hooks", "problem", f"No hook for {', '.join(missing)}.", fix)
    level: Literal["note", "warning"] = "note" if any(hook.route != "user" for hook in hooks) else "warning"
    if (not settings or settings.hold_calls) and not _are_declared(client, hooks, (BEFORE_TOOL,)):
        message = "The hook before tool calls is missing, so no command or edit is held for a rule."
        yield Finding(client.name, "hold hook", level, message, fix)
    if _are_declared(client, hooks, TOOL_EVENTS):
        return
    if settings and not settings.learn_from_external_context:
        message = "learnFromExternalContext is false and the tool hooks are missing, so nothing is captured."
        yield Finding(client.name, "tool hook", "problem", message, fix)
    else:
        message = "Tool hooks are missing, so no note is given when a file is read or a command fails."
        yield Finding(client.name, "tool hook", level, message, fix)


def _are_declared(client: Client, hooks: list[Registration], events: tuple[str, ...]) -> bool:
    """Tell whether our hooks for these tool events are there. One without a matcher serves every tool."""
    found = {(hook.event, hook.matcher) for hook in hooks}
    return all(
        (event, "") in found or (event, group.get("matcher")) in found
        for event, groups in bundle.groups(client, lambda _: {}).items()
        for group in groups
        if event in events
    )


def _variables(client: Client, cwd: str) -> Iterator[Finding]:
    """Report what the client's settings change for its hooks, but not for the commands in a terminal."""
    finding = partial(Finding, client.name, "variables")
    for path, variables, is_trusted in probe.variables_in_settings(client, cwd):
        ours = (*mcp.PLACES, "AFTERWORD_MODE")
        if names := [name for name in ours if variables.get(name) not in (None, os.environ.get(name))]:
            message = f"{path} sets {', '.join(names)}, so the hooks have another memory or mode than here."
            yield finding("warning", message, 'If that is not what you want, remove it from "env" there.')
        if not is_trusted:
            message = (
                f"The hooks were tried without {listed(sorted(variables))} from {path}, "
                f"since {client.title} is not known to trust this folder."
            )
            yield finding("note", message)


def _runs(client: Client, hooks: list[Registration], cwd: str) -> Iterator[Finding]:
    hooks = list(dict.fromkeys(hook._replace(matcher="") for hook in hooks))
    if banner := probe.banner(client, cwd):
        fix = "Make that file print only in an interactive shell."
        yield Finding(client.name, "shell", "problem", banner, fix)
        return
    run = partial(probe.failure_of, client, cwd=cwd)
    if hooks and hooks[0].route == "system":
        run(hooks[0])  # alone, since pipx may have to download
    with ThreadPoolExecutor() as pool:  # each may wait for its whole deadline
        failures = list(pool.map(run, hooks))
    for cause in dict.fromkeys(failures):
        alike = [hook for hook, failure in zip(hooks, failures, strict=True) if failure == cause]
        events = ", ".join(dict.fromkeys(hook.event for hook in alike))
        if not cause:
            yield Finding(client.name, "hooks", "ok", f"Ran {events}, registered {_places(alike)}.")
            continue
        yield Finding(client.name, "hooks", "problem", f"{events} failed: {cause}.", _cure(client, alike[0]))


def _cure(client: Client, hook: Registration) -> str:
    copy, ask = rollout.copy_for(hook.command), f"ask your administrator to check the command in {hook.file}."
    if copy and not rollout.is_made(copy):
        return (
            f"See that pipx is on your PATH and can reach the package index: {rollout.tries_of(copy)} has "
            f"its output. `afterword doctor` tries again at once. If that fails, {ask}"
        )
    if copy:
        cure = f"Delete {copy}, which the next hook fetches again. If that fails, {ask}"
    else:
        cures = {"user": _reinstall(client), "plugin": "Put `afterword-hook` on your PATH."}
        cure = cures.get(hook.route, ask[0].upper() + ask[1:])
    return f"Mend any problem under Memory first. If there is none: {cure}"


def _same_store(client: Client, hooks: list[Registration], settings: Settings) -> Iterator[Finding]:
    for flag in dict.fromkeys(commands.gateway_url_in(hook.command) for hook in hooks):
        if load_settings(default_gateway_url=flag).gateway_url != settings.gateway_url:
            message = f"The hooks use {flag} (their --gateway-url flag), but the CLI and MCP server do not."
            fix = f"Run `afterword config set gatewayUrl {flag}`."
            yield Finding(client.name, "store", "problem", message, fix)


def codex_trust(client: Client, cwd: str) -> Finding:
    """Ask Codex which hooks it has loaded and trusts. Its way of hashing them is its own."""
    finding = Finding(client.name, "trust", "warning", "", HOW_TO_TRUST)
    program = shutil.which(client.name)
    listing = _ask_codex(os.path.abspath(program), client, cwd) if program else None
    try:
        states = (
            sorted({_trust_state(hook) for hook in listing["hooks"] if _is_our_hook(hook)})
            if listing
            else None
        )
    except (KeyError, TypeError, AttributeError):  # the interface is marked experimental
        states = None
    if states is None:
        cause = "Codex gave no answer" if program else "there is no `codex` on PATH to ask"
        return finding._replace(level="note", message=f"Hook trust is unknown: {cause}.")
    if not states:
        fix = "Start `codex`: it names the file that it cannot use. Correct that file."
        return finding._replace(level="problem", message="Codex does not load our hooks.", fix=fix)
    message = f"Codex reports the hooks as {' and '.join(states)}"
    if set(states) <= {"trusted", "managed"}:
        return finding._replace(level="ok", message=f"{message}.", fix="")
    return finding._replace(message=f"{message}, and skips those without a word.")


def _is_our_hook(hook: Json) -> bool:
    return commands.runs_ours(hook.get("command") or "") or (hook.get("pluginId") or "").startswith(
        "afterword@"
    )


def _trust_state(hook: Json) -> str:
    return "disabled" if hook.get("enabled") is False else str(hook["trustStatus"])


def _ask_codex(program: str, client: Client, cwd: str) -> Any:
    """Get the answer to `hooks/list` for one folder, or None."""
    messages = [
        {
            "id": 1,
            "method": "initialize",
            "params": {"clientInfo": {"name": "afterword", "version": __version__}},
        },
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [cwd]}},
    ]
    with (
        contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError),
        processes.start(
            [program, "app-server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, client.home_variable: client.home()},
        ) as server,
    ):
        assert server.stdin and server.stdout
        timer = threading.Timer(WAIT_SECONDS, processes.end_tree, [server])
        timer.start()
        try:
            server.stdin.write("".join(json.dumps(message) + "\n" for message in messages).encode())
            server.stdin.flush()
            for reply in map(json.loads, server.stdout):
                if reply.get("id") == 2:
                    return reply["result"]["data"][0]
        finally:
            timer.cancel()
            processes.end_tree(server)  # npm's `codex` is a script that starts the real program
    return None


def _own_files(client: Client) -> Iterator[Finding]:
    for name, data in bundle.own_files(client).items():
        path, finding = Path(client.home(), name), partial(Finding, client.name, "hooks")
        if not (os.path.isfile(path) and os.access(path, os.R_OK)):
            yield finding("problem", f"{path} is missing, so no hook runs.", _reinstall(client))
        elif path.read_bytes() != data:
            yield finding("warning", f"{path} was edited, or is from another version.", _reinstall(client))


def _skills(client: Client) -> Finding:
    home, finding = Path(client.home()), partial(Finding, client.name, "skills")
    try:
        edited = plan.foreign_skills(home, records.load_manifest(home))
        stale = [name for name, data in bundle.skills().items() if changes.read(home / name) != data]
    except AfterwordError as error:
        return finding("warning", str(error), "Put that right, then run `afterword install`.")
    if edited:
        fix = "Keep it if you like; `install` refuses to run until it is moved away."
        return finding("note", f"Modified, or not ours: {', '.join(map(str, edited))}.", fix)
    if stale:
        return finding("warning", "The skills are missing, or from another version.", _reinstall(client))
    return finding("ok", "The skills are installed.")


def history(name: str) -> Iterator[Finding]:
    """Report how the hooks fared in real sessions, whose environment may differ from this terminal's."""
    for (client, event), last in outcomes.by_hook(folders.find()).items():
        if client != name:
            continue
        error = f"{_when(last.failed_at)} ({last.failure})" if last.failed_at else "none"
        finding = Finding(
            name, "history", "ok", f"{event}: last success {_when(last.succeeded_at)}; last error {error}."
        )
        fix = "If all else here passes, restart the agent from this terminal: its environment may differ."
        is_failing = last.failed_at and last.failed_at >= last.succeeded_at
        yield finding._replace(level="warning", fix=fix) if is_failing else finding


def _when(moment: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment)) if moment else "never"
