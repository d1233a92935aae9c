"""The sync command: one memory on all your machines, or chosen notes among teammates."""

import sys

import click

from afterword.cli.common import TEXT, json_option, note, opened, print_json, progress, say, say_verbatim
from afterword.cli.describe import provenance, quoted, short
from afterword.errors import AfterwordError, InvalidError
from afterword.gateway.protocol import every
from afterword.gateway.review import as_seen
from afterword.memory.model import Decision, Selection
from afterword.memory.policy import may_reach
from afterword.settings import Settings, load_settings
from afterword.text.clean import counted, printable
from afterword.transfer.jsonl import iso_time
from afterword.transfer.sync import remotes
from afterword.transfer.sync.progress import states
from afterword.transfer.sync.remotes import Remote

_NONE = "Sync is not set up. Run `afterword sync setup REMOTE`, with a private git repository."
_LISTED = 5
_OFFERED = 20


@click.group(invoke_without_command=True)
@click.pass_context
def sync(ctx: click.Context) -> None:
    """Exchange memories with your other machines or your teammates, through git.

    Once it is set up, this also runs in the background after a session starts and after a turn.
    """
    if ctx.invoked_subcommand:
        return
    with opened() as here:
        settings = _embedded(here.settings)
        remotes.note_checkout(settings.folders, here.project.key, here.project.main_root)
    if not (found := remotes.configured(settings.folders)):
        raise InvalidError(_NONE)
    failures = [failure for remote in found if (failure := _exchange(settings, remote))]
    if failures:
        raise AfterwordError(" ".join(failures))


@sync.command()
@click.argument("remote")
@click.option(
    "--project", "shared", is_flag=True, help="Exchange only the notes of this project that you share."
)
@click.option("--trust", is_flag=True, help="With --project: use the teammates' notes without review.")
@click.option(
    "--name",
    type=TEXT,
    default="",
    help="With --project: what the team calls it (default: the project's name).",
)
def setup(remote: str, shared: bool, trust: bool, name: str) -> None:
    """Sync through the git repository REMOTE, a URL or a path, with your own git and its credentials.

    Without --project all your memories go there, unencrypted, so keep the repository private.
    """
    from afterword.transfer.sync import setup as setting_up

    if (trust or name) and not shared:
        raise click.UsageError("--trust and --name need --project.")
    with opened() as here:
        settings = _embedded(here.settings)
        if shared:
            chosen = setting_up.for_teammates(settings, here.project, remote, name, trusted=trust)
        else:
            chosen = setting_up.for_own_machines(here.project, remote)
    others = setting_up.turn_on(settings, chosen)
    what = f"the shared notes of {here.project.label}" if shared else "all your memories"
    say(f"Syncing {what} through the branch {chosen.branch} of {chosen.url}, from now on in the background.")
    if others:
        say(f"Nobody shares under that name yet. If this project is one of {', '.join(others)}, add --name.")
    if shared:
        _offer_notes()
    if failure := _exchange(settings, chosen):
        raise AfterwordError(failure)


@sync.command()
@json_option
def status(as_json: bool) -> None:
    """Show each remote and how far behind it is, without using the network."""
    found = states(load_settings())
    if as_json:
        print_json(
            [
                state.remote._asdict()
                | {"unsent": state.unsent, "synced_at": iso_time(state.last.succeeded_at)}
                | {"failure": state.last.failure or None, "skipped": state.last.skipped}
                for state in found
            ]
        )
        return
    for state in found:
        say(f"{state.subject}: {state.remote.url}\n  {state.summary}")
        for line in filter(None, (state.last.failure, *(f"Skipped {one}" for one in state.last.skipped))):
            say(f"  {line}")
    if not found:
        say(_NONE)


@sync.command()
@click.option("--project", "shared", is_flag=True, help="Only stop sharing this project with teammates.")
def off(shared: bool) -> None:
    """Stop syncing. The memories stay, here and in the repository."""
    from afterword.transfer.sync.setup import turn_off

    with opened() as here:
        found = remotes.configured(here.settings.folders)
        ended = [
            remote for remote in found if not shared or here.project.key in (remote.project, remote.moved_to)
        ]
    for remote in ended:
        turn_off(here.settings, remote)
        say(f"Stopped syncing with {remote.url}. What was sent stays there.")
    if not ended:
        say("This project is not shared." if shared else "Sync is off already.")


def _offer_notes() -> None:
    """Ask about each of the project's reviewed notes or, where nobody can answer, list them."""
    with opened() as here:
        active = every(here.gateway, Selection(here.project.key, ("active",), oldest_first=True))
        notes = [m for m in active if not m.shared and may_reach(m._replace(shared=True), "teammates")]
        if not notes:
            say("Choose what teammates get with `afterword share ID...`.")
        elif not (sys.stdin.isatty() and sys.stdout.isatty()):
            for memory in notes[:_OFFERED]:
                say_verbatim(f"  {quoted(memory)}")
            stay = counted(len(notes), "note stays", "notes stay")
            say(f"{stay} private. Choose what teammates get with `afterword share ID...`.")
        elif click.confirm(f"Go through {counted(len(notes), 'note')}, to choose what teammates get?"):
            for memory in notes:
                say_verbatim(f"\n{short(memory.id)} ({provenance(memory)})\n{printable(memory.text)}")
                answer = (
                    click.prompt("Share it? [y]es, [n]o, [q]uit", "n", show_default=False).strip().lower()
                )
                if answer in ("q", "quit"):
                    break
                if answer in ("y", "yes"):
                    here.gateway.decide(Decision("share", as_seen(memory)))


def _embedded(settings: Settings) -> Settings:
    if not settings.has_own_store:
        raise InvalidError("Your memories are on a gateway, which every machine can use. Sync needs none.")
    return settings


def _exchange(settings: Settings, remote: Remote) -> str:
    """Say what was done, or return the failure, so that one remote does not hold up another."""
    from afterword.transfer.sync.exchange import synchronise

    try:
        done = synchronise(settings, remote, may_ask=True, bar=progress)
    except AfterwordError as error:
        return f"Not synced with {remote.url}; your changes are kept for next time. {error}"
    news = f"{done.received:,} received, {done.sent:,} sent" if done.received + done.sent else "up to date"
    review = f" {counted(done.waiting, 'memory waits', 'memories wait')} for `afterword review --all`."
    say(f"{remote.url}: {news}.{review if done.waiting else ''}")
    for line in done.skipped[:_LISTED]:
        note(f"Skipped {line}")
    if len(done.skipped) > _LISTED:
        note(f"Skipped {len(done.skipped) - _LISTED:,} more files.")
    return ""
