"""What an operator or an admin types: the database, and a new token's projects and expiry."""

from __future__ import annotations

import calendar
import contextlib
import os
import re
import time
from collections.abc import Collection
from typing import TYPE_CHECKING

from afterword.base.folders import Folders
from afterword.errors import InvalidError
from afterword.store.shared_sqlite import SharedSqliteStore
from afterword.workspace.project import label_of, normalise_remote

if TYPE_CHECKING:
    from afterword.store.postgres import PostgresStore

    Database = SharedSqliteStore | PostgresStore

_SQLITE = "sqlite:///"


_SECONDS = {"h": 3_600, "d": 86_400}
#: Keys that are not remotes. That of a project with no remote would be read as `user@host`.
_HASHED_KEY = re.compile(r"[^/@]+@[0-9a-f]{12}|project-[0-9a-f]{24}")


def open_database(database: str, folders: Folders) -> Database:
    """Open what `--database` names. An empty one is the default file."""
    if is_postgres(database):
        from afterword.store.postgres import PostgresStore

        return PostgresStore(database)
    return SharedSqliteStore(_sqlite_path(database, folders))


def is_postgres(database: str) -> bool:
    return database.startswith(("postgresql://", "postgres://"))


def _sqlite_path(database: str, folders: Folders) -> str:
    if "://" in database and not database.startswith(_SQLITE):
        raise InvalidError("--database must be a postgresql:// URL, or the path of a SQLite file.")
    path = database.removeprefix(_SQLITE) or os.path.join(folders.data, "gateway.db")
    return os.path.abspath(os.path.expanduser(path))


def project_key(written: str, known: Collection[str]) -> str:
    """Read a key, any spelling of a remote, or the end of a known key, such as `shop` or `team/shop`."""
    written = written.strip()
    if written in known or _HASHED_KEY.fullmatch(written):
        return written
    key = normalise_remote(written)
    if ":" in written or key in known or _HASHED_KEY.fullmatch(key):
        return key
    short = key.removesuffix(".git")
    found = sorted(one for one in known if one.endswith("/" + short) or label_of(one).lower() == short)
    if len(found) > 1:
        raise InvalidError(f"Several projects are called {short}: {', '.join(found)}. Give one of these.")
    if found:
        return found[0]
    if key.count("/") < (1 if "." in key.partition("/")[0] else 2):  # it names no host
        raise InvalidError(
            f"The gateway knows no project called {short}. "
            "Give its git remote, or the key that `afterword project` prints there."
        )
    return key


def expiry(written: str) -> int:
    """Read `90d`, `12h` or the last day on which it works, in UTC. 0 is never."""
    written = written.strip().lower()
    if written in ("", "never"):
        return 0
    now, at = int(time.time()), 0
    if span := re.fullmatch(r"([0-9]{1,5}) ?([hd])", written):
        at = now + int(span[1]) * _SECONDS[span[2]]
    with contextlib.suppress(ValueError):
        at = calendar.timegm(time.strptime(written, "%Y-%m-%d")) + _SECONDS["d"] - 1
    if at <= now:
        raise InvalidError("An expiry is a time to come: days (90d), hours (12h) or a date (YYYY-MM-DD).")
    return at
