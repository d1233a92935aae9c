"""The session index: hashed terms, and pointers into the transcripts. It holds no text and no word order.

Postings are kept by transcript first. Indexing then only appends, so its time is linear, and one session is
erased by deleting one range. The price is a look-up for each session at search time.
"""

import contextlib
import functools
import math
import os
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

from afterword.base.files import ensure_file, make_private_folder
from afterword.base.folders import Folders
from afterword.clients.history import TOOL
from afterword.errors import InvalidError, NotFoundError, UnavailableError
from afterword.memory.erasures import ErasedLines
from afterword.redaction.redact import safe
from afterword.settings import Settings, learns
from afterword.text.clean import counted, keep_ends
from afterword.text.terms import terms
from afterword.transcripts import catalogue, reader
from afterword.transcripts.reader import Message, Transcript, small_hash
from afterword.workspace.project import Project

NOT_INDEXED = "This project's sessions are not indexed. Run `afterword sessions index` to opt in."
_REBUILD = "Run `afterword sessions delete --all`, then `afterword sessions index`."
_VERSION = 3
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
    -- Transcripts to be read anew, since version 1 had another tokenizer. Until then their old terms serve.
    CREATE TABLE IF NOT EXISTS outdated (transcript INTEGER PRIMARY KEY);
    REPLACE INTO outdated SELECT id FROM transcripts, pragma_user_version WHERE user_version = 1;
    -- Version 2 kept turns that were rewound, so each file is looked at again.
    UPDATE transcripts SET stamp = '' WHERE messages > 0;
    PRAGMA user_version = {_VERSION};
    COMMIT;
"""
_LARGEST_LOOK = 32 << 20  # bytes; how far back a search that is in a hurry looks for rewinds
MAX_MESSAGE = 200_000  # characters; of a longer one, both ends are indexed
_BATCH_POSTINGS = 100_000  # held in memory before they are written
_SEAL_BYTES = 1_024
_TOO_LONG = f"has a message over {MAX_MESSAGE:,} characters"
_RESULTS = {
    _TOO_LONG: "only its ends are searchable",
    reader.INCOMPLETE: "it will be read once it is finished",
}


term_key = functools.lru_cache(maxsize=1 << 15)(small_hash)


class Index(NamedTuple):
    db: sqlite3.Connection
    folders: Folders
    project: str
    erased: ErasedLines

    def transcripts(self, condition: str = "1", *values: object) -> list[Transcript]:
        return [
            Transcript(*row)
            for row in self.db.execute(f"SELECT * FROM transcripts WHERE {condition}", values)
        ]

    def searchable(self) -> list[Transcript]:
        """List the project's sessions, latest first. Ask `is_private` before showing anything of one."""
        return self.transcripts("project = ? AND messages > 0 ORDER BY last_at DESC, id DESC", self.project)

    def is_private(self, transcript: Transcript) -> bool:
        """Tell whether nothing of the session may be shown. It opens no transcript."""

        def with_keys(keys: set[str]) -> list[Transcript]:
            marks = ", ".join("?" * len(keys))
            return self.transcripts(f"session IN ({marks}) OR lineage IN ({marks})", *keys, *keys)

        return catalogue.is_private(self.folders, transcript, with_keys, lambda row: row.private)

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


class Report(NamedTuple):
    counts: Counter[str]  # of messages, and of sessions added, updated, unchanged, private and removed
    problems: list[str]  # with lines, which are read only once
    failures: list[str]  # of whole files, which are tried again each time

    def fail(self, path: str | bytes, error: Exception) -> None:
        self.failures.append(f"{os.fsdecode(path)}: {catalogue.cause_of(error)}")


class Plan(NamedTuple):
    unread: list[Transcript]  # latest first
    size: int  # bytes
    report: Report


@contextlib.contextmanager
def opened(folders: Folders, project: str, *, opt_in: bool = False, wait: float = 10) -> Iterator[Index]:
    """Open the index of a project that has opted in. `wait` is how long another writer may hold it up."""
    path = _path(folders)
    if opt_in:
        make_private_folder(os.path.dirname(path))
        ensure_file(path)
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
            if 0 < version < _VERSION:
                with contextlib.suppress(sqlite3.OperationalError):  # locked or read-only: it serves as it is
                    db.executescript(_SCHEMA)
                db.rollback()
            yield Index(db, folders, project, catalogue.erased_lines(folders))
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


def _path(folders: Folders) -> str:
    return os.path.join(folders.sessions, "index.db")


def catch_up(index: Index, settings: Settings, project: Project, deadline: float = math.inf) -> Report:
    """Read what was said since the last run, if the index can be written now. A search works without it."""
    if learns(settings.mode_in(project.key)):
        with contextlib.suppress(sqlite3.OperationalError):
            return carry_out(index, plan(index, settings, project, deadline), deadline=deadline)
    return Report(Counter(), [], [])


def plan(index: Index, settings: Settings, project: Project, deadline: float = math.inf) -> Plan:
    """Claim the project's new transcripts, erase the gone and the private, and list what is left to read."""
    report = Report(Counter(), [], [])
    belongs = catalogue.owned_by(project, settings)
    unread = []
    with index.writing():
        known = {transcript.path: transcript for transcript in index.transcripts()}
        ours = []
        for client, path, status in catalogue.listed(lambda error: report.fail(error.filename, error)):
            transcript = known.pop(path, None)
            if transcript is None or _was_replaced(transcript, status):
                if time.monotonic() > deadline:
                    continue
                transcript = _discovered(index, client, path, status, transcript, report)
            if transcript.session and (transcript.project == project.key or belongs(transcript)):
                if transcript.project != project.key:
                    transcript = index.save(transcript._replace(project=project.key))
                ours.append((transcript, status))
        for transcript in known.values():
            if not os.path.exists(transcript.path):
                _forget_gone(index, transcript, report)
        # Codex goes on in a new file after a revert, and leaves what was taken back in the old one.
        begun = {
            transcript.session for transcript, _ in ours if not (transcript.position or transcript.private)
        }
        for transcript, status in sorted(ours, key=lambda pair: -pair[1].st_mtime):
            if transcript.stamp and transcript.messages and transcript.session in begun:
                transcript = index.save(transcript._replace(stamp=""))
            if index.is_private(transcript):
                _make_private(index, transcript, report)
            elif transcript.stamp == catalogue.stamp_of(status):
                report.counts["unchanged"] += 1
            else:
                unread.append((transcript, status.st_size - transcript.position))
    return Plan([transcript for transcript, _ in unread], sum(size for _, size in unread), report)


def _was_replaced(transcript: Transcript, status: os.stat_result) -> bool:
    """Tell whether the file has changed in some other way than by growing."""
    if transcript.stamp == catalogue.stamp_of(status) or transcript.private:
        return False
    if not transcript.session or transcript.stamp.startswith(f"{status.st_size}:"):
        return True
    if not transcript.position:
        return False
    try:
        with open(transcript.path, "rb") as file:
            return _seal(file, transcript.position) != transcript.seal
    except OSError:
        return False  # reported when it is read


def _discovered(
    index: Index, client: str, path: bytes, status: os.stat_result, old: Transcript | None, report: Report
) -> Transcript:
    transcript = Transcript(None, path, client, last_at=old.last_at if old else 0)
    if old:
        index.erase(old)
    try:
        found = catalogue.identified(transcript, index.folders)
    except (OSError, InvalidError) as error:
        report.fail(path, error)
        return transcript  # not saved, so it is tried and reported again
    # Those of other projects are saved too, so that their first lines are read only once.
    return index.save(found or transcript._replace(stamp=catalogue.stamp_of(status)))


def _forget_gone(index: Index, transcript: Transcript, report: Report) -> None:
    if transcript.private:
        return  # its row holds no term, and still keeps its forks out
    index.erase(transcript)
    report.counts["removed"] += transcript.project == index.project


def _make_private(index: Index, transcript: Transcript, report: Report) -> None:
    report.counts["private"] += 1
    if not transcript.private:
        index.erase(transcript)
        index.save(transcript._replace(private=True, messages=0, last_at=0, seal=0))


def carry_out(
    index: Index, planned: Plan, advance: Callable[[int], None] = lambda _: None, deadline: float = math.inf
) -> Report:
    """Index what `plan` listed. Each batch is a transaction, so an interrupted run goes on from there."""
    report = planned.report
    for transcript in planned.unread:
        if time.monotonic() > deadline:
            break
        try:
            _read_rest(index, transcript, report, advance, deadline)
        except OSError as error:
            report.fail(transcript.path, error)
    return report


def _read_rest(
    index: Index, planned: Transcript, report: Report, advance: Callable[[int], None], deadline: float
) -> None:
    look_from = max(0, os.path.getsize(planned.path) - _LARGEST_LOOK) if deadline < math.inf else 0
    withdrawn = reader.withdrawn(planned, look_from)
    _start_over_if_stale(index, planned, withdrawn)
    faults: dict[str, list[int]] = defaultdict(list)
    while True:
        with index.writing():
            # As it is now, since another process may have gone on.
            if not (current := index.transcripts("id = ? AND NOT private", planned.id)):
                return
            before = current[0]
            if not (after := _read_batch(index, before, withdrawn, faults, deadline)):
                _make_private(index, before, report)
                return
        report.counts["messages"] += after.messages - before.messages
        advance(after.position - before.position)
        if after.stamp:
            break
        if time.monotonic() > deadline:
            return
    report.counts["updated" if planned.last_at or planned.position else "added"] += 1
    report.problems.extend(_described(planned, fault, lines) for fault, lines in faults.items())


def _start_over_if_stale(index: Index, transcript: Transcript, withdrawn: list[range]) -> None:
    """Have a file read anew if its terms are outdated, or the index holds a turn that was taken back."""
    db, id = index.db, transcript.id
    query = "SELECT 1 FROM messages WHERE transcript = ? AND position >= ? AND position < ?"
    with index.writing():
        is_outdated = db.execute("DELETE FROM outdated WHERE transcript = ?", (id,)).rowcount
        if is_outdated or any(db.execute(query, (id, one.start, one.stop)).fetchall() for one in withdrawn):
            for table in ("postings", "messages"):
                db.execute(f"DELETE FROM {table} WHERE transcript = ?", (id,))
            unread = "stamp = '', position = 0, lines = 0, messages = 0"
            db.execute(f"UPDATE transcripts SET {unread} WHERE id = ?", (id,))


def _read_batch(
    index: Index,
    transcript: Transcript,
    withdrawn: list[range],
    faults: dict[str, list[int]],
    deadline: float,
) -> Transcript | None:
    """Index the next stretch, and give the new row, which has a stamp at the file's end. None if private."""
    position, lines = transcript.position, transcript.lines
    count, last_at = transcript.messages, transcript.last_at
    postings: dict[int, list[int]] = defaultdict(list)
    held = 0
    with open(os.fsdecode(transcript.path), "rb") as file:
        stamp = catalogue.stamp_of(os.fstat(file.fileno()))
        for entry in reader.entries(file, position):
            if entry.fault:
                faults[entry.fault].append(lines + 1)
            for message in reader.messages(transcript.harness, entry.record):
                if message.asks_for_privacy:
                    return None
                if message.speaker == TOOL or any(entry.start in span for span in withdrawn):
                    continue
                if len(message.text) > MAX_MESSAGE:
                    faults[_TOO_LONG].append(lines + 1)
                keys = _keys(message)
                row = (transcript.id, count + 1, entry.start, message.fingerprint, message.at, len(keys))
                if index.db.execute("INSERT OR IGNORE INTO messages VALUES (?, ?, ?, ?, ?, ?)", row).rowcount:
                    count, held, last_at = count + 1, held + len(keys), max(last_at, message.at)
                    for key in keys:
                        postings[key].append(count)
            position, lines = entry.end, lines + (entry.end > entry.start)
            if held > _BATCH_POSTINGS or time.monotonic() > deadline:
                stamp = ""
                break
        seal = _seal(file, position)
    index.db.executemany(
        "INSERT INTO postings VALUES (?, ?, ?) "
        "ON CONFLICT (transcript, term) DO UPDATE SET numbers = numbers || ' ' || excluded.numbers",
        # Sorted, so that not even the rows' places in the file follow the order of the words.
        ((transcript.id, key, " ".join(map(str, postings[key]))) for key in sorted(postings)),
    )
    transcript = transcript._replace(position=position, lines=lines, messages=count, last_at=last_at)
    return index.save(transcript._replace(stamp=stamp, seal=seal))


def _keys(message: Message) -> set[int]:
    # Redacted first: a cut could part a secret from the label that gives it away.
    text = keep_ends(safe(message.text), MAX_MESSAGE).replace("[REDACTED]", " ")
    return set(map(term_key, terms(text)))


def _described(transcript: Transcript, fault: str, lines: list[int]) -> str:
    others = f" (like {counted(len(lines) - 1, 'later line')})" if len(lines) > 1 else ""
    result = _RESULTS.get(fault, "it was skipped")
    return f"{os.fsdecode(transcript.path)}: line {lines[0]} {fault}{others}; {result}"


def _seal(file: BinaryIO, position: int) -> int:
    size = min(position, _SEAL_BYTES)
    ends = []
    for start in (0, position - size):
        file.seek(start)
        ends.append(file.read(size).hex())
    return small_hash(*ends)
