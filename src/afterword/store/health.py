"""Whether a SQLite store is whole. It is judged on a copy in memory, so a read-only one is judged alike."""

import contextlib
import os
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from urllib.parse import quote

from afterword.errors import UnavailableError
from afterword.store import sqlite_file
from afterword.store.rows import READ_COLUMNS, to_memory

EMPTY = "it is empty"
UNOPENABLE = "its header or schema cannot be read, or it was cut short"
PAGES = "some of its pages cannot be read"
ROWS = "some of its memories are garbled"
INDEX = "its search index does not match its memories, so recall misses some"

#: What SQLite raises over a damaged file. Its message may quote bytes that are no text.
FAILURES = (sqlite3.Error, UnicodeError)
_PATIENCE = 10.0
_SOUGHT = 200  # terms


def open_existing(path: str) -> sqlite3.Connection:
    """Never creates the file. SQLite undoes what a crash left half written, unless the file is read-only."""
    sqlite_file.check_version()
    address = f"file:{quote(os.fsencode(path), safe='')}?mode=rw"  # SQLite refuses `file://server/share`
    return sqlite3.connect(address, timeout=_PATIENCE, isolation_level=None, uri=True)


def in_memory() -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:", isolation_level=None)
    connection.execute("PRAGMA temp_store = MEMORY")
    return connection


@contextlib.contextmanager
def whole_copy(path: str) -> Iterator[sqlite3.Connection]:
    """The store at one moment, in today's schema. Raises, with the kind of damage, unless it is whole."""
    with contextlib.closing(in_memory()) as copy:
        cause = UNOPENABLE
        try:
            with contextlib.closing(open_existing(path)) as source:
                source.execute("BEGIN")  # `backup` would wait for a lock for ever
                has_tables = source.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall()
                source.backup(copy)
            cause = PAGES
            cause = _damage(copy, path) if has_tables else EMPTY
        except FAILURES as error:
            if cause == UNOPENABLE and not is_damage(error):
                raise sqlite_file.explained(error, path) from None
        if cause:
            raise sqlite_file.damaged(path, cause)
        yield copy


def is_damage(error: Exception) -> bool:
    """As opposed to a lock, a permission or a full disk. A garbled schema gives SQLite's general error."""
    name = getattr(error, "sqlite_errorname", "SQLITE_ERROR")
    return name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_ERROR"))


def _damage(copy: sqlite3.Connection, path: str) -> str:
    # From SQLite 3.44 this covers the search index too, which is told apart below.
    if any("FTS5" not in line and line != "ok" for (line,) in copy.execute("PRAGMA integrity_check")):
        return PAGES
    sqlite_file.migrate(copy, path)
    try:
        for row in copy.execute(f"SELECT {READ_COLUMNS} FROM memories"):
            if "\0" in to_memory(row).text:
                return ROWS
    except (UnavailableError, TypeError, *FAILURES):
        return ROWS
    try:
        return "" if _is_indexed(copy) else INDEX
    except (AttributeError, TypeError, MemoryError, *FAILURES) as error:
        if "no such module" in str(error):
            raise sqlite_file.explained(error, path) from None
        return INDEX


def _is_indexed(copy: sqlite3.Connection) -> bool:
    """FTS5 keeps no text here, so its own check passes an emptied index, and in 3.30 fails a sound one."""
    texts = defaultdict(list)
    for space, text in copy.execute("SELECT space, terms FROM memories WHERE status = 'active'"):
        texts[space].append(text)
    sizes = {space: len(of_space) for space, of_space in texts.items()}
    terms = {
        (space, term): count
        for space, of_space in texts.items()
        for term, count in Counter(chain.from_iterable(set(text.split()) for text in of_space)).items()
    }
    expected = {space + term: count for (space, term), count in terms.items()}
    sample = sorted(expected)[:: len(expected) // _SOUGHT + 1]  # a search finds its page by another table
    seek = "SELECT count(*) FROM postings WHERE postings MATCH ?"
    copy.execute("CREATE VIRTUAL TABLE temp.vocabulary USING fts5vocab (main, postings, row)")
    counted = copy.execute("SELECT space, term, memories FROM term_counts")
    return (
        dict(copy.execute("SELECT term, doc FROM temp.vocabulary")) == expected
        and all(copy.execute(seek, (f'"{term}"',)).fetchone()[0] == expected[term] for term in sample)
        and {(space, term): count for space, term, count in counted} == terms
        and dict(copy.execute("SELECT space, memories FROM spaces WHERE memories <> 0")) == sizes
    )
