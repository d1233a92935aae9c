"""How far a store has got with one remote. It lies in the store, and commits with what it describes."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from afterword.store.sql import marks
from afterword.store.sqlite import SqliteStore


class Base(NamedTuple):
    """One memory when it was last sent or received, as digests: a purge has no text to find here."""

    theirs: str = ""  # of the remote's file; empty if it has none
    ours: str = ""


class Position(NamedTuple):
    project: str = ""  # that is shared, if the remote is a team's
    commit: str = ""  # all of this one is merged
    begun: tuple[str, ...] = ()  # and parts of these, by runs cut short; an empty one stands for any file
    change: int = -1  # all changes up to this number are sent; before the first sync, nothing is
    aliases: Mapping[str, str] = {}  # as in `commit`
    rewritten: bool = False  # the remote has lost commits that we knew, and is yet to be compared whole
    pushing: tuple[Any, ...] = ()  # the `commit`, `change` and `aliases` that hold if a push has arrived


class Progress:
    def __init__(self, store: SqliteStore, remote: str) -> None:
        self._store, self._remote = store, remote

    def position(self) -> Position:
        found = self._store.rows("SELECT position FROM remotes WHERE name = ?", (self._remote,))
        return Position(**json.loads(found[0][0])) if found else Position()

    def move(self, **fields: Any) -> None:
        with self._store.writing():
            old = self.position()
            if (new := json.dumps(old._replace(**fields)._asdict())) != json.dumps(old._asdict()):
                self._store.rows("INSERT OR REPLACE INTO remotes VALUES (?, ?)", (self._remote, new))

    def base(self, id: str) -> Base:
        found = self._store.rows(
            "SELECT theirs, ours FROM synced WHERE remote = ? AND id = ?", (self._remote, id)
        )
        return Base(*found[0]) if found else Base()

    def received(self, id: str, base: Base) -> None:
        """It is owed until a send has looked at it, as the merge may differ from the remote's file."""
        self._store.rows(
            "INSERT OR REPLACE INTO synced VALUES (?, ?, ?, ?, 1, '')", (self._remote, id, *base)
        )

    def last_change(self) -> int:
        return int(self._store.rows("SELECT coalesce(max(number), 0) FROM changes")[0][0])

    def candidates(self) -> list[str]:
        """The ids of all that may need sending. Only the first sync reads the whole store."""
        after = self.position().change
        changed = (
            self._store.rows("SELECT id FROM memories")
            if after < 0
            else self._store.rows("SELECT memory_id FROM changes WHERE number > ?", (after,))
        )
        owed = self._store.rows(
            "SELECT id FROM synced INDEXED BY synced_owed WHERE remote = ? AND owed = 1", (self._remote,)
        )
        return list(dict.fromkeys(row[0] for row in (*changed, *owed)))

    def back_after(self, theirs: Sequence[str]) -> list[str]:
        """The ids that are in the store again, although the remote's file says one of these."""
        found = self._store.rows(
            f"""SELECT DISTINCT memory_id FROM changes CROSS JOIN synced ON remote = ? AND id = memory_id
                WHERE number > ? AND became > '' AND theirs IN ({marks(theirs)})""",
            (self._remote, self.position().change, *theirs),
        )
        return [row[0] for row in found]

    def begin_push(
        self, bases: Mapping[str, Base], commit: str, change: int, aliases: Mapping[str, str]
    ) -> None:
        """Said beforehand, since we may be killed after the push arrives and before we hear of it."""
        with self._store.writing():
            self._store.many(
                """INSERT INTO synced VALUES (?, ?, '', '', 1, ?)
                    ON CONFLICT (remote, id) DO UPDATE SET owed = 1, sending = excluded.sending""",
                [(self._remote, id, json.dumps(base)) for id, base in bases.items()],
            )
            self.move(pushing=(commit, change, aliases))

    def end_push(self, *, arrived: bool) -> None:
        with self._store.writing():
            sent = self._store.rows(
                """SELECT id, sending FROM synced INDEXED BY synced_owed
                    WHERE remote = ? AND owed = 1 AND sending > '' """,
                (self._remote,),
            )
            if arrived:
                commit, change, aliases = self.position().pushing
                self.all_sent({id: Base(*json.loads(base)) for id, base in sent}, change, aliases)
                self.move(commit=commit)
            self._store.many(
                "UPDATE synced SET sending = '' WHERE remote = ? AND id = ?",
                [(self._remote, id) for id, _ in sent],
            )
            self.move(pushing=())

    def all_sent(self, bases: Mapping[str, Base], change: int, aliases: Mapping[str, str]) -> None:
        with self._store.writing():
            self._store.many(
                "INSERT OR REPLACE INTO synced VALUES (?, ?, ?, ?, 0, '')",
                [(self._remote, id, *base) for id, base in bases.items()],
            )
            self._store.rows(
                "UPDATE synced INDEXED BY synced_owed SET owed = 0 WHERE remote = ? AND owed = 1",
                (self._remote,),
            )
            self.move(change=change, aliases=aliases)

    def known(self) -> list[str]:
        return [
            id
            for (id,) in self._store.rows(
                "SELECT id FROM synced WHERE remote = ? AND theirs > ''", (self._remote,)
            )
        ]

    def actions_since(self, id: str) -> set[str]:
        """What has been done to a memory since all was last sent. Nothing, before the first sync."""
        after = self.position().change
        select = "SELECT action FROM changes WHERE memory_id = ? AND number > ?"
        return {action for (action,) in self._store.rows(select, (id, after))} if after >= 0 else set()

    def resume(self, project: str) -> None:
        """After sync was off. A project that was purged meanwhile was cleared from this machine alone."""
        with self._store.writing():
            self._store.rows(
                """DELETE FROM synced WHERE remote = ? AND id NOT IN (SELECT id FROM memories) AND id NOT IN
                    (SELECT memory_id FROM audit WHERE action IN ('purged', 'unsaved'))""",
                (self._remote,),
            )
            self.move(begun=("",))
            if project != self.position().project:
                self.move(project=project, change=-1)
