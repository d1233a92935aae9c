"""Connecting to PostgreSQL, bringing its schema up to date, and explaining what goes wrong with it."""

from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolTimeout

from afterword.base.lean import digest
from afterword.errors import AfterwordError, ConflictError, InvalidError, UnavailableError
from afterword.redaction.redact import safe
from afterword.store.migrations import STEPS
from afterword.store.queues import LOCK_SECONDS, locked
from afterword.text.clean import one_line

Connection = psycopg.Connection[Any]

#: The advisory lock on the whole database. Writers that name their places share it, until they commit.
WRITE_LOCK = int.from_bytes(b"afterwrd")
MAX_CONNECTIONS = 10
_CONNECTION_SECONDS = 3.0  # short of a hook's deadline, so that it hears a 503

_DIALECT = {"number": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "ascii": 'TEXT COLLATE "C"'}
#: Unless the URL says otherwise. They make a server that has vanished an error, not a wait without end.
_DEFAULTS = {
    "application_name": "afterword",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    "tcp_user_timeout": 10_000,
}
_SESSION = f"""
    SET default_transaction_isolation = 'read committed'; -- a writer must see what the one before committed
    SET lock_timeout = '{LOCK_SECONDS}s';
    SET idle_in_transaction_session_timeout = '15s'; -- a replica that hangs gives the write lock up
    SET enable_seqscan = off; -- a plan made while a table was small must still do once it is large
    SET jit = off
"""


def open_pool(url: str) -> ConnectionPool[Connection]:
    """The first connection is made here and now, so that a wrong URL is reported with its cause."""
    try:
        options: dict[str, Any] = {**_DEFAULTS, **conninfo_to_dict(url), "client_encoding": "UTF8"}
    except (psycopg.Error, ValueError):  # the message would quote the URL, password and all
        raise InvalidError("That is not a PostgreSQL URL. Write postgresql://USER@HOST/DATABASE.") from None
    try:
        with psycopg.connect(autocommit=True, **options) as connection:
            _configure(connection)
            _migrate(connection)
    except (psycopg.Error, UnicodeError) as error:
        cause = safe(one_line(str(error).partition("\n")[0])).rstrip(".")
        raise UnavailableError(
            f"Cannot open the database: {cause}. Check --database and the server."
        ) from None
    return ConnectionPool(
        kwargs={"autocommit": True, **options},
        configure=_configure,
        min_size=1,
        max_size=MAX_CONNECTIONS,
        timeout=_CONNECTION_SECONDS,
        reconnect_timeout=1,  # not ever longer pauses: each request tries anew, so recovery is prompt
        open=True,
    )


def explained(error: psycopg.Error) -> AfterwordError:
    """PostgreSQL's own message may quote a row, so only its name is passed on."""
    if isinstance(error, psycopg.errors.UniqueViolation):
        return ConflictError("Another memory already says that. Find it with `afterword search`.")
    if isinstance(error, (psycopg.DataError, psycopg.errors.ProgramLimitExceeded)):
        return InvalidError("The database cannot hold one of those values. Shorten or correct it.")
    if isinstance(error, (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected)):
        return locked()
    if isinstance(error, PoolTimeout) or (isinstance(error, psycopg.OperationalError) and not error.sqlstate):
        return UnavailableError("PostgreSQL is out of reach. Check that it is running.", "unreachable")
    return UnavailableError(f"PostgreSQL failed with {type(error).__name__}. Its log says why.")


def lock_of(place: str) -> int:
    """The advisory lock on one place. Replicas of different versions must agree on it."""
    return int(digest("place", place)[:15], 16)


def _configure(connection: Connection) -> None:
    connection.execute(_SESSION)


def _migrate(connection: Connection) -> None:
    """All or nothing, and one replica at a time: those that waited find nothing left to do."""
    if connection.info.parameter_status("server_encoding") not in ("UTF8", "SQL_ASCII"):
        raise UnavailableError("The database cannot hold all of Unicode. Create one with ENCODING 'UTF8'.")
    if _version(connection) == len(STEPS):
        return
    with connection.transaction():
        connection.execute("SET LOCAL lock_timeout = 0")
        connection.execute("SELECT pg_advisory_xact_lock(%s)", (WRITE_LOCK,))
        connection.execute(
            "CREATE TABLE IF NOT EXISTS afterword_migrations (version INTEGER PRIMARY KEY, name TEXT)"
        )
        done = _version(connection)
        for version, step in enumerate(STEPS[done:], done + 1):
            for statement in (*step.shared, *step.postgres):
                connection.execute(statement.format(**_DIALECT))
            connection.execute("INSERT INTO afterword_migrations VALUES (%s, %s)", (version, step.name))


def _version(connection: Connection) -> int:
    if connection.execute("SELECT to_regclass('afterword_migrations') IS NULL").fetchall()[0][0]:
        return 0
    version: int = connection.execute("SELECT count(*) FROM afterword_migrations").fetchall()[0][0]
    if version > len(STEPS):
        raise UnavailableError(
            "The database was written by a newer Afterword. Upgrade this one.", "store too new"
        )
    return version
