"""The memory service: the one implementation behind the embedded gateway and the server.

Methods import the module that does their work when they are called, since a prompt hook needs only recall.
"""

from collections.abc import Sequence

from afterword import __version__
from afterword.base.lean import suppress
from afterword.errors import RefusedError, UnavailableError
from afterword.memory import checks, policy, recall
from afterword.memory.ledger import Ledger, now
from afterword.memory.model import (
    ACTIONS,
    MAX_PAGE,
    MAX_TRIGGERED,
    AuditEntry,
    AuditSelection,
    Caller,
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
    Seen,
    Selection,
    Status,
    TriggeredRequest,
    Triggers,
    Undoable,
    Undone,
    Version,
)
from afterword.memory.query import Meaning
from afterword.memory.store import Store

#: How many due memories one call promotes or expires: few while a prompt waits.
_UPKEEP_AT_PROMPT = 3
_UPKEEP_AT_START = 50
_UPKEEP_IN_COMMAND = 500


class MemoryService:
    """The Gateway protocol, for one caller of one store."""

    def __init__(self, store: Store, caller: Caller, policy: str, meaning: Meaning | None = None) -> None:
        self._ledger = Ledger(store, caller, policy, meaning)
        self._store = store

    def context(self, request: ContextRequest) -> Context:
        from afterword.memory import context

        with suppress(UnavailableError):
            recall.settle_needs(self._ledger)
        self._promote_and_expire(_UPKEEP_AT_START)
        place = recall.next_place(self._ledger, request.project)
        return context.build(self._ledger, request)._replace(place=place)

    def recall(self, request: RecallRequest) -> Recall:
        self._promote_and_expire(_UPKEEP_AT_PROMPT)
        return recall.recall(self._ledger, request)

    def preview(self, start: ContextRequest, prompt: RecallRequest | None = None) -> Preview:
        from afterword.memory import context

        given = context.build(self._ledger, start, is_preview=True)
        if prompt is None:
            return Preview(given)
        prompt = prompt._replace(exclude=(*prompt.exclude, *(note.id for note in given.shown)))
        return recall.preview(self._ledger, given, prompt)

    def triggers(self, project: str) -> Sequence[Triggers]:
        notes = self._store.triggered(self._ledger.spaces(project).notes, MAX_TRIGGERED)
        return [
            Triggers(one.id, one.files, one.commands, one.errors, one.kind * policy.standing(one).holds_calls)
            for one in notes
        ]

    def recall_triggered(self, request: TriggeredRequest) -> Recall:
        self._promote_and_expire(_UPKEEP_AT_PROMPT)
        return recall.recall_triggered(self._ledger, request)

    def propose(self, draft: Draft, idempotency_key: str) -> Saved:
        from afterword.memory import admission

        saved = admission.propose(self._ledger, draft, idempotency_key)
        self._embed()
        return saved

    def save(self, draft: Draft) -> Saved:
        from afterword.memory import admission

        saved = admission.save(self._ledger, draft)
        self._embed()
        return saved

    def search(self, project: str, query: str, limit: int) -> Sequence[Memory]:
        self._promote_and_expire(_UPKEEP_IN_COMMAND)
        limit = checks.limit(limit)
        found = [match.memory for match in recall.matches(self._ledger, project, query, most=limit)]
        if not found:
            from afterword.memory import bulk

            found = bulk.scan(self._ledger, project, query, limit)
        return self._ledger.disclosed(found[:limit])

    def page(self, selection: Selection) -> Page:
        selection = checks.checked_selection(selection)
        self._ledger.granted(selection.project)
        self._promote_and_expire(_UPKEEP_IN_COMMAND)
        if selection.least_needed:
            with suppress(UnavailableError):
                recall.settle_needs(self._ledger)
        page = self._store.page(self._ledger.view, selection, now())
        return page._replace(
            memories=recall.with_latest_needs(self._ledger, self._ledger.disclosed(page.memories))
        )

    def get(self, id: str) -> Memory:
        self._promote_and_expire(_UPKEEP_IN_COMMAND)
        return recall.with_latest_needs(self._ledger, [self._disclosed(self._ledger.find(id))])[0]

    def history(self, id: str) -> Sequence[AuditEntry]:
        entries = self._store.history(self._ledger.find(id).id, MAX_PAGE)
        # It may have been moved here from a project outside the grant.
        return [entry for entry in entries if policy.may_use(self._ledger.caller, entry.project)]

    def versions(self, id: str) -> Sequence[Version]:
        from afterword.memory import history

        return history.versions(self._ledger, id)

    def decide(self, decision: Decision) -> Decided:
        from afterword.memory import decisions

        decided = decisions.decide(self._ledger, decision)
        self._embed()
        return decided

    def undo(self, decision: str = "") -> Sequence[Undone]:
        from afterword.memory import history

        undone = history.undo(self._ledger, decision)
        self._embed()
        return undone

    def undoable(self, limit: int) -> Sequence[Undoable]:
        from afterword.memory import history

        return history.undoable(self._ledger, checks.limit(limit))

    def edit(self, id: str, changes: Changes, revision: int | None = None) -> Memory:
        return self.decide(Decision("edit", (Seen(id, revision),), changes)).memories[0]

    def act(self, id: str, action: str, revision: int | None = None) -> Memory:
        action = checks.one_of("action", action, ACTIONS)
        return self.decide(Decision(action, (Seen(id, revision),))).memories[0]

    def supersede(self, id: str, by: str) -> Memory:
        return self.decide(Decision("supersede", (Seen(by), Seen(id)))).memories[1]

    def purge(self, id: str) -> None:
        from afterword.memory import bulk

        bulk.purge(self._ledger, id)

    def purge_project(self, project: str | None) -> int:
        from afterword.memory import bulk

        return bulk.purge_project(self._ledger, project)

    def import_memories(self, memories: Sequence[Memory]) -> Imported:
        from afterword.memory import bulk

        imported = bulk.import_memories(self._ledger, memories)
        self._embed()
        return imported

    def move_project(self, old: str, new: str) -> int:
        from afterword.memory import bulk

        moved = bulk.move_project(self._ledger, old, new)
        self._embed()
        return moved

    def receipts(self, project: str, limit: int, starts: bool = False) -> Sequence[Receipt]:
        return recall.receipts(self._ledger, project, checks.limit(limit), starts)

    def audit(self, limit: int, selection: AuditSelection | None = None) -> Sequence[AuditEntry]:
        if self._ledger.caller.role != "admin":
            raise RefusedError("Only an admin can read the audit trail. Ask one.")
        actor, project, before = selection or AuditSelection()
        selection = AuditSelection(checks.name("person", actor), checks.name("project", project), before)
        return self._store.audit(self._ledger.view, checks.limit(limit), selection)

    def projects(self) -> Sequence[ProjectSummary]:
        return self._store.projects(self._ledger.view)

    def status(self) -> Status:
        ledger = self._ledger
        warnings = self._store.warnings() if ledger.caller.role == "admin" else []
        features = {"limits": True, "personal": True, "names": True}
        return Status(ledger.caller, ledger.review_policy, __version__, tuple(warnings), **features)

    def close(self) -> None:
        self._store.close()

    def _disclosed(self, memory: Memory) -> Memory:
        return self._ledger.disclosed([memory])[0]

    def _embed(self) -> None:
        if self._ledger.meaning:
            self._ledger.meaning.refresh()

    def _promote_and_expire(self, limit: int) -> None:
        if due := self._store.due(now(), limit):
            from afterword.memory import decisions

            upkeep = Ledger(self._store, Caller("(upkeep)", "member"), self._ledger.review_policy, None)
            decisions.promote_and_expire(upkeep, due)
