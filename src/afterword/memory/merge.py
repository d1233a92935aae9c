"""The one merge of two states of a memory: for sync, a later export, a backup and a proposed edit.

For each group of fields the newer value holds. Two values written apart are joined if they are lists, and
ranked if they are decisions. Otherwise one holds, and the other waits in review.
"""

from collections.abc import Iterable, Sequence

from afterword.base.lean import Any, NamedTuple, digest
from afterword.memory import checks, lineage, policy, topics
from afterword.memory.ledger import Ledger, now, record_of
from afterword.memory.lineage import GROUPS
from afterword.memory.model import MAX_ITEMS, ME, Citation, Memory
from afterword.memory.replacing import pair, pair_namesakes, prune

FINDERS = ("tags", "cues", "commands", "errors", "files")
_LISTS = (*FINDERS, "conflicts", "teammates")
#: Of two decisions made apart, the later here holds: a person's word over time's, and no over yes.
_RANKS = ("expired", "pending", "active", "superseded", "rejected", "forgotten")
#: What a person chooses about a note, beside its text, and so would miss.
_CHOICES = ("kind", "topic", "name", "reach", "pinned", *FINDERS)
_RIVAL = "rival of "  # and an id, as the source's turn of the second of two texts


class Merged(NamedTuple):
    memory: Memory
    set_aside: list[str]  # the groups in which the second state has a rival value; the first's holds there


def merged(first: Memory, second: Memory, groups: Iterable[str] = GROUPS) -> Merged:
    """Merge these groups of the second state into the first. The result has not seen what is set aside."""
    memory, set_aside = first, []
    versions, others = lineage.of(first), lineage.of(second)
    for group in groups:
        ours, theirs = versions[group], others[group]
        if group == lineage.PRESENCE or not lineage.differing(first, second, [group]):
            versions[group] = ours.beside(theirs)
        elif ours.is_newer_than(theirs):
            versions[group] = ours.over(theirs)
        elif theirs.is_newer_than(ours) or _outranks(second, first, group):
            memory, versions[group] = lineage.copied(memory, second, [group]), theirs.over(ours)
        elif group == "topic" and topics.is_guessed(second):  # a guess is no rival
            versions[group] = ours.over(theirs)
        elif joined := _joined(memory, second, group):
            memory, versions[group] = joined, ours.beside(theirs)
        else:
            set_aside.append(group)
    return Merged(memory._replace(lineage=str(versions)), set_aside)


def take(ledger: Ledger, first: Memory, second: Memory, action: str) -> None:
    """Store the merge of two states, and put what it sets aside before the user. Call `settle` afterwards."""
    first, second = _shared_words_first(first, second)
    memory, set_aside = merged(first, second, [*GROUPS, lineage.PRESENCE])
    versions, others = lineage.of(memory), lineage.of(second)
    memory = lineage.with_versions(
        memory, {group: versions[group].over(others[group]) for group in set_aside}
    )
    memory = _placed(memory, first, second)._replace(
        updated_at=max(first.updated_at, second.updated_at),
        needed=max(first.needed, second.needed),
        expires_at=max(first.expires_at, second.expires_at),
    )
    if (retitled := topics.following(memory, [first, second])) != memory:
        memory = lineage.stamped(retitled, ["topic"])
    memory = _kept_alive(_kept_alive(memory, first, second), second, first)
    if memory.scope == ME and memory.shared:  # shared meanwhile elsewhere, so withdraw it from teammates
        memory = lineage.advanced(memory._replace(scope="project"), memory._replace(shared=False))
    stored = ledger.current(memory)
    if memory.status == "expired" and stored.expires_at > now() + policy.DAY:  # each machine times it itself
        memory = lineage.advanced(memory, lineage.copied(memory, stored, ["status"]))
    memory = write(ledger, memory, action)
    if "text" in set_aside:
        _add_rival(ledger, memory, second, action)
    for group in set_aside:
        if group in _CHOICES:
            _add_choice(ledger, memory, second, group, action)


def take_news(ledger: Ledger, ours: Memory, copy: Memory, action: str) -> None:
    """Merge what an export or a backup has changed. Of two rival values, the stored one holds."""
    versions, others = lineage.of(ours), lineage.of(copy)
    alike = [g for g in GROUPS if versions[g].covers(others[g]) and others[g].covers(versions[g])]
    take(ledger, ours, lineage.copied(copy, ours, alike), action)
    prune(ledger, ledger.store.disputing(ours.id))
    for rival in ledger.store.disputing(ours.id):
        pair(ledger, ledger.current(ours), rival)


def write(ledger: Ledger, memory: Memory, action: str) -> Memory:
    """Store a state with the lineage that it has. What is this store's own stays, its timers included."""
    stored = ledger.stored(memory.id)
    if stored is None:
        memory = _timed(memory._replace(revision=1), None)
        ledger.add_records([record_of(memory)], action)
        return memory
    memory = _timed(memory._replace(revision=stored.revision, retired_by=stored.retired_by), stored)
    if memory == stored:
        return stored
    is_news = policy.fingerprint(memory) != policy.fingerprint(stored)
    return ledger.put_exactly(memory._replace(revision=stored.revision + 1), action if is_news else "")


def as_proposal(state: Memory, id: str, note: Memory, groups: Sequence[str]) -> Memory:
    """Make a state into a proposed edit of these groups of the note, the same on every machine."""
    fields = [field for group in groups for field in GROUPS[group]]
    proposal = policy.retired(state, "pending")._replace(
        id=id,
        reviewed=False,
        private=bool(note.author),
        replaces="",
        needed=0,
        shared=False,
        pinned=state.pinned and "pinned" in groups,
        project=state.project and (note.project or state.project),
        edit_of=note.edit_of or note.id,
        edited=tuple(field for field in checks.PROPOSABLE if field in (*note.edited, *fields)),
    )
    return _with_own_versions(proposal, state)


def depends_on(memory: Memory) -> str:
    """Give the id of the note whose words this one repeats, and whose purge must therefore take it along."""
    origin = memory.source.turn.partition(_RIVAL)[2]
    return memory.edit_of or (origin if origin in memory.conflicts else "")


def settle(ledger: Ledger, ids: Sequence[str], action: str) -> None:
    """Once all states are merged, mend what holds between these memories and others."""
    for id in ids:
        if (memory := ledger.stored(id)) and _supersedes_itself(ledger, memory):
            sides = [memory, *ledger.store.by_ids([memory.superseded_by])]
            for side, other in (sides, reversed(sides)):
                revived = side._replace(status="active", superseded_by="", replaces="", conflicts=(other.id,))
                ledger.put(_timed(unfolded(revived), None), action)
    for id in ids:
        if (memory := ledger.stored(id)) and not memory.edit_of:
            _fold_twins(ledger, memory, action)
            pair_namesakes(ledger, ledger.current(memory))
    for project in {"", *(memory.project for memory in ledger.store.by_ids(ids))}:
        prune(ledger, ledger.store.disputed(project))
        for memory in ledger.store.disputed(project):  # a merge may have seen one side alone
            for rival in ledger.store.by_ids(memory.conflicts):
                pair(ledger, ledger.current(memory), rival)


def is_folded(memory: Memory) -> bool:
    """Tell a twin, or an accepted edit: a row whose id leads to another note."""
    return memory.status == "superseded" and memory.edit_of == memory.superseded_by != ""


def unfolded(twin: Memory) -> Memory:
    return twin._replace(status="active", superseded_by="", edit_of="", edited=())


def _shared_words_first(first: Memory, second: Memory) -> tuple[Memory, Memory]:
    """Keep a share to the words that were shared.

    If one machine shares a note while another, where it is still private, rewords it, the new words are
    to be a private rival. So the shared words go first, with a version that the others do not follow.
    The same goes for a note that one machine has taken out of the scope `ME`.
    """
    for shared, private in ((first, second), (second, first)):
        ours, theirs = lineage.of(shared), lineage.of(private)
        is_news = shared.shared and not private.shared and ours["shared"].is_newer_than(theirs["shared"])
        is_news |= private.scope == ME != shared.scope and ours["reach"].is_newer_than(theirs["reach"])
        if is_news and shared.text != private.text and not ours["text"].covers(theirs["text"]):
            return lineage.stamped(shared, ["text"]), private
    return first, second


def _outranks(memory: Memory, other: Memory, group: str) -> bool:
    """Tell whether this is the decision that holds, of two that were made apart."""
    if group == "topic":
        return topics.is_guessed(other) and not topics.is_guessed(memory)
    if group == "reach":
        return memory.scope == ME != other.scope
    return group == "status" and _rank(memory) > _rank(other)


def _rank(memory: Memory) -> tuple[bool, int, bool, bool]:
    is_a_no = memory.status in ("rejected", "forgotten")
    return is_a_no, _RANKS.index(memory.status), memory.reviewed, memory.forget_requested


def _joined(memory: Memory, other: Memory, group: str) -> Memory | None:
    """Join two values into one, if they are of a kind that allows it, and if the result has room."""
    if group in ("external", "shared"):  # the safer value holds
        return memory._replace(external=True) if group == "external" else memory._replace(shared=False)
    if group not in _LISTS:
        return None
    both = union(memory, other, group)
    return memory._replace(**{group: both}) if len(both) <= MAX_ITEMS else None


def union(memory: Memory, other: Memory, field: str) -> Any:
    """List the items of both, each once. A file that both cite has the other's digest."""
    both = tuple(dict.fromkeys(getattr(memory, field) + getattr(other, field)))
    return tuple(Citation(*pair) for pair in dict(both).items()) if field == "files" else both


def _placed(memory: Memory, first: Memory, second: Memory) -> Memory:
    """Make the project agree with the scope, if one side made the note global and the other moved it."""
    if memory.scope == "global":
        return memory._replace(project="")
    if memory.scope == "project" and not memory.project:
        return memory._replace(project=first.project or second.project)
    return memory


def _kept_alive(memory: Memory, live: Memory, retired: Memory) -> Memory:
    """Take back a retirement that did not know what the live side knows."""
    if not policy.is_live(live) or lineage.differing(memory, retired, ["status"]):
        return memory
    ours, theirs = lineage.of(live), lineage.of(retired)
    unseen = [group for group in lineage.differing(live, retired) if not theirs[group].covers(ours[group])]
    revived = lineage.copied(memory, live, ["status"])
    if is_folded(memory) and {"text", "status", *_CHOICES}.intersection(unseen):  # `settle` looks again
        return lineage.advanced(memory, revived)
    if memory.status == "superseded" and "text" in unseen and memory.text == live.text:
        return lineage.advanced(memory, revived._replace(conflicts=(memory.superseded_by,)))
    return memory


def _add_rival(ledger: Ledger, note: Memory, state: Memory, action: str) -> None:
    """Keep a second text as a note of its own, in conflict with the first, or with what replaced that."""
    rival = note if note.status in ("rejected", "forgotten") else lineage.copied(note, state, ["status"])
    rival = rival._replace(
        id=_id_for(note, state, "text"),
        text=state.text,
        shared=note.shared and state.shared,
        scope=ME if state.scope == ME else note.scope,
        source=state.source._replace(turn=_RIVAL + note.id),
        conflicts=(note.superseded_by or note.id,) if policy.is_live(rival) and not rival.edit_of else (),
    )
    _add_once(ledger, _with_own_versions(topics.following(rival, [note]), state), action)


def _add_choice(ledger: Ledger, note: Memory, state: Memory, group: str, action: str) -> None:
    if not is_folded(note):
        _add_once(ledger, as_proposal(state, _id_for(note, state, group), note, [group]), action)


def _id_for(note: Memory, state: Memory, group: str) -> str:
    heads = sorted(lineage.of(state)[group].heads)
    return digest("set aside", note.id, group, policy.mark(state, GROUPS[group]), *heads)[:16]


def _with_own_versions(memory: Memory, state: Memory) -> Memory:
    """Give a new row the versions of those values that it has from this state."""
    same = set(GROUPS).difference(lineage.differing(memory, state))
    return memory._replace(lineage=str(lineage.of(state).only(same)))


def _add_once(ledger: Ledger, memory: Memory, action: str) -> None:
    if not ledger.stored(memory.id) and not ledger.store.history(memory.id, 1):
        write(ledger, memory, action)


def _timed(memory: Memory, stored: Memory | None) -> Memory:
    """Set the timers by this machine's clock. A timer that runs here already goes on."""
    if not policy.is_live(memory):
        return policy.retired(memory, memory.status, memory.superseded_by)
    if (memory.reviewed and memory.status == "active") or memory.edit_of:
        return memory._replace(promote_at=0, expires_at=0)
    full = policy.expiry(memory, now())
    return memory._replace(
        promote_at=stored.promote_at if stored and memory.status == "pending" else 0,
        expires_at=(stored and stored.expires_at) or min(memory.expires_at or full, full),
    )


def _supersedes_itself(ledger: Ledger, memory: Memory) -> bool:
    """Tell whether two machines each kept the other side of a conflict, which would leave neither."""
    seen: set[str] = set()
    link: Memory | None = memory
    while link and link.status == "superseded" and link.id not in seen:
        seen.add(link.id)
        link = ledger.stored(link.superseded_by)
    return bool(seen) and link is not None and link.id == memory.id != memory.superseded_by


def _fold_twins(ledger: Ledger, memory: Memory, action: str) -> None:
    """Make one note of a fact that was saved on several machines. The other ids lead to it."""
    twins = [other for other in ledger.with_same_fact(memory) if other.author == memory.author]
    if not twins:
        return
    stored, *twins = sorted([memory, *twins], key=_precedence)
    note = stored
    for twin in twins:
        note = note._replace(pinned=note.pinned or twin.pinned)
        note = _joined(note, twin, "conflicts") or note
        if twin.shared or not note.shared:  # or teammates would get a private note's topic and triggers
            note = note._replace(topic=note.topic or twin.topic)
            for group in FINDERS:
                note = _joined(note, twin, group) or note
        for group in lineage.differing(note, twin, ["kind", "topic"]):
            is_chosen = lineage.of(twin)[group].heads and not (group == "topic" and topics.is_guessed(twin))
            if is_chosen and policy.is_live(twin):
                _add_choice(ledger, note, twin, group, action)
        folded = policy.retired(twin, "superseded", note.id)
        ledger.put(folded._replace(edit_of=note.id, edited=("text",), pinned=False), action)
    if note != stored:
        ledger.put(_timed(note, stored), action)


def _precedence(twin: Memory) -> tuple[object, ...]:
    """Sort first what a person keeps or shares, then what a person turned down, then the oldest."""
    is_kept = policy.is_live(twin) and twin.reviewed
    is_turned_down = twin.status in ("rejected", "forgotten")
    standing = is_kept, is_kept and twin.shared, is_turned_down, twin.status == "active", policy.is_live(twin)
    return *(not part for part in standing), twin.created_at, twin.id
