"""What has been distilled on this machine. It holds paths, hashes and dates, and no text."""

import contextlib
import os
import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from afterword.base.files import make_private_folder
from afterword.base.folders import Folders
from afterword.errors import UnavailableError
from afterword.memory.model import Source
from afterword.transcripts.distill.turns import Turn
from afterword.transcripts.sessions.database import Transcript

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS turns (
        id TEXT, ending TEXT, session TEXT NOT NULL, path BLOB NOT NULL, at INTEGER NOT NULL,
        PRIMARY KEY (id, ending)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS finished (path BLOB PRIMARY KEY, stamp TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS pairs (ids TEXT PRIMARY KEY) WITHOUT ROWID;
"""


class Place(NamedTuple):
    path: bytes
    at: int


class Progress(NamedTuple):
    db: sqlite3.Connection

    def has_turn(self, turn: Turn) -> bool:
        return self._has("turns WHERE id = ? AND ending = ?", turn.id, turn.ending)

    def add_turns(self, turns: Iterable[Turn]) -> None:
        rows = ((t.id, t.ending, t.transcript.session, t.transcript.path, t.prompt.at) for t in turns)
        with self.db:
            self.db.executemany("REPLACE INTO turns VALUES (?, ?, ?, ?, ?)", rows)

    def place_of(self, source: Source) -> Place | None:
        """Where and when a distilled note was said. None for any other note."""
        query = "SELECT path, at FROM turns WHERE id = ? AND session = ?"
        row = self.db.execute(query, (source.turn, source.session)).fetchone()
        return Place(*row) if row else None

    def is_finished(self, transcript: Transcript) -> bool:
        return self._has("finished WHERE path = ? AND stamp = ?", transcript.path, transcript.stamp)

    def finish(self, transcript: Transcript) -> None:
        """Spare reading the file again until it changes."""
        with self.db:
            self.db.execute("REPLACE INTO finished VALUES (?, ?)", (transcript.path, transcript.stamp))

    def has_pair(self, *ids: str) -> bool:
        return self._has("pairs WHERE ids = ?", " ".join(sorted(ids)))

    def add_pair(self, *ids: str) -> None:
        with self.db:
            self.db.execute("REPLACE INTO pairs VALUES (?)", (" ".join(sorted(ids)),))

    def _has(self, rows: str, *values: object) -> bool:
        return bool(self.db.execute(f"SELECT 1 FROM {rows}", values).fetchone())


def folder(folders: Folders) -> str:
    return os.path.join(folders.data, "distill")


@contextlib.contextmanager
def opened(folders: Folders, *, create: bool = False) -> Iterator[Progress]:
    """Without `create`, it leaves no file behind for a user who has never distilled."""
    path = os.path.join(folder(folders), "progress.db")
    if create:
        make_private_folder(folder(folders))
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    try:
        with contextlib.closing(sqlite3.connect(path if os.path.exists(path) else ":memory:")) as db:
            db.executescript(_SCHEMA)
            yield Progress(db)
    except sqlite3.Error as error:
        cure = "Try again; if it is damaged, delete it, and every session is distilled anew."
        raise UnavailableError(f"{path} cannot be used: {error}. {cure}") from None
