"""Retire the note that a new one names, and keep track of conflicts. Wording alone does neither."""

from collections.abc import Sequence

from afterword.errors import InvalidError
from afterword.memory import policy
from afterword.memory.ledger import Ledger, audience, now, place_of, space_of, spaces_for
from afterword.memory.model import MAX_ITEMS, Memory
from afterword.text.fact_id import fact_id


def to_replace(ledger: Ledger, memory: Memory, id: str) -> Memory:
    """Find the note that `memory` is to replace."""
    old = ledger.find(id)
    if old.project not in ("", place_of(memory)):
        raise InvalidError("The memory to replace belongs to another project. Save the new one there.")
    return old


def on_users_word(ledger: Ledger, new: Memory) -> Memory:
    """Raise an agent's note to the reviewed one that it replaces, where the user's word settles that.

    A person who has set the policy `manual` for themselves reviews all that an agent writes.
    """
    old = ledger.stored(new.replaces)
    if new.origin != "agent" or new.external or (ledger.is_embedded and ledger.review_policy == "manual"):
        return new
    if not (old and old.status == "active" and old.reviewed) or fact_id(old.text) == fact_id(new.text):
        return new
    # A note that already says the new thing would be confirmed in its stead.
    same = filter(policy.is_live, ledger.store.with_fact(fact_id(new.text), old.project))
    touched = [old, *(one for one in same if one.author == new.author or policy.is_team_wide(one))]
    is_settled = all(policy.is_own_word(one, new.author) for one in touched)
    return policy.in_place_of(new, old) if is_settled else new


def reconcile(
    ledger: Ledger,
    memory: Memory,
    *,
    just_said: bool = False,
    may_retire: bool = True,
    settled: Sequence[str] = (),
) -> Memory:
    """Carry out a stored, live memory's `replaces`, and return the memory as it is afterwards.

    Where it may not retire that note, such as an agent's against a person's, the two are in conflict.
    That is so unless a person has accepted both, and the note is in `settled`.
    Its other conflicts stay, unless it has moved out of their reach.
    """
    rivals = [*memory.conflicts, *(one.id for one in ledger.namesakes(memory) if one.id not in settled)]
    if old := _named(ledger, memory):
        if may_retire and _may_retire(ledger, memory, old):
            retire(ledger, old, "superseded", by=memory.id)
        elif old.id not in settled:
            rivals.append(old.id)
        memory = _placed_after(ledger, ledger.current(memory), ledger.current(old), just_said=just_said)
    # A note that was pending or private could not be named by its rivals until now.
    for rival in filter(policy.is_live, ledger.store.by_ids(rivals)):
        memory = pair(ledger, memory, rival)
    prune(ledger, [memory, *ledger.store.disputing(memory.id)])
    return ledger.current(memory)


def retire(ledger: Ledger, memory: Memory, status: str, by: str = "") -> Memory:
    memory = ledger.put(policy.retired(memory, status, by), status)
    unlink(ledger, memory)
    if by and memory.pinned and not memory.edit_of:
        _pass_pin(ledger, by)
    return memory


def _pass_pin(ledger: Ledger, id: str) -> None:
    """Pin the note that is kept, unless that would pin for the team what a member pinned for themselves."""
    kept = ledger.stored(id)
    if (
        kept
        and not kept.pinned
        and policy.may_manage(ledger.caller, kept)
        and ledger.needing_approval(kept) == kept
    ):
        ledger.put(kept._replace(pinned=True), "pinned")


def pair(ledger: Ledger, memory: Memory, other: Memory) -> Memory:
    """Make each a conflict of the other, as far as those who recall the one also recall the other."""
    for side, rival in ((memory, other), (other, memory)):
        is_new = rival.id not in side.conflicts and len(side.conflicts) < MAX_ITEMS
        if is_new and _may_name_as_conflict(side, rival):
            ledger.put(side._replace(conflicts=(*side.conflicts, rival.id)))
    return ledger.current(memory)


def pair_namesakes(ledger: Ledger, memory: Memory) -> None:
    """Put before the user the values that one name has come to have, as on two machines."""
    for other in ledger.namesakes(memory) if policy.is_live(memory) else ():
        pair(ledger, ledger.current(memory), other)


def unlink(ledger: Ledger, memory: Memory, among: Sequence[str] | None = None) -> None:
    """End the conflicts that others have with this memory: all, or those `among` these ids."""
    for other in ledger.store.disputing(memory.id):
        if among is None or other.id in among:
            ledger.put(other._replace(conflicts=tuple(id for id in other.conflicts if id != memory.id)))


def prune(ledger: Ledger, memories: Sequence[Memory], *, more_to_come: bool = False) -> None:
    """End their conflicts with what is retired, is elsewhere or, unless more is to come, is missing."""
    sides = ledger.store.by_ids(list({id for memory in memories for id in memory.conflicts}))
    found = {side.id: side for side in sides}
    for memory in memories:
        kept = tuple(
            id
            for id in memory.conflicts
            if (_may_name_as_conflict(memory, found[id]) if id in found else more_to_come)
        )
        if kept != memory.conflicts:
            ledger.put(memory._replace(conflicts=kept))


def _named(ledger: Ledger, memory: Memory) -> Memory | None:
    """Find the live note that it replaces, among those that its author recalls."""
    spaces = spaces_for(place_of(memory), memory.author).both
    named = ledger.store.by_ids([memory.replaces]) if memory.replaces not in ("", memory.id) else []
    return next((old for old in named if policy.is_live(old) and space_of(old) in spaces), None)


def _placed_after(ledger: Ledger, new: Memory, old: Memory, *, just_said: bool) -> Memory:
    """Date a note after the one that it names, and credit it with the uses of one that it retired."""
    # Two notes saved in one second must still be ordered, so the later is dated a second after the other.
    # What was just said is the newer even if the other comes from a clock that is ahead.
    follows = old.created_at <= new.created_at or (just_said and old.created_at >= now())
    placed = new._replace(
        created_at=max(new.created_at, old.created_at + 1) if follows else new.created_at,
        needed=max(new.needed, old.needed) if old.superseded_by == new.id else new.needed,
    )
    return new if placed == new else ledger.put(placed)


def _may_retire(ledger: Ledger, new: Memory, old: Memory) -> bool:
    has_standing = policy.standing(new).rank >= max(1, policy.standing(old).rank)
    reaches_its_readers = old.private or not old.project or not new.private
    in_charge = old.author == new.author or policy.reviews(ledger.caller)
    return new.status == "active" and has_standing and reaches_its_readers and in_charge


def _may_name_as_conflict(memory: Memory, other: Memory) -> bool:
    """A memory names another as a conflict only if all who recall the one also recall the other."""
    is_recalled = (
        other.status == "active" and space_of(other) in spaces_for(place_of(memory), audience(memory)).both
    )
    is_named = memory.replaces == other.id or other.replaces == memory.id
    is_beside = (
        is_named or memory.name == other.name != "" or policy.limit_of(memory) == policy.limit_of(other)
    )
    return is_recalled and is_beside and other.id != memory.id
