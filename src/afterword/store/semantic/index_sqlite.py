"""Vectors in a SQLite file of their own. All of it can be made again from the memories and the model."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice

from afterword.base import lean
from afterword.base.files import ensure_file, make_private_folder
from afterword.base.lean import Any
from afterword.errors import UnavailableError
from afterword.store.semantic.index import MOST_SEARCHED, SHORTLIST, Embedded
from afterword.store.sqlite_file import sqlite3

_READ_WAIT, _WRITE_WAIT = 0.2, 30.0
_NUMBER_BYTES = 8
# Clipped to 0..5, so that the sum over a sketch of 48 bytes fits in one.
_BITS_SET = bytes([min(5, max(0, byte.bit_count() - 1)) for byte in range(256)])

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS tokens (token TEXT PRIMARY KEY, vector BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS vectors (
        number INTEGER PRIMARY KEY, space TEXT NOT NULL, stamp TEXT NOT NULL,
        sketch BLOB NOT NULL, vector BLOB NOT NULL
    );
    CREATE INDEX IF NOT EXISTS vectors_by_space ON vectors (space, number, stamp, sketch);
    -- Each space's sketches in one piece: reading them row by row would take a hook several times as long.
    -- `columns` holds the first byte of every sketch, then the second of every sketch, and so on.
    CREATE TABLE IF NOT EXISTS sketches (
        space TEXT PRIMARY KEY, numbers BLOB NOT NULL, columns BLOB NOT NULL
    );
"""
_AMONG = "IN (SELECT value FROM json_each(?))"


class VectorFile:
    """A `VectorIndex`, and the prompt hook's table of tokens. Each call has a connection of its own."""

    def __init__(self, path: str, reader: sqlite3.Connection | None = None) -> None:
        self._path, self._reader = path, reader

    @contextmanager
    def reading(self) -> Iterator["VectorFile"]:
        """The same file for one thread, with a single connection for all its reads."""
        with self._connected(_READ_WAIT) as connection:
            connection.execute("PRAGMA cache_size = 16")  # pages are read once, and fresh memory is slow
            yield VectorFile(self._path, connection)

    def create(self) -> None:
        make_private_folder(os.path.dirname(self._path))
        ensure_file(self._path)
        with self._writing() as connection:
            connection.executescript(_SCHEMA)

    def facts(self) -> dict[str, Any]:
        return {name: lean.load_json(value) for name, value in self._read("SELECT name, value FROM facts")}

    def record(self, **facts: Any) -> None:
        with self._writing() as connection:
            rows = [(name, lean.dump_json(value)) for name, value in facts.items()]
            connection.executemany("REPLACE INTO facts VALUES (?, ?)", rows)

    def tokens(self, tokens: Collection[str]) -> dict[str, bytes]:
        select = f"SELECT token, vector FROM tokens WHERE token {_AMONG}"
        return dict(self._read(select, tokens)) if tokens else {}

    def add_tokens(self, rows: Iterable[tuple[str, bytes]]) -> None:
        with self._writing() as connection:
            connection.executemany("INSERT INTO tokens VALUES (?, ?)", rows)

    def stamps(self) -> dict[int, str]:
        return dict(self._read("SELECT number, stamp FROM vectors INDEXED BY vectors_by_space"))

    def nearest(self, spaces: Sequence[str], vector: Sequence[float], sketch: bytes) -> list[int]:
        blocks = self._read(f"SELECT numbers, columns FROM sketches WHERE space {_AMONG}", spaces)
        numbers = b"".join([block for block, _ in blocks])
        distances = b"".join([_distances(columns, sketch) for _, columns in blocks])
        starts = (place * _NUMBER_BYTES for place in islice(_ascending(distances), SHORTLIST))
        return [int.from_bytes(numbers[start : start + _NUMBER_BYTES]) for start in starts]

    def vectors(self, numbers: Collection[int]) -> list[tuple[int, str, bytes]]:
        return self._read(f"SELECT number, stamp, vector FROM vectors WHERE number {_AMONG}", numbers)

    def put(self, rows: Sequence[Embedded]) -> None:
        with self._writing() as connection:
            connection.executemany("REPLACE INTO vectors VALUES (?, ?, ?, ?, ?)", rows)
            _gather_sketches(connection, {row.space for row in rows})

    def erase(self, numbers: Collection[int]) -> None:
        with self._writing() as connection:
            among = [lean.dump_json(list(numbers))]
            spaces = connection.execute(f"SELECT DISTINCT space FROM vectors WHERE number {_AMONG}", among)
            touched = [space for (space,) in spaces]
            connection.execute(f"DELETE FROM vectors WHERE number {_AMONG}", among)
            _gather_sketches(connection, touched)

    def _read(self, statement: str, *lists: Collection[Any]) -> list[Any]:
        if self._reader:
            return self._reader.execute(
                statement, [lean.dump_json(list(items)) for items in lists]
            ).fetchall()
        with self.reading() as file:
            return file._read(statement, *lists)

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._connected(_WRITE_WAIT) as connection, connection:
            connection.execute("PRAGMA secure_delete = ON")  # a vector gives away much of its text
            yield connection

    @contextmanager
    def _connected(self, wait: float) -> Iterator[sqlite3.Connection]:
        try:
            os.stat(self._path)  # connecting would create it
            with closing(
                sqlite3.connect(self._path, timeout=wait, isolation_level="IMMEDIATE")
            ) as connection:
                yield connection
        except (sqlite3.Error, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise UnavailableError(f"{self._path} cannot be used: {cause}.", "vectors") from None


def _gather_sketches(connection: sqlite3.Connection, spaces: Iterable[str]) -> None:
    newest = "SELECT number, sketch FROM vectors WHERE space = ? ORDER BY number DESC LIMIT ?"
    for space in spaces:
        connection.execute("DELETE FROM sketches WHERE space = ?", (space,))
        if rows := connection.execute(newest, (space, MOST_SEARCHED)).fetchall():
            numbers = b"".join([number.to_bytes(_NUMBER_BYTES) for number, _ in rows])
            sketches, width = b"".join([sketch for _, sketch in rows]), len(rows[0][1])
            columns = b"".join([sketches[position::width] for position in range(width)])
            connection.execute("INSERT INTO sketches VALUES (?, ?, ?)", (space, numbers, columns))


def _distances(columns: bytes, sketch: bytes) -> bytes:
    """One byte for each stored sketch: about how many of its bits differ from this one.

    A loop over the sketches would be the slowest part of a hook. So each byte position is handled for all
    of them at once, and the results are added as one huge integer.
    """
    every_byte = int.from_bytes(bytes(range(256)))
    count, total = len(columns) // len(sketch), 0
    for position, byte in enumerate(sketch):
        differing = (every_byte ^ int.from_bytes(bytes([byte]) * 256)).to_bytes(256).translate(_BITS_SET)
        total += int.from_bytes(columns[position * count : (position + 1) * count].translate(differing))
    return total.to_bytes(count)


def _ascending(values: bytes) -> Iterator[int]:
    """The places of the values, smallest value first."""
    for value in range(256):
        place = -1
        while (place := values.find(value, place + 1)) >= 0:
            yield place
