"""`afterword setup`: install, then offer each further step."""

import contextlib
import shlex
import shutil
import sys
import textwrap
from collections.abc import Iterator

import click

from afterword import clients
from afterword.cli.common import current_folder, progress, say
from afterword.cli.doctor import print_finding
from afterword.errors import AfterwordError, InvalidError
from afterword.redaction.redact import safe
from afterword.settings import Settings, load_settings
from afterword.setup.doctor.examine import examine
from afterword.setup.install.runtime import Runtime
from afterword.setup.onboarding import history, hooks, mcp, native, stale
from afterword.setup.onboarding.offer import Offer
from afterword.setup.onboarding.record import Record, load
from afterword.setup.onboarding.sample import sample
from afterword.setup.onboarding.survey import Survey
from afterword.text.clean import counted, one_line


@click.command()
@click.option(
    "--yes", is_flag=True, help="Take each step that is free, local and leaves Codex's config.toml alone."
)
@click.pass_context
def setup(ctx: click.Context, yes: bool) -> None:
    """Set up everything, asking before each step. Start here.

    It adds the hooks and skills to every coding agent that is found. Then it offers the MCP server, the
    agents' own memories, search of past sessions, distilling and sync. Run it again to upgrade: what you
    declined or turned off stays off. `afterword uninstall` takes it back.
    """
    if not yes and not sys.stdin.isatty():
        raise InvalidError(
            "There is no terminal to ask in, so nothing was changed. "
            "Add --yes to take the steps that are free and local."
        )
    stale.restart_if_stale(["setup", *["--yes"] * yes])
    cwd, record = current_folder(), load()
    with progress("Installing", None):
        hooked = hooks.install(record)
    for line in hooked.lines:
        say(line)
    run, survey = _Run(record, asks=not yes), Survey(load_settings(), cwd)
    for failure in hooked.failures:
        run.fail(failure)
    if hooked.clients:
        for harness in hooked.clients:
            run.step(mcp.move_offers(record, harness, hooked.runtime.program))
        run.step(mcp.offers(record, hooked.clients, hooked.runtime.program))
        for harness in clients.every():
            run.step(native.offers(record, survey, harness))
        run.step(history.index_offers(record, survey))
        run.step(history.distill_offers(record, survey, hooked.clients))
        run.step(_sync_offers(ctx, record, survey.settings))
    if run.left:
        say(f"\nNot taken: {', '.join(run.left)}. To choose, run `afterword setup` in a terminal.")
    has_problems = _print_verdict(cwd)
    with run.surviving():
        say(f"\n{sample(survey)}")
    _print_ending(hooked.runtime, run.failures)
    if run.failures or has_problems:
        ctx.exit(1)


class _Run:
    def __init__(self, record: Record, *, asks: bool) -> None:
        self._record, self._asks = record, asks
        self.left: list[str] = []  # the titles of what --yes does not take
        self.failures = 0

    def step(self, offers: Iterator[Offer]) -> None:
        with self.surviving():
            for offer in offers:
                self._offer(offer)

    @contextlib.contextmanager
    def surviving(self) -> Iterator[None]:
        try:
            yield
        except (AfterwordError, OSError, click.ClickException) as error:
            self.fail(str(error))

    def fail(self, cause: str) -> None:
        self.failures += 1
        click.echo(f"  {click.style('Failed:', fg='red')} {one_line(safe(cause))}")

    def _offer(self, offer: Offer) -> None:
        is_usual = not offer.needs_yes and set(offer.actions).isdisjoint(self._record.settled)
        if not self._asks and not is_usual:
            self.left.append(offer.title)
            return
        click.secho(f"\n{offer.title}", bold=True)
        _say_indented(offer.detail)
        if self._asks and not click.confirm("  Set this up?", default=is_usual):
            self._record.settle(offer.actions)
            return
        failures = self.failures
        for key, action in offer.actions.items():
            with self.surviving():
                # A step that needs a yes may ask more, which a moving bar would paint over.
                with contextlib.nullcontext() if offer.needs_yes else progress("  Working", None):
                    remark = action()
                if remark:
                    _say_indented(remark)
                self._record.settle([key])
        if failures == self.failures:
            click.secho("  Done.", fg="green")


def _sync_offers(ctx: click.Context, record: Record, settings: Settings) -> Iterator[Offer]:
    from afterword.cli.sync import setup as set_up_sync
    from afterword.transfer.sync.remotes import configured

    def ask_for_remote() -> None:
        try:
            ctx.invoke(set_up_sync, remote=click.prompt("  URL or path of the git remote").strip())
        finally:  # it stays on even if the first exchange fails
            record.syncing = [remote.name for remote in configured(settings.folders)]
            record.save()

    if not settings.gateway_url and not configured(settings.folders):
        detail = "One memory on all your machines. It goes unencrypted to a git remote, so use a private one."
        yield Offer("Sync", detail, {"sync": ask_for_remote}, needs_yes=True)


def _print_verdict(cwd: str) -> bool:
    """Only what needs the user. True if any of it is a problem."""
    with progress("Checking", None):
        findings = examine(cwd, [])
    problems, warnings = (sum(one.level == level for one in findings) for level in ("problem", "warning"))
    click.secho(f"\nDoctor: {counted(problems, 'problem')}, {counted(warnings, 'warning')}", bold=True)
    for finding in findings:
        if finding.level in ("problem", "warning"):
            title = "" if finding.subject == "memory" else clients.get(finding.subject).title
            is_named = title in finding.message
            print_finding(finding if is_named else finding._replace(message=f"{title}: {finding.message}"))
    return bool(problems)


def _print_ending(runtime: Runtime, failures: int) -> None:
    say()
    for line in runtime.notes:
        say(line)
    if not runtime.notes and not shutil.which("afterword"):
        say(f"`afterword` is not on your PATH. Type {shlex.quote(runtime.program)} in its place.")
    if failures:
        say(f"{counted(failures, 'step')} failed. Put that right, then run `afterword setup` again.")
    else:
        say("Start a new session of your agent. `afterword ui` shows the memory in a browser.")


def _say_indented(text: str) -> None:
    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else 10_000
    lines = textwrap.wrap(one_line(safe(text)), width - 2, break_long_words=False, break_on_hyphens=False)
    say("\n".join(f"  {line}" for line in lines))
