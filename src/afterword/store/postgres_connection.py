"""Open PostgreSQL: a pool of connections that notice a frozen server, to a schema that is up to date."""

import re
import time
from collections.abc import Iterable
from typing import Any, TypeVar, cast

import psycopg
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool

from afterword.errors import InvalidError, UnavailableError
from afterword.redaction.redact import safe
from afterword.store.migrations import STEPS
from afterword.text.clean import one_line

T = TypeVar("T")

#: The advisory lock on the whole database. Writers that name their places share it, until they commit.
WRITE_LOCK = int.from_bytes(b"afterwrd")
MAX_CONNECTIONS = 10
_CONNECTION_SECONDS = 3.0  # short of a hook's deadline, so that it hears a 503
_SILENCE_SECONDS = 2  # after which the server is asked whether it lives, and has as long again to say so

_DIALECT = {"number": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "ascii": 'TEXT COLLATE "C"'}
#: Unless the URL says otherwise. They make a server that has vanished an error, not a wait without end.
_DEFAULTS = {
    "application_name": "afterword",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    "tcp_user_timeout": 10_000,
}
_VERSIONS = "CREATE TABLE IF NOT EXISTS afterword_migrations (version INTEGER PRIMARY KEY, name TEXT)"


class FrozenError(psycopg.OperationalError):
    """The server keeps its connections open, and answers none."""


class Connection(psycopg.Connection[Any]):
    """One that gives up on a frozen server, which neither TCP nor the server's own timeouts would notice.

    A slow statement, such as a VACUUM, may take any time while the server answers another connection.
    """

    options: dict[str, Any] | None = None  # for that other connection, which itself has none

    def wait(self, gen: PQGen[T], *args: Any, **named: Any) -> T:
        return super().wait(self._watched(gen), *args, **named)

    def _watched(self, exchange: PQGen[T]) -> PQGen[T]:
        """Pass on the steps of one exchange. psycopg takes ten a second even if the socket is not ready."""
        heard_at = time.monotonic()
        try:
            wanted = next(exchange)
            while True:
                if ready := (yield wanted):
                    heard_at = time.monotonic()
                elif time.monotonic() - heard_at > _SILENCE_SECONDS:
                    if not self._server_lives():
                        self.pgconn.finish()
                        raise FrozenError("it does not answer")
                    heard_at = time.monotonic()
                wanted = exchange.send(ready)
        except StopIteration as end:
            return cast(T, end.value)

    def _server_lives(self) -> bool:
        if self.options is None:
            return False
        try:
            options: dict[str, Any] = self.options | {"connect_timeout": _SILENCE_SECONDS}
            with Connection.connect(autocommit=True, **options) as other:
                other.execute("SELECT 1")  # a pooler in front accepts connections for a frozen server
        except psycopg.Error as error:  # a refusal, such as "too many connections", is a sign of life
            return not isinstance(error, (psycopg.errors.ConnectionTimeout, FrozenError))
        return True


def open_pool(url: str) -> ConnectionPool[Connection]:
    """The first connection is made here and now, so that a wrong URL is reported with its cause."""
    try:
        options: dict[str, Any] = {**_DEFAULTS, **conninfo_to_dict(url), "client_encoding": "UTF8"}
    except (psycopg.Error, ValueError):  # the message would quote the URL, password and all
        raise InvalidError("That is not a PostgreSQL URL. Write postgresql://USER@HOST/DATABASE.") from None
    if "," in options.get("host", ""):
        options.setdefault("target_session_attrs", "read-write")  # else the first host, though a standby

    def configure(connection: Connection) -> None:
        connection.options = options
        connection.prepare_threshold = None  # a pooler's next backend would not know the statement

    try:
        with Connection.connect(autocommit=True, **options) as connection:
            configure(connection)
            _migrate(connection)
    except (psycopg.Error, UnicodeError) as error:
        cause = safe(one_line(str(error).partition("\n")[0])).rstrip(".")
        raise UnavailableError(
            f"Cannot open the database: {cause}. Check --database and the server."
        ) from None
    return ConnectionPool(
        kwargs={"autocommit": True, **options},
        connection_class=Connection,
        configure=configure,
        min_size=1,
        max_size=MAX_CONNECTIONS,
        timeout=_CONNECTION_SECONDS,
        reconnect_timeout=1,  # not ever longer pauses: each request tries anew, so recovery is prompt
        open=True,
    )


def _migrate(connection: Connection) -> None:
    """All or nothing, and one replica at a time: those that waited find nothing left to do."""
    if connection.info.parameter_status("server_encoding") not in ("UTF8", "SQL_ASCII"):
        raise UnavailableError("The database cannot hold all of Unicode. Create one with ENCODING 'UTF8'.")
    with connection.transaction():
        connection.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = 0")
        if _version(connection) < len(STEPS):
            connection.execute("SELECT pg_advisory_xact_lock(%s)", (WRITE_LOCK,))
            connection.execute(_VERSIONS)
        done = _version(connection)
        for version, step in enumerate(STEPS[done:], done + 1):
            for statement in (*step.shared, *step.postgres):
                connection.execute(statement.format(**_DIALECT))
            connection.execute("INSERT INTO afterword_migrations VALUES (%s, %s)", (version, step.name))
        schema = (statement for step in STEPS for statement in (*step.shared, *step.postgres))
        connection.execute(revoking((_VERSIONS, *schema)))


def revoking(schema: Iterable[str]) -> str:
    """Write a statement that takes back what default privileges gave on the tables that these create.

    Some hosts give every new table to an anonymous role. What an operator granted to other roles stays.
    """
    names = re.findall(r"CREATE TABLE (?:IF NOT EXISTS )?(\w+)", " ".join(schema))
    tables = ", ".join(f"to_regclass('{name}')" for name in names)
    return f"""DO $$ DECLARE given record; BEGIN
        FOR given IN
            SELECT DISTINCT oid::regclass AS name, grantee FROM pg_class, aclexplode(relacl)
            WHERE (oid IN ({tables}) OR relkind = 'S' AND oid IN (
                    SELECT objid FROM pg_depend WHERE refobjid IN ({tables})))
                AND grantee IN (SELECT 0 UNION SELECT (aclexplode(defaclacl)).grantee FROM pg_default_acl)
                AND grantee <> relowner AND pg_has_role(relowner, 'USAGE')
                AND NOT current_setting('transaction_read_only')::boolean
        LOOP
            PERFORM pg_advisory_xact_lock({WRITE_LOCK});
            EXECUTE concat('REVOKE ALL ON ', given.name, ' FROM ',
                CASE given.grantee WHEN 0 THEN 'PUBLIC' ELSE given.grantee::regrole::text END, ' CASCADE');
        END LOOP;
    END $$"""


def _version(connection: Connection) -> int:
    if connection.execute("SELECT to_regclass('afterword_migrations') IS NULL").fetchall()[0][0]:
        return 0
    version: int = connection.execute("SELECT count(*) FROM afterword_migrations").fetchall()[0][0]
    if version > len(STEPS):
        raise UnavailableError(
            "The database was written by a newer Afterword. Upgrade this one.", "store too new"
        )
    return version
