"""What the two kinds of remote have in common: what arrives, and what the rules for one must answer."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from afterword.base.lean import digest
from afterword.errors import InvalidError
from afterword.memory import bulk, checks, policy
from afterword.memory.ledger import Ledger
from afterword.memory.model import Memory
from afterword.transfer.sync import files
from afterword.transfer.sync.files import Arrival
from afterword.transfer.sync.progress import Base

SYNCED = "synced"  # the action, in a memory's history


class Arrivals:
    """The changed files that are still to be merged, and what has come of the others."""

    def __init__(self, contents: dict[str, bytes | None], fields: Sequence[str], project: str) -> None:
        """`contents` are by id, with None for a file that was deleted."""
        self.waiting, self._fields, self._project = contents, fields, project
        self._parsed: dict[str, Arrival] = {}
        self.may_be_old = False  # the remote's history was rewritten or put back
        self.skipped: list[str] = []
        self.erased: list[int] = []  # row numbers
        self.has_purges = False  # also if a run that was cut short has erased them already

    def look_at(self, id: str) -> Arrival:
        if id not in self._parsed:
            content, self._parsed[id] = self.waiting[id], Arrival()
            try:
                if content is not None:
                    self._parsed[id] = files.parsed(id, content, self._fields, self._project)
            except InvalidError as error:
                self.skipped.append(f"{files.path_of(id)}: {error}")
        return self._parsed[id]

    def take(self, id: str) -> Arrival:
        arrived = self.look_at(id)
        del self.waiting[id], self._parsed[id]
        return arrived

    def erase(self, ledger: Ledger, memory: Memory, why: str) -> None:
        self.erased += bulk.erase(ledger, memory, why)
        self.has_purges |= why != files.UNSAVED


class Outgoing(NamedTuple):
    base: Base  # once it has arrived
    content: bytes = b""  # empty if the remote's file says that already


class Rules(Protocol):
    fields: Sequence[str]  # of a memory, that its file holds

    def merge(self, ledger: Ledger, arrivals: Arrivals, id: str) -> None:
        """Take one arrival into the store, and note it as received. Doing that again changes nothing."""

    def tidy(self, ledger: Ledger, ids: Sequence[str]) -> None:
        """Once all have arrived, mend what holds between memories."""

    def outgoing(self, ledger: Ledger, id: str) -> Outgoing | None: ...


def stored(ledger: Ledger, id: str) -> Memory | None:
    return next(iter(ledger.store.by_ids([id])), None)


def why_gone(ledger: Ledger, id: str) -> str:
    """Of a memory that was in the store. The audit trail has no id for what went with its whole project."""
    last = "".join(entry.action for entry in ledger.store.history(id, 1))
    return last if last in files.ERASED else files.CLEARED


def earlier_states(ledger: Ledger, id: str) -> list[Memory]:
    return [change.before for change in ledger.store.changes_of(id) if change.before]


def sendable(memory: Memory) -> Memory | None:
    """Redacted by today's rules. Not what a gateway on the same file holds for its members."""
    try:
        return None if memory.author else checks.checked(memory)
    except InvalidError:
        return None


def timed(memory: Memory, here: Memory | None, now: int) -> Memory:
    """With timers by this machine's clock, as the sender's may be wrong."""
    if not policy.is_live(memory):
        return policy.retired(memory, memory.status, memory.superseded_by)
    if (memory.reviewed and memory.status == "active") or memory.edit_of:
        return memory._replace(promote_at=0, expires_at=0)
    return memory._replace(
        promote_at=here.promote_at if here and memory.status == "pending" else 0,
        expires_at=(here and here.expires_at) or policy.expiry(memory, now),
    )


def proposal_id(note: Memory) -> str:
    """The same on each of the user's machines, so that these see one proposal for the note."""
    return digest("edit", note.id)[:16]
