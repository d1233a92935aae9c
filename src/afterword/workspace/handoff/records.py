"""One small file for each session, in the data folder. None is ever sent to a gateway."""

import contextlib
import os
import time
from collections.abc import Iterator

from afterword.base.files import keep_newest, read_fields, write_record
from afterword.base.folders import Folders
from afterword.base.lean import NamedTuple, digest

LIFETIME = 14 * 86_400
_KEPT = 30  # sessions of one project


class Handoff(NamedTuple):
    session: str = ""  # hashed
    at: int = 0
    client: str = ""  # its title
    branch: str = ""
    ended: str = ""  # the last real turn's reply, shortened
    left_open: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # that the session changed, latest first
    external: bool = False  # that turn used a web or MCP tool


def recent(folders: Folders, project: str) -> list[Handoff]:
    """Newest first."""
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
    """Of every project, so that one which is never opened again leaves nothing behind."""
    for path in _paths(folders, None):
        with contextlib.suppress(OSError):
            if os.path.getmtime(path) < time.time() - LIFETIME:
                os.unlink(path)


def erase(folders: Folders, project: str | None) -> None:
    """One project's, or with None all."""
    for path in _paths(folders, project):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)


def _paths(folders: Folders, project: str | None) -> Iterator[str]:
    every = [os.path.join(folders.handoffs, name) for name in _names(folders.handoffs)]
    edits = os.path.join(folders.handoffs, "edits")  # of turns in progress, which name no project
    for folder in every if project is None else [_folder(folders, project), edits]:
        yield from (os.path.join(folder, name) for name in _names(folder))


def _written(folders: Folders, project: str, handoff: Handoff) -> int:
    """Orders two turns that ended in one second."""
    with contextlib.suppress(OSError):
        return os.stat(os.path.join(_folder(folders, project), handoff.session)).st_mtime_ns
    return 0


def _names(folder: str) -> list[str]:
    with contextlib.suppress(OSError):
        return os.listdir(folder)
    return []


def _folder(folders: Folders, project: str) -> str:
    return os.path.join(folders.handoffs, digest("project", project)[:32])
