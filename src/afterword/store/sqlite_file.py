"""Opening a SQLite file, bringing its schema up to date, and explaining what goes wrong with it."""

import errno
import os
import sys

from afterword.base.files import ensure_file, make_private_folder
from afterword.base.lean import TYPE_CHECKING, suppress
from afterword.errors import AfterwordError, ConflictError, UnavailableError
from afterword.store.migrations import STEPS

# A hook takes only the C part of `sqlite3`, without the adapters that import `datetime`.
if TYPE_CHECKING or "sqlite3" in sys.modules:
    import sqlite3 as sqlite3
else:
    import _sqlite3 as sqlite3


DIALECT = {"number": "INTEGER PRIMARY KEY AUTOINCREMENT", "ascii": "TEXT"}
OLDEST_SQLITE = (3, 30)  # for `count(*) FILTER`
_MOST_STEPS = 1_000
_NOT_WRITABLE = (errno.EACCES, errno.EPERM, errno.EROFS)
_NETWORK_FILE_SYSTEMS = ("nfs", "nfs4", "cifs", "smb3", "9p", "fuse.sshfs", "ceph", "afs")


def connect(path: str, patience: float) -> sqlite3.Connection:
    """Open the file, creating it for its owner alone. Where that is forbidden, the store reads as empty.

    The journal stays a rollback journal: an idle WAL database cannot be read from an agent's read-only
    sandbox, and WAL is unsafe on a network home.
    """
    check_version()
    try:
        if not os.path.exists(path):
            with suppress(FileNotFoundError):
                os.unlink(mark_of(path))  # whoever removes the file means to start afresh
            real = os.path.realpath(path)
            make_private_folder(os.path.dirname(real))
            ensure_file(real, must_be_new=True)
    except FileExistsError:
        pass
    except OSError as error:
        if error.errno not in _NOT_WRITABLE:
            raise UnavailableError(f"Cannot create {path}: {error.strerror}.", "store not writable") from None
        empty = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        migrate(empty, path)
        empty.execute("PRAGMA query_only = ON")
        return empty
    return sqlite3.connect(path, timeout=patience, isolation_level=None, check_same_thread=False)


def check_version() -> None:
    if tuple(map(int, sqlite3.sqlite_version.split(".")[:2])) < OLDEST_SQLITE:
        needed = ".".join(map(str, OLDEST_SQLITE))
        cause = f"This Python has SQLite {sqlite3.sqlite_version}, and {needed} or later is needed."
        cure = "Install Afterword with another Python, such as python.org's or uv's."
        raise UnavailableError(f"{cause} {cure}", "SQLite too old")


def mark_of(path: str) -> str:
    """An empty file that says that the store has had tables. SQLite takes a truncated file for a new one."""
    return f"{path}-made"


def erasures_of(path: str) -> str:
    """Locate the list of what was erased from the store; see `erased.py`."""
    return f"{path}-erased"


def migrate(connection: sqlite3.Connection, path: str, mark: str = "") -> bool:
    """Tell whether a step was due. If none is, that costs one read. Each commits with its version."""
    was_behind = False
    while version(connection, path) < len(STEPS):
        was_behind = True
        connection.execute("BEGIN IMMEDIATE")
        try:
            done = version(connection, path)  # another process may have been first
            if not done and os.path.exists(mark):
                raise damaged(path, "it is empty")
            if done < len(STEPS):
                for statement in (*STEPS[done].shared, *STEPS[done].sqlite):
                    connection.execute(statement.format(**DIALECT))
                connection.execute(f"PRAGMA user_version = {done + 1}")
            connection.execute("COMMIT")
        except BaseException:
            connection.rollback()
            raise
        if mark:
            with suppress(OSError):
                ensure_file(mark)
    return was_behind


class explaining:
    """Turn an error of SQLite's inside a `with` block into one of ours."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __enter__(self) -> None:
        pass

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, sqlite3.Error):
            raise explained(error, self._path) from None


def explained(error: Exception, path: str) -> AfterwordError:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith("SQLITE_CONSTRAINT"):
        return ConflictError("Another memory has just been given that id. Try again.")
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return UnavailableError(f"Another program has locked {path}. Try again shortly.", "store locked")
    if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")):
        cure = "Check its permissions; inside an agent's sandbox, use the memory tools instead."
        return UnavailableError(f"{path} is read-only or out of reach here. {cure}", "store not writable")
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return UnavailableError(f"Cannot use {path}: {error}. Free some disk space.", "disk full or failing")
    if name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
        return damaged(path)
    if "no such module: fts5" in str(error):
        cure = "Install Afterword with a Python that has it, such as python.org's or uv's."
        return UnavailableError(f"This Python's SQLite lacks FTS5. {cure}", "no FTS5")
    return UnavailableError(f"Cannot use {path} ({name or type(error).__name__}). Run `afterword doctor`.")


def damaged(path: str, cause: str = "") -> UnavailableError:
    state = f"is damaged: {cause}" if cause else "is damaged, and was left as it is"
    return UnavailableError(f"{path} {state}. Run `afterword repair`.", "store damaged")


def is_on_network(path: str, mount_table: str = "/proc/self/mounts") -> bool:
    try:
        with open(mount_table, encoding="utf-8", errors="replace") as table:
            mounts = [line.split()[1:3] for line in table]
    except OSError:
        return False
    real = os.path.realpath(path)
    holding = {
        point: kind
        for point, kind in mounts
        if real.startswith(point.replace("\\040", " ").rstrip("/") + "/")
    }
    return bool(holding) and holding[max(holding, key=len)] in _NETWORK_FILE_SYSTEMS


def version(connection: sqlite3.Connection, path: str) -> int:
    steps: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if not 0 <= steps < _MOST_STEPS:
        raise damaged(path, "its header is garbled")
    if steps > len(STEPS):
        raise UnavailableError(f"{path} was written by a newer Afterword. Upgrade this one.", "store too new")
    return steps
