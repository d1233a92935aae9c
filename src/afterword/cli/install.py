"""`afterword install`, `uninstall` and `system-config`."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import click

from afterword import clients
from afterword.base import folders
from afterword.cli.common import current_folder, note, say
from afterword.cli.doctor import codex_home_option, move_homes, print_finding
from afterword.clients.client import Client
from afterword.errors import AfterwordError, NotFoundError
from afterword.redaction.redact import redact
from afterword.settings import load_settings
from afterword.setup.doctor import check_harness, codex_trust, mcp_setup, registrations
from afterword.setup.doctor.check_memory import describe_store
from afterword.setup.install import changes, installer
from afterword.setup.install import system_config as system
from afterword.setup.install.plan import Plan, ReadOnlyError
from afterword.setup.onboarding import undo
from afterword.transfer.discover import importable
from afterword.workspace import configure

_HARNESS = click.Choice(clients.NAMES, case_sensitive=False)
_TITLES = ", ".join(harness.title for harness in clients.every()) + "."
_SYSTEM_WIDE = [harness for harness in clients.every() if harness.system_files]


def _target_options(command: Callable[..., None]) -> Any:
    options = (
        click.option(
            "--harness",
            "names",
            type=_HARNESS,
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
    """The harnesses that the flags ask for, by name or else by home."""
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
    targets = _named(names, codex_home, claude_home) or installer.present()
    if not targets:
        raise NotFoundError(
            "No coding agent was found here. Install one, or name it: "
            f"`afterword install --harness {'|'.join(clients.NAMES)}`."
        )
    cwd = current_folder()
    try:
        done = installer.install(
            targets, gateway_url=gateway_url.strip(), replace_npm=replace_npm, dry_run=dry_run
        )
    except ReadOnlyError as error:
        say(error.snippet)
        raise
    for line in done.runtime.notes:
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
    for harness in (plan.harness for plan in done.plans):
        hooks = registrations.find(harness)
        for finding in (*check_harness.file_problems(harness), *check_harness.conflicts(harness, hooks)):
            print_finding(finding._replace(level="warning"))
        if not mcp_setup.registered(harness) and all(hook.route != "plugin" for hook in hooks):
            unregistered.append(harness)
    say("\nNext:")
    if any(plan.harness.trusts_by_position and plan.changes_hooks for plan in done.plans):
        say(f"- {codex_trust.HOW_TO_TRUST} Until you trust them, Codex skips them.")
    if unregistered:
        say("- So that the agent can search and save, add the MCP server with `afterword setup`, or:")
        for harness in unregistered:
            say(f"    {mcp_setup.how_to_add(harness, done.runtime.program)}")
    for hint in importable(cwd):
        say(f"- {hint}")
    say("- Start a new session. `afterword doctor` checks that everything works.")


@click.command()
@_target_options
@click.option("--gateway-url", expose_value=False, hidden=True)  # so that `install`'s flags work here too
def uninstall(names: Sequence[str], codex_home: str, claude_home: str, dry_run: bool) -> None:
    """Remove the hooks, the skills and what `setup` registered. The memories stay."""
    targets = _named(names, codex_home, claude_home) or clients.every()
    undone = undo.take_back(targets, dry_run=dry_run)  # first, so that a hooks file that we made can go
    for line in undone.lines:
        say(line)
    plans = [plan for plan in installer.uninstall(targets, dry_run=dry_run) if plan.changes or plan.notes]
    for plan in plans:
        _print_plan(plan, "removed from" if plan.changes else "already removed from", dry_run=dry_run)
        if mcp_setup.registered(plan.harness) and plan.harness not in undone.clients:
            say(f"  The MCP server stays. To remove it: {mcp_setup.how_to_remove(plan.harness)}")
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
    say(f"{plan.harness.title}: hooks and skills {outcome} {plan.harness.home()}")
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
    type=click.Choice([harness.name for harness in _SYSTEM_WIDE], case_sensitive=False),
    default=clients.DEFAULT,
    show_default=True,
    help=", ".join(harness.title for harness in _SYSTEM_WIDE) + ".",
)
@click.option("--gateway-url", default="", metavar="URL", help="The hooks' default gateway.")
def system_config(spec: str, name: str, gateway_url: str) -> None:
    """Print hooks for all users of a machine, with nothing installed per user."""
    harness, gateway_url = clients.get(name), gateway_url.strip()
    configure.checked({"gatewayUrl": gateway_url})
    say(system.snippet(harness, spec, gateway_url))
    note(f"Add this to {harness.system_files[0]}, for {harness.title}. Every user needs pipx on PATH.")
    note(
        f"Settings for all users go in {folders.system_config_file()}. For a gateway, put "
        f'{{"gatewayUrl": "{gateway_url or "URL"}"}} there, so that the CLI and MCP server use it too.'
    )
