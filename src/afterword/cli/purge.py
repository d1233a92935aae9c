"""The purge command: the one change that cannot be undone."""

import contextlib
from collections.abc import Iterator

import click

from afterword.cli.common import TEXT, confirm, note_left_out, opened, progress, say
from afterword.cli.describe import forget_seen, short
from afterword.errors import UnavailableError
from afterword.gateway.protocol import every
from afterword.memory.model import Memory, Selection
from afterword.redaction.redact import safe
from afterword.text.clean import counted
from afterword.transfer.sync import traces
from afterword.transfer.sync.remotes import Remote, configured
from afterword.workspace import handoff as handoffs
from afterword.workspace import names
from afterword.workspace.workspace import Workspace


@click.command()
@click.argument("id", type=TEXT, required=False)
@click.option("--project", "whole_project", is_flag=True, help="Erase all of this project's memories.")
@click.option("--all", "everything", is_flag=True, help="Erase the memories of every project.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
def purge(id: str | None, whole_project: bool, everything: bool, yes: bool) -> None:
    """Erase memories for good, with their earlier wordings, from the store and its rotating backups.

    Handoffs that quote a memory go too. --project leaves your global notes. It and --all also erase the
    project's handoffs and index of past sessions. With sync, a purge reaches your other machines.
    """
    if (id is not None) + whole_project + everything != 1:
        raise click.UsageError("Give one of ID, --project and --all.")
    with opened() as here:
        if id is not None:
            memory = names.find(here, id)
            earlier = [version.memory for version in here.gateway.versions(memory.id)]
            with progress("Erasing", None), _removing_traces(here, [memory, *earlier]):
                here.gateway.purge(memory.id)
            if memory.author:
                from afterword.transcripts.catalogue import note_purged_on_gateway

                note_purged_on_gateway(here.settings.folders, memory, earlier)
            say(f"Erased {short(memory.id)}.")
            _say_what_sync_keeps(here)
            return
        if not yes:
            what = "every project" if everything else here.project.label
            confirm(f"Erase all memories of {what}{_where(here, everything=everything)} for good?")
        key = None if everything else here.project.key
        with progress("Erasing", None):
            own = [one for one in every(here.gateway, Selection(key)) if one.project == key] if key else []
            with _removing_traces(here, own):
                count = here.gateway.purge_project(key)
        say(f"Erased {counted(count, 'memory', 'memories')}.")
        note_left_out(here)
    handoffs.erase(here.settings.folders, key)
    _say_what_sync_keeps(here)
    from afterword.transcripts import indexing
    from afterword.transfer.exporting import withdraw_from_claude

    if everything:
        withdraw_from_claude(None)
    if indexing.delete(here.settings.folders, key):
        say("Erased the index of past sessions too. The transcripts are untouched.")


def _where(here: Workspace, *, everything: bool) -> str:
    """Name the places that a purge reaches, unless that is this machine alone."""
    settings = here.settings
    is_synced = any(not remote.project for remote in _remotes(here))
    if not (settings.gateway_url and (everything or settings.is_teams(here.project.key))):
        return ", here and on your other machines," if is_synced else ""
    gateway = f" on {safe(settings.gateway_url)}"
    stores = f" here and{gateway}" if settings.is_beside else gateway
    return f"{stores} and on your other machines" if is_synced else stores


@contextlib.contextmanager
def _removing_traces(here: Workspace, memories: list[Memory]) -> Iterator[None]:
    """Remove them after the purge, also if that has erased the rows and then failed to clean up."""
    try:
        yield
    except UnavailableError:
        traces.remove(here.settings.folders, memories)
        raise
    traces.remove(here.settings.folders, memories)
    forget_seen(here.settings.folders)


def _remotes(here: Workspace) -> list[Remote]:
    return configured(here.settings.folders) if here.settings.has_own_store else []


def _say_what_sync_keeps(here: Workspace) -> None:
    if _remotes(here):
        say(
            "The next sync passes that on (`afterword sync` does it now). This machine's git copy is gone, "
            "but git's history in the remote still holds any text that was synced, for all who read it. So "
            "change a password that was in it."
        )
