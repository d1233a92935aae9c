"""One caller's access to a store: find what they may see, and write each change with its history."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

from afterword.base.lean import contextmanager, digest
from afterword.errors import ConflictError, InvalidError, NotFoundError, RefusedError
from afterword.memory import checks, policy
from afterword.memory.model import MAX_ITEMS, ME, SHORT_ID, AuditEntry, Caller, Draft, Memory, Selection
from afterword.memory.query import Meaning
from afterword.memory.ranking import index_terms
from afterword.memory.store import LIMITED, Change, Record, Spaces, Store, View, name_key
from afterword.text.fact_id import fact_id

CHANGES_KEPT = 30  # of each memory


class ForPersonError(RefusedError):
    """It concerns a note of the scope `ME`, and the store was not opened `for_person`."""


class Ledger:
    def __init__(self, store: Store, caller: Caller, review_policy: str, meaning: Meaning | None) -> None:
        self.store = store
        self.caller = caller
        self.review_policy = review_policy
        self.meaning = meaning
        self.view = policy.view_of(caller)
        #: Once `changing` has ended, the id to undo it by. Empty if it was no decision, or changed nothing.
        self.decision = ""
        self.erased: list[Memory] = []  # by this transaction, with their earlier states
        self._changes: dict[str, Change] | None = None

    @contextmanager
    def changing(self, *places: str, undoable: bool = False, wait: bool = True) -> Iterator["Ledger"]:
        """One transaction. Only the ledger that this gives can write, and it records the earlier state."""
        writer = Ledger(self.store, self.caller, self.review_policy, self.meaning)
        changes = writer._changes = {}
        with self.store.writing(*places, wait=wait):
            yield writer
            if changes:
                writer.decision = new_id() if undoable else ""
                together = [c._replace(decision=writer.decision, size=len(changes)) for c in changes.values()]
                self.store.add_changes(together, CHANGES_KEPT)

    @property
    def changes(self) -> dict[str, Change]:
        """What this transaction has changed so far, by memory."""
        assert self._changes is not None, "not inside `changing`"
        return self._changes

    @property
    def is_embedded(self) -> bool:
        """Tell whether the caller is this machine's user. One who comes over HTTP has a token's name."""
        return not self.caller.name

    def granted(self, project: str, *, is_ours: bool = False) -> str:
        """The project, if the caller may use it. The refusal is the same whether or not it exists."""
        if not policy.may_use(self.caller, checks.name("project", project, is_ours=is_ours)):
            raise RefusedError("Your token is not granted this project. Ask an admin for one that is.")
        return project

    def spaces(self, project: str) -> Spaces:
        """Where recall looks: the project, the caller's unapproved notes in it, their global ones."""
        return spaces_for(self.granted(project, is_ours=self.is_embedded), self.caller.name)

    def find(self, start: str, revision: int | None = None) -> Memory:
        found = self.store.starting_with(self.view, start, 2) if checks.is_id(start) else []
        if not found:
            raise NotFoundError("No memory has that id or name. `afterword list` shows them.")
        if len(found) > 1 and found[0].id != start:
            raise InvalidError(f"Several ids start with {start}. Give more of it.")
        if revision is not None and found[0].revision != revision:
            raise ConflictError(
                f"Memory {found[0].id[:SHORT_ID]} has changed since you read it. Look at it again."
            )
        return found[0]

    def pages(self, selection: Selection, view: View) -> Iterator[Sequence[Memory]]:
        while True:
            page = self.store.page(view, selection)
            yield page.memories
            if not page.cursor:
                return
            selection = selection._replace(cursor=page.cursor)

    def visible(self, ids: Sequence[str]) -> Sequence[Memory]:
        return self.disclosed([m for m in self.store.by_ids(ids) if policy.may_see(self.caller, m)])

    def disclosed(self, memories: Sequence[Memory]) -> Sequence[Memory]:
        """As they may leave a team's gateway: naming no memory that the caller may not know of."""
        named = {id for memory in memories for id in checks.references(memory)} if self.caller.name else ()
        if not named:
            return memories
        known = {m.id for m in self.store.by_ids(list(named)) if policy.may_see(self.caller, m)}
        return [with_references(memory, lambda id: id if id in known else "") for memory in memories]

    def stored(self, id: str) -> Memory | None:
        """Fetch a memory by its whole id, whether or not the caller may see it."""
        return next(iter(self.store.by_ids([id])), None)

    def earlier_states(self, id: str) -> list[Memory]:
        return [change.before for change in self.store.changes_of(id) if change.before]

    def current(self, memory: Memory) -> Memory:
        return self.store.by_ids([memory.id])[0]

    def with_same_fact(self, memory: Memory) -> list[Memory]:
        """Others that state the same fact for the same place: its author's and, in a project, anyone's."""
        return [
            other
            for _, other in self.store.by_facts([fact_key(memory)])
            if (other.project, other.scope) == (memory.project, memory.scope)
            and (other.project or other.author == memory.author)
            and other.id != memory.id
        ]

    def namesakes(self, memory: Memory) -> list[Memory]:
        """List the other live notes that have its name in its place, as far as the caller sees them."""
        if not memory.name or memory.edit_of:
            return []
        selection = Selection(memory.project, ("active", "pending"), limit=MAX_ITEMS, name=memory.name)
        found = self.store.page(self.view, selection).memories
        return [other for other in found if other.project == memory.project and other.id != memory.id]

    def is_private_name(self, draft: Draft) -> bool:
        """Tell whether the draft would set a name that the person keeps for themselves, here or globally."""
        places = ("", draft.project) if draft.scope == "global" else (draft.project, "")
        name = draft.name.strip()
        return bool(name) and self.is_embedded and self.store.is_private_name(name, *places)

    def may_keep(self, memory: Memory) -> Memory:
        """Give the memory, unless it has the scope `ME` and this is no person's own store."""
        if memory.scope == ME and not self.store.for_person:
            raise ForPersonError("The scope me is only for a person's own commands, outside any agent.")
        return memory

    def needing_approval(self, memory: Memory) -> Memory:
        """The memory, made private if a member changed it: a reviewer must approve it again."""
        if policy.reviews(self.caller) or not policy.needs_team_approval(memory, self.review_policy):
            return memory
        return memory._replace(private=True)

    def add(self, memory: Memory, action: str) -> Memory:
        memory = memory._replace(id=new_id())
        self.add_records([record_of(memory)], action)
        self.log(action, memory.id, memory.project)
        return memory

    def put(self, memory: Memory, action: str = "") -> Memory:
        """Store a changed copy of a memory. Mere bookkeeping has no action, and leaves no audit entry."""
        memory = memory._replace(
            revision=memory.revision + 1, updated_at=now() if action else memory.updated_at
        )
        if policy.is_live(memory) or (action and not policy.reviews(self.caller)):
            memory = memory._replace(retired_by="")
        elif action == memory.status and memory.private and self.caller.name != memory.author:
            memory = memory._replace(retired_by=self.caller.name)
        return self.put_exactly(self.advanced(memory), action)

    def advanced(self, memory: Memory) -> Memory:
        """Give a changed copy of a stored memory its new lineage."""
        from afterword.memory import lineage  # a prompt hook seldom writes

        return lineage.advanced(self.stored(memory.id) or memory, memory)

    def put_exactly(self, memory: Memory, action: str) -> Memory:
        """Store a state as it is, with the revision and the lineage that the caller has given it."""
        earlier = self.changes.get(memory.id)
        before = earlier.before if earlier else self.stored(memory.id)
        self.store.replace(record_of(self.may_keep(memory)))
        self._note(memory, (earlier and earlier.action) or action, policy.fingerprint(memory), before)
        if action:
            self.log(action, memory.id, memory.project)
        return memory

    def add_records(self, records: Sequence[Record], action: str) -> None:
        for record in records:
            self._note(self.may_keep(record.memory), action, policy.fingerprint(record.memory), None)
        self.store.add(records)

    def erase(self, memories: Sequence[Memory], *, by_undo: bool = False) -> list[int]:
        """Delete these memories and their history. Only the fact that they are gone is kept.

        An undone save also leaves its lineage, which tells sync what another machine has added since.
        """
        from afterword.memory.erasures import erasure_of  # a hook seldom erases

        erasures = []
        for memory in memories:
            self._note(memory, "purged", memory.lineage if by_undo else "", None)
            earlier = self.earlier_states(memory.id)
            self.erased += memory, *earlier
            erasures.append(erasure_of(memory, earlier, self.changes[memory.id].at))
        self.store.add_erasures(erasures)
        return self.store.erase([memory.id for memory in memories])

    def _note(self, memory: Memory, action: str, after: str, before: Memory | None) -> None:
        name, role, _ = self.caller
        self.changes[memory.id] = Change(
            memory.id, memory.project, now(), name, role, action, "", 0, after, before
        )

    def log(self, action: str, memory_id: str, project: str) -> None:
        self.store.add_audit(AuditEntry(now(), self.caller.name, action, memory_id, project))


def now() -> int:
    return int(time.time())


def new_id() -> str:
    return os.urandom(8).hex()


def record_of(memory: Memory) -> Record:
    terms = index_terms(memory) if policy.may_reach(memory, "hook") else []
    return Record(
        memory,
        edit_key(memory.edit_of) if memory.edit_of else fact_key(memory),
        space_of(memory),
        terms,
        policy.priority(memory),
        policy.is_waiting(memory),
        policy.has_triggers(memory),
    )


def fact_key(memory: Memory) -> str:
    """A fact is stored once for each branch and folder. A named value is compared exactly: -v is not v."""
    if memory.name:
        return name_key(memory.name) + digest(memory.text, *policy.limit_of(memory))[:16]
    fact, limit = fact_id(memory.text), policy.limit_of(memory)
    return f"{LIMITED}{fact}0{digest(*limit)[:16]}" if any(limit) else fact


def edit_key(id: str) -> str:
    """Stands for the fact of a proposed edit, whose text may be the note's own."""
    return f"edit:{id}"


def lock_of(memory: Memory) -> str:
    """The place that a writer names to change this memory."""
    return memory.project or f"global notes of {memory.author}"


def by_lock(memories: Iterable[Memory]) -> dict[str, list[str]]:
    ids: dict[str, list[str]] = {}
    for memory in memories:
        ids.setdefault(lock_of(memory), []).append(memory.id)
    return ids


def with_references(memory: Memory, rename: Callable[[str], str]) -> Memory:
    """With each id that it names renamed or, where `rename` gives nothing, left out."""
    return memory._replace(
        replaces=memory.replaces and rename(memory.replaces),
        superseded_by=memory.superseded_by and rename(memory.superseded_by),
        edit_of=memory.edit_of and rename(memory.edit_of),
        conflicts=tuple(filter(None, map(rename, memory.conflicts))),
    )


def audience(memory: Memory) -> str:
    """The one person who recalls it, or nothing if everyone on its project does."""
    return memory.author if memory.private or not memory.project else ""


def place_of(memory: Memory) -> str:
    """The one project in which it is recalled, or nothing if it is recalled in all."""
    return memory.project or memory.only_in


def space_of(memory: Memory) -> str:
    return _space(place_of(memory), audience(memory), "episodes" if memory.kind == "episode" else "space")


def spaces_for(project: str, author: str) -> Spaces:
    readers = dict.fromkeys([*([(project, "")] if project else []), (project, author), ("", author)])
    return Spaces(*(tuple(_space(*reader, part) for reader in readers) for part in ("space", "episodes")))


@lru_cache(maxsize=64)
def _space(project: str, person: str, part: str) -> str:
    return digest(part, project, person)[:16]
