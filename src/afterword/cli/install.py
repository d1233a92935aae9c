"""`afterword install`, `uninstall` and `system-config`: the hooks alone, for one user or for all."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

import click

from afterword import clients
from afterword.base import folders
from afterword.cli.common import current_folder, note, progress, say
from afterword.cli.doctor import codex_home_option, move_homes, print_finding
from afterword.clients import config
from afterword.clients.client import Client
from afterword.errors import AfterwordError, InvalidError, NotFoundError
from afterword.redaction.redact import redact
from afterword.settings import load_settings, values_in
from afterword.setup import changes, client_checks, hooks_file, installer, mcp, rollout, system_config
from afterword.setup.doctor import describe_store
from afterword.setup.imports import importable
from afterword.setup.plan import Plan, ReadOnlyError
from afterword.workspace import configure

_CLIENT = click.Choice(clients.NAMES, case_sensitive=False)
_TITLES = ", ".join(client.title for client in clients.every()) + "."
_SYSTEM_WIDE = [client for client in clients.every() if client.system_files]


def _target_options(command: Callable[..., None]) -> Any:
    options = (
        click.option(
            "--harness",
            "names",
            type=_CLIENT,
            multiple=True,
            help=f"Only this one; may be repeated. {_TITLES}",
        ),
        codex_home_option,
        click.option(
            "--claude-home", default="", metavar="DIR", help="Claude Code's folder, if not the usual one."
        ),
        click.option("--dry-run", is_flag=True, help="Show the changes and write nothing."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def _named(names: Sequence[str], codex_home: str, claude_home: str) -> list[Client]:
    """List the clients that the flags ask for, by name or else by home."""
    moved = move_homes(codex=codex_home, claude=claude_home)
    return [clients.get(name) for name in dict.fromkeys(names or moved)]


@click.command()
@_target_options
@click.option("--gateway-url", default="", metavar="URL", help="Save this team gateway in config.json.")
@click.option(
    "--replace-npm", is_flag=True, help="Back up the npm package's hooks and skills, and replace them."
)
def install(
    names: Sequence[str],
    codex_home: str,
    claude_home: str,
    dry_run: bool,
    gateway_url: str,
    replace_npm: bool,
) -> None:
    """Add the hooks and skills to the coding agents that are found."""
    targets = _named(names, codex_home, claude_home) or config.present()
    if not targets:
        raise NotFoundError(
            "No coding agent was found here. Install one, or name it: "
            f"`afterword install --harness {'|'.join(clients.NAMES)}`."
        )
    cwd = current_folder()
    rollout.hand_over(sys.argv[1:])
    served = {} if replace_npm else installer.served_otherwise(targets)
    try:
        with progress("Installing", None):
            done = installer.install(
                [client for client in targets if client.name not in served],
                gateway_url=gateway_url.strip(),
                replace_npm=replace_npm,
                dry_run=dry_run,
            )
    except ReadOnlyError as error:
        say(error.snippet)
        raise
    for line in (*done.runtime.notes, *served.values()):
        say(line)
    for plan in done.plans:
        _print_plan(plan, "set up in" if plan.changes else "already set up in", dry_run=dry_run)
    if dry_run:
        if done.gateway_url:
            say(f"Would save gatewayUrl {done.gateway_url} in {folders.find().config_file}.")
        say("Dry run: nothing was written.")
        return
    say(f"Store: {redact(describe_store(load_settings()))}.")
    _print_next_steps(done, cwd)


def _print_next_steps(done: installer.Installed, cwd: str) -> None:
    unregistered = []
    for client in (plan.client for plan in done.plans):
        hooks = hooks_file.registrations(client, cwd)
        for finding in (*client_checks.file_problems(client), *client_checks.conflicts(client, hooks, cwd)):
            print_finding(finding._replace(level="warning"))
        if not mcp.registered(client) and all(hook.route != "plugin" for hook in hooks):
            unregistered.append(client)
    say("\nNext:")
    if any(
        plan.client.trusts_by_position and any(map(plan.is_of_hooks, plan.changes)) for plan in done.plans
    ):
        say(f"- {client_checks.HOW_TO_TRUST} Until you trust them, Codex skips them.")
    if unregistered:
        say("- So that the agent can search and save, add the MCP server with `afterword setup --all`, or:")
        for client in unregistered:
            say(f"    {mcp.how_to_add(client, done.runtime.program)}")
    for hint in importable(cwd):
        say(f"- {hint}")
    say("- Start a new session. `afterword doctor` checks that everything works.")


@click.command()
@_target_options
@click.option("--gateway-url", expose_value=False, hidden=True)  # so that `install`'s flags work here too
def uninstall(names: Sequence[str], codex_home: str, claude_home: str, dry_run: bool) -> None:
    """Remove the hooks, the skills and what `setup` registered. The memories stay."""
    targets = _named(names, codex_home, claude_home) or clients.every()
    undone = installer.take_back(targets, dry_run=dry_run)  # first, so that a hooks file that we made can go
    for line in undone.lines:
        say(line)
    plans = [plan for plan in installer.uninstall(targets, dry_run=dry_run) if plan.changes or plan.notes]
    for plan in plans:
        _print_plan(plan, "removed from" if plan.changes else "already removed from", dry_run=dry_run)
        if mcp.registered(plan.client) and plan.client not in undone.clients:
            say(f"  The MCP server stays. To remove it: {mcp.how_to_remove(plan.client)}")
    if undone.failures:
        raise AfterwordError(" ".join(undone.failures))
    if not plans and not undone.lines:
        say("Nothing to remove: `afterword install` has left nothing here.")
    elif dry_run:
        say("Dry run: nothing was written.")
    elif os.path.exists(database := folders.find().database):
        say(f"Your memories are still in {database}.")


def _print_plan(plan: Plan, outcome: str, *, dry_run: bool) -> None:
    outcome = f"would be {outcome}" if dry_run and plan.changes else outcome
    say(f"{plan.client.title}: hooks and skills {outcome} {plan.client.home()}")
    if dry_run:
        for change in plan.changes:
            if plan.is_of_hooks(change):
                say(redact(changes.diff(change)))
            else:
                say(f"  Would {'remove' if change.after is None else 'write'} {change.path}")
    else:
        for backup in plan.backups:
            say(f"  Backup: {backup.path}")
    for line in plan.notes:
        say(f"  {line}")


@click.command("system-config")
@click.option(
    "--spec", required=True, help="One pinned artefact: a wheel, git+URL@COMMIT or afterword==VERSION."
)
@click.option(
    "--harness",
    "name",
    type=click.Choice([client.name for client in _SYSTEM_WIDE], case_sensitive=False),
    default=clients.DEFAULT,
    show_default=True,
    help=", ".join(client.title for client in _SYSTEM_WIDE) + ".",
)
@click.option("--gateway-url", default="", metavar="URL", help="The hooks' default gateway.")
@click.option(
    "--constraints",
    default="",
    metavar="FILE",
    help="Pin the dependencies: pip's constraints, by path or URL.",
)
@click.option("--strict", is_flag=True, help="Only the three main hooks, and no personal notes.")
def print_system_config(spec: str, name: str, gateway_url: str, constraints: str, strict: bool) -> None:
    """Print hooks for all users of a machine, with nothing to set up per user."""
    client, gateway_url = clients.get(name), gateway_url.strip()
    configure.checked({"gatewayUrl": gateway_url})
    system_file = folders.system_config_file()
    personal_notes = not strict and bool(gateway_url or values_in(system_file).get("gatewayUrl"))
    say(
        system_config.snippet(
            client,
            spec,
            constraints=constraints.strip(),
            gateway_url=gateway_url,
            personal_notes=personal_notes,
            strict=strict,
        )
    )
    note(f"Add this to {client.system_files[0]}, for {client.title}. Every user needs pipx on PATH.")
    note(
        "A user's first hook fetches the spec, which must be the Afterword that printed this, from the "
        f"index that pip is set to. It keeps a copy in {folders.COPIES}, whose command line and MCP "
        "server share the hooks' flags."
    )
    if personal_notes:
        note(
            "These hooks turn on personalNotes (--personal-notes): each user keeps notes of their own on "
            "their machine, beside the team's. --strict prints three hooks that keep no content there."
        )
    note(
        f"Settings for all users go in {system_file}. With "
        f'{{"gatewayUrl": "{gateway_url or "URL"}"}} there, any other Afterword uses the gateway too.'
    )


@click.command("make-copy", hidden=True)
@click.argument("key")
def make_copy(key: str) -> None:
    """Keep this environment for the system's hooks, whose command runs this through pipx."""
    if not rollout.KEY.fullmatch(key):
        raise InvalidError("That is not a key. Only the hooks from `afterword system-config` run this.")
    rollout.make(key)
