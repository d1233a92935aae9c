"""What this machine has seen each remote, folder and checkout stand for: one small file for each.

A file is named by a digest of the name, and its `project` is the key. A remote's may also hold:
  parted   it was taken out of another project, and no older alias may put it back
  left     the name for which the project's checkout has left this one
A plain folder's holds its path, as `folder`.
A checkout's holds its `name`, `place` and `common` git folder, some of its `commits`, and may hold:
  former   the key that it had before
  apart    it is a project of its own, whatever its remote leads to
  news     "joined", "followed", "left" or "apart"; `since` when; and by what the user was `told`
"""

import os

from afterword.base.files import read_record, read_text, write_record
from afterword.base.folders import Folders, is_place
from afterword.base.lean import Mapping, digest, suppress
from afterword.errors import InvalidError
from afterword.redaction.redact import safe

MAX_KEY = 200
_NAME_LENGTH = 32

Record = dict[str, str]


def portable(folders: Folders) -> dict[str, str]:
    """List the aliases that hold on any machine: for each remote that leads to another key, that key.

    A remote that was parted from a project leads to itself.
    """
    records = _records(_folder(folders))
    named = {str(record.get(field)) for record in records.values() for field in ("name", "place")}
    places = {file_name(name) for name in named if is_place(name)}
    return {
        name: record["project"]
        for name, record in records.items()
        if record.get("plain") == "" and name not in places and _is_key(record.get("project"))
        if record.get("parted") or not is_parting(name, record["project"])
    }


def adopt(folders: Folders, aliases: Mapping[str, str], *, are_newer: bool = False) -> None:
    """Take over what `portable` gave elsewhere, in place of this machine's own. One bad entry stops all.

    A parted remote stays so, unless they `are_newer`: an export may be from before the parting.
    """
    if not are_valid(aliases):
        raise InvalidError("A project alias is malformed. Take the aliases from an unedited export.")
    for name, key in aliases.items():
        path = os.path.join(_folder(folders), name)
        own, parted = read_record(path), "yes" * is_parting(name, key)
        if (own.get("project"), own.get("parted", "")) != (key, parted) and (
            are_newer or not own.get("parted")
        ):
            write_record(path, {"project": key, "plain": "", "parted": parted}, durable=True)


def is_parting(name: str, key: str) -> bool:
    """Tell whether one of the `portable` aliases leads a remote to itself."""
    return file_name(key) == name


def are_valid(aliases: Mapping[str, object]) -> bool:
    return all(_is_name(name) and _is_key(key) for name, key in aliases.items())


def label_of(key: str) -> str:
    return key.rpartition("/")[2].partition("@")[0]


def fingerprint(text: str) -> str:
    """Make a digest that is the same before and after the store has cleaned the text."""
    return digest(*safe(text).split())[:12]


class Aliases:
    """Without `record` it writes nothing."""

    def __init__(self, folders: Folders, record: bool) -> None:
        self._folder, self.is_recording = _folder(folders), record

    def key_of(self, name: str) -> str:
        """Find the key that a name leads to. Empty for a name that was never seen."""
        return self.read(name).get("project", "")

    def point(self, name: str, key: str) -> None:
        parted = self.read(name).get("parted", "") if key == name else ""
        self.write(name, {"project": key, "plain": "", "parted": parted})

    def part(self, name: str) -> None:
        """Make a remote a project of its own, on the user's other machines too."""
        self.write(name, {"project": name, "plain": "", "parted": "yes"})

    def checkouts(self, but: str = "") -> list[Record]:
        records = _records(self._folder)
        records.pop(file_name(but), None)
        return [record for record in records.values() if "name" in record and "place" in record]

    def places(self) -> list[str]:
        """List the common git folder of each checkout, and each plain folder."""
        records = _records(self._folder).values()
        return [place for record in records if (place := record.get("common") or record.get("folder"))]

    def note_saved(self, mark: str, text: str) -> None:
        """Log a digest of a text that a checkout saves after it has joined a project."""
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        with suppress(OSError), open(os.open(self._log_of(mark), flags, 0o600), "wb") as log:
            log.write(f"{fingerprint(text)}\n".encode())

    def saved(self, mark: str) -> set[str]:
        """Read the digests that `note_saved` has logged."""
        with suppress(OSError):
            return set(read_text(self._log_of(mark)).split())
        return set()

    def _log_of(self, mark: str) -> str:
        return os.path.join(self._folder, f"{file_name(mark)}.saved")

    def read(self, name: str) -> Record:
        return _read(os.path.join(self._folder, file_name(name)))

    def write(self, name: str, record: Record) -> None:
        if self.is_recording:
            with suppress(OSError):  # read-only sandbox
                write_record(os.path.join(self._folder, file_name(name)), record)

    def update(self, name: str, **fields: str) -> None:
        if record := self.read(name):
            self.write(name, record | fields)


def _records(folder: str) -> dict[str, Record]:
    names = sorted(filter(_is_name, os.listdir(folder))) if os.path.isdir(folder) else []
    return {name: _read(os.path.join(folder, name)) for name in names}


def _read(path: str) -> Record:
    record = {field: value for field, value in read_record(path).items() if isinstance(value, str)}
    return record if "project" in record else {}


def _folder(folders: Folders) -> str:
    return os.path.join(folders.data, "projects")


def file_name(name: str) -> str:
    return digest(name)[:_NAME_LENGTH]


def _is_name(name: object) -> bool:
    return isinstance(name, str) and len(name) == _NAME_LENGTH and not name.strip("0123456789abcdef")


def _is_key(key: object) -> bool:
    return isinstance(key, str) and 0 < len(key) <= MAX_KEY and key.isprintable() and safe(key) == key
