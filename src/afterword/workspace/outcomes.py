"""How each hook last fared, and how many proposals were lost, for `doctor`."""

import os
import time

from afterword import __version__
from afterword.base.files import make_private_folder, read_fields, write_record
from afterword.base.folders import Folders
from afterword.base.lean import NamedTuple, suppress

_OUTCOME_SECONDS = 60  # a further success within this time is not worth a write
_MOST_DROPPED = 100_000


class Outcome(NamedTuple):
    """How one hook last fared."""

    succeeded_at: int = 0
    failed_at: int = 0
    failure: str = ""  # its kind, never its message
    version: str = ""


def by_hook(folders: Folders) -> dict[tuple[str, str], Outcome]:
    """Read how each hook last fared, by client and event."""
    folder = os.path.join(folders.state, "hooks")
    found = {}
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        client, _, event = name.partition("-")
        if event.isalpha():
            found[client, event] = _outcome(os.path.join(folder, name))
    return found


def record_outcome(folders: Folders, client: str, event: str, failure: str = "") -> None:
    path, now = os.path.join(folders.state, "hooks", f"{client}-{event}"), int(time.time())
    last = _outcome(path)
    if not failure and last.failed_at < last.succeeded_at and 0 <= now - last.succeeded_at < _OUTCOME_SECONDS:
        return
    new = last._replace(failed_at=now, failure=failure) if failure else last._replace(succeeded_at=now)
    with suppress(OSError):
        write_record(path, new._replace(version=__version__)._asdict())


def dropped(folders: Folders) -> int:
    """How many automatic proposals could not be delivered."""
    try:
        return os.path.getsize(os.path.join(folders.state, "dropped"))
    except OSError:
        return 0


def count_dropped(folders: Folders) -> None:
    """Append one byte for each, so that hooks that run together need no lock."""
    with suppress(OSError):
        make_private_folder(folders.state)
        if dropped(folders) < _MOST_DROPPED:
            flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
            with open(os.open(os.path.join(folders.state, "dropped"), flags, 0o600), "wb") as file:
                file.write(b".")


def _outcome(path: str) -> Outcome:
    return Outcome(**read_fields(path, Outcome._field_defaults))
