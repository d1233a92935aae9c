"""What the service needs from a database. A store fetches and writes; it decides nothing."""

from collections.abc import Sequence

from afterword.base.lean import TYPE_CHECKING, NamedTuple, Protocol, digest
from afterword.memory.model import AuditEntry, AuditSelection, Memory, Page, ProjectSummary, Selection

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

#: Starts the `fact` of a note with a branch or a path, so that the index of facts finds those too. The
#: semantic id follows, then "0" and a digest of the limit: no punctuation, over which collations differ.
LIMITED = "x"


def name_key(name: str) -> str:
    """Give the start of the `fact` of every note with this name. A digest of its value follows."""
    return f"n{digest('name', name)[:16]}"


class Record(NamedTuple):
    """A memory, with what the service derives from it for the store to index."""

    memory: Memory
    fact: str  # the semantic id
    space: str  # the partition of the index: a fixed-length name for the project and the audience
    terms: Sequence[str]  # empty unless the memory is active
    priority: int  # its place in the SessionStart block, highest first; 0 keeps it out
    waiting: bool  # in the review queue
    has_triggers: bool = False  # a tool call can bring it up


class Spaces(NamedTuple):
    """The parts of the index that a search reads. Episodes lie apart, so no number of them can bury a note.

    Those that version 0.1 stored stay among the notes until they change.
    """

    notes: tuple[str, ...]
    episodes: tuple[str, ...] = ()

    @property
    def both(self) -> tuple[str, ...]:
        return self.notes + self.episodes


class Indexed(NamedTuple):
    number: int  # the row's number, never reused; higher is newer
    memory: Memory
    terms: list[str]


class TermStats(NamedTuple):
    memories: int
    length: int  # of all their term lists together
    frequency: dict[str, int]  # how many memories hold each term; terms that none holds are left out


class View(NamedTuple):
    """The rows that a caller may know of: their own, and others' that belong to a project."""

    author: str
    projects: tuple[str, ...]  # empty: all
    private_statuses: tuple[str, ...]  # the statuses in which others' private rows are visible too
    own_only: bool = False


class Opening(NamedTuple):
    memories: list[Memory]  # by priority, then the most needed, then the newest
    counts: dict[int, int]  # of all of them, by priority


class Need(NamedTuple):
    """How often a memory was called for since upkeep last looked."""

    id: str
    sessions: int
    at: int  # of the latest


class Erasure(NamedTuple):
    memory_id: str
    at: int
    project: str
    file: str  # that it was imported from, hashed
    wordings: str  # for each that it has had, the hashes of its lines joined by "+"


class Change(NamedTuple):
    """What one transaction did to one memory. Undo, earlier wordings and sync all read these."""

    memory_id: str
    project: str
    at: int
    actor: str
    role: str
    action: str  # empty for bookkeeping, such as a conflict that ended with its other side
    decision: str  # shared by the changes of a person's decision, until that is undone
    size: int  # how many memories the transaction changed
    after: str  # `policy.fingerprint` of what the memory became, or its lineage if its save was undone
    before: Memory | None = None  # None if it was added or erased


class StoredReceipt(NamedTuple):
    search_id: str  # then a space and the hashed session
    at: int
    project: str
    uses: str  # JSON that holds no text


class Store(Protocol):
    """Every method raises `UnavailableError` if the database fails, and never a driver's error."""

    #: Without it, no read gives a memory of the scope `ME`, or an earlier state that had that scope.
    for_person: bool

    def writing(self, *places: str, wait: bool = True) -> "AbstractContextManager[None]":
        """A transaction around this thread's calls. Nested uses join the outer one.

        Writers that name the same place take turns, and one that names none takes turns with all. A place is
        a project, or one person's global notes.
        """

    def add(self, records: Sequence[Record]) -> None:
        """Raises `ConflictError` if an id is taken."""

    def replace(self, record: Record) -> None:
        """Raises `ConflictError` unless the revision follows the stored one."""

    def erase(self, ids: Sequence[str]) -> list[int]:
        """Delete rows with their earlier states, and return their numbers."""

    def add_erasures(self, erasures: Sequence[Erasure]) -> None:
        """Also keeps for good the idempotency keys that led to those memories."""

    def erasures(self) -> list[Erasure]: ...

    def scrub(self) -> None:
        """Remove what is left of erased rows from the files and indexes. Not inside `writing`."""

    def by_ids(self, ids: Sequence[str]) -> list[Memory]: ...

    def by_facts(self, facts: Sequence[str]) -> list[tuple[str, Memory]]: ...

    def with_fact(self, fact: str, project: str) -> list[Memory]:
        """A project's memories with this semantic id, whatever branch or folder they are limited to."""

    def limited(self, project: str, author: str, limit: int) -> list[Memory]:
        """One author's active notes that have a branch or a path, newest first."""

    def is_private_name(self, name: str, project: str, other: str) -> bool:
        """Tell whether the name stands for a note of the scope `ME`, in `project` or else in `other`.

        It answers even without `for_person`.
        """

    def starting_with(self, view: View, start: str, limit: int) -> list[Memory]: ...

    def page(self, view: View, selection: Selection, now: int = 0) -> Page:
        """A page. One of live memories leaves out those whose time has run out by `now`."""

    def projects(self, view: View) -> list[ProjectSummary]: ...

    def disputing(self, id: str) -> list[Memory]:
        """The memories whose `conflicts` hold this id."""

    def disputed(self, project: str) -> list[Memory]:
        """The project's memories that have conflicts, whoever wrote them."""

    def superseded_by(self, id: str) -> list[Memory]: ...

    def due(self, now: int, limit: int) -> list[Memory]:
        """Memories whose time to be promoted or to expire has come."""

    def opening(self, spaces: Sequence[str], scopes: Sequence[str], limit: int, now: int = 0) -> Opening:
        """Memories that have a priority, unless they are overdue.

        Of each space and scope: the first `limit`, the newest, and the shortest rules without triggers.
        """

    def triggered(self, spaces: Sequence[str], limit: int) -> list[Memory]:
        """Notes that have triggers, the most needed first."""

    def triggers_version(self, spaces: Sequence[str]) -> str:
        """Changes when a note with triggers is written. Empty if there is none."""

    def add_needs(self, ids: Sequence[str], session: str, now: int) -> None:
        """Like a receipt, this waits for no writer, and may be lost."""

    def needs(self, limit: int, ids: Sequence[str] = ()) -> list[Need]:
        """Of these memories, or of any."""

    def remove_needs(self, needs: Sequence[Need]) -> None: ...

    def count_use(self, id: str, sessions: int, expires_at: int) -> None:
        """Add to `needed`, and put off the expiry, if it has one. The revision stays."""

    def count_waiting(self, view: View, project: str, limit: int, now: int = 0) -> int:
        """Count what waits on a decision. An agent's note that is in use, and in no dispute, does not."""

    def term_stats(self, spaces: Sequence[str], terms: Sequence[str]) -> TermStats: ...

    def postings(self, spaces: Sequence[str], groups: Sequence[Sequence[str]], limit: int) -> list[list[int]]:
        """For each group, the numbers of the newest `limit` rows that hold all its terms, newest first."""

    def indexed(self, numbers: Sequence[int]) -> list[Indexed]:
        """Those of these rows that are active, in the order asked for."""

    def proposal(self, author: str, key: str) -> str | None:
        """The id of the memory that this idempotency key led to."""

    def add_proposal(self, author: str, key: str, id: str, now: int, forget_before: int) -> None: ...

    def add_audit(self, entry: AuditEntry) -> None: ...

    def history(self, id: str, limit: int) -> list[AuditEntry]:
        """The latest entries about one memory, oldest first."""

    def audit(self, view: View, limit: int, selection: AuditSelection = ...) -> list[AuditEntry]: ...

    def purged_at(self, ids: Sequence[str]) -> dict[str, int]:
        """When each of these was last purged by its id."""

    def add_changes(self, changes: Sequence[Change], keep: int) -> None:
        """Keeps each memory's newest `keep`."""

    def changes_of(self, id: str) -> list[Change]:
        """Newest first."""

    def last_decisions(self, actor: str, limit: int) -> list[str]: ...

    def place(self) -> str:
        """The number of the latest change."""

    def place_in(self, project: str, spaces: Sequence[str], after: int) -> str:
        """The number of the latest change to a memory in these spaces, or `after` if there is none later."""

    def changes_after(self, number: int, project: str, limit: int) -> list[Change]:
        """Of a project's memories and the global ones, newest first."""

    def with_changes(self, ids: Sequence[str]) -> list[str]:
        """Those of these ids that the history names. It still names a purged memory."""

    def changes_in(self, decision: str) -> list[Change]: ...

    def end_decision(self, decision: str) -> None:
        """Its changes stay, as history that cannot be undone."""

    def add_receipt(self, author: str, receipt: StoredReceipt, keep: int) -> None:
        """Keeps the author's newest `keep`."""

    def receipts(self, author: str, project: str, limit: int) -> list[StoredReceipt]: ...

    def warnings(self) -> list[str]:
        """Check the database. Each warning names its fix."""

    def close(self) -> None: ...
