"""Many memories at once: import, move to another project, purge."""

from collections.abc import Iterator, Sequence

from afterword.digest import digest
from afterword.errors import InvalidError, RefusedError
from afterword.memory import checks, policy
from afterword.memory.ledger import Ledger, new_id, now, record_of
from afterword.memory.lifecycle import for_review_again
from afterword.memory.model import MAX_PAGE, Imported, Memory, Selection
from afterword.memory.store import Record
from afterword.memory.succession import unlink


def import_memories(ledger: Ledger, memories: Sequence[Memory]) -> Imported:
    if len(memories) > MAX_PAGE:
        raise InvalidError(f"Import at most {MAX_PAGE:,} memories in one call.")
    # The slow part comes before the lock, which leaves hooks a gap between one batch and the next.
    records = [record_of(_arriving(ledger, memory)) for memory in memories]
    with ledger.store.writing():
        records, stored = _with_free_ids(ledger, records)
        taken = {_fact_key(fact, m): m for fact, m in ledger.store.by_facts([r.fact for r in records])}
        approved = {key[:-1] for key, twin in taken.items() if twin.status == "active" and not twin.private}
        added: dict[str, Record] = {}
        updated = 0
        for record in records:
            new, key = record.memory, _fact_key(record.fact, record.memory)
            old = stored.pop(new.id, None)
            if key in taken and taken[key].id != (old.id if old else None):
                continue
            if old is not None:
                if not new.source.digest or new.source.digest == old.source.digest:
                    stored[new.id] = old
                    continue
                stored[new.id] = _update(ledger, old, new)
                updated += 1
            elif new.status == "active" and new.author == ledger.caller.name and key[:-1] in approved:
                continue
            else:
                if new.id in added:  # two rows with one id: both facts are kept
                    record = record._replace(memory=new._replace(id=new_id()))
                added[record.memory.id] = record
            taken[key] = record.memory
        ledger.store.add(list(added.values()))
        for project in {record.memory.project for record in added.values()} - {""}:
            ledger.log("imported", "", project)
    return Imported(len(added), updated, len(records) - len(added) - updated)


def move_project(ledger: Ledger, old: str, new: str) -> int:
    if not ledger.granted(old) or not ledger.granted(new) or old == new:
        raise InvalidError("Name two different projects. `afterword project list` shows them.")
    moved = 0
    for batch in _batches(ledger, old):
        with ledger.store.writing():
            for memory in ledger.store.by_ids([memory.id for memory in batch]):
                arrived = for_review_again(ledger, memory._replace(project=new))
                if not any(twin.author == memory.author for twin in ledger.twins(arrived)):
                    ledger.put(arrived, "moved")
                    moved += 1
    return moved


def purge(ledger: Ledger, id: str) -> None:
    with ledger.store.writing():
        memory = ledger.find(id)
        if memory.author != ledger.caller.name and ledger.caller.role != "admin":
            raise RefusedError("Only its author or an admin can purge a memory. Ask one of them.")
        numbers = ledger.store.erase([memory.id])
        unlink(ledger, memory)
        ledger.log("purged", memory.id, memory.project)
    _scrub(ledger, numbers)


def purge_project(ledger: Ledger, project: str | None) -> int:
    if project is not None and not ledger.granted(project):
        raise InvalidError("Name the project to purge.")
    numbers: list[int] = []
    for batch in _batches(ledger, project):
        with ledger.store.writing():
            numbers += ledger.store.erase([memory.id for memory in batch])
            for key in {memory.project for memory in batch} - {""}:
                ledger.log("purged", "", key)
    _scrub(ledger, numbers)
    return len(numbers)


def _arriving(ledger: Ledger, memory: Memory) -> Memory:
    """A row as this caller may import it. Only a team's admin may speak for other authors."""
    memory, caller = checks.checked(memory), ledger.caller
    ledger.granted(memory.project)
    if not (caller.name and caller.role == "admin" and memory.author and memory.project):
        memory = memory._replace(author=caller.name, private=False)
        if memory.status == "pending" and policy.needs_team_approval(memory, ledger.review_policy):
            memory = memory._replace(private=True)
    created = memory.created_at or now()
    memory = for_review_again(ledger, memory)._replace(
        id=memory.id or new_id(), created_at=created, updated_at=memory.updated_at or created
    )
    if not policy.is_live(memory):
        return policy.retired(memory, memory.status, memory.superseded_by)
    if memory.status == "active" and memory.reviewed:
        return policy.approved(memory)
    return memory._replace(
        reviewed=False,
        promote_at=memory.promote_at if memory.status == "pending" and ledger.review_policy == "auto" else 0,
        expires_at=memory.expires_at
        or policy.expiry(memory, now() if memory.status == "pending" else created),
    )


def _with_free_ids(ledger: Ledger, records: list[Record]) -> tuple[list[Record], dict[str, Memory]]:
    """Give another, stable id to each row whose own is taken in another project or by another author."""
    stored = {memory.id: memory for memory in ledger.store.by_ids([r.memory.id for r in records])}
    result, renamed = [], []
    for record in records:
        new = record.memory
        old = stored.get(new.id)
        if old and (old.project, old.author) != (new.project, new.author):
            new = new._replace(
                id=digest("id", new.id, new.project, new.author)[:16], conflicts=(), replaces=""
            )
            renamed.append(new.id)
        result.append(record._replace(memory=new))
    found = {memory.id: memory for memory in ledger.store.by_ids(renamed)}
    for place, record in enumerate(result):
        old = found.get(record.memory.id)
        if old and (old.project, old.author) != (record.memory.project, record.memory.author):
            result[place] = record._replace(memory=record.memory._replace(id=new_id()))
    return result, stored | found


def _update(ledger: Ledger, old: Memory, new: Memory) -> Memory:
    """Follow a changed source, without undoing what a person did with the memory."""
    new = new._replace(pinned=old.pinned, created_at=old.created_at)
    if not policy.is_live(old):
        new = policy.retired(new, old.status, old.superseded_by)
    unlink(ledger, old)
    return ledger.put(new._replace(revision=ledger.current(old).revision), "updated from its source")


def _fact_key(fact: str, memory: Memory) -> tuple[str, ...]:
    return fact, memory.project, memory.scope, memory.author


def _batches(ledger: Ledger, project: str | None) -> Iterator[list[Memory]]:
    """One project's memories, or all. An admin reaches all that they can see; others, their own."""
    view = ledger.view._replace(own_only=ledger.caller.role != "admin")
    selection = Selection(project or "", limit=MAX_PAGE)
    while True:
        page = ledger.store.page(view, selection)
        yield [memory for memory in page.memories if project in (None, memory.project)]
        if not page.cursor:
            return
        selection = selection._replace(cursor=page.cursor)


def _scrub(ledger: Ledger, numbers: Sequence[int]) -> None:
    if ledger.meaning:
        ledger.meaning.erase(numbers)
    ledger.store.scrub()
