"""The memory service: the one implementation behind the embedded gateway and the server.

Methods import the module that does their work when they are called, since a prompt hook needs only recall.
"""

from collections.abc import Sequence

from afterword import __version__
from afterword.base.lean import TYPE_CHECKING, suppress
from afterword.errors import RefusedError, UnavailableError
from afterword.memory import checks, model, policy, recall
from afterword.memory.ledger import Ledger, now
from afterword.memory.model import ACTIONS, MAX_PAGE, MAX_TRIGGERED, Caller, Decision, Draft, Memory, Seen
from afterword.memory.query import Meaning
from afterword.memory.store import Store

if TYPE_CHECKING:
    from typing import TypeVar

    T = TypeVar("T")

#: How many due memories one call promotes or expires: few while a prompt waits.
_UPKEEP_AT_PROMPT = 3
_UPKEEP_AT_START = 50
_UPKEEP_IN_COMMAND = 500


class MemoryService:
    """The Gateway protocol, for one caller of one store."""

    def __init__(self, store: Store, caller: Caller, policy: str, meaning: Meaning | None = None) -> None:
        self._ledger = Ledger(store, caller, policy, meaning)
        self._store = store

    def context(self, request: model.ContextRequest) -> model.Context:
        from afterword.memory import context

        with suppress(UnavailableError):
            recall.settle_needs(self._ledger)
        self._promote_and_expire(_UPKEEP_AT_START)
        place = recall.next_place(self._ledger, request.project)
        return context.build(self._ledger, request)._replace(place=place)

    def recall(self, request: model.RecallRequest) -> model.Recall:
        self._promote_and_expire(_UPKEEP_AT_PROMPT)
        return recall.recall(self._ledger, request)

    def preview(
        self, start: model.ContextRequest, prompt: model.RecallRequest | None = None
    ) -> model.Preview:
        from afterword.memory import context

        given = context.build(self._ledger, start, is_preview=True)
        if prompt is None:
            return model.Preview(given)
        prompt = prompt._replace(exclude=(*prompt.exclude, *(note.id for note in given.shown)))
        return recall.preview(self._ledger, given, prompt)

    def triggers(self, project: str) -> Sequence[model.Triggers]:
        notes = self._store.triggered(self._ledger.spaces(project).notes, MAX_TRIGGERED)
        return [
            model.Triggers(
                one.id, one.files, one.commands, one.errors, one.kind * policy.standing(one).holds_calls
            )
            for one in notes
        ]

    def recall_triggered(self, request: model.TriggeredRequest) -> model.Recall:
        self._promote_and_expire(_UPKEEP_AT_PROMPT)
        return recall.recall_triggered(self._ledger, request)

    def propose(self, draft: Draft, idempotency_key: str) -> model.Saved:
        from afterword.memory import admission

        return self._written(admission.propose(self._ledger, draft, idempotency_key))

    def save(self, draft: Draft) -> model.Saved:
        from afterword.memory import admission

        return self._written(admission.save(self._ledger, draft))

    def has_name(self, draft: Draft) -> bool:
        """Tell whether a note here has the draft's name, even one that the caller is not shown."""
        named = model.Selection(draft.project, name=draft.name)
        return self._ledger.is_private_name(draft) or bool(self.page(named).memories)

    def search(self, project: str, query: str, limit: int) -> Sequence[Memory]:
        self._promote_and_expire(_UPKEEP_IN_COMMAND)
        limit = checks.limit(limit)
        found = [match.memory for match in recall.matches(self._ledger, project, query, most=limit)]
        found = found or recall.as_written(self._ledger, project, query, limit)
        return self._ledger.disclosed(found[:limit])

    def page(self, selection: model.Selection) -> model.Page:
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
        return recall.with_latest_needs(self._ledger, self._ledger.disclosed([self._ledger.find(id)]))[0]

    def history(self, id: str) -> Sequence[model.AuditEntry]:
        entries = self._store.history(self._ledger.find(id).id, MAX_PAGE)
        # It may have been moved here from a project outside the grant.
        return [entry for entry in entries if policy.may_use(self._ledger.caller, entry.project)]

    def versions(self, id: str) -> Sequence[model.Version]:
        from afterword.memory import history

        return history.versions(self._ledger, id)

    def decide(self, decision: Decision) -> model.Decided:
        from afterword.memory import decisions

        return self._written(decisions.decide(self._ledger, decision))

    def undo(self, decision: str = "") -> Sequence[model.Undone]:
        from afterword.memory import history

        return self._written(history.undo(self._ledger, decision))

    def undoable(self, limit: int) -> Sequence[model.Undoable]:
        from afterword.memory import history

        return history.undoable(self._ledger, checks.limit(limit))

    def edit(self, id: str, changes: model.Changes, revision: int | None = None) -> Memory:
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

    def import_memories(self, memories: Sequence[Memory]) -> model.Imported:
        from afterword.memory import bulk

        return self._written(bulk.import_memories(self._ledger, memories))

    def move_project(self, old: str, new: str) -> int:
        from afterword.memory import bulk

        return self._written(bulk.move_project(self._ledger, old, new))

    def receipts(self, project: str, limit: int, starts: bool = False) -> Sequence[model.Receipt]:
        return recall.receipts(self._ledger, project, checks.limit(limit), starts)

    def audit(self, limit: int, selection: model.AuditSelection | None = None) -> Sequence[model.AuditEntry]:
        if self._ledger.caller.role != "admin":
            raise RefusedError("Only an admin can read the audit trail. Ask one.")
        actor, project, before = selection or model.AuditSelection()
        selection = model.AuditSelection(
            checks.name("person", actor), checks.name("project", project), before
        )
        return self._store.audit(self._ledger.view, checks.limit(limit), selection)

    def projects(self) -> Sequence[model.ProjectSummary]:
        return self._store.projects(self._ledger.view)

    def status(self) -> model.Status:
        ledger = self._ledger
        warnings = self._store.warnings() if ledger.caller.role == "admin" else []
        features = {"limits": True, "personal": True, "names": True}
        return model.Status(ledger.caller, ledger.review_policy, __version__, tuple(warnings), **features)

    def close(self) -> None:
        self._store.close()

    def _written(self, result: "T") -> "T":
        """Bring the vectors up to date with a write, and pass its result on."""
        if self._ledger.meaning:
            self._ledger.meaning.refresh()
        return result

    def _promote_and_expire(self, limit: int) -> None:
        if due := self._store.due(now(), limit):
            from afterword.memory import decisions

            upkeep = Ledger(self._store, Caller("(upkeep)", "member"), self._ledger.review_policy, None)
            decisions.promote_and_expire(upkeep, due)
