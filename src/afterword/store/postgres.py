"""The store in PostgreSQL, which any number of gateways can share.

The index is a table of bitmaps: for each term, one bit for each row that holds it, in blocks. Unlike a GIN
index it gives the newest rows first, and a term in 100,000 rows takes a hundred reads.
"""

import contextlib
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence

import psycopg
from psycopg_pool import PoolTimeout

from afterword.base.lean import digest
from afterword.errors import AfterwordError, ConflictError, InvalidError, UnavailableError
from afterword.memory.store import Change
from afterword.store import reindex
from afterword.store.migrations import BLOCK_BITS
from afterword.store.postgres_connection import WRITE_LOCK, Connection, FrozenError, open_pool
from afterword.store.queues import LOCK_SECONDS, Queues, deadline_for, left_until, locked
from afterword.store.sql import Posting, Row, SqlStore

Bitmap = dict[int, int]  # the bits of each block

_ORDER_LOCK = int.from_bytes(b"aftrordr")  # see `add_changes`
#: For each transaction, not the session: a pooler may give the next one another backend.
#: The second limit makes a replica that hangs give the write lock up.
_PREPARE = f"""SELECT current_setting('transaction_read_only')::boolean,
    set_config('lock_timeout', '{LOCK_SECONDS}s', true),
    set_config('idle_in_transaction_session_timeout', '15s', true)"""

_WRITERS = 6  # of the pool's connections; the rest are always the readers'
_WAITERS = 3  # of those, how many may wait for a lock; the rest are for places that are free
_MAX_PLACES = 50  # PostgreSQL has room for 64 locks a connection, so a wider import locks the whole database
_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 1.0

_GIVEN = f"""(SELECT key, block, bits::bit({BLOCK_BITS})
    FROM unnest(?::text[], ?::bigint[], ?::text[]) AS sent (key, block, bits)) AS given"""


class _ThisThread(threading.local):
    transaction: Connection | None = None


class PostgresStore(SqlStore):
    _ROW_LOCK = "FOR UPDATE"
    LIKE_IN_ANY_CASE = "ILIKE"
    SIZE_IN_BYTES = "octet_length({})"

    def __init__(self, url: str) -> None:
        self._pool = open_pool(url)
        self._thread = _ThisThread()
        self._queues = Queues()
        self._writers = threading.Semaphore(_WRITERS)
        self._waiters = threading.Semaphore(_WAITERS)
        with contextlib.suppress(AfterwordError):  # a store that is locked or read-only keeps its old terms
            if self.rows("SELECT 1 FROM reindexing"):
                reindex.carry_on(self, None)

    def rows(self, sql: str, values: Row = ()) -> list[Row]:
        with _explaining():
            if self._thread.transaction:
                return _execute(self._thread.transaction, sql, values)
            with self._borrowed(sql, values) as (_, found):
                return found

    def many(self, sql: str, values: Sequence[Row]) -> None:
        assert self._thread.transaction
        with _explaining(), self._thread.transaction.cursor() as cursor:
            cursor.executemany(sql.replace("?", "%s"), values)

    @contextlib.contextmanager
    def writing(self, *places: str, wait: bool = True) -> Iterator[None]:
        if self._thread.transaction:
            yield
            return
        named = sorted(set(places)) if len(set(places)) <= _MAX_PLACES else []
        deadline = deadline_for(wait=wait)
        with self._queues.turn(named or [""], deadline), self._locked(named, deadline):
            yield
            self.rows("SELECT 1")  # after a failure that was caught, COMMIT would roll back in silence

    def add_changes(self, changes: Sequence[Change], keep: int) -> None:
        """Number the changes that one session hears of in the order of their commits.

        A session that has seen change 11 never looks back for a change 10 that commits later. One project's
        writers take turns already, so only a change to a global note has to exclude the others.
        """
        mode = "_shared" if all(change.project for change in changes) else ""
        self.rows("SELECT set_config('lock_timeout', ?, true)", (f"{LOCK_SECONDS}s",))
        self.rows(f"SELECT 1 FROM pg_advisory_xact_lock{mode}(?)", (_ORDER_LOCK,))
        super().add_changes(changes, keep)

    def postings(self, spaces: Sequence[str], groups: Sequence[Sequence[str]], limit: int) -> list[list[int]]:
        # No block is empty, so a term on its own needs at most `limit` of them; in company it needs them all.
        combined = {term for group in groups if len(group) > 1 for term in group}
        terms = {term for group in groups for term in group}
        wanted = {space + term: None if term in combined else limit for space in spaces for term in terms}
        bitmaps: dict[str, Bitmap] = defaultdict(dict)
        for key, block, bits in self.rows(
            """SELECT wanted.key, block, substr(bit_send(bits), 5)
                FROM unnest(?::text[], ?::bigint[]) AS wanted (key, most), LATERAL (
                    SELECT block, bits FROM postings WHERE key = wanted.key ORDER BY block DESC LIMIT most
                ) AS newest""",
            (list(wanted), list(wanted.values())),
        ):
            bitmaps[key][block] = int.from_bytes(bits)
        return [
            _newest([_common([bitmaps[space + term] for term in group]) for space in spaces], limit)
            if group
            else []
            for group in groups
        ]

    def scrub(self) -> None:
        # ANALYZE too: the planner's statistics hold samples of the text.
        self.rows("VACUUM (ANALYZE, SKIP_LOCKED, INDEX_CLEANUP ON) memories, changes, postings, term_counts")

    def warnings(self) -> list[str]:
        if self.rows("SELECT current_setting('transaction_read_only')::boolean")[0][0]:
            return ["The gateway's database is read-only, so nothing can be saved. Point it at the primary."]
        return []

    def close(self) -> None:
        self._pool.close()

    def _add_postings(self, postings: Sequence[Posting]) -> None:
        self.rows(
            f"""INSERT INTO postings (key, block, bits) SELECT * FROM {_GIVEN}
                ON CONFLICT (key, block) DO UPDATE SET bits = postings.bits | excluded.bits""",
            _columns(postings),
        )

    def _remove_postings(self, postings: Sequence[Posting]) -> None:
        same, columns = "postings.key = given.key AND postings.block = given.block", _columns(postings)
        only_these = "postings.bits | given.bits = given.bits"
        self.rows(f"DELETE FROM postings USING {_GIVEN} WHERE {same} AND {only_these}", columns)
        self.rows(
            f"UPDATE postings SET bits = postings.bits & ~ given.bits FROM {_GIVEN} WHERE {same}", columns
        )

    @contextlib.contextmanager
    def _locked(self, places: Sequence[str], deadline: float) -> Iterator[None]:
        """A transaction that holds its locks.

        Only a few writers wait inside PostgreSQL, since that takes a connection. The others try now and then.
        """
        pause = 0.0
        while True:
            with contextlib.ExitStack() as waiting:
                if may_wait := self._waiters.acquire(timeout=min(pause, left_until(deadline))):
                    waiting.callback(self._waiters.release)
                with self._transaction(deadline):
                    if self._take_locks(places, left_until(deadline) if may_wait else 0):
                        waiting.close()
                        yield
                        return
            if not left_until(deadline):
                raise locked()
            pause = min(2 * pause or _FIRST_PAUSE, _LONGEST_PAUSE)

    def _take_locks(self, places: Sequence[str], seconds: float) -> bool:
        locks = [("_shared" if places else "", WRITE_LOCK), *(("", lock_of(place)) for place in places)]
        for mode, key in locks:
            if self.rows(f"SELECT pg_try_advisory_xact_lock{mode}(?)", (key,))[0][0]:
                continue
            if not seconds:
                return False
            self.rows("SELECT set_config('lock_timeout', ?, true)", (f"{int(1000 * seconds) + 1}ms",))
            self.rows(f"SELECT 1 FROM pg_advisory_xact_lock{mode}(?)", (key,))
        return True

    @contextlib.contextmanager
    def _transaction(self, deadline: float) -> Iterator[None]:
        if not self._writers.acquire(timeout=left_until(deadline)):
            raise locked()
        try:
            for may_retry in (left_until(deadline) > 0, False):
                # Whatever the database's default, a writer must see what the one before committed.
                with _explaining(), self._borrowed("BEGIN ISOLATION LEVEL READ COMMITTED") as (connection, _):
                    self._thread.transaction = connection
                    is_read_only = self.rows(_PREPARE)[0][0]
                    if not (is_read_only and may_retry):
                        yield
                        return
                    self._pool.drain()  # after a failover, only new connections reach the primary
        finally:
            self._thread.transaction = None
            self._writers.release()

    @contextlib.contextmanager
    def _borrowed(self, sql: str, values: Row = ()) -> Iterator[tuple[Connection, list[Row]]]:
        """A connection that has run its first statement, and that statement's rows. It commits on return.

        After a restart of the server the pool's connections are all dead, which only using one reveals.
        """
        for may_retry in (True, False):
            with self._pool.connection() as connection:
                try:
                    found = _execute(connection, sql, values)
                except psycopg.OperationalError as error:
                    if isinstance(error, FrozenError) or not (may_retry and connection.broken):
                        raise
                else:
                    yield connection, found
                    return
            self._pool.check()


def explained(error: psycopg.Error) -> AfterwordError:
    """PostgreSQL's own message may quote a row, so only its name is passed on."""
    if isinstance(error, psycopg.errors.UniqueViolation):
        return ConflictError("Another memory has just been given that id. Try again.")
    if isinstance(error, (psycopg.DataError, psycopg.errors.ProgramLimitExceeded)):
        return InvalidError("The database cannot hold one of those values. Shorten or correct it.")
    if isinstance(error, (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected)):
        return locked()
    if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
        return UnavailableError("PostgreSQL is read-only for now, as in a failover. Try again shortly.")
    if isinstance(error, PoolTimeout) or (isinstance(error, psycopg.OperationalError) and not error.sqlstate):
        return UnavailableError("PostgreSQL is out of reach. Check that it is running.", "unreachable")
    return UnavailableError(f"PostgreSQL failed with {type(error).__name__}. Its log says why.")


def lock_of(place: str) -> int:
    """The advisory lock on one place. Replicas of different versions must agree on it."""
    return int(digest("place", place)[:15], 16)


@contextlib.contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        raise explained(error) from None


def _execute(connection: Connection, sql: str, values: Row) -> list[Row]:
    cursor = connection.execute(sql.replace("?", "%s"), values, binary=True)
    return cursor.fetchall() if cursor.rownumber is not None else []


def _columns(postings: Sequence[Posting]) -> Row:
    """The values for `_GIVEN`."""
    blocks: dict[tuple[str, int], int] = defaultdict(int)
    for posting in postings:
        block, place = divmod(posting.number, BLOCK_BITS)
        for term in posting.terms:
            blocks[posting.space + term, block] |= 1 << place
    in_hex = [f"x{bits:0{BLOCK_BITS // 4}x}" for bits in blocks.values()]
    return [key for key, _ in blocks], [block for _, block in blocks], in_hex


def _common(bitmaps: Sequence[Bitmap]) -> Bitmap:
    common, *others = sorted(bitmaps, key=len)
    for other in others:
        common = {block: both for block, bits in common.items() if (both := bits & other.get(block, 0))}
    return common


def _newest(bitmaps: Sequence[Bitmap], limit: int) -> list[int]:
    """The highest numbers in any of the bitmaps, highest first."""
    either: Bitmap = defaultdict(int)
    for bitmap in bitmaps:
        for block, bits in bitmap.items():
            either[block] |= bits
    numbers: list[int] = []
    for block, bits in sorted(either.items(), reverse=True):
        while bits and len(numbers) < limit:
            place = bits.bit_length() - 1
            numbers.append(block * BLOCK_BITS + place)
            bits ^= 1 << place
    return numbers
