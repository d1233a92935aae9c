"""Put a whole store in the place of one that is damaged, or has lost memories."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator
from typing import NamedTuple

from afterword.base.files import taking_turns, write_atomically
from afterword.errors import InvalidError, UnavailableError
from afterword.store import backups, erased, health, salvage, sqlite_file
from afterword.store.rebuild import RebuiltStore
from afterword.text.clean import counted


class Outcome(NamedTuple):
    salvaged: int  # memories from the store itself
    restored: dict[str, int]  # by backup
    lost: list[str] | None  # their ids, or None if the store no longer tells which it held
    aside: str  # where the damaged file is
    aliases: dict[str, str]  # that the backups hold


def damage(database: str, *, or_loss: bool = False) -> str:
    """What is wrong with the file, as a sentence. Empty if it is whole, or absent.

    `or_loss` also asks `loss`, without reading the store twice.
    """
    try:
        return loss(database, None if or_loss else [])
    except UnavailableError as error:
        if error.kind != "store damaged":
            raise
        return str(error).rpartition(" Run ")[0]


def loss(database: str, older: list[str] | None = None) -> str:
    """What the store lacks that its backups hold, as a sentence, if anything. Raises if it is damaged."""
    backups.catch_up_on_erasures(database)
    older = backups.rotating(database) if older is None else older
    if not os.path.exists(database):
        return f"{database} is missing." if older else ""
    with health.whole_copy(database) as copy:
        count = len(backups.missing(copy, older))
    lost = counted(count, "memory", "memories")
    return f"The store lacks {lost} that its backups hold, or later changes of them." if count else ""


def repair(database: str, backup: str = "", *, only_indexes: bool = False) -> Outcome:
    """`backup` is the user's own. With `only_indexes`, a store whose rows are harmed is refused."""
    named = {backup: _read_named(backup)} if backup else {}
    is_damaged = bool(damage(database))
    tombstones = {erasure[:2] for erasure in erased.listed(database)}
    try:
        with (
            taking_turns(backups.folder_of(database)),
            _locked(database) as (lock, data),
            contextlib.closing(RebuiltStore()) as rebuilt,
        ):
            own = salvage.read(database, data)
            held = {row["id"] for row in own.rows["memories"]} | (own.ids or set())
            purged_since = held & {id for id, _ in tombstones - own.tombstones}  # it is an older copy
            salvaged, expected = rebuilt.start_with(own, purged_since), held - purged_since
            is_harmed = bool(own.broken or expected - salvaged)
            if only_indexes and is_harmed:
                raise sqlite_file.damaged(database)
            paths = [] if only_indexes else [*backups.rotating(database), *named]
            taken, aliases = _fill(rebuilt, own, paths, named, tombstones)
            rebuilt.finish(own.highest, has_changed=is_harmed or bool(taken))
            aside = _keep_aside(database, data) if is_damaged and data and not purged_since else ""
            if lock:
                rebuilt.connection.backup(lock)  # one transaction, which open connections will notice
            else:
                backups.write(rebuilt.connection, database)
    except sqlite3.Error as error:
        raise sqlite_file.explained(error, database) from None
    write_atomically(sqlite_file.mark_of(database), b"")
    restored = {path: list(taken.values()).count(path) for path in dict.fromkeys(taken.values())}
    is_known = own.ids is not None or "memories" not in own.broken
    lost = sorted(expected - salvaged - set(taken)) if is_known else None
    return Outcome(len(salvaged - set(taken)), restored, lost, aside, aliases)


def _fill(
    rebuilt: RebuiltStore,
    own: salvage.Found,
    paths: list[str],
    named: dict[str, salvage.Found],
    listed: set[salvage.Tombstone],
) -> tuple[dict[str, str], dict[str, str]]:
    """By id, the backup that each memory was taken from; and the backups' aliases."""
    taken: dict[str, str] = {}
    aliases: dict[str, str] = {}
    tombstones = own.tombstones.union(listed, *(found.tombstones for found in named.values()))
    for path in paths:
        found = named.get(path) or salvage.read(path)
        # A backup that holds both a memory and its tombstone is from after the user imported it again.
        purged = {id for id, _ in tombstones - found.tombstones}
        taken |= dict.fromkeys(rebuilt.fill_from(found, own.broken, purged), path)
        tombstones |= found.tombstones
        aliases = found.aliases | aliases
    return taken, aliases


def _read_named(path: str) -> salvage.Found:
    found = salvage.read(path)
    if "memories" in found.broken and not found.rows["memories"]:
        cure = "For an export, run `afterword repair` and then `afterword import FILE`."
        raise InvalidError(f"{path} is no backup, or nothing in it can be read. {cure}")
    return found


@contextlib.contextmanager
def _locked(database: str) -> Iterator[tuple[sqlite3.Connection | None, bytes]]:
    """The file's bytes, and a connection that keeps others out. With none, no other can use it either."""
    if not os.path.exists(database):
        yield None, b""
        return
    # Closing any handle on a file ends the process's locks on it, so the plain one is closed last.
    with open(database, "rb") as file, contextlib.closing(health.open_existing(database)) as connection:
        try:
            connection.execute("PRAGMA writable_schema = ON")  # also opens a file that was cut short
            connection.execute("BEGIN EXCLUSIVE")  # which first undoes what a crash left half written
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.execute("ROLLBACK")  # which now keeps the lock
        except health.FAILURES as error:
            if not health.is_damage(error):
                raise
            data = file.read()
        else:
            yield connection, file.read()
            return
    yield None, data


def _keep_aside(database: str, data: bytes) -> str:
    name = f"{backups.DAMAGED}{time.strftime('%Y-%m-%d-%H%M')}-{os.urandom(2).hex()}.db"
    write_atomically(path := os.path.join(backups.folder_of(database), name), data)
    return path
