"""`doctor`'s checks of one client."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from afterword.clients.client import Client
from afterword.clients.event import MAIN_EVENTS, TOOL_EVENTS
from afterword.errors import AfterwordError
from afterword.settings import Settings, load_settings
from afterword.setup.doctor import codex_trust, probe, registrations
from afterword.setup.doctor.findings import Finding
from afterword.setup.doctor.registrations import Registration
from afterword.setup.install import bundle, changes, commands, manifest, skills
from afterword.setup.install.hooks_file import HooksFile

_ROUTES = {
    "user": "your own settings",
    "system": "the system's settings",
    "plugin": "the plugin",
    "npm": "the npm package",
}


def check(
    harness: Client, hooks: list[Registration], settings: Settings | None, cwd: str
) -> Iterator[Finding]:
    """`settings` is None when they cannot be read, which is reported elsewhere."""
    ours = [hook for hook in hooks if hook.route != "npm"]
    yield from file_problems(harness)
    yield from conflicts(harness, hooks)
    if not ours:
        yield Finding(
            harness.name, "hooks", "note", "Afterword is not installed here.", _reinstall(harness, hooks)
        )
        return
    yield from _completeness(harness, ours, settings)
    yield from _runs(harness, ours, cwd)
    if settings:
        yield from _same_store(harness, ours, settings)
    if harness.trusts_by_position:
        yield codex_trust.check(harness, cwd)
    if any(hook.route == "user" for hook in ours):
        yield from _own_files(harness)
        yield _skills(harness)
    state = "on too; Afterword leaves it alone" if harness.native_is_on(cwd) else "off"
    if harness.has_native_memory:
        yield Finding(harness.name, "native memory", "ok", f"Its native memory is {state}.")


def file_problems(harness: Client) -> Iterator[Finding]:
    """What makes a client pass over its whole hooks file."""
    problem = partial(Finding, harness.name, "hooks file", "problem")
    try:
        file = HooksFile(harness, Path(harness.home()))
    except AfterwordError as error:
        yield problem(str(error), "Correct the file, or restore one of the .bak copies beside it.")
        return
    ignores = f"{harness.title} ignores all of {file.path}"
    if file.has_bom and not harness.takes_bom:
        yield problem(f"{ignores}, since it starts with a byte order mark.", _reinstall(harness))
    if harness.root_keys and (strays := [key for key in file.settings if key not in harness.root_keys]):
        yield problem(
            f"{ignores}, since it has top-level keys it does not know.", f"Remove: {', '.join(strays)}."
        )


def conflicts(harness: Client, hooks: list[Registration]) -> Iterator[Finding]:
    """Hooks that would run twice, or not at all."""
    repeated = [
        hook
        for at, hook in enumerate(hooks)
        if any(_overlap(hook, other) for other in hooks[:at] + hooks[at + 1 :])
    ]
    if repeated:
        events = ", ".join(dict.fromkeys(hook.event for hook in repeated))
        message = f"Hooks are registered twice, and both would run ({events}): {_places(repeated)}."
        yield Finding(harness.name, "duplicates", "problem", message, _keep_one(harness, repeated))
    for path, key in registrations.switched_off(harness, {hook.route for hook in hooks}):
        message = f"{key} in {path} stops our hooks from running."
        fix = "Remove that setting or, if it is your administrator's, ask for `afterword system-config`."
        yield Finding(harness.name, "hooks", "problem", message, fix)


def _overlap(first: Registration, second: Registration) -> bool:
    """Tool hooks with different matchers are for different tools."""
    is_divided = (
        first.event in TOOL_EVENTS and first.matcher and second.matcher and first.matcher != second.matcher
    )
    return first.event == second.event and not is_divided


def _places(hooks: list[Registration]) -> str:
    return " and ".join(dict.fromkeys(f"by {_ROUTES[hook.route]} in {hook.file}" for hook in hooks))


def _reinstall(harness: Client, hooks: list[Registration] | None = None) -> str:
    flag = " --replace-npm" if any(hook.route == "npm" for hook in hooks or ()) else ""
    return f"Run `afterword install --harness {harness.name}{flag}`."


def _keep_one(harness: Client, hooks: list[Registration]) -> str:
    routes, uninstall = {hook.route for hook in hooks}, f"`afterword uninstall --harness {harness.name}`"
    if "system" in routes and len(routes) > 1:
        trust = " and their trust entries (hooks.state in config.toml)" if harness.trusts_by_position else ""
        return (
            f"First see that {harness.title} finds the system hooks (/hooks lists them). Only then remove "
            f"the older declarations{trust}; {uninstall} removes those that `install` wrote."
        )
    if routes == {"user", "plugin"}:
        return f"Remove the plugin, or run {uninstall}."
    editable = str(Path(harness.home(), harness.hooks_file))
    if all(
        hook.file == editable and (hook.route == "npm" or commands.is_ours(hook.command)) for hook in hooks
    ):
        return _reinstall(harness, hooks)
    return "Keep one declaration of each, and remove the others."


def _completeness(harness: Client, hooks: list[Registration], settings: Settings | None) -> Iterator[Finding]:
    events = {hook.event for hook in hooks}
    if missing := [event for event in MAIN_EVENTS if event not in events]:
        yield Finding(
            harness.name, "hooks", "problem", f"No hook for {', '.join(missing)}.", _reinstall(harness)
        )
    if _has_tool_hooks(harness, hooks):
        return
    others = [hook for hook in hooks if hook.route != "user"]
    caution = (
        f" Only `install` and the plugin add them, so first remove the hooks registered {_places(others)}."
    )
    fix = _reinstall(harness) + caution * bool(others)
    if settings and not settings.learn_from_external_context and "PostToolUse" not in events:
        message = "learnFromExternalContext is false, but has no effect: the tool hooks are not installed."
        yield Finding(harness.name, "tool hook", "problem", message, fix)
    else:
        message = "Tool hooks are missing, so no note is given when a file is read or a command fails."
        yield Finding(harness.name, "tool hook", "note" if others else "warning", message, fix)


def _has_tool_hooks(harness: Client, hooks: list[Registration]) -> bool:
    """A hook without a matcher serves every tool."""
    found = {(hook.event, hook.matcher) for hook in hooks}
    return all(
        (event, "") in found or (event, group.get("matcher")) in found
        for event, groups in bundle.groups(harness, lambda _: {}).items()
        for group in groups
        if event in TOOL_EVENTS
    )


def _runs(harness: Client, hooks: list[Registration], cwd: str) -> Iterator[Finding]:
    hooks = list(dict.fromkeys(hook._replace(matcher="") for hook in hooks))
    run = partial(probe.failure, harness, cwd=cwd)
    if hooks[0].route == "system":
        run(hooks[0])  # pipx may have to download, and says so on stderr
    with ThreadPoolExecutor() as pool:  # each may wait for its whole deadline
        failures = list(pool.map(run, hooks))
    for cause in dict.fromkeys(failures):
        alike = [hook for hook, failure in zip(hooks, failures, strict=True) if failure == cause]
        events = ", ".join(dict.fromkeys(hook.event for hook in alike))
        if not cause:
            yield Finding(harness.name, "hooks", "ok", f"Ran {events}, registered {_places(alike)}.")
            continue
        cure = {"user": _reinstall(harness), "plugin": "Put `afterword-hook` on your PATH."}.get(
            alike[0].route, f"Ask your administrator to check the command in {alike[0].file}."
        )
        fix = f"Mend any problem under Memory first. If there is none: {cure}"
        yield Finding(harness.name, "hooks", "problem", f"{events} failed: {cause}.", fix)


def _same_store(harness: Client, hooks: list[Registration], settings: Settings) -> Iterator[Finding]:
    for flag in dict.fromkeys(commands.gateway_url_in(hook.command) for hook in hooks):
        if load_settings(default_gateway_url=flag).gateway_url != settings.gateway_url:
            message = f"The hooks use {flag} (their --gateway-url flag), but the CLI and MCP server do not."
            fix = f"Run `afterword config set gatewayUrl {flag}`."
            yield Finding(harness.name, "store", "problem", message, fix)


def _own_files(harness: Client) -> Iterator[Finding]:
    for name, data in bundle.own_files(harness).items():
        path, finding = Path(harness.home(), name), partial(Finding, harness.name, "hooks")
        if not (os.path.isfile(path) and os.access(path, os.R_OK)):
            yield finding("problem", f"{path} is missing, so no hook runs.", _reinstall(harness))
        elif path.read_bytes() != data:
            yield finding("warning", f"{path} was edited, or is from another version.", _reinstall(harness))


def _skills(harness: Client) -> Finding:
    home, finding = Path(harness.home()), partial(Finding, harness.name, "skills")
    try:
        edited = skills.foreign_folders(home, manifest.load(home))
        stale = [name for name, data in bundle.skills().items() if changes.read(home / name) != data]
    except AfterwordError as error:
        return finding("warning", str(error), "Put that right, then run `afterword install`.")
    if edited:
        fix = "Keep it if you like; `install` refuses to run until it is moved away."
        return finding("note", f"Modified, or not ours: {', '.join(map(str, edited))}.", fix)
    if stale:
        return finding("warning", "The skills are missing, or from another version.", _reinstall(harness))
    return finding("ok", "The skills are installed.")
