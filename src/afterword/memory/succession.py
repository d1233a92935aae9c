"""Keep memories true: retire what a new one replaces, and link those that disagree."""

from afterword.memory import policy
from afterword.memory.ledger import Ledger, space_of, spaces_for
from afterword.memory.model import MAX_ITEMS, Memory
from afterword.memory.retrieval import find
from afterword.text.changes import contradicts, replaces

_NEIGHBOURS = 12


def reconcile(ledger: Ledger, memory: Memory, *, keep_both: bool = False) -> Memory:
    """Compare a stored, live memory with the active notes most like it. Returns it as it is afterwards."""
    neighbours = _neighbours(ledger, memory)
    texts = [old.text for old in neighbours]
    similarities = ledger.meaning.similarities(memory.text, texts) if ledger.meaning and texts else None
    disputed = []
    for place, old in enumerate(neighbours):
        named = old.id == memory.replaces
        replaced = named or (old.created_at <= memory.created_at + 1 and replaces(memory.text, old.text))
        if replaced and _may_retire(ledger, memory, old, named=named):
            retire(ledger, ledger.current(old), "superseded", by=memory.id)
        elif replaced or _disagree(memory, old, similarities[place] if similarities else None):
            disputed.append(old)
    unlink(ledger, memory)
    return _link(ledger, ledger.current(memory), [] if keep_both else disputed[:MAX_ITEMS])


def retire(ledger: Ledger, memory: Memory, status: str, by: str = "") -> Memory:
    memory = ledger.put(policy.retired(memory, status, by), status)
    unlink(ledger, memory)
    return memory


def unlink(ledger: Ledger, memory: Memory) -> None:
    """End the conflicts that others have with this memory."""
    for other in ledger.store.disputing(memory.id):
        ledger.put(other._replace(conflicts=tuple(id for id in other.conflicts if id != memory.id)))


def _neighbours(ledger: Ledger, memory: Memory) -> list[Memory]:
    spaces = spaces_for(memory.project, memory.author)
    matches = find(ledger.store, spaces, f"{memory.text} {memory.topic}", meaning=ledger.meaning)
    alike = [
        match.memory
        for match in matches
        if match.memory.kind != "episode"
        and (match.memory.project, match.memory.scope) == (memory.project, memory.scope)
    ]
    named = ledger.store.by_ids([memory.replaces]) if memory.replaces else []
    named = [old for old in named if policy.is_live(old) and space_of(old) in spaces]
    return list({old.id: old for old in (*named, *alike[:_NEIGHBOURS]) if old.id != memory.id}.values())


def _may_retire(ledger: Ledger, new: Memory, old: Memory, *, named: bool) -> bool:
    in_users_words = new.origin in policy.USER_ORIGINS or (named and new.reviewed)
    reaches_its_readers = old.private or not old.project or not new.private
    in_charge = old.author == new.author or policy.reviews(ledger.caller)
    return new.status == "active" and in_users_words and reaches_its_readers and in_charge


def _disagree(new: Memory, old: Memory, similarity: float | None) -> bool:
    same_topic = bool(new.topic) and new.topic.casefold() == old.topic.casefold()
    return new.kind != "episode" and contradicts(
        new.text, old.text, same_topic=same_topic, similarity=similarity
    )


def _link(ledger: Ledger, memory: Memory, disputed: list[Memory]) -> Memory:
    for old in map(ledger.current, disputed):
        # The older one points back only if all who recall it may see the newer one.
        if memory.status == "active" and space_of(old) == space_of(memory) and len(old.conflicts) < MAX_ITEMS:
            ledger.put(old._replace(conflicts=(*old.conflicts, memory.id)))
    linked = memory._replace(conflicts=tuple(old.id for old in disputed))
    if ties := [old.created_at for old in disputed if 0 <= old.created_at - memory.created_at <= 1]:
        linked = linked._replace(created_at=max(ties) + 1)  # recall must be able to tell which is newer
    return memory if linked == memory else ledger.put(linked)
