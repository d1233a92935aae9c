"""What the hooks, the CLI, the MCP server and the review page ask of a memory, embedded or remote."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import Protocol

from afterword.errors import AfterwordError
from afterword.memory.checks import checked
from afterword.memory.model import (
    MAX_PAGE,
    AuditEntry,
    AuditSelection,
    Changes,
    Context,
    ContextRequest,
    Decided,
    Decision,
    Draft,
    Imported,
    Memory,
    Page,
    Preview,
    ProjectSummary,
    Recall,
    RecallRequest,
    Receipt,
    Saved,
    Selection,
    Status,
    TriggeredRequest,
    Triggers,
    Undoable,
    Undone,
    Version,
    memory_of,
)


class Gateway(Protocol):
    """Every method raises only `AfterwordError`. An `id` may be any unique start of one."""

    def context(self, request: ContextRequest) -> Context: ...

    def recall(self, request: RecallRequest) -> Recall: ...

    def preview(self, start: ContextRequest, prompt: RecallRequest | None = None) -> Preview: ...

    def triggers(self, project: str) -> Sequence[Triggers]:
        """Of the notes that have any: the most needed first, and at most `MAX_TRIGGERED`."""

    def recall_triggered(self, request: TriggeredRequest) -> Recall: ...

    def propose(self, draft: Draft, idempotency_key: str) -> Saved:
        """Offer a memory from a hook or an agent; the review policy decides its status."""

    def save(self, draft: Draft) -> Saved:
        """Store what a person wrote."""

    def search(self, project: str, query: str, limit: int) -> Sequence[Memory]:
        """Active memories, best first, without recall's threshold."""

    def page(self, selection: Selection) -> Page: ...

    def get(self, id: str) -> Memory: ...

    def history(self, id: str) -> Sequence[AuditEntry]:
        """What happened to one memory, oldest first."""

    def versions(self, id: str) -> Sequence[Version]:
        """Its earlier wordings, newest first."""

    def decide(self, decision: Decision) -> Decided:
        """`edit`, `act` and `supersede` are each a decision about one memory."""

    def undo(self, decision: str = "") -> Sequence[Undone]:
        """Take back one of the caller's decisions, by default the last. Raises if any of it has changed."""

    def undoable(self, limit: int) -> Sequence[Undoable]:
        """The caller's last decisions that still stand, newest first."""

    def edit(self, id: str, changes: Changes, revision: int | None = None) -> Memory:
        """With `revision`, raise `ConflictError` if the memory has changed since."""

    def act(self, id: str, action: str, revision: int | None = None) -> Memory:
        """Apply one of `ACTIONS`. Approving keeps both sides of a conflict, unless one replaces the other."""

    def supersede(self, id: str, by: str) -> Memory:
        """Retire a memory in favour of another, undoably. Returns the retired one."""

    def purge(self, id: str) -> None: ...

    def purge_project(self, project: str | None) -> int:
        """Erase one project's memories or, with None, all. Returns how many."""

    def import_memories(self, memories: Sequence[Memory]) -> Imported:
        """Add up to `MAX_PAGE` memories, all or none. An empty id or time is filled in."""

    def receipts(self, project: str, limit: int, starts: bool = False) -> Sequence[Receipt]:
        """The caller's last recalls that used a memory, newest first; from every project if it is empty.

        With `starts`, also what opened their sessions.
        """

    def audit(self, limit: int, selection: AuditSelection | None = None) -> Sequence[AuditEntry]:
        """The latest entries of the audit trail, newest first. For admins."""

    def projects(self) -> Sequence[ProjectSummary]: ...

    def move_project(self, old: str, new: str) -> int:
        """Give one project's memories to another. Returns how many moved."""

    def status(self) -> Status: ...

    def close(self) -> None: ...


def memory_from(gateway: Gateway, draft: Draft, saved: Saved) -> Memory:
    """Fetch what a save became. If that fails, as with a gateway other than ours, give what was sent."""
    try:
        return gateway.get(saved.id)
    except AfterwordError:
        return checked(memory_of(draft))._replace(id=saved.id, status=saved.status)


def search_everywhere(gateway: Gateway, query: str, limit: int) -> list[Memory]:
    """Search each project. Their scores cannot be compared, so each one's best comes before any second."""
    keys = [project.key for project in gateway.projects() if project.memories]
    rankings = [gateway.search(key, query, limit) for key in keys or [""]]
    found = {memory.id: memory for memory in chain(*zip_longest(*rankings)) if memory}
    return list(found.values())[:limit]


def every(gateway: Gateway, selection: Selection) -> Iterator[Memory]:
    """Fetch all the selected memories, a page at a time."""
    selection = selection._replace(limit=MAX_PAGE)
    while True:
        page = gateway.page(selection)
        yield from page.memories
        if not page.cursor:
            return
        selection = selection._replace(cursor=page.cursor)
