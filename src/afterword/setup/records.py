"""The records of what we added to other programs' files, which have no room for markers.

Only what is recorded is ever taken back. So each thing is recorded before it is added, in case of a kill.
"""

import contextlib
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import Any, Literal

from pydantic import BaseModel, ValidationError, field_validator

from afterword.base import folders
from afterword.base.files import locked, write_atomically
from afterword.clients.client import Client
from afterword.errors import ConflictError, InvalidError
from afterword.setup import changes

MANIFEST = "afterword/manifest.json"  # in the home
LOCK_SECONDS = 60


class Manifest(BaseModel):
    """`manifest.json`: what `install` put in one client's home."""

    format: Literal[1] = 1
    files: dict[str, str] = {}  # path in the home: SHA-256
    created_hooks_file: bool = False
    #: The "hooks" table and the events that the user had left empty. Uninstalling keeps them.
    found_empty: list[str] = []

    @field_validator("files")
    @classmethod
    def _inside_the_home(cls, files: dict[str, str]) -> dict[str, str]:
        paths = map(PureWindowsPath, files)  # which splits at both kinds of slash
        if any(path.anchor or ".." in path.parts for path in paths):
            raise ValueError("a path leads out of the home")
        return files


def load_manifest(home: Path) -> Manifest | None:
    data = changes.read(home / MANIFEST)
    try:
        return None if data is None else Manifest.model_validate_json(data)
    except ValidationError:
        raise InvalidError(
            f"{home / MANIFEST} is damaged, or from a newer Afterword. Upgrade, or delete it and run "
            "`afterword install`."
        ) from None


class Addition(BaseModel):
    """Something put in a client's JSON file: an object at `place`, or else items in the array there."""

    file: str
    place: tuple[str, ...]
    value: dict[str, Any] | list[str]
    found: int = 0  # what `JsonFile.add` returned: how much of the file and `place` was there before


class ClientRecord(BaseModel):
    """What `setup` added to one client's home."""

    program: str = ""  # that we registered as the MCP server
    former: str = ""  # what the entry ran before the program moved, and still does if that run was killed
    entry: Addition | None = None  # none if the client's own command wrote it
    rules: list[Addition] = []
    files: dict[str, str] = {}  # path: text


class Record(BaseModel):
    """`setup.json`: what `setup` has settled and added."""

    format: Literal[1] = 1
    #: The keys of what was taken, declined or found in effect. If one is off now, the user wants it so.
    settled: list[str] = []
    clients: dict[str, ClientRecord] = {}  # by home
    following: list[tuple[str, str]] = []  # project and tool
    distilling: bool = False
    syncing: list[str] = []  # the remotes' names

    def added_to(self, client: Client) -> ClientRecord:
        return self.clients.get(client.home(), ClientRecord())

    def settle(self, keys: Iterable[str]) -> None:
        self.settled = sorted({*self.settled, *keys})
        self.save()

    def still_open(self, in_effect: dict[str, bool]) -> list[str]:
        """Choose the keys to offer: the new ones or, if there are none, those declined or turned off."""
        self.settle(key for key, is_on in in_effect.items() if is_on)
        off = [key for key, is_on in in_effect.items() if not is_on]
        return [key for key in off if key not in self.settled] or off

    def save(self) -> None:
        data = self.model_dump_json(indent=2, exclude_defaults=True).encode() + b"\n"
        if self == Record():
            _record_path().unlink(missing_ok=True)
        elif data != changes.read(_record_path()):
            write_atomically(str(_record_path()), data)


def key_of(step: str, client: Client) -> str:
    return f"{step} {client.home()}"


def load_record() -> Record:
    try:
        return Record.model_validate_json(changes.read(_record_path()) or b"{}")
    except ValidationError:
        raise InvalidError(
            f"{_record_path()} is damaged, or from a newer Afterword. Upgrade, or delete it."
        ) from None


def lock(command: str) -> contextlib.AbstractContextManager[object]:
    """Admit one run at a time. Two would each save a record without what the other had added."""
    busy = ConflictError(f"Another `afterword {command}` is running. Try again when it ends.")
    return locked(Path(folders.find().state, f"{command}.lock"), LOCK_SECONDS, busy)


def _record_path() -> Path:
    return Path(folders.find().data, "setup.json")
