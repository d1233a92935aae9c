"""The session index: hashed terms, and pointers into the transcripts. It holds no text and no word order.

Postings are kept by transcript first. Indexing then only appends, so its time is linear, and one session is
erased by deleting one range. The price is a look-up for each session at search time.
"""

import contextlib
import math
import os
import re
import sqlite3
import time
from collections.abc import Iterator
from typing import NamedTuple

from afterword.base.files import make_private_folder
from afterword.base.folders import Folders
from afterword.errors import NotFoundError, UnavailableError
from afterword.workspace import session as state

NOT_INDEXED = "This project's sessions are not indexed. Run `afterword sessions index` to opt in."
_REBUILD = "Run `afterword sessions delete --all`, then `afterword sessions index`."
_VERSION = 2
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS projects (key TEXT PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS transcripts (
        id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB NOT NULL UNIQUE, harness TEXT NOT NULL,
        name TEXT NOT NULL, session TEXT NOT NULL, lineage TEXT NOT NULL, cwd BLOB NOT NULL,
        alias TEXT NOT NULL, project TEXT NOT NULL, private INTEGER NOT NULL, stamp TEXT NOT NULL,
        position INTEGER NOT NULL, lines INTEGER NOT NULL, seal INTEGER NOT NULL,
        messages INTEGER NOT NULL, last_at INTEGER NOT NULL
    );
    CREATE INDEX IF NOT EXISTS transcripts_session ON transcripts (session);
    CREATE INDEX IF NOT EXISTS transcripts_lineage ON transcripts (lineage);
    CREATE TABLE IF NOT EXISTS messages (
        transcript INTEGER, number INTEGER, position INTEGER NOT NULL, fingerprint INTEGER NOT NULL,
        at INTEGER NOT NULL, terms INTEGER NOT NULL,
        PRIMARY KEY (transcript, number), UNIQUE (transcript, fingerprint)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS postings (
        transcript INTEGER, term INTEGER, numbers TEXT NOT NULL, PRIMARY KEY (transcript, term)
    ) WITHOUT ROWID;
    -- Transcripts that an earlier tokenizer read. Only an index of version 1 has any to put here.
    CREATE TABLE IF NOT EXISTS outdated (transcript INTEGER PRIMARY KEY);
    INSERT OR IGNORE INTO outdated SELECT id FROM transcripts WHERE messages > 0;
    PRAGMA user_version = {_VERSION};
    COMMIT;
"""
# The letters whose terms changed in version 2, Greek to Khmer and "ıłŁ": in UTF-8, and as JSON escapes.
_CHANGED_LETTERS = (
    rb"[\xcd-\xe0]|\xe1[\x80-\x9f\xbc-\xbf]|\xc4\xb1|\xc5[\x81\x82]",
    rb"\\u(?:0[3-9a-fA-F]|1[0-7]|0131|014[12])",
)
_LARGEST_LOOK = 32 << 20  # bytes; a larger transcript is read again without a look for those letters


class Transcript(NamedTuple):
    """One file. Those of other projects are listed too, so that their first lines are read only once."""

    id: int | None
    path: bytes  # as the file system has it, which need not be UTF-8
    harness: str
    name: str = ""  # what people call it by
    session: str = ""  # hashed; empty for a file that is not a person's conversation
    lineage: str = ""
    cwd: bytes = b""
    alias: str = ""
    project: str = ""  # empty until a project that opted in claims it
    private: bool = False
    stamp: str = ""  # the size and time of change at which it was last read to its end
    position: int = 0  # bytes read
    lines: int = 0
    seal: int = 0  # tells whether those bytes are still the same
    messages: int = 0
    last_at: int = 0


class Index(NamedTuple):
    db: sqlite3.Connection
    folders: Folders
    project: str

    def transcripts(self, condition: str = "1", *values: object) -> list[Transcript]:
        return [
            Transcript(*row)
            for row in self.db.execute(f"SELECT * FROM transcripts WHERE {condition}", values)
        ]

    def searchable(self) -> list[Transcript]:
        """The project's sessions, latest first. Ask `is_private` before showing anything of one."""
        return self.transcripts("project = ? AND messages > 0 ORDER BY last_at DESC, id DESC", self.project)

    def is_private(self, transcript: Transcript) -> bool:
        """A fork holds a copy of its parent, so what is private in one is private in both."""
        keys = (transcript.session, transcript.lineage)
        family = self.db.execute(
            "SELECT session, private FROM transcripts WHERE session IN (?, ?) OR lineage IN (?, ?)", keys * 2
        ).fetchall()
        sessions = {*keys, *(session for session, _ in family)}
        return any(private for _, private in family) or any(
            state.was_private(self.folders, s) for s in sessions
        )

    def save(self, transcript: Transcript) -> Transcript:
        marks = ", ".join("?" * len(transcript))
        return transcript._replace(
            id=self.db.execute(f"REPLACE INTO transcripts VALUES ({marks})", transcript).lastrowid
        )

    def erase(self, transcript: Transcript) -> None:
        for table, key in (("postings", "transcript"), ("messages", "transcript"), ("transcripts", "id")):
            self.db.execute(f"DELETE FROM {table} WHERE {key} = ?", (transcript.id,))

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield


@contextlib.contextmanager
def opened(folders: Folders, project: str, *, opt_in: bool = False, wait: float = 10) -> Iterator[Index]:
    """The index of a project that has opted in. `wait` is how long another writer may hold it up."""
    path = _path(folders)
    if opt_in:
        make_private_folder(os.path.dirname(path))
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    elif not os.path.exists(path):
        raise NotFoundError(NOT_INDEXED)
    try:
        # The default rollback journal, since a sandbox that cannot write cannot open an idle WAL database.
        with contextlib.closing(sqlite3.connect(path, timeout=wait, isolation_level=None)) as db:
            db.execute("PRAGMA secure_delete = ON")
            version = db.execute("PRAGMA user_version").fetchone()[0]
            if version not in range(_VERSION + 1):
                raise UnavailableError(f"The session index was written by another version. {_REBUILD}")
            if opt_in and not version:
                db.executescript(_SCHEMA)
            if opt_in:
                db.execute("INSERT OR IGNORE INTO projects VALUES (?)", (project,))
            elif not version or not db.execute("SELECT 1 FROM projects WHERE key = ?", (project,)).fetchone():
                raise NotFoundError(NOT_INDEXED)
            with contextlib.suppress(sqlite3.OperationalError):  # locked or read-only: the old terms serve
                if 0 < version < _VERSION:
                    db.executescript(_SCHEMA)
                _rewind_outdated(db, project, math.inf if opt_in else time.monotonic() + wait)
            db.rollback()
            yield Index(db, folders, project)
    except sqlite3.Error as error:
        is_passing = any(
            word in str(error) for word in ("locked", "readonly", "unable to open", "disk is full")
        )
        cure = "Try again when it is free and writable." if is_passing else _REBUILD
        raise UnavailableError(f"The session index {path} cannot be used: {error}. {cure}") from None


def delete(folders: Folders, project: str | None) -> bool:
    """Erase one project's index or, with None, all, and so opt out. False if there was none."""
    if project is not None:
        try:
            with opened(folders, project) as index, index.writing():
                for transcript in index.transcripts("project = ?", project):
                    index.erase(transcript)
                index.db.execute("DELETE FROM projects WHERE key = ?", (project,))
                if index.db.execute("SELECT 1 FROM projects").fetchone():
                    return True
        except NotFoundError:
            return False
    path = _path(folders)
    existed = os.path.exists(path)
    for file in (f"{path}-journal", path):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(file)
    with contextlib.suppress(OSError):
        os.rmdir(os.path.dirname(path))  # without the folder, the prompt hook does not even look
    return existed


def _rewind_outdated(db: sqlite3.Connection, project: str, deadline: float) -> None:
    """Mark as unread the transcripts whose terms may have changed. Each commits by itself."""
    for id, path in db.execute(
        "SELECT id, path FROM outdated JOIN transcripts ON id = transcript "
        "WHERE project = ? ORDER BY last_at DESC",
        (project,),
    ).fetchall():
        db.execute("BEGIN IMMEDIATE")
        with db:
            if db.execute("DELETE FROM outdated WHERE transcript = ?", (id,)).rowcount and _may_differ(path):
                for table in ("postings", "messages"):
                    db.execute(f"DELETE FROM {table} WHERE transcript = ?", (id,))
                db.execute(
                    "UPDATE transcripts SET stamp = '', position = 0, lines = 0, messages = 0 WHERE id = ?",
                    (id,),
                )
        if time.monotonic() > deadline:
            return


def _may_differ(path: bytes) -> bool:
    try:
        if os.path.getsize(path) > _LARGEST_LOOK:
            return True
        with open(path, "rb") as file:
            content = file.read()
    except OSError:
        return True
    plain, escaped = _CHANGED_LETTERS
    return bool(re.search(plain, content.translate(None, bytes(range(128)))) or re.search(escaped, content))


def _path(folders: Folders) -> str:
    return os.path.join(folders.sessions, "index.db")
