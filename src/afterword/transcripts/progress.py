"""What has been distilled on this machine. It holds paths, hashes and dates, and no text."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from afterword.base.files import make_private_folder, read_fields, write_record
from afterword.base.folders import Folders
from afterword.errors import UnavailableError
from afterword.memory.model import Source
from afterword.transcripts.reader import Transcript, Turn, asks_for_privacy, day, turns
from afterword.workspace import session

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


def passage(folders: Folders, source: Source) -> dict[str, str]:
    """Its date and its redacted parts. Empty unless it was distilled here, and can still be read."""
    with contextlib.suppress(OSError, UnavailableError):
        with opened(folders) as done:
            place = done.place_of(source)
        if place and not session.was_private(folders, source.session):
            transcript = Transcript(None, place.path, source.harness)
            for turn in () if asks_for_privacy(transcript) else turns(transcript):
                if turn.id == source.turn:
                    return {"date": day(place.at), **turn.passage()}
    return {}


DAILY_TOKENS = 200_000  # in the background


class Spending(NamedTuple):
    at: int = 0
    background: bool = False
    requests: int = 0
    tokens: int = 0
    notes: int = 0
    failure: str = ""  # its kind, never its message
    day: str = ""
    day_tokens: int = 0  # spent in the background on that day


def last_run(folders: Folders) -> Spending:
    """With today's count, whichever day the run was on."""
    found = Spending(**read_fields(_path(folders), Spending._field_defaults))
    today = time.strftime("%Y-%m-%d")
    return found if found.day == today else found._replace(day=today, day_tokens=0)


def record_run(folders: Folders, run: Spending, more_tokens: int) -> None:
    """`more_tokens` were spent since the run was last recorded."""
    before = last_run(folders)
    run = run._replace(day=before.day, day_tokens=before.day_tokens + more_tokens * run.background)
    write_record(_path(folders), run._replace(at=int(time.time()))._asdict())


def _path(folders: Folders) -> str:
    return os.path.join(folders.state, "distill.json")
