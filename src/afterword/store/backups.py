"""Copies of a SQLite store: the few that rotate in a folder beside it, and those that the user names.

Only a whole store is copied, and no copy is replaced while it holds what the store has lost.
"""

import contextlib
import glob
import os
import re
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from afterword.base.files import replace, taking_turns
from afterword.errors import AfterwordError, InvalidError, UnavailableError
from afterword.store import health, salvage, sqlite_file
from afterword.store.rebuild import RebuiltStore, has_later_change
from afterword.store.sqlite import SqliteStore

KEPT = 3
DAMAGED = "damaged-"  # starts the name of a file that `repair` has kept aside
_NAME = re.compile(r"(\d+)-(\d{4}-\d\d-\d\d)-(\d\d)(\d\d)\.db")  # counted, since clocks can be wrong
_KEY = "id, fact, project, revision, updated_at"


class _Key(NamedTuple):
    id: str
    fact: str
    project: str
    revision: int
    updated_at: int
    lineage: str


def folder_of(database: str) -> str:
    return os.path.splitext(database)[0] + "-backups"


def rotating(database: str) -> list[str]:
    """Newest first."""
    folder = folder_of(database)
    names = filter(_NAME.fullmatch, os.listdir(folder) if os.path.isdir(folder) else ())
    return [os.path.join(folder, name) for name in sorted(names, key=_count, reverse=True)]


def taken_at(path: str) -> str:
    return _NAME.sub(r"\2 \3:\4", os.path.basename(path))


def rotate(database: str, aliases: Mapping[str, str], *, only_if_changed: bool = False) -> tuple[str, int]:
    """Take a backup, and drop the oldest. Returns its path and how many memories it holds."""
    catch_up_on_erasures(database)
    with taking_turns(folder_of(database)), health.whole_copy(database) as copy:
        older = rotating(database)
        if only_if_changed and older and _is_current(older[0], database, aliases):
            return older[0], _size(copy)
        with _writing(folder_of(database), "Free some disk space, or name a file elsewhere."):
            path = _add(database, copy, aliases)
        _drop(copy, older[KEPT - 1 :])
        return path, _size(copy)


def save(database: str, aliases: Mapping[str, str], path: str) -> int:
    """Write a backup to the user's own file. Returns how many memories it holds."""
    catch_up_on_erasures(database)
    with health.whole_copy(database) as copy:
        if os.path.exists(path):
            if os.path.samefile(path, database):
                raise InvalidError(f"{path} is the memory store itself. Name another file.")
            if not os.path.isfile(path) or (os.path.getsize(path) and _keys(path) is None):
                raise InvalidError(f"{path} exists, and is no backup that can be read. Name another file.")
            if missing(copy, [path]):
                cure = "Name another file, or bring them back with `afterword repair --from FILE`."
                raise InvalidError(
                    f"{path} holds memories or changes that the store lacks, and was left as it is. {cure}"
                )
        with _writing(path, "Name another file."):
            write(copy, path, aliases)
        return _size(copy)


def catch_up_on_erasures(database: str) -> None:
    """Open the store before its file is copied, in case that is an older one. Damage is reported later."""
    if os.path.exists(sqlite_file.erasures_of(database)) and os.path.exists(database):
        with contextlib.suppress(UnavailableError), contextlib.closing(SqliteStore(database)) as store:
            store.rows("SELECT 1")


def missing(store: sqlite3.Connection, paths: Iterable[str], erased: Collection[str] = ()) -> set[str]:
    """Give the ids of the memories in these backups that the store has lost, or has lost a change of."""
    rows = store.execute(f"SELECT {_KEY}, lineage FROM memories").fetchall()
    gone = _purged(store) | set(erased)
    others = {row for path in paths for row in _keys(path) or () if row[0] not in gone}.difference(rows)
    if not others:
        return set()
    held = {row.id: row for row in map(_Key._make, rows)}
    facts = {(row.fact, row.project) for row in held.values()}

    def is_lost(row: _Key) -> bool:
        if row.id not in held:
            return (row.fact, row.project) not in facts
        return has_later_change(row._asdict(), held[row.id]._asdict())

    return {row.id for row in map(_Key._make, others) if is_lost(row)}


def clean(database: str, erased: Sequence[Sequence[Any]]) -> None:
    """After a purge of these rows (id, fact, project), leave nothing of them in the folder of backups.

    A new backup replaces the old ones. One that it cannot replace is written again without those rows.
    """
    folder = folder_of(database)
    if not os.path.isdir(folder):
        return
    try:
        with taking_turns(folder):
            for draft in glob.glob(f"{glob.escape(os.path.realpath(database))}.*.tmp*"):  # of a repair
                os.unlink(draft)
            older, ids = rotating(database), {row[0] for row in erased}
            for name in os.listdir(folder):
                if name.startswith(DAMAGED) or name.endswith(".tmp"):
                    os.unlink(os.path.join(folder, name))
            with contextlib.suppress(UnavailableError, OSError, sqlite3.Error):  # damage, or a full disk
                if older:
                    with health.whole_copy(database) as copy:
                        ids |= _purged(copy) - {id for (id,) in copy.execute("SELECT id FROM memories")}
                        _add(database, copy, _aliases(older[0]))
                        _drop(copy, older, ids)
            for path in filter(os.path.exists, older):
                _write_without(path, ids, {tuple(row[1:]) for row in erased})
    except (OSError, sqlite3.Error) as error:
        cause = f"The backups in {folder} could not be cleaned: {getattr(error, 'strerror', error)}."
        raise UnavailableError(f"{cause} Put that right, or delete them.", "store not writable") from None


def write(copy: sqlite3.Connection, path: str, aliases: Mapping[str, str] | None = None) -> None:
    """Replace the file, all at once. A backup also gets the project aliases."""
    copy.execute(f"DROP TABLE IF EXISTS {salvage.ALIASES}")
    if aliases is not None:
        copy.execute(f"CREATE TABLE {salvage.ALIASES} (name TEXT PRIMARY KEY, project TEXT) WITHOUT ROWID")
        copy.executemany(f"INSERT INTO {salvage.ALIASES} VALUES (?, ?)", aliases.items())
    path = os.path.realpath(path)
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with contextlib.closing(sqlite_file.connect(draft, 0)) as target:
            os.stat(draft)  # `connect` gives a store in memory where it may not write
            target.execute("PRAGMA journal_mode = OFF")
            copy.backup(target)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(f"{path}-journal")  # SQLite would play the old file's journal into the new one
        replace(draft, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)


@contextlib.contextmanager
def _writing(path: str, cure: str) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", error)
        raise AfterwordError(f"{path} cannot be written: {cause}. {cure}") from None


def _add(database: str, copy: sqlite3.Connection, aliases: Mapping[str, str]) -> str:
    count = max(map(_count, rotating(database)), default=0) + 1
    path = os.path.join(folder_of(database), f"{count}-{time.strftime('%Y-%m-%d-%H%M')}.db")
    write(copy, path, aliases)
    return path


def _drop(store: sqlite3.Connection, paths: Iterable[str], erased: Collection[str] = ()) -> None:
    for path in paths:
        if not missing(store, [path], erased):
            os.unlink(path)


def _write_without(path: str, ids: set[str], facts: Collection[tuple[Any, ...]]) -> None:
    found = salvage.read(path)
    ids = ids | {row["id"] for row in found.rows["memories"] if (row["fact"], row["project"]) in facts}
    with contextlib.closing(RebuiltStore()) as rebuilt:
        rebuilt.start_with(found, without=ids)
        rebuilt.finish(found.highest, has_changed=True)
        write(rebuilt.connection, path, found.aliases)


def _is_current(path: str, database: str, aliases: Mapping[str, str]) -> bool:
    if not os.path.getmtime(database) < os.path.getmtime(path) <= time.time() or _aliases(path) != aliases:
        return False
    with contextlib.suppress(UnavailableError), health.whole_copy(path):
        return True
    return False


def _purged(store: sqlite3.Connection) -> set[str]:
    found: set[str] = set()
    for table, columns in salvage.tables().items():
        if {"memory_id", "action"} <= {column.name for column in columns}:
            found.update(
                id for (id,) in store.execute(f"SELECT memory_id FROM {table} WHERE action = 'purged'")
            )
    return found


def _keys(path: str) -> list[Any] | None:
    for lineage in ("lineage", "''"):  # a backup from 0.2.0 has none
        if (rows := _selected(path, f"SELECT {_KEY}, {lineage} FROM memories")) is not None:
            return rows
    return None


def _aliases(path: str) -> dict[str, str]:
    return dict(_selected(path, f"SELECT name, project FROM {salvage.ALIASES}") or ())


def _selected(path: str, select: str) -> list[Any] | None:
    """None if the backup is itself damaged."""
    try:
        with contextlib.closing(health.open_existing(path)) as backup:
            return backup.execute(select).fetchall()
    except health.FAILURES as error:
        if health.is_damage(error):
            return None
        raise sqlite_file.explained(error, path) from None


def _count(path: str) -> int:
    return int(os.path.basename(path).partition("-")[0])


def _size(store: sqlite3.Connection) -> int:
    return int(store.execute("SELECT count(*) FROM memories").fetchone()[0])
