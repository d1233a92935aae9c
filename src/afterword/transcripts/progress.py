"""What has been distilled on this machine, and at what cost: paths, hashes and dates, but no text."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from afterword.base.files import ensure_file, make_private_folder, read_fields, write_record
from afterword.base.folders import Folders
from afterword.errors import UnavailableError
from afterword.memory.model import Source
from afterword.transcripts.catalogue import distiller_folder, erased_lines, is_private
from afterword.transcripts.reader import Transcript, Turn, asks_for_privacy, day, turns

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS turns (
        id TEXT, ending TEXT, session TEXT NOT NULL, path BLOB NOT NULL, at INTEGER NOT NULL,
        PRIMARY KEY (id, ending)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS finished (path BLOB PRIMARY KEY, stamp TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS pairs (ids TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS pauses (
        account TEXT PRIMARY KEY, at INTEGER NOT NULL, seconds INTEGER NOT NULL
    ) WITHOUT ROWID;
"""
DAILY_TOKENS = 200_000  # in the background
_FIRST_PAUSE, _LONGEST_PAUSE = 3_600, 86_400  # seconds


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

    def sessions(self) -> set[str]:
        return {session for (session,) in self.db.execute("SELECT DISTINCT session FROM turns")}

    def place_of(self, source: Source) -> Place | None:
        """Look up where and when a distilled note was said. None for any other note."""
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

    def is_paused(self, account: str) -> bool:
        return self._has("pauses WHERE account = ? AND abs(? - at) < seconds", account, time.time())

    def pause(self, account: str) -> None:
        """Keep background passes from an account that has failed, for twice as long as the last time."""
        with self.db:
            self.db.execute(
                "INSERT INTO pauses VALUES (?, ?, ?) "
                "ON CONFLICT (account) DO UPDATE SET at = excluded.at, seconds = min(2 * seconds, ?)",
                (account, int(time.time()), _FIRST_PAUSE, _LONGEST_PAUSE),
            )

    def resume(self, account: str) -> None:
        with self.db:
            self.db.execute("DELETE FROM pauses WHERE account = ?", (account,))

    def _has(self, rows: str, *values: object) -> bool:
        return bool(self.db.execute(f"SELECT 1 FROM {rows}", values).fetchone())


@contextlib.contextmanager
def opened(folders: Folders, *, create: bool = False) -> Iterator[Progress]:
    """Open the record. Without `create`, it leaves no file behind for a user who has never distilled."""
    path = os.path.join(distiller_folder(folders), "progress.db")
    if create:
        make_private_folder(os.path.dirname(path))
        ensure_file(path)
    try:
        with contextlib.closing(sqlite3.connect(path if os.path.exists(path) else ":memory:")) as db:
            db.executescript(_SCHEMA)
            yield Progress(db)
    except sqlite3.Error as error:
        cure = "Try again; if it is damaged, delete it, and every session is distilled anew."
        raise UnavailableError(f"{path} cannot be used: {error}. {cure}") from None


def passage(folders: Folders, source: Source) -> dict[str, str]:
    """Read the date and redacted parts of the turn that a note was distilled from.

    Empty unless it was distilled on this machine, and can still be read.
    """
    with contextlib.suppress(OSError, UnavailableError):
        with opened(folders) as done:
            place = done.place_of(source)
        if place is None:
            return {}
        file = Transcript(None, place.path, source.harness, session=source.session, lineage=source.session)
        # Its forks are not looked for, since that would open every transcript for each note that is shown.
        if not is_private(folders, file, lambda keys: (), asks_for_privacy):
            for turn in turns(file):
                if turn.id == source.turn and not erased_lines(folders).are_in(*turn.texts):
                    return {"date": day(place.at), **turn.passage()}
    return {}


class Spending(NamedTuple):
    """The last run and what it spent, for `doctor` and for the daily cap."""

    at: int = 0
    background: bool = False
    requests: int = 0
    tokens: int = 0
    notes: int = 0
    failure: str = ""  # its kind, never its message
    skipped: int = 0  # sessions whose account the last background pass could not use
    day: str = ""
    day_tokens: int = 0  # spent in the background on that day


def last_run(folders: Folders) -> Spending:
    """Read the last run, with today's count whichever day that run was on."""
    found = Spending(**read_fields(_spending_path(folders), Spending._field_defaults))
    today = time.strftime("%Y-%m-%d")
    return found if found.day == today else found._replace(day=today, day_tokens=0)


def record_run(folders: Folders, run: Spending, more_tokens: int) -> None:
    """Record the run so far, which has spent `more_tokens` since it was last recorded."""
    before = last_run(folders)
    run = run._replace(at=int(time.time()), skipped=before.skipped, day=before.day)
    spent = before.day_tokens + more_tokens * run.background
    write_record(_spending_path(folders), run._replace(day_tokens=spent)._asdict())


def record_skipped(folders: Folders, sessions: int) -> None:
    if sessions != (last := last_run(folders)).skipped:
        write_record(_spending_path(folders), last._replace(skipped=sessions)._asdict())


def _spending_path(folders: Folders) -> str:
    return os.path.join(folders.state, "distill.json")
