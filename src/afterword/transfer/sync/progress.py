"""How far the store has got with each remote. `sync status` reads only this, so it loads no exchange."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from afterword.gateway.embedded import open_store
from afterword.memory import lineage, policy
from afterword.memory.ledger import now
from afterword.memory.model import Memory
from afterword.memory.render import age
from afterword.settings import Settings
from afterword.store.sqlite import SqliteStore
from afterword.text.clean import counted
from afterword.transfer.sync import files, remotes
from afterword.transfer.sync.remotes import Outcome, Remote
from afterword.transfer.sync.upgrade import Upgrade
from afterword.workspace.aliases import label_of


class Position(NamedTuple):
    """Only a short cut: without it, a sync compares every file, and comes to the same result."""

    commit: str = ""  # its files agree with the store as it was at `change`
    change: int = 0  # a number in the history of changes
    since: int = 0  # likewise: what was purged with its project before then is gone from this machine alone
    aliases: Mapping[str, str] = {}  # as in `commit`
    others: str = ""  # a digest of the remote's other branches, when they were last seen to hold no code
    unscrubbed: Sequence[str] = ()  # the projects of memories that are erased, but may have left traces


class Progress:
    """It lies in the store, so a backup brings back the position that fits it. No address is part of it."""

    def __init__(self, store: SqliteStore, remote: Remote) -> None:
        self._store, self._name = store, f"team of {remote.project}" if remote.project else "own"
        self._project = remote.project
        self.upgrade = Upgrade(store, remote)

    def position(self) -> Position:
        found = self._store.rows("SELECT position FROM remotes WHERE name = ?", (self._name,))
        if found:
            return Position(**json.loads(found[0][0]))
        return Position(since=self.upgrade.since(self.last_change()))

    def move(self, **fields: Any) -> None:
        with self._store.writing():
            old = self.position()
            if (new := json.dumps(old._replace(**fields)._asdict())) != json.dumps(old._asdict()):
                self._store.rows("INSERT OR REPLACE INTO remotes VALUES (?, ?)", (self._name, new))

    def last_change(self) -> int:
        return int(self._store.place())

    def changed_after(self, change: int) -> set[str]:
        return {id for (id,) in self._store.rows("SELECT memory_id FROM changes WHERE number > ?", (change,))}

    def every_id(self) -> set[str]:
        """List the memories that the store holds, and those that it has erased."""
        select = """SELECT id FROM memories UNION SELECT memory_id FROM changes WHERE action = 'purged'
            UNION SELECT memory_id FROM audit WHERE action IN (?, ?, ?) AND memory_id > ''"""
        return {id for (id,) in self._store.rows(select, files.ERASED)}

    def unsent(self) -> int:
        """Count the memories with news for the remote. Any that was erased counts: it may have been there."""
        position = self.position()
        if not position.commit:
            return sum(bool(self._sent_of(memory)) for memory in self._store.by_ids(list(self.every_id())))
        select = """SELECT memory_id, count(*), max(was > ''), max(project = ?) FROM changes
            WHERE number > ? AND actor = '' GROUP BY memory_id"""
        unsent, counts = 0, {}
        for id, count, was_there, is_teams in self._store.rows(select, (self._project, position.change)):
            if was_there or (self._project and is_teams):
                counts[id] = count
            elif not self._project:  # only added or erased, as by a large import, so it need not be read
                unsent += 1
        stored = self._store.by_ids(list(counts))
        for memory in stored:
            before = self._store.changes_of(memory.id)[: counts[memory.id]][-1].before
            unsent += self._sent_of(memory) != (before and self._sent_of(before))
        return unsent + len(counts) - len(stored)

    def _sent_of(self, memory: Memory) -> str | None:
        """Digest what the remote gets of a memory; None if that is nothing."""
        if not self._project:
            fields = [field for group in lineage.GROUPS.values() for field in group]
            return policy.mark(memory, fields) if policy.may_reach(memory, "own machines") else None
        is_shared = memory.project == self._project and policy.may_reach(memory, "teammates")
        return policy.mark(memory, files.SHARED) if is_shared else None

    def was_cleared(self, id: str) -> bool:
        """Tell whether a memory that is gone went with its project while this sync was on."""
        select = "SELECT number FROM changes WHERE memory_id = ? AND action = 'purged'"
        return any(number > self.position().since for (number,) in self._store.rows(select, (id,)))


class State(NamedTuple):
    remote: Remote
    unsent: int
    last: Outcome

    @property
    def subject(self) -> str:
        if not self.remote.project:
            return "All your memories"
        trust = "trusted" if self.remote.trusted else "theirs wait for review"
        return f"The shared notes of {label_of(self.remote.project)}, with teammates ({trust})"

    @property
    def summary(self) -> str:
        """It names no remote and quotes no failure, so that `doctor`'s report can be shared."""
        when = (
            f"last synced {age(self.last.succeeded_at, now())}" if self.last.succeeded_at else "never synced"
        )
        failed = "; the last attempt failed" if self.last.failure else ""
        failed += f"; {counted(len(self.last.skipped), 'file')} skipped" if self.last.skipped else ""
        return f"{counted(self.unsent, 'change')} to send; {when}{failed}."


def state_of(settings: Settings, remote: Remote) -> State:
    """Tell how far behind a remote is, without asking it."""
    with contextlib.closing(open_store(settings, for_person=True)) as store:
        unsent = Progress(store, remote).unsent()
    return State(remote, unsent, remotes.last_outcome(settings.folders, remote))


def states(settings: Settings) -> list[State]:
    return [state_of(settings, remote) for remote in remotes.configured(settings.folders)]
