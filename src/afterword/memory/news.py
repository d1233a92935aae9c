"""What a running session has yet to hear: changes to the notes that it has, and the user's new rules."""

from collections.abc import Callable

from afterword.memory import policy, render
from afterword.memory.ledger import Ledger, space_of
from afterword.memory.model import GONE, Gone, Memory, News, RecallRequest

_MOST_RULES = 12
_MOST_CHANGES = 500  # that are searched for new rules, newest first
_LONGEST_CHAIN = 20
_LONGEST_NUMBER = 18  # digits

_Test = Callable[[Memory], bool]


def since(ledger: Ledger, request: RecallRequest, is_wanted: _Test) -> News:
    """Compare what the session has with the store. Notes that this store never held are passed over.

    `is_wanted` says whether recall may give the session a note that it lacks.
    """
    spaces = ledger.spaces(request.project).both

    def is_in_force(memory: Memory) -> bool:
        return policy.may_reach(memory, "hook") and space_of(memory) in spaces

    def may_give(memory: Memory) -> bool:
        return is_in_force(memory) and is_wanted(memory)

    versions = {id: version for id, _, version in (item.partition(" ") for item in request.watched)}
    stored = {memory.id: memory for memory in ledger.store.by_ids(list(versions))}
    purged = ledger.store.with_changes([id for id in versions if id not in stored])
    gone = [Gone(id) for id in purged if versions[id] != GONE]
    changed, added = [], []
    for memory in stored.values():
        if is_in_force(memory):
            if policy.version(memory) != versions[memory.id]:
                changed.append(memory)
        elif versions[memory.id] != GONE:
            successor = _last_successor(ledger, memory)
            if may_give(successor):
                gone.append(Gone(memory.id, successor.id))
                added.append(successor)
            else:
                gone.append(Gone(memory.id))
    added += _new_rules(ledger, request, may_give)
    unknown = {memory.id: memory for memory in added if memory.id not in versions}
    return News(
        tuple(render.recalled(memory, reader=ledger.caller.name) for memory in changed),
        tuple(render.recalled(memory, reader=ledger.caller.name) for memory in unknown.values()),
        tuple(gone),
    )


def _last_successor(ledger: Ledger, memory: Memory) -> Memory:
    """Follow a note to the one that replaced it, and on, to one that nothing has replaced."""
    for _ in range(_LONGEST_CHAIN):
        if not (memory.superseded_by and (later := ledger.stored(memory.superseded_by))):
            break
        memory = later
    return memory


def _new_rules(ledger: Ledger, request: RecallRequest, may_give: _Test) -> list[Memory]:
    """List the newest of the user's rules that hold for the session, and did not at its place."""

    def binds_session(memory: Memory | None) -> bool:
        if not (memory and may_give(memory)):
            return False
        return policy.is_users_rule(memory) or (memory.pinned and memory.reviewed)

    if not (request.place.isdecimal() and len(request.place) <= _LONGEST_NUMBER):
        return []
    changes = ledger.store.changes_after(int(request.place), request.project, _MOST_CHANGES)
    before = {change.memory_id: change.before for change in changes}  # the oldest comes last, and stays
    now = {memory.id: memory for memory in ledger.store.by_ids(list(before))}
    new = [now[id] for id in before if binds_session(now.get(id)) and not binds_session(before[id])]
    return new[:_MOST_RULES]
