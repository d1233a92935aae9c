"""Many memories at once: import, move to another project, purge, scan."""

from collections.abc import Iterator, Sequence
from itertools import chain

from afterword.base.lean import digest
from afterword.errors import InvalidError, RefusedError, UnavailableError
from afterword.memory import checks, edits, erasures, lineage, merge, policy
from afterword.memory.ledger import (
    Ledger,
    by_lock,
    lock_of,
    new_id,
    now,
    record_of,
    with_references,
)
from afterword.memory.model import MAX_PAGE, WORDING, Imported, Memory, Selection
from afterword.memory.replacing import pair_namesakes, prune, retire, unlink
from afterword.memory.store import Record
from afterword.text.fact_id import fact_id

_MOVED_AT_ONCE = 200  # each is a write of its own, and hooks wait for the lock meanwhile


class CheckedRows(list[Memory]):
    """Rows as `checks.checked` gave them in this process. Redacting them again would double that cost."""


def import_memories(ledger: Ledger, memories: Sequence[Memory]) -> Imported:
    if len(memories) > MAX_PAGE:
        raise InvalidError(f"Import at most {MAX_PAGE:,} memories in one call.")
    # The slow part comes before the lock, which leaves hooks a gap between one batch and the next.
    checked = memories if isinstance(memories, CheckedRows) else map(checks.checked, memories)
    records = _distinct([record_of(_as_imported(ledger, memory)) for memory in checked])
    with ledger.changing(*by_lock(record.memory for record in records)) as ledger:
        records, stored = _with_own_ids(ledger, records)
        purged = erasures.kept_out(ledger.store, [record.memory for record in records], stored)
        records = [record for record in records if record.memory.id not in purged]
        known = [record.memory for record in records if record.memory.id in stored]
        updated = {new.id for new in known if _update(ledger, stored[new.id], new)}
        differing = [
            new.id for new in known if new.id not in updated and _differs(ledger, stored[new.id], new)
        ]
        added = _not_yet_stored(ledger, [record for record in records if record.memory.id not in stored])
        ledger.add_records(added, "imported")
        prune(ledger, ledger.store.by_ids(list(updated)), more_to_come=True)
        prune(ledger, [record.memory for record in added], more_to_come=True)
        for record in added:
            pair_namesakes(ledger, record.memory)
        for project in sorted({record.memory.project for record in added} - {""}):
            ledger.log("imported", "", project)
    skipped = len(memories) - len(added) - len(updated)
    return Imported(len(added), len(updated), skipped, tuple(differing), tuple(purged))


def move_project(ledger: Ledger, old: str, new: str) -> int:
    if not ledger.granted(old) or not ledger.granted(new) or old == new:
        raise InvalidError("Name two different projects. `afterword project list` shows them.")
    if ledger.caller.role != "admin":  # who moves only their own, and so would split the team's project
        shared = filter(policy.is_team_wide, chain.from_iterable(_batches(ledger, old, MAX_PAGE)))
        if any(note.pinned or ledger.review_policy == "manual" for note in shared):
            raise RefusedError(
                f"The team would lose your approved or pinned notes in {old}. Ask an admin to move them."
            )
    moved = 0
    for batch in _batches(ledger, old, _MOVED_AT_ONCE):
        with ledger.changing(old, new) as writer:
            moved += sum(_move(writer, memory, new) for one in batch if (memory := ledger.stored(one.id)))
    with ledger.changing(old, new) as writer:
        prune(writer, ledger.store.disputed(old) + ledger.store.disputed(new))
    return moved


def purge(ledger: Ledger, id: str) -> None:
    with ledger.changing(lock_of(ledger.find(id)), undoable=True) as ledger:  # so that `undo` stops here
        memory = ledger.find(id)
        if memory.author != ledger.caller.name and ledger.caller.role != "admin":
            raise RefusedError("Only its author or an admin can purge a memory. Ask one of them.")
        numbers = erase(ledger, memory)
    scrub(ledger, numbers)


def erase(ledger: Ledger, memory: Memory, action: str = "purged") -> list[int]:
    """Erase a memory with the rows that repeat its words: proposed edits, and twins from sync.

    Returns their numbers, for `scrub`.
    """
    gone, by_undo = [memory], action == "unsaved"
    for each in () if by_undo else gone:  # which grows: a third twin is kept as an edit of the second
        linked = edits.proposals_for(ledger, each)
        linked += [note for note in ledger.store.by_ids([each.edit_of]) if _is_twin(each, note)]
        gone += [other for other in linked if other not in gone]
    numbers = ledger.erase(gone, by_undo=by_undo)
    for each in gone:
        unlink(ledger, each)
        if action:
            ledger.log(action, each.id, each.project)
    return numbers


def _is_twin(edit: Memory, note: Memory) -> bool:
    """An accepted edit, or the same fact from another machine: erasing it alone would erase nothing."""
    return edit.status == "superseded" and not edit.author and fact_id(edit.text) == fact_id(note.text)


def purge_project(ledger: Ledger, project: str | None) -> int:
    if project is not None and not ledger.granted(project):
        raise InvalidError("Name the project to purge.")
    numbers: list[int] = []
    for batch in _batches(ledger, project, MAX_PAGE):
        with ledger.changing(*by_lock(batch), undoable=True) as writer:
            numbers += writer.erase(batch)
            for key in sorted({memory.project for memory in batch} - {""}):
                prune(writer, ledger.store.disputed(key))
                ledger.log("purged", "", key)
    scrub(ledger, numbers)
    return len(numbers)


def _as_imported(ledger: Ledger, memory: Memory) -> Memory:
    """A row as this caller may import it. Only a team's admin may speak for other authors."""
    caller = ledger.caller
    ledger.granted(memory.project)
    if not (caller.name and caller.role == "admin" and memory.author and memory.project):
        memory = memory._replace(author=caller.name)
        is_withheld = memory.private or memory.status not in ("active", "superseded")
        is_personal = memory.personal and bool(memory.author and memory.project)
        is_unapproved = is_withheld and policy.needs_team_approval(memory, ledger.review_policy)
        memory = memory._replace(private=is_personal or is_unapproved, personal=is_personal)
    created = memory.created_at or now()
    memory = ledger.needing_approval(memory)._replace(
        id=memory.id or new_id(), created_at=created, updated_at=memory.updated_at or created
    )
    if not policy.reviews(caller):
        memory = memory._replace(retired_by="")
    if not policy.is_live(memory):
        return policy.retired(memory, memory.status, memory.superseded_by)
    if memory.edit_of:
        return policy.retired(memory, "pending")._replace(reviewed=False)
    if memory.status == "active" and memory.reviewed:
        return policy.approved(memory)
    is_pending = memory.status == "pending"
    return memory._replace(
        reviewed=False,
        promote_at=memory.promote_at if is_pending and ledger.review_policy == "auto" else 0,
        expires_at=memory.expires_at or policy.expiry(memory, now() if is_pending else created),
    )


def _distinct(records: list[Record]) -> list[Record]:
    """One row for each fact, an active one if there is any. Two facts with one id are both kept."""
    by_fact: dict[tuple[str, ...], Record] = {}
    for record in records:
        key = _fact_key(record.fact, record.memory)
        if key not in by_fact or record.memory.status == "active" != by_fact[key].memory.status:
            by_fact[key] = record
    by_id: dict[str, Record] = {}
    for key, record in by_fact.items():
        if record.memory.id in by_id:
            record = record._replace(memory=record.memory._replace(id=_derived_id(record.memory.id, *key)))
        by_id[record.memory.id] = record
    return list(by_id.values())


def _with_own_ids(ledger: Ledger, records: list[Record]) -> tuple[list[Record], dict[str, Memory]]:
    """The rows under ids that are free or theirs already, and the stored memories that have those ids.

    Only an admin chooses ids. Others could learn from the outcome which ids are taken out of their sight.
    """
    records, stored = list(records), {}
    may_choose = ledger.caller.role == "admin"
    unplaced = list(range(len(records)))
    while unplaced:
        holders = {m.id: m for m in ledger.store.by_ids([records[place].memory.id for place in unplaced])}
        tried, unplaced = unplaced, []
        for place in tried:
            new = records[place].memory
            old = holders.get(new.id)
            if old and (old.project, old.author) == (new.project, new.author):
                stored[old.id] = old
            elif old or not may_choose:
                records[place] = records[place]._replace(memory=_renamed(new))
                unplaced.append(place)
        may_choose = True
    return _distinct(records), stored


def _renamed(memory: Memory) -> Memory:
    """The same ids on every import, and in step with those of the rows that it names."""

    def rename(id: str) -> str:
        return _derived_id(id, memory.project, memory.author)

    return with_references(memory, rename)._replace(id=rename(memory.id))


def _derived_id(*parts: str) -> str:
    return digest("id", *parts)[:16]


def _update(ledger: Ledger, old: Memory, new: Memory) -> bool:
    """Follow a later export, or a changed source. The second never undoes what a person did."""
    new = _with_lineage(old, new)
    is_later = lineage.of(new).has_news_for(lineage.of(old))
    if not (is_later or new.source.digest not in ("", old.source.digest)):
        return False
    if not policy.may_see(ledger.caller, old) or (not is_later and (old.edit_of or new.edit_of)):
        return False
    if not new.edit_of and any(duplicate.author == new.author for duplicate in ledger.with_same_fact(new)):
        return False
    if edits.must_propose(ledger, old):
        if is_later:  # a member's file cannot retire or pin for the team
            return False
        old = ledger.put(old._replace(source=new.source))
        edits.put_or_propose(ledger, old, old._replace(**{name: getattr(new, name) for name in WORDING}), "")
        return True
    if is_later:
        merge.take_news(ledger, old, new, "updated from an export")
        merged = ledger.current(old)
        if ledger.needing_approval(merged) != merged:
            ledger.put(ledger.needing_approval(merged))
        return bool(set(lineage.differing(old, merged)) - {"conflicts"})
    if old.lineage and new.revision > 1:  # an earlier export of what was imported from a source
        return False
    taken = [*WORDING, "scope", "source"]
    if policy.is_live(new) and (policy.is_live(old) or old.status == "expired"):
        taken += ["status", "reviewed", "private", "promote_at", "expires_at"]
    unlink(ledger, old)
    updated = ledger.current(old)._replace(conflicts=(), **{field: getattr(new, field) for field in taken})
    ledger.put(ledger.needing_approval(updated), "updated from its source")
    return True


def _with_lineage(old: Memory, new: Memory) -> Memory:
    """Give versions to a row of 0.2.0 or earlier, if its revision and its date both say that it is later."""
    if new.lineage or new.revision <= old.revision or new.updated_at < old.updated_at:
        return new
    return lineage.stamped(new, lineage.differing(old, new))


def _differs(ledger: Ledger, old: Memory, new: Memory) -> bool:
    """An exported row that says something else than the stored one. A source file's has no revisions."""
    fields = (*WORDING, "status", "pinned", "reviewed", "scope", "branch", "path")
    is_other = any(getattr(old, field) != getattr(new, field) for field in fields)
    return new.revision > 1 and is_other and policy.may_see(ledger.caller, old)


def _not_yet_stored(ledger: Ledger, records: list[Record]) -> list[Record]:
    """Without the rows whose fact their author has stored, or that the caller would tell the team again."""
    duplicates = ledger.store.by_facts([record.fact for record in records])
    stored = {_fact_key(fact, duplicate) for fact, duplicate in duplicates}
    stored |= {
        _fact_key(fact, duplicate._replace(author=ledger.caller.name))
        for fact, duplicate in duplicates
        if policy.is_team_wide(duplicate)
    }
    return [record for record in records if _fact_key(record.fact, record.memory) not in stored]


def _fact_key(fact: str, memory: Memory) -> tuple[str, ...]:
    """Give what two rows share if they say the same. A note may have any number of proposed edits."""
    return fact, memory.project, memory.scope, memory.author, memory.id if memory.edit_of else ""


def _move(ledger: Ledger, memory: Memory, project: str) -> bool:
    """What its author has there already stays behind, retired in favour of that."""
    arrived = ledger.needing_approval(memory._replace(project=project))
    duplicate = next(
        (duplicate for duplicate in ledger.with_same_fact(arrived) if duplicate.author == memory.author), None
    )
    if duplicate is None or memory.edit_of:
        ledger.put(arrived, "moved")
    elif duplicate.status == "active" and duplicate.private <= memory.private and policy.is_live(memory):
        retire(ledger, memory, "superseded", by=duplicate.id)
    return duplicate is None


def _batches(ledger: Ledger, project: str | None, size: int) -> Iterator[list[Memory]]:
    """Page through one project's memories, or all: for an admin all in sight, else their own."""
    view = ledger.view._replace(own_only=ledger.caller.role != "admin")
    for page in ledger.pages(Selection(project or "", limit=size), view):
        yield [memory for memory in page if project in (None, memory.project)]


def scrub(ledger: Ledger, numbers: Sequence[int]) -> None:
    if ledger.meaning:
        ledger.meaning.erase(numbers)
    try:
        ledger.store.scrub()
    except UnavailableError as error:
        message = f"Erased, but traces may stay in the database until the next purge. {error}"
        raise UnavailableError(message, error.kind) from None
