"""A SQLite file that a gateway's threads share, with one connection for writing and one for reading."""

import contextlib
import threading
from collections.abc import Iterator, Sequence

from afterword.store import backups
from afterword.store.queues import Queues, deadline_for
from afterword.store.sql import Row
from afterword.store.sqlite import SqliteStore


class _ThisThread(threading.local):
    is_writing = False


class SharedSqliteStore(SqliteStore):
    """The inherited connection is the writers', so a writer that waits on it holds up no read."""

    def __init__(self, path: str) -> None:
        super().__init__(path, clean_backups=backups.clean)
        self._reader = SqliteStore(path)
        self._thread = _ThisThread()
        self._queues = Queues()

    def rows(self, sql: str, values: Row = ()) -> list[Row]:
        return super().rows(sql, values) if self._thread.is_writing else self._reader.rows(sql, values)

    def postings(self, spaces: Sequence[str], groups: Sequence[Sequence[str]], limit: int) -> list[list[int]]:
        find = super().postings if self._thread.is_writing else self._reader.postings
        return find(spaces, groups, limit)

    @contextlib.contextmanager
    def writing(self, *places: str, wait: bool = True) -> Iterator[None]:
        with self._as_writer(wait=wait), super().writing(wait=wait):
            yield

    def scrub(self) -> None:
        with self._as_writer(wait=True):  # VACUUM is outside any transaction, and may wait too
            super().scrub()

    def close(self) -> None:
        super().close()
        self._reader.close()

    def _receipt_rows(self, sql: str, values: Row) -> list[Row]:
        return self._reader._receipt_rows(sql, values)

    @contextlib.contextmanager
    def _as_writer(self, *, wait: bool) -> Iterator[None]:
        if self._thread.is_writing:
            yield
            return
        with self._queues.turn([self.path], deadline_for(wait=wait)):  # SQLite has one lock for all places
            self._thread.is_writing = True
            try:
                yield
            finally:
                self._thread.is_writing = False
