"""The backup and repair commands, for the embedded store."""

import contextlib
import os

import click

from afterword.base.folders import Folders
from afterword.cli.common import confirm, progress, say
from afterword.errors import InvalidError, NotFoundError
from afterword.memory.model import SHORT_ID
from afterword.settings import load_settings
from afterword.store import backups
from afterword.store import repair as mending
from afterword.text.clean import counted
from afterword.workspace import aliases

_LISTED = 20
_MORE = "If you have another backup, run `afterword repair --from FILE`; for an export, `afterword import`."
_NO_STORE = "There is no store yet. To restore a backup, give --from FILE."


@click.command()
@click.argument("file", required=False)
def backup(file: str | None) -> None:
    """Copy the whole store, to FILE or among the rotating backups.

    The copy holds every project's memories, their history and the project aliases. `afterword repair --from
    FILE` restores it. `purge` cleans the rotating backups, but not a FILE.
    """
    folders = _folders()
    if not os.path.exists(folders.database):
        raise NotFoundError(f"There is no store at {folders.database} to back up. See `afterword doctor`.")
    if file == "-":
        raise click.UsageError("A backup is a file. `afterword export --all` writes to stdout.")
    with progress("Backing up", None):
        if file:
            count = backups.save(folders.database, aliases.portable(folders), os.path.expanduser(file))
        else:
            file, count = backups.rotate(folders.database, aliases.portable(folders))
    say(f"Backed up {_memories(count)} to {file}.")


@click.command()
@click.option("--from", "file", metavar="FILE", help="Also fill gaps from this backup, or copy of a store.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
def repair(file: str | None, yes: bool) -> None:
    """Mend a damaged store, or restore a backup.

    Keeps every memory that can be read, takes the missing ones from backups, rebuilds the indexes and says
    what was lost. It keeps the damaged file aside, and brings back nothing that you purged.
    """
    folders, file = _folders(), os.path.expanduser(file or "")
    if file and not os.path.isfile(file):
        raise NotFoundError(f"{file} is not a file. Name one that `afterword backup` wrote.")
    with progress("Checking the store", None):
        trouble = mending.damage(folders.database, or_loss=True)
    if not trouble and not file:
        say("The store is whole. Nothing was changed." if os.path.exists(folders.database) else _NO_STORE)
        return
    if trouble:
        say(trouble)
    if not yes:
        confirm("Rebuild the store from what can be read, and from backups?")
    with progress("Rebuilding the store", None):
        done = mending.repair(folders.database, file)
    _report(done if trouble else done._replace(lost=[]))
    with contextlib.suppress(InvalidError):  # garbled aliases are no reason to fail
        aliases.adopt(folders, done.aliases | aliases.portable(folders))
    if done.salvaged or done.restored:
        with progress("Backing up", None):
            backups.rotate(folders.database, aliases.portable(folders))


def _report(done: mending.Outcome) -> None:
    say(f"Kept {_memories(done.salvaged)} from the store, and rebuilt the indexes.")
    for path, count in done.restored.items():
        say(f"Restored {_memories(count)} from {path}, as that backup had them.")
    if done.lost is None:
        say(f"The store could not tell how many it held, so others may be lost. {_MORE}")
    elif done.lost:
        ids = " ".join(id[:SHORT_ID] for id in done.lost[:_LISTED]) + " …" * (len(done.lost) > _LISTED)
        say(f"Lost {_memories(len(done.lost))}: {ids}\n{_MORE}")
    elif done.aside:
        say("No memory was lost.")
    if done.aside:
        say(f"The damaged file is kept as {done.aside}, until the next purge.")


def _folders() -> Folders:
    settings = load_settings()
    if not settings.has_own_store:
        cure = "Back up the gateway's database, or copy what you can see with `afterword export --all`."
        raise InvalidError(f"This is for the embedded store, and your memories are on a gateway. {cure}")
    return settings.folders


def _memories(count: int) -> str:
    return counted(count, "memory", "memories")
