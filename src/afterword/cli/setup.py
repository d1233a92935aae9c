"""`afterword setup`, `install`, `uninstall` and `system-config`."""

import contextlib
import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import click

from afterword import clients
from afterword.base import folders
from afterword.base.program import named, typed
from afterword.cli.common import current_folder, note, progress, say, say_verbatim
from afterword.cli.doctor import codex_home_option, move_homes, print_finding, tally, use_system_copy
from afterword.clients import config
from afterword.clients.client import Client
from afterword.errors import AfterwordError, InvalidError, NotFoundError
from afterword.redaction.redact import redact, safe
from afterword.settings import load_settings, values_in
from afterword.setup import (
    changes,
    client_checks,
    hooks_file,
    installer,
    mcp,
    records,
    rollout,
    runtime,
    system_config,
)
from afterword.setup.doctor import describe_store, examine
from afterword.setup.imports import importable
from afterword.setup.plan import Plan, ReadOnlyError
from afterword.setup.records import Record
from afterword.setup.report import Offer
from afterword.setup.runtime import Runtime
from afterword.text.clean import counted, one_line
from afterword.workspace import configure
from afterword.workspace.project import identify

_CLIENT = click.Choice(clients.NAMES, case_sensitive=False)
_TITLES = ", ".join(client.title for client in clients.every()) + "."
_SYSTEM_WIDE = [client for client in clients.every() if client.system_files]


@click.command()
@click.option(
    "--yes", is_flag=True, help="Take each step that is free, local and leaves Codex's config.toml alone."
)
@click.option("--all", "asks_each", is_flag=True, help="Ask about each step by itself, and the others too.")
@click.pass_context
def setup(ctx: click.Context, yes: bool, asks_each: bool) -> None:
    """Set up everything, with two questions. Start here.

    It adds the hooks and skills to every coding agent that is found. The first question is for the free,
    local steps: the MCP server, the agents' own memories, your rule files and search of past sessions. The
    second is for distilling, which uses your quota. Run it again to upgrade: what you declined or turned off
    stays off. `afterword uninstall` takes it back.
    """
    if not yes and not sys.stdin.isatty():
        raise InvalidError(
            "There is no terminal to ask in, so nothing was changed. "
            "Add --yes to take the steps that are free and local."
        )
    from afterword.setup import steps
    from afterword.transcripts.catalogue import Catalogue

    runtime.restart_if_stale(sys.argv[1:])
    cwd = current_folder()
    use_system_copy(cwd)
    if not (present := config.present()):
        raise NotFoundError("No coding agent was found here. Install one, then run `afterword setup` again.")
    with contextlib.ExitStack() as stack:
        with progress("Installing", None):  # which may begin by waiting for another `setup`
            stack.enter_context(records.lock("setup"))
            record = records.load_record()
            hooked = steps.install_hooks(record, present)
        run, settings = _Run(record), load_settings()
        for line in hooked.lines:
            say(line)
        for failure in hooked.failures:
            run.fail(failure)
        catalogue = Catalogue(settings, identify(cwd, settings, record=False), everywhere=True)
        run.look(
            steps.further_steps(record, catalogue, hooked, lambda: _set_up_sync(ctx), progress, asks=not yes)
        )
        if yes or not asks_each:
            run.take_free_steps(asks=not yes)
        for offer in [] if yes else list(run.left):
            if asks_each or offer.title == steps.DISTILLING:
                run.ask_about(offer)
    has_problems = _print_verdict(cwd)
    with run.surviving():
        say_verbatim(f"\n{steps.sample(catalogue)}")
    if run.left:
        say("\nNot taken. `afterword setup --all` asks about each, or run its command:")
    for offer in run.left:
        say(f"  {offer.title}: `{offer.command}`")
    _print_ending(hooked.runtime, run.failures)
    if run.failures or has_problems:
        ctx.exit(1)


class _Run:
    """Puts the offers to the user, takes those that get a yes, and prints how each went."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self.left: list[Offer] = []  # not taken so far
        self.failures = 0

    def look(self, steps: Iterator[Iterator[Offer]]) -> None:
        failures = []  # printed once the bar has gone
        with progress("Looking for memories, rules and sessions", None):
            for offers in steps:
                try:
                    self.left += offers
                except (AfterwordError, OSError) as error:
                    failures.append(str(error))
        for failure in failures:
            self.fail(failure)

    def take_free_steps(self, *, asks: bool) -> None:
        """Take the new ones on one yes. If there are none, a person is asked about those that are off."""
        free = [offer for offer in self.left if not offer.needs_yes]
        new = list(filter(self._is_new, free))
        if not (offers := new or (free if asks else [])):
            return
        click.secho(f"\nFree, and all on this machine{'' if new else ', but off so far'}:", bold=True)
        for offer in offers:
            _say_wrapped(f"{offer.title}: {offer.detail}", "- ")
        if not asks or self._confirm("Set these up?", offers, default=bool(new)):
            for offer in offers:
                self._take(offer)

    def ask_about(self, offer: Offer) -> None:
        click.secho(f"\n{offer.title}", bold=True)
        _say_wrapped(offer.detail)
        if self._confirm("Set this up?", [offer], default=not offer.needs_yes and self._is_new(offer)):
            self._take(offer)

    @contextlib.contextmanager
    def surviving(self) -> Iterator[None]:
        try:
            yield
        except (AfterwordError, OSError, click.ClickException) as error:
            self.fail(str(error))

    def fail(self, cause: str) -> None:
        self.failures += 1
        click.echo(f"  {click.style('Failed:', fg='red')} {named(one_line(safe(cause)))}")

    def _is_new(self, offer: Offer) -> bool:
        return set(offer.actions).isdisjoint(self._record.settled)

    def _confirm(self, question: str, offers: list[Offer], *, default: bool) -> bool:
        if not (is_wanted := click.confirm(question, default=default)):
            self._record.settle(key for offer in offers for key in offer.actions)
        return is_wanted

    def _take(self, offer: Offer) -> None:
        self.left.remove(offer)
        failures, remarks = self.failures, []
        for key, action in offer.actions.items():
            with self.surviving():
                remarks.append(action())
                self._record.settle([key])
        if failures == self.failures:
            click.echo(f"  {click.style('Done:', fg='green')} {offer.title}")
        for remark in filter(None, remarks):
            _say_wrapped(remark, " " * 8)


def _set_up_sync(ctx: click.Context) -> None:
    from afterword.cli import sync

    ctx.invoke(sync.setup, remote=click.prompt("  URL or path of the git remote").strip())


def _print_verdict(cwd: str) -> bool:
    """Print the findings that need the user. Returns whether any is a problem."""
    with progress("Checking", None):
        findings = examine(cwd, [])
    click.secho(f"\nDoctor: {tally(findings)}", bold=True)
    for finding in findings:
        if finding.level in ("problem", "warning") or (finding.check == "trust" and finding.fix):
            title = "" if finding.subject == "memory" else clients.get(finding.subject).title
            is_named = title in finding.message
            print_finding(finding if is_named else finding._replace(message=f"{title}: {finding.message}"))
    return any(finding.level == "problem" for finding in findings)


def _print_ending(installed: Runtime, failures: int) -> None:
    say()
    for line in installed.notes:
        say(line)
    if not installed.notes and not shutil.which("afterword"):
        program = typed(installed.program)
        in_powershell = f" In PowerShell, that is & {program}" if program.startswith('"') else ""
        say(f"`afterword` is not on your PATH. Type {program} in its place.{in_powershell}")
    if failures:
        say(f"{counted(failures, 'step')} failed. Put that right, then run `afterword setup` again.")
    else:
        say("Start a new session of your agent. `afterword ui` shows the memory in a browser.")


def _say_wrapped(text: str, start: str = "  ") -> None:
    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else 10_000
    wrapper = textwrap.TextWrapper(
        width, start, " " * len(start), break_long_words=False, break_on_hyphens=False
    )
    say(wrapper.fill(named(one_line(safe(text)))))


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
