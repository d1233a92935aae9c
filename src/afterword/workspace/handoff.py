"""Where each recent session left off, for the next one, and the files that a turn in progress has changed.

Each session has one small file in the data folder. None is ever sent to a gateway.
"""

import os
import time

from afterword.base.files import keep_newest, make_private_folder, read_fields, write_record
from afterword.base.folders import Folders, variable
from afterword.base.lean import TYPE_CHECKING, Iterator, NamedTuple, digest, suppress

if TYPE_CHECKING:
    from collections.abc import Callable

LIFETIME = 14 * 86_400
_KEPT = 30  # sessions of one project
_MOST_BYTES = 64_000  # of the paths that one turn has changed
_APPEND = os.O_RDWR | os.O_APPEND
ASKED_WITHIN = 600  # characters at a prompt's start
# Every phrase that asks to go on holds one of these, so `handoff_text` is loaded only after a hit.
_HINTS = (
    "where|were we|was i|left|leave|catch me|pick|continu|resum|remain|next|carry on|going|nde |bamos|ayer"
)
_HINTS += "|falta|qued|retom|sigamos|seguimos"


class Handoff(NamedTuple):
    session: str = ""  # hashed
    at: int = 0
    client: str = ""  # its title
    branch: str = ""
    ended: str = ""  # the last real turn's reply, shortened
    left_open: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # that the session changed, latest first
    external: bool = False  # that turn read outside text, or had no person at it


def may_ask_to_go_on(prompt: str) -> bool:
    return any(map(prompt[:ASKED_WITHIN].lower().__contains__, _HINTS.split("|")))


def start_edits(folders: Folders, session: str, cwd: str, root: str) -> None:
    """Let the turn's list take paths inside this checkout, for as long as the settings stay as they are."""
    with suppress(OSError):
        make_private_folder(os.path.dirname(edits_path(folders, session)))
        with open(os.open(edits_path(folders, session), _APPEND | os.O_CREAT, 0o600), "ab") as file:
            file.write(_permit(folders, cwd) + os.fsencode(os.path.join(root, "")) + b"\0")


def add_edits(folders: Folders, session: str, cwd: str, paths: list[str]) -> bool:
    """Add those inside the checkout to the turn's list. Give False if `start_edits` must allow it first."""
    try:
        with open(os.open(edits_path(folders, session), _APPEND), "r+b") as file:
            listed = file.read()
            if not (root := listed.partition(_permit(folders, cwd))[2].partition(b"\0")[0]):
                return False
            real = (os.path.realpath(path).encode("utf-8", "replace") for path in paths)
            if len(listed) < _MOST_BYTES:
                file.write(b"".join(path + b"\0" for path in real if path.startswith(root)))
    except OSError:
        return False
    return True


def _permit(folders: Folders, cwd: str) -> bytes:
    """Make the start of an entry that names the checkout. It changes with `afterword mode`."""
    stamp = ""
    with suppress(OSError):
        status = os.stat(folders.config_file)
        stamp = f"{status.st_ino} {status.st_mtime_ns}"
    return f"?{digest(stamp, variable('AFTERWORD_MODE'), cwd)[:16]}".encode()


def take_edits(folders: Folders, session: str) -> list[str]:
    """End the turn's list, and give its absolute paths, latest first."""
    listed = ""
    with suppress(OSError):
        with open(edits_path(folders, session), "rb") as file:
            listed = file.read().decode("utf-8", "replace")
        os.unlink(edits_path(folders, session))
    return list(filter(os.path.isabs, reversed(listed.split("\0"))))


def edits_path(folders: Folders, session: str) -> str:
    return os.path.join(folders.handoffs, "edits", session)


def recent(folders: Folders, project: str) -> list[Handoff]:
    """List the project's records, newest first."""
    found = (own(folders, project, name) for name in _names(_folder(folders, project)))
    return sorted(
        filter(None, found), key=lambda handoff: (-handoff.at, -_written(folders, project, handoff))
    )


def own(folders: Folders, project: str, session: str) -> Handoff | None:
    handoff = Handoff(
        **read_fields(os.path.join(_folder(folders, project), session), Handoff._field_defaults)
    )
    return handoff if handoff.session == session and handoff.at > time.time() - LIFETIME else None


def save(folders: Folders, project: str, handoff: Handoff) -> None:
    path = os.path.join(_folder(folders, project), handoff.session)
    is_new = not os.path.exists(path)
    write_record(path, handoff._asdict())
    if is_new:
        keep_newest(os.path.dirname(path), _KEPT)


def expire(folders: Folders) -> None:
    """Delete old records of every project, so that one which is never opened again leaves none behind."""
    for path in _paths(folders, None):
        with suppress(OSError):
            if os.path.getmtime(path) < time.time() - LIFETIME:
                os.unlink(path)


def erase(folders: Folders, project: str | None) -> None:
    """Delete one project's records, or with None all."""
    for path in _paths(folders, project):
        with suppress(FileNotFoundError):
            os.unlink(path)


def erase_saying(folders: Folders, project: str | None, says: "Callable[[str], bool]") -> None:
    """Delete those records whose words pass the test, and any draft that a killed hook has left."""
    for path in _paths(folders, project):
        handoff = Handoff(**read_fields(path, Handoff._field_defaults))
        if path.endswith(".tmp") or says("\n".join((handoff.ended, *handoff.left_open))):
            with suppress(FileNotFoundError):
                os.unlink(path)


def _paths(folders: Folders, project: str | None) -> Iterator[str]:
    every = [os.path.join(folders.handoffs, name) for name in _names(folders.handoffs)]
    edits = os.path.join(folders.handoffs, "edits")  # of turns in progress, which name no project
    for folder in every if project is None else [_folder(folders, project), edits]:
        yield from (os.path.join(folder, name) for name in _names(folder))


def _written(folders: Folders, project: str, handoff: Handoff) -> int:
    """Give the file's time, which orders two turns that ended in one second."""
    with suppress(OSError):
        return os.stat(os.path.join(_folder(folders, project), handoff.session)).st_mtime_ns
    return 0


def _names(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []


def _folder(folders: Folders, project: str) -> str:
    return os.path.join(folders.handoffs, digest("project", project)[:32])
