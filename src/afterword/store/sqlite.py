"""The store in one SQLite file, with FTS5 as its index."""

import os
import time
from _thread import RLock  # threading's own, without the cost of importing threading
from collections.abc import Callable, Iterator, Sequence

from afterword.base.lean import contextmanager, suppress
from afterword.errors import AfterwordError
from afterword.store import sqlite_file
from afterword.store.migrations import NEEDS, RECEIPTS
from afterword.store.sql import Posting, Row, SqlStore, marks
from afterword.store.sqlite_file import explaining, sqlite3

_PATIENCE = 10.0  # seconds that a command waits for a lock
_RECEIPT_PATIENCE = 0.1
_REINDEX_SECONDS = 0.25  # of a hook's time


class SqliteStore(SqlStore):
    """Opens on first use. Threads share one connection and take turns.

    Whoever may purge passes `backups.clean` as `clean_backups`, which gets the path and the erased rows.
    """

    def __init__(
        self,
        path: str,
        deadline: float | None = None,
        clean_backups: Callable[[str, Sequence[Row]], None] | None = None,
        *,
        for_person: bool = False,
    ) -> None:
        self.path, self.for_person = path, for_person
        self._deadline = deadline
        self._clean_backups = clean_backups
        self._turn = RLock()
        self._connection: sqlite3.Connection | None = None
        self._receipts: sqlite3.Connection | None = None
        self._is_checked = False
        self._erased: set[Row] = set()  # since the last scrub

    def rows(self, sql: str, values: Row = ()) -> list[Row]:
        with self._turn, explaining(self.path):
            return self._connect().execute(sql, values).fetchall()

    def many(self, sql: str, values: Sequence[Row]) -> None:
        with self._turn, explaining(self.path):
            self._connect().executemany(sql, values)

    @contextmanager
    def writing(self, *places: str, wait: bool = True) -> Iterator[None]:
        with self._turn, explaining(self.path):
            connection = self._connect()
            if connection.in_transaction:
                yield
                return
            # Spilling the cache would lock readers out for the rest of the transaction, not just its commit.
            connection.execute("PRAGMA cache_spill = OFF")
            connection.execute("PRAGMA cache_size = -16000")  # KiB at most: an import revisits whole indexes
            connection.execute("PRAGMA secure_delete = ON")
            self._wait_for_locks(connection, wait)
            try:
                connection.execute("BEGIN IMMEDIATE")
                yield
                self._wait_for_locks(connection, wait)
                connection.execute("COMMIT")
            finally:
                connection.rollback()
                self._wait_for_locks(connection, True)

    def postings(self, spaces: Sequence[str], groups: Sequence[Sequence[str]], limit: int) -> list[list[int]]:
        with self._turn, explaining(self.path):
            connection = self._connect()
            if connection.in_transaction:
                return _search(connection, spaces, groups, limit)
            connection.execute("BEGIN")  # one lock and one state of the index for all groups
            try:
                return _search(connection, spaces, groups, limit)
            finally:
                connection.rollback()

    def erase(self, ids: Sequence[str]) -> list[int]:
        with self.writing():
            self._erased.update(self._among("SELECT id, fact, project FROM memories WHERE id", ids))
            return super().erase(ids)

    def scrub(self) -> None:
        from afterword.store import erased

        with self._turn:
            try:
                erased.write_down(self, self.path)
                with self.writing():
                    self.rows("INSERT INTO postings (postings) VALUES ('optimize')")  # drops deleted terms
                self.rows("VACUUM")
            finally:
                if self._clean_backups:
                    self._clean_backups(self.path, list(self._erased))
                self._erased.clear()

    def warnings(self) -> list[str]:
        # The check reads the whole file, and a gateway is asked for its status on every page.
        if not self._is_checked and self.rows("PRAGMA quick_check(1)") != [("ok",)]:
            from afterword.store.health import whole_copy

            with whole_copy(self.path):  # SQLite 3.44 fails any read-only file: its FTS5 check writes
                pass
        self._is_checked = True
        self.rows("SELECT 1 FROM postings WHERE postings MATCH 'none'")  # fails without FTS5
        found = []
        if sqlite_file.is_on_network(self.path):
            found.append(
                f"{self.path} is on a network file system, where locks are slow and may fail. "
                "Set AFTERWORD_HOME to a local folder, or use a gateway."
            )
        if not (os.access(self.path, os.W_OK) and os.access(os.path.dirname(self.path), os.W_OK)):
            found.append(f"{self.path} is read-only here, so nothing can be saved. Check its permissions.")
        return found

    def close(self) -> None:
        with self._turn:
            for connection in filter(None, (self._connection, self._receipts)):
                connection.close()
            self._connection = self._receipts = None

    def _add_postings(self, postings: Sequence[Posting]) -> None:
        self.many("INSERT INTO postings (rowid, terms) VALUES (?, ?)", [_document(p) for p in postings])

    def _remove_postings(self, postings: Sequence[Posting]) -> None:
        delete = "INSERT INTO postings (postings, rowid, terms) VALUES ('delete', ?, ?)"
        self.many(delete, [_document(posting) for posting in postings])

    def _receipt_rows(self, sql: str, values: Row) -> list[Row]:
        """Receipts and needs have a disposable file, so a prompt never waits for a writer or a disk."""
        path = os.path.splitext(self.path)[0] + "-receipts.db"
        with self._turn:
            try:
                if self._receipts is None:
                    self._receipts = sqlite_file.connect(path, _RECEIPT_PATIENCE)
                    self._receipts.execute("PRAGMA synchronous = OFF")
                    self._receipts.execute("PRAGMA journal_mode = MEMORY")
                    for statement in (*RECEIPTS, NEEDS):
                        self._receipts.execute(statement.format(**sqlite_file.DIALECT))
                return self._receipts.execute(sql, values).fetchall()
            except sqlite3.Error as error:
                if self._receipts:
                    self._receipts.close()
                self._receipts = None
                if sqlite_file.explained(error, path).kind == "store damaged":
                    with suppress(OSError):
                        os.unlink(path)
                return []

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            self._connection = connection = sqlite_file.connect(self.path, self._patience())
            try:
                was_behind = sqlite_file.migrate(connection, self.path, sqlite_file.mark_of(self.path))
                self._catch_up_on_erasures()
                if was_behind:
                    self._list_earlier_erasures()
            except BaseException:
                self.close()
                raise
            self._reindex()
        return self._connection

    def _catch_up_on_erasures(self) -> None:
        """Erase again what an older copy of the file has brought back. Until then, none of it is read."""
        try:
            size = os.path.getsize(sqlite_file.erasures_of(self.path))
        except OSError:
            return
        if self.rows("PRAGMA application_id") != [(size,)]:
            from afterword.store import erased

            was_for_person, self.for_person = self.for_person, True  # whoever opens it erases all
            try:
                if erased.erase_again(self, self.path):
                    self.scrub()
            finally:
                self.for_person = was_for_person

    def _list_earlier_erasures(self) -> None:
        """Add to the list what a release without one has purged."""
        with suppress(AfterwordError):  # then the next purge does
            if self.rows("SELECT 1 FROM erasures LIMIT 1"):
                from afterword.store import erased

                erased.write_down(self, self.path)

    def _reindex(self) -> None:
        with suppress(AfterwordError):  # a store that is locked or read-only keeps its old terms
            if self.rows("SELECT 1 FROM reindexing"):
                from afterword.store.reindex import carry_on

                carry_on(
                    self, None if self._deadline is None else min(_REINDEX_SECONDS, self._patience() / 4)
                )

    def _patience(self) -> float:
        if self._deadline is None:
            return _PATIENCE
        return max(0.0, 0.8 * (self._deadline - time.monotonic()))  # leave time to report the failure

    def _wait_for_locks(self, connection: sqlite3.Connection, wait: bool) -> None:
        connection.execute(f"PRAGMA busy_timeout = {int(1000 * self._patience()) if wait else 0}")


def _document(posting: Posting) -> tuple[int, str]:
    """Each token starts with its space, so a search never reads another project's part of the index."""
    return posting.number, " ".join(posting.space + term for term in dict.fromkeys(posting.terms))


def _search(
    connection: sqlite3.Connection, spaces: Sequence[str], groups: Sequence[Sequence[str]], limit: int
) -> list[list[int]]:
    """Find each group's newest rows, without asking the index for what cannot be there.

    Once every row with "cat" and every row with "dog" is known, and they share none, no row has both.
    """
    used = connection.execute(f"SELECT space FROM spaces WHERE space IN ({marks(spaces)})", spaces)
    spaces = [space for (space,) in used]
    select = "SELECT rowid FROM postings WHERE postings MATCH ? ORDER BY rowid DESC LIMIT ?"
    found: dict[frozenset[str], list[int]] = {}
    for group in sorted(map(frozenset, groups), key=len):
        complete = [rows for part, rows in found.items() if part <= group and len(rows) < limit]
        is_ruled_out = complete and not set(complete[0]).intersection(*complete[1:])
        if spaces and group and not is_ruled_out:
            found[group] = [row[0] for row in connection.execute(select, (_query(spaces, group), limit))]
    return [found.get(frozenset(group), []) for group in groups]


def _query(spaces: Sequence[str], terms: frozenset[str]) -> str:
    quoted = [term.replace('"', '""') for term in sorted(terms)]
    return " OR ".join("(" + " AND ".join(f'"{space}{term}"' for term in quoted) + ")" for space in spaces)
