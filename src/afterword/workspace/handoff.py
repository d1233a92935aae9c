"""Where each recent session left off, for the next one, and the files that a turn in progress has changed.

Each session has one small file in the data folder. None is ever sent to a gateway.
"""

import os
import time

from afterword.base.files import keep_newest, read_fields, write_record
from afterword.base.folders import Folders
from afterword.base.lean import Iterator, NamedTuple, digest, suppress

LIFETIME = 14 * 86_400
_KEPT = 30  # sessions of one project
_MOST_BYTES = 64_000  # of the paths that one turn has changed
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
    external: bool = False  # that turn used a web or MCP tool


def may_ask_to_go_on(prompt: str) -> bool:
    return any(map(prompt[:ASKED_WITHIN].lower().__contains__, _HINTS.split("|")))


def add_edits(folders: Folders, session: str, paths: list[str], *, may_start: bool = False) -> bool:
    """Add to the turn's list, or give False if it has none. Start one only if the turn may be kept."""
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT * may_start
    try:
        with open(os.open(edits_path(folders, session), flags, 0o600), "ab") as file:
            if file.tell() < _MOST_BYTES:
                file.write(b"".join(path.encode("utf-8", "replace") + b"\0" for path in paths))
    except OSError:
        return False
    return True


def take_edits(folders: Folders, session: str) -> list[str]:
    """End the turn's list, and give its absolute paths, latest first."""
    listed = ""
    with suppress(OSError):
        with open(edits_path(folders, session), "rb") as file:
            listed = file.read().decode("utf-8", "replace")
        os.unlink(edits_path(folders, session))
    return list(filter(None, reversed(listed.split("\0"))))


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
