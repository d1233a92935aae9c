"""A project's triggers as hashes, in a file that a hook reads without opening the store or a connection.

The first line says what it was made from. The second has the checksum of each trigger's first key, which is
all that most calls need. Then comes a line for each trigger.
"""

from __future__ import annotations

import os
from binascii import crc32

from afterword.base.lean import TYPE_CHECKING, NamedTuple, digest
from afterword.workspace.triggers import keys

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from afterword.base.folders import Folders
    from afterword.memory.model import Triggers

_FORMAT = "2"
_TABLES_KEPT = 100
REMOTE = "gateway"


class Line(NamedTuple):
    """One way in which one trigger can match."""

    id: str
    field: str
    place: int
    rank: int  # of its note: the most needed is 0
    hashes: list[str]


class Table(NamedTuple):
    made_from: str  # `local_stamp`, or `REMOTE`
    depth: int  # how many folders the working folder lies below the checkout's root
    checksums: str
    lines: str
    edition: str = "-"  # a hash of the project, and of what the store called this version of its triggers

    def is_current(self, folders: Folders) -> bool:
        """A gateway's is as current as can be known without asking it."""
        return self.made_from == REMOTE or self.made_from == local_stamp(folders)

    def starting_with(self, first_keys: Iterable[str]) -> Iterator[Line]:
        """The triggers whose first key may be one of these."""
        asked = set(map(_checksum, first_keys))
        for checksum in asked.intersection(self.checksums.split()):
            for rest in self.lines.split(f"\n{checksum} ")[1:]:
                id, field, place, rank, *hashes = rest.partition("\n")[0].split()
                yield Line(id, field, int(place), int(rank), hashes)


def local_stamp(folders: Folders) -> str:
    """Changes with every write to the embedded store."""
    try:
        status = os.stat(folders.database)
    except OSError:
        return "no store"
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"


def hashed(key: str) -> str:
    return digest(key)[:10]


def build(made_from: str, depth: int, notes: Iterable[Triggers]) -> Table:
    rows = [
        (_checksum(way[0]), note.id, field, str(place), str(rank), *map(hashed, dict.fromkeys(way)))
        for rank, note in enumerate(notes)
        for field, place, way in _ways(note)
        if way
    ]
    checksums = " ".join(dict.fromkeys(row[0] for row in rows))
    return Table(made_from, depth, checksums, "".join("\n" + " ".join(row) for row in rows))


def read(folders: Folders, cwd: str) -> Table | None:
    try:
        with open(_path(folders, cwd), encoding="ascii") as file:
            format, depth, edition, made_from = file.readline().rstrip("\n").split(" ", 3)
            checksums, lines = file.readline(), file.read()
        return Table(made_from, int(depth), checksums, "\n" + lines, edition) if format == _FORMAT else None
    except (OSError, ValueError):
        return None


def write(folders: Folders, cwd: str, table: Table) -> None:
    import contextlib

    from afterword.base.files import keep_newest, write_atomically

    text = f"{_FORMAT} {table.depth} {table.edition} {table.made_from}\n{table.checksums}{table.lines}"
    with contextlib.suppress(OSError):  # then each call makes it again
        write_atomically(_path(folders, cwd), text.encode(), durable=False)
        keep_newest(os.path.dirname(_path(folders, cwd)), _TABLES_KEPT)


def _ways(note: Triggers) -> Iterator[tuple[str, int, list[str]]]:
    from afterword.workspace.triggers import shell

    for place, (path, digest_then) in enumerate(note.files):
        yield from (("files", place, way) for way in keys.of_file(path, exists=bool(digest_then)))
    for place, command in enumerate(note.commands):
        # Of `cd api && make test`, the last is meant. `<branch>` would read as a redirection.
        for words in shell.commands(" ".join(word for word in command.split() if word[0] != "<"))[-1:]:
            yield "commands", place, keys.of_command_trigger(words)[::-1]
    for place, error in enumerate(note.errors):
        yield "errors", place, keys.of_error(error)


def _checksum(key: str) -> str:
    return str(crc32(key.encode("utf-8", "surrogatepass")))


def _path(folders: Folders, cwd: str) -> str:
    return os.path.join(folders.state, "triggers", digest("folder", cwd)[:32])
