"""Make a whole store of what was salvaged from a damaged one and from backups."""

import re
import time
from collections.abc import Collection, Iterator

from afterword.errors import UnavailableError
from afterword.memory import lineage, merge
from afterword.memory.ledger import Ledger, record_of
from afterword.memory.model import AuditEntry, Caller, Memory
from afterword.store import health, sqlite_file
from afterword.store.rows import READ_COLUMNS, WRITTEN, to_memory, to_row
from afterword.store.salvage import Fields, Found, is_tombstone, tables, tombstone
from afterword.store.sql import Posting, marks
from afterword.store.sqlite import SqliteStore

_READ = READ_COLUMNS.split(", ")
_DERIVED = ("space", "terms", "priority", "waiting", "triggered")  # an older schema's may be out of date
_ORDER = ("revision", "updated_at", "lineage")
_RESTORED = "restored from a backup"
_SYNC_STATE = ("synced", "remotes")
_NEVER_RESTORED = ("tokens", *_SYNC_STATE)  # a token may have been revoked since the backup


def has_later_change(copy: Fields, held: Fields) -> bool:
    """Tell whether a backup's row has a change that the store's has not. Rows of 0.2.0 go by revision."""
    theirs, ours = copy.get("lineage", ""), held["lineage"]
    if theirs or ours:
        return theirs != ours and lineage.parsed(theirs).has_news_for(lineage.parsed(ours))
    return bool(copy["revision"] > held["revision"] and copy["updated_at"] >= held["updated_at"])


def _names_any(row: Fields, ids: Collection[str]) -> bool:
    if "memory_id" in row:
        return row["memory_id"] in ids
    return any(word in ids for value in row.values() for word in re.findall(r"[\w-]+", str(value)))


class RebuiltStore(SqliteStore):
    """A new store in memory, filled from finds. Of two rows with one key, the first stays."""

    def __init__(self) -> None:
        super().__init__(":memory:", for_person=True)
        self.connection = self._connection = health.in_memory()
        sqlite_file.migrate(self.connection, self.path)
        self._unnumbered: list[tuple[str, Fields]] = []
        self._to_merge: list[Memory] = []
        self._restored: list[str] = []

    def start_with(self, found: Found, without: Collection[str] = ()) -> set[str]:
        """All of it, but for these memories and their history. Returns the ids of its usable memories."""
        taken = self._add_memories(found, without)
        for table, rows in found.rows.items():
            if table != "memories":
                self._add(table, [row for row in rows if is_tombstone(row) or not _names_any(row, without)])
        return taken

    def fill_from(self, backup: Found, broken: Collection[str], purged: Collection[str]) -> set[str]:
        """What is missing, or newer in the backup. Returns the ids of the memories that were taken."""
        taken = self._add_memories(backup, purged)
        self._restored += taken
        for table, rows in backup.rows.items():
            if table == "memories" or table in _NEVER_RESTORED:
                continue
            # What a sound table lacks was deleted on purpose, unless the whole store was started afresh.
            has_gaps = table in broken or (taken and not self.rows(f'SELECT 1 FROM "{table}" LIMIT 1'))
            wanted = (row for row in rows if has_gaps or row.get("memory_id") in taken or is_tombstone(row))
            self._add(table, [row for row in wanted if is_tombstone(row) or not _names_any(row, purged)])
        return taken

    def finish(self, highest: dict[str, int], *, has_changed: bool) -> None:
        with self.writing():
            for table, number in highest.items():  # vectors and receipts still name the lost rows' numbers
                self.rows("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", (number, table))
            for table, row in self._unnumbered:
                self._insert(table, row)
            self._index(list(self._derive()), +1)
            with Ledger(self, Caller(), "auto", None).changing() as ledger:
                for copy in self._to_merge:
                    merge.take_news(ledger, ledger.current(copy), copy, _RESTORED)
                merge.settle(ledger, self._restored, _RESTORED)
            for table in set(_SYNC_STATE) & set(tables()) if has_changed else ():
                self.rows(f"DELETE FROM {table}")  # so that sync compares everything afresh
            self.add_audit(AuditEntry(int(time.time()), "", "reindex"))  # which the vectors watch for

    def _add_memories(self, found: Found, without: Collection[str]) -> set[str]:
        taken = set()
        for row in found.rows["memories"]:
            held = self.rows(f"SELECT number, {', '.join(_ORDER)} FROM memories WHERE id = ?", (row["id"],))
            ours = dict(zip(_ORDER, held[0][1:], strict=True)) if held else {}
            if row["id"] in without or (held and not has_later_change(row, ours)) or not _is_usable(row):
                continue
            if held and ours["lineage"]:  # so it may have changes of its own
                self._to_merge.append(_memory_in(row))
                is_in = True
            elif held:
                assignments = ", ".join(f'"{name}" = ?' for name in row)
                values = (*(row | {"number": held[0][0]}).values(), row["id"])
                update = f"UPDATE OR IGNORE memories SET {assignments} WHERE id = ?"
                is_in = self.connection.execute(update, values).rowcount > 0
            else:
                is_in = self._insert("memories", row) or self._insert(
                    "memories", self._renumbered(row, found)
                )
            if is_in:
                taken.add(row["id"])
        return taken

    def _renumbered(self, row: Fields, found: Found) -> Fields:
        """A store that was started afresh has given the backup's row numbers to other memories."""
        [(highest,)] = self.rows("SELECT max(number) FROM memories")
        return row | {"number": max(highest or 0, found.highest.get("memories", 0)) + 1}

    def _add(self, table: str, rows: list[Fields]) -> None:
        numbers = {column.name for column in tables()[table] if column.is_number}
        for row in rows:
            if not self._insert(table, row) and is_tombstone(row):
                self._unnumbered.append((table, {name: row[name] for name in row.keys() - numbers}))

    def _insert(self, table: str, row: Fields) -> bool:
        if is_tombstone(row):
            select = f"SELECT * FROM \"{table}\" WHERE memory_id = ? AND action = 'purged'"
            names = [column.name for column in tables()[table]]
            held = (
                dict(zip(names, values, strict=True)) for values in self.rows(select, (row["memory_id"],))
            )
            if tombstone(row) in map(tombstone, held):
                return True
        columns = ", ".join(f'"{name}"' for name in row)
        insert = f'INSERT OR IGNORE INTO "{table}" ({columns}) VALUES ({marks(row)})'
        return self.connection.execute(insert, list(row.values())).rowcount > 0

    def _derive(self) -> Iterator[Posting]:
        update = f"UPDATE memories SET {', '.join(f'{name} = ?' for name in _DERIVED)} WHERE number = ?"
        for row in self.rows(f"SELECT {READ_COLUMNS}, number FROM memories ORDER BY number"):
            record = record_of(to_memory(row))
            written = dict(zip(WRITTEN, to_row(record), strict=True))
            self.rows(update, (*(written[name] for name in _DERIVED), row[-1]))
            if record.memory.status == "active":
                yield Posting(row[-1], record.space, record.terms)


def _memory_in(row: Fields) -> Memory:
    return to_memory([row.get(name, Memory._field_defaults.get(name)) for name in _READ])


def _is_usable(row: Fields) -> bool:
    try:
        record_of(_memory_in(row))
    except (UnavailableError, TypeError, ValueError, KeyError, AttributeError):
        return False
    return True
