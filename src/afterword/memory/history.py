"""Going back: undoing a decision, and reading a memory's earlier wordings."""

from collections.abc import Sequence

from afterword.errors import ConflictError, NotFoundError, RefusedError
from afterword.memory import bulk, checks, edits, policy
from afterword.memory.ledger import Ledger, by_lock
from afterword.memory.model import ROLES, SHORT_ID, WORDING, Memory, Undoable, Undone, Version
from afterword.memory.replacing import prune, unlink
from afterword.memory.store import Change


def undo(ledger: Ledger, decision: str) -> list[Undone]:
    """Put back all that one of the caller's decisions changed or, if any of it has changed since, nothing."""
    decision = checks.name("decision", decision) or "".join(
        ledger.store.last_decisions(ledger.caller.name, 1)
    )
    places = by_lock(ledger.store.by_ids([change.memory_id for change in _changes(ledger, decision)]))
    with ledger.changing(*places) as ledger:
        changes = _changes(ledger, decision)  # again: it may have been undone while we waited
        now = {memory.id: memory for memory in ledger.store.by_ids([c.memory_id for c in changes])}
        _check_unchanged(ledger, changes, now)
        added = [now[change.memory_id] for change in changes if not change.before]
        numbers = ledger.erase(added, by_undo=True)
        restored = [
            ledger.put_exactly(
                ledger.advanced(c.before._replace(revision=now[c.memory_id].revision + 1)),
                c.action and "undone",
            )
            for c in changes
            if c.before
        ]
        for memory in added:
            unlink(ledger, memory)
            ledger.log("unsaved", memory.id, memory.project)
        _mend_conflicts(ledger, restored)
        ledger.store.end_decision(decision)
        shown = {memory.id: memory for memory in (*added, *ledger.visible(list(now)))}
    if numbers:
        bulk.scrub(ledger, numbers)
    return [
        Undone(change.action, shown[change.memory_id], erased=not change.before)
        for change in changes
        if change.action and change.memory_id in shown
    ]


def undoable(ledger: Ledger, limit: int) -> list[Undoable]:
    """List the caller's last decisions, except purges and those in projects that they may no longer use."""
    found = []
    for decision in ledger.store.last_decisions(ledger.caller.name, limit):
        changes = [change for change in ledger.store.changes_in(decision) if change.action]
        is_granted = all(policy.may_use(ledger.caller, change.project) for change in changes)
        if changes and is_granted and changes[0].action != "purged":
            memories = tuple(ledger.visible([change.memory_id for change in changes]))
            found.append(Undoable(decision, changes[0].at, changes[0].action, memories))
    return found


def versions(ledger: Ledger, id: str) -> list[Version]:
    """Newest first, each once. A draft that was never shared is shown only to those who could see it then."""
    memory = ledger.find(id)
    found: list[Version] = []
    seen, later = {_wording(memory)}, memory
    for change in ledger.store.changes_of(memory.id):
        if earlier := change.before:
            is_new = _wording(earlier) != _wording(later) and _wording(earlier) not in seen
            if is_new and policy.may_see(ledger.caller, earlier):
                found.append(Version(change.at, change.actor, ledger.disclosed([earlier])[0]))
                seen.add(_wording(earlier))
            later = earlier
    return found


def _wording(memory: Memory) -> tuple[object, ...]:
    return tuple(getattr(memory, field) for field in WORDING)


def _changes(ledger: Ledger, decision: str) -> list[Change]:
    changes = ledger.store.changes_in(decision)
    if not changes or changes[0].actor != ledger.caller.name:
        raise NotFoundError("There is no decision of yours to undo. It may have been undone already.")
    if changes[0].role != ROLES[0] and not policy.reviews(ledger.caller):
        raise RefusedError("You decided that as a reviewer, and this token is not one. Ask a reviewer.")
    for change in changes:
        ledger.granted(change.project)
    return changes


def _check_unchanged(ledger: Ledger, changes: Sequence[Change], now: dict[str, Memory]) -> None:
    if any(change.action == "purged" for change in changes):
        raise ConflictError("Your last decision was a purge, which cannot be undone.")
    if len(now) != changes[0].size:
        raise ConflictError("That cannot be undone: one of its memories has been purged or changed since.")
    for change in changes:
        memory = now[change.memory_id]
        if policy.fingerprint(memory) != change.after:
            which = f"memory {memory.id[:SHORT_ID]}" if policy.may_see(ledger.caller, memory) else "a memory"
            raise ConflictError(f"That cannot be undone: {which} has changed since. Change it by hand.")
        if not change.before and any(one.id not in now for one in edits.proposals_for(ledger, memory)):
            raise ConflictError(
                f"That cannot be undone: {memory.id[:SHORT_ID]} has been saved or edited again."
            )
        if change.before and (twin := _in_the_way(ledger, change, change.before, memory, now)):
            raise ConflictError(f"That cannot be undone: memory {twin.id[:SHORT_ID]} now says the same.")


def _in_the_way(
    ledger: Ledger, change: Change, before: Memory, after: Memory, now: dict[str, Memory]
) -> Memory | None:
    """Find a memory that has come to state the fact which this one would state again."""
    comes_back = policy.is_team_wide(before) and not policy.is_team_wide(after)
    for twin in ledger.with_same_fact(before) if not before.edit_of else ():
        is_the_teams = comes_back and policy.is_team_wide(twin) and twin.updated_at >= change.at
        if twin.id not in now and (twin.author == before.author or is_the_teams):
            return twin
    return None


def _mend_conflicts(ledger: Ledger, restored: Sequence[Memory]) -> None:
    """A conflict can have begun or ended on the other side alone, in a memory that was not decided about."""
    naming = {other.id: other for memory in restored for other in ledger.store.disputing(memory.id)}
    prune(ledger, ledger.store.by_ids(list({*naming, *(memory.id for memory in restored)})))
