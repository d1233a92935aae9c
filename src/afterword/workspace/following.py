"""Which clients' own memories a project keeps importing, and whether they have changed since."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from itertools import islice

from afterword.base.files import read_record, write_record
from afterword.base.folders import Folders
from afterword.base.lean import NamedTuple, digest
from afterword.settings import Settings

_MOST_FILES = 2_000  # that a hook looks at


class Followed(NamedTuple):
    tool: str
    path: str  # that the user named, if any
    places: list[str]  # the files and folders that the last import looked in
    stamp: str  # `stamp_of` those, from before that import
    store: str = ""  # the gateway that the user agreed to send it to; empty for their own store

    @property
    def has_changed(self) -> bool:
        return stamp_of(self.places) != self.stamp


def store_of(settings: Settings) -> str:
    """Name the store that imports go to now."""
    return "" if settings.has_own_store else settings.gateway_url


def followed(settings: Settings, project: str) -> list[Followed]:
    """List what is followed into the store in use. Consent for one store is none for another."""
    return [source for source in recorded(settings.folders, project) if source.store == store_of(settings)]


def recorded(folders: Folders, project: str) -> list[Followed]:
    found = []
    for tool, entry in read_record(_path(folders, project)).items():
        with contextlib.suppress(KeyError, TypeError):
            path, places = str(entry["path"]), list(map(str, entry["places"]))
            found.append(Followed(tool, path, places, entry["stamp"], entry.get("store", "")))
    return found


def follow(folders: Folders, project: str, source: Followed) -> None:
    path = _path(folders, project)
    write_record(path, read_record(path) | {source.tool: source._asdict()}, durable=True)


def unfollow(folders: Folders, project: str, tool: str) -> bool:
    """False if it was not followed."""
    record = read_record(path := _path(folders, project))
    if record.pop(tool, None) is None:
        return False
    write_record(path, record, durable=True)
    return True


def stamp_of(places: Iterable[str]) -> str:
    parts = []
    for path in islice(_files(places), _MOST_FILES):
        with contextlib.suppress(OSError):
            status = os.stat(path)
            parts.append(f"{path!r} {status.st_size} {status.st_mtime_ns}")
    return digest(*parts)[:32]


def _files(places: Iterable[str]) -> Iterator[str]:
    for place in places:
        yield place
        for folder, folders, names in os.walk(place):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            yield from (os.path.join(folder, name) for name in sorted(names))


def _path(folders: Folders, project: str) -> str:
    return os.path.join(folders.following, digest("project", project)[:32])
