"""`afterword setup`."""

import contextlib
import shutil
import sys
import textwrap
from collections.abc import Iterator

import click

from afterword import clients
from afterword.base.program import named, typed
from afterword.cli.common import current_folder, progress, say, say_verbatim
from afterword.cli.doctor import print_finding, tally, use_system_copy
from afterword.clients import config
from afterword.errors import AfterwordError, InvalidError, NotFoundError
from afterword.redaction.redact import safe
from afterword.settings import load_settings
from afterword.setup import records, runtime
from afterword.setup.doctor import examine
from afterword.setup.records import Record
from afterword.setup.report import Offer
from afterword.setup.runtime import Runtime
from afterword.text.clean import counted, one_line
from afterword.workspace.project import identify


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
