"""What this machine has seen each remote, folder and checkout stand for: one small file for each.

A file is named by a digest of the name. That of a checkout also holds the checkout's `name` and `place`.
"""

import os

from afterword.base.files import read_record, write_record
from afterword.base.folders import Folders
from afterword.base.lean import Mapping, digest, suppress
from afterword.errors import InvalidError
from afterword.redaction.redact import safe

MAX_KEY = 200
_NAME_LENGTH = 32


def portable(folders: Folders) -> dict[str, str]:
    """List the aliases that hold on any machine: for each remote that leads to another key, that key."""
    folder = _folder(folders)
    names = sorted(filter(_is_name, os.listdir(folder))) if os.path.isdir(folder) else []
    records = {name: read_record(os.path.join(folder, name)) for name in names}
    named = {str(record.get(field)) for record in records.values() for field in ("name", "place")}
    places = {file_name(name) for name in named if "@" in name and "/" not in name}
    return {
        name: record["project"]
        for name, record in records.items()
        if record.get("plain") == "" and name not in places and _is_key(record.get("project"))
        if file_name(record["project"]) != name
    }


def adopt(folders: Folders, aliases: Mapping[str, str]) -> None:
    """Take over what `portable` gave elsewhere, in place of this machine's own. One bad entry stops all."""
    if not are_valid(aliases):
        raise InvalidError("A project alias is malformed. Take the aliases from an unedited export.")
    for name, key in aliases.items():
        path = os.path.join(_folder(folders), name)
        if read_record(path).get("project") != key:
            write_record(path, {"project": key, "plain": ""}, durable=True)


def are_valid(aliases: Mapping[str, object]) -> bool:
    return all(_is_name(name) and _is_key(key) for name, key in aliases.items())


def label_of(key: str) -> str:
    return key.rpartition("/")[2].partition("@")[0]


class Aliases:
    """Without `record` it writes nothing. `resolve` sets `former` to a key that the checkout has left."""

    def __init__(self, folders: Folders, record: bool) -> None:
        self._folder, self._record = _folder(folders), record
        self.former = ""

    def key_of(self, name: str) -> str:
        """Find the key that a name leads to. Empty for a name that was never seen."""
        return self._read(name).get("project", "")

    def point(self, name: str, key: str) -> None:
        self._write(name, project=key, plain="")

    def resolve(self, name: str, place: str, mark: str, default: str = "") -> str:
        """Find a folder's key, and record it.

        `name` is the remote, or else `place`. `mark` stands for this checkout, wherever it moves.
        """
        known, seen = self._read(name), self._read(mark) if mark else {}
        if known and (not mark or (seen.get("name"), seen.get("project")) == (name, known["project"])):
            self.former = seen.get("former", "")
            return known["project"]
        if seen and (not known or name == place != seen.get("name")):
            project = seen["project"]  # moved, or given another remote
        elif known:
            project = known["project"]
        else:
            plain = self._read(place)  # a plain folder may have just become a repository
            project = plain["project"] if plain.get("plain") else default or name
        if seen.get("project", project) != project:
            self.former = seen["project"]
        self._write(name, project=project, plain="" if mark else "yes")
        if mark:
            self._write(mark, project=project, name=name, place=place, former=self.former)
            if seen.get("name") == seen.get("place", "") or (
                name != place and self._read(place).get("plain")
            ):
                self._vacate(seen.get("place", place), name, mark)
        return project

    def _vacate(self, place: str, name: str, mark: str) -> None:
        """Give a new key to a folder that a project has left, so that what comes there next starts afresh."""
        if place != name:
            self._write(place, project=f"{label_of(place)}@{digest(place, mark)[:12]}")

    def _read(self, name: str) -> dict[str, str]:
        record = read_record(os.path.join(self._folder, file_name(name)))
        return record if isinstance(record.get("project"), str) else {}

    def _write(self, alias: str, **record: str) -> None:
        if self._record:
            with suppress(OSError):  # read-only sandbox
                write_record(os.path.join(self._folder, file_name(alias)), record)


def _folder(folders: Folders) -> str:
    return os.path.join(folders.data, "projects")


def file_name(name: str) -> str:
    return digest(name)[:_NAME_LENGTH]


def _is_name(name: object) -> bool:
    return isinstance(name, str) and len(name) == _NAME_LENGTH and not name.strip("0123456789abcdef")


def _is_key(key: object) -> bool:
    return isinstance(key, str) and 0 < len(key) <= MAX_KEY and key.isprintable() and safe(key) == key
