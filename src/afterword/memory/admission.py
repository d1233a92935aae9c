"""How a saved or proposed memory gets in: once, and with the status that the policy gives it."""

from contextlib import AbstractContextManager

from afterword.base.folders import is_place
from afterword.base.lean import Any
from afterword.errors import InvalidError
from afterword.memory import checks, edits, merge, policy, recall, render
from afterword.memory.ledger import ForPersonError, Ledger, by_lock, now, place_of, spaces_for
from afterword.memory.model import MAX_ITEMS, ME, WORDING, Draft, Memory, Saved, memory_of
from afterword.memory.ranking import find
from afterword.memory.replacing import on_users_word, pair, reconcile, retire, to_replace
from afterword.memory.similar import beside, most_similar, restates
from afterword.memory.store import Spaces
from afterword.text.fact_id import fact_id

PROPOSED_ORIGINS = ("explicit", "stated", "outcome", "lesson", "agent")
_NEIGHBOURS = 12
_KEY_LIFETIME = 30 * policy.DAY  # after that a repeat still converges, on the semantic id


def save(ledger: Ledger, draft: Draft) -> Saved:
    checks.one_of("origin", draft.origin, policy.DIRECT_ORIGINS)
    if ledger.is_private_name(draft):  # or leaving out --scope once would give the new value to every agent
        if not ledger.store.for_person:
            raise ForPersonError("Nothing was saved: a note of the scope me has that name.")
        draft = draft._replace(scope=ME, project="" if draft.scope == "global" else draft.project)
    memory = _from_draft(ledger, draft)
    with _changing(ledger, memory) as ledger:
        saved = _set(ledger, memory) if draft.name else _admit(ledger, memory, "saved")
    return _completed(ledger, saved)


def propose(ledger: Ledger, draft: Draft, key: str) -> Saved:
    checks.one_of("origin", draft.origin, PROPOSED_ORIGINS)
    if not checks.name("idempotency key", key):
        raise InvalidError("A proposal needs an idempotency key.")
    if draft.name or draft.scope == ME:
        raise InvalidError("Only a person can name a note, or give it the scope me.")
    # A folder without a remote is no team's project, and the hook that proposes has asked nobody.
    memory = _from_draft(ledger, draft._replace(personal=draft.personal or is_place(draft.project)))
    with _changing(ledger, memory) as ledger:
        known = ledger.store.proposal(ledger.caller.name, key)
        if known and (earlier := ledger.visible([known])):
            return Saved(earlier[0].id, earlier[0].status, created=False)
        if known and not ledger.stored(known):  # it has been erased since
            return Saved(known, "forgotten", created=False)
        saved = _admit(ledger, memory, "proposed")
        ledger.store.add_proposal(ledger.caller.name, key, saved.id, now(), now() - _KEY_LIFETIME)
    return _completed(ledger, saved)


def _completed(ledger: Ledger, saved: Saved) -> Saved:
    """Add the decision to undo it by, and the version of an active note."""
    stored = ledger.stored(saved.id) if saved.status == "active" else None
    return saved._replace(decision=ledger.decision, version=policy.version(stored) if stored else "")


def _changing(ledger: Ledger, memory: Memory) -> AbstractContextManager[Ledger]:
    replaced = ledger.store.by_ids([memory.replaces]) if memory.replaces else []
    return ledger.changing(*by_lock([memory, *replaced]), undoable=memory.reviewed)


def _from_draft(ledger: Ledger, draft: Draft) -> Memory:
    memory = memory_of(draft)._replace(replaces="", author=ledger.caller.name)
    is_personal = draft.personal and bool(memory.author) and draft.scope != "global"
    memory = memory._replace(personal=is_personal, private=is_personal)
    if draft.origin in ("outcome", "lesson"):
        memory = memory._replace(kind="episode")
    if draft.origin == "agent":  # what it learnt in one project is not yet the user's way in all
        memory = memory._replace(only_in=draft.project)
    memory = checks.checked(memory)
    checks.recallable(memory.text)
    ledger.granted(place_of(memory))
    if draft.replaces:
        memory = _replacing(memory, to_replace(ledger, memory, draft.replaces))
    memory = policy.admitted(memory, ledger.review_policy, now())
    return on_users_word(ledger, memory) if draft.speaks_for_user and memory.replaces else memory


def _replacing(new: Memory, old: Memory) -> Memory:
    """An agent's correction keeps the old note's limit, and one for a branch leaves the project's note be."""
    if old.name and not new.name:  # an agent has read "port: 8080", and may well write "port: 9090"
        new = new._replace(name=old.name, text=new.text.removeprefix(f"{old.name}: "))
    if old.scope == ME:
        new = new._replace(scope=ME, project=old.project)
    if new.origin in policy.DIRECT_ORIGINS:
        return new._replace(replaces=old.id)
    if new.project and _omits_limit(new, old):
        new = new._replace(branch=old.branch, path=old.path)
    return new._replace(replaces=old.id) if policy.covers(new, old) else new


def _omits_limit(new: Memory, old: Memory) -> bool:
    """It was written where the old note holds, by an agent that gave no `scope` line."""
    return not any(policy.limit_of(new)) and old.branch in ("", new.source.branch)


def _set(ledger: Ledger, new: Memory) -> Saved:
    """Give a name its new value. One's own note is edited, so it keeps its id, pin and earlier wordings."""
    namesakes = sorted(ledger.namesakes(new), key=lambda one: (one.text != new.text, one.scope != ME))
    own = [one for one in namesakes if one.author == new.author and one.personal >= new.personal]
    if not (old := next((one for one in own if one.status == "active"), None)):
        held = next(filter(policy.is_team_wide, namesakes), None)
        return _admit(ledger, new._replace(replaces=new.replaces or (held.id if held else "")), "saved")
    # A file that the old value only cited goes with it.
    files = tuple(file for file in old.files if file.path not in old.text)
    changed = _confirmed(old._replace(files=files), new)
    changed = changed._replace(text=new.text, branch=new.branch, path=new.path)
    changed = edits.placed(old, changed if new.scope == "project" else changed._replace(scope=new.scope))
    stored = old if changed == old else edits.put_or_propose(ledger, old, changed, "set")
    if stored.edit_of:
        return Saved(stored.id, stored.status)
    for other in own:  # such as the value that another machine has set meanwhile
        if other.id != old.id and other.status == "active" and other.private >= old.private:
            retire(ledger, ledger.current(other), "superseded", by=old.id)
    return _reconciled(ledger, ledger.current(old), created=changed != old)


def _admit(ledger: Ledger, new: Memory, action: str) -> Saved:
    duplicates = ledger.with_same_fact(new)
    known = next(filter(policy.is_team_wide, duplicates), None) or next(
        (duplicate for duplicate in duplicates if duplicate.author == new.author), None
    )
    is_barred = not new.reviewed and any(_was_turned_down(ledger, duplicate) for duplicate in duplicates)
    if not (known and policy.is_live(known)) and not is_barred and (same := _same_fact(ledger, new, known)):
        known = same
    if known is None:
        if is_barred:
            return Saved(ledger.add(policy.retired(new, "rejected"), action).id, "rejected", created=False)
        return _reconciled(ledger, ledger.add(new, action), created=True)
    if new.only_in and known.only_in not in ("", new.only_in):  # there it is confined to another project
        return _admit(ledger, new._replace(scope="project", project=new.only_in, only_in=""), action)
    if new.personal and policy.is_team_wide(known):  # its topic, triggers and pin are not for the team
        new = new._replace(**{name: getattr(known, name) for name in (*WORDING, "pinned", "branch", "path")})
    if new.replaces == known.id:
        new = new._replace(replaces="")
    if _revives(ledger, new, known) and not is_barred:
        kept = {name: getattr(known, name) for name in ("id", "revision", "needed", "conflicts")}
        return _reconciled(ledger, ledger.put(new._replace(**kept), action), created=True)
    if new.reviewed and policy.may_manage(ledger.caller, known):
        confirmed = _confirmed(known, new)
        if confirmed != known:
            stored = edits.put_or_propose(ledger, known, confirmed, action)
            if stored.edit_of:
                return Saved(stored.id, stored.status)
            return _reconciled(ledger, stored, created=False)
    if policy.is_live(known) and not new.reviewed:
        _said_again(ledger, known, new)
        is_own = known.author == new.author and not edits.must_propose(ledger, known)
        if new.replaces and is_own and not new.external:
            return _named_afterwards(ledger, ledger.current(known), new.replaces)
    return Saved(known.id, known.status, created=False, conflicts=known.conflicts)


def _same_fact(ledger: Ledger, new: Memory, retired: Memory | None) -> Memory | None:
    """Find the same fact under another limit, if that one note can stand for both."""
    if new.name or not new.project:
        return None
    others = [
        other
        for other in ledger.store.with_fact(fact_id(new.text), new.project)
        if other.status == "active" and other.scope == new.scope and other.id != new.replaces
        if policy.is_team_wide(other) or other.author == new.author
    ]
    # A person who saves it for one branch has not vouched for an agent's claim that it holds on all.
    wider = [other for other in others if policy.covers(other, new) and other.reviewed >= new.reviewed]
    narrower = [
        other
        for other in others
        if policy.covers(new, other) and not retired  # whose row has the key that this one would need
        if (other.author == new.author if new.reviewed else _omits_limit(new, other))
    ]
    return next(iter(wider + narrower), None)


def _said_again(ledger: Ledger, known: Memory, new: Memory) -> None:
    """A fact that comes up again is in use. It also gains the new ways of finding it."""
    # A stranger's text adds no trigger to a note that is trusted, and an agent's none to what teammates get.
    may_add = not known.shared and (not new.external or policy.standing(known).is_suspect)
    if new.origin == "agent" and known.author == new.author and may_add:
        joined = _with_finders(known, new)
        if known.origin != "agent" and not known.reviewed:  # the agent has chosen what our rules only guessed
            joined = joined._replace(origin="agent", kind=new.kind, external=new.external)
        if joined != known and not edits.must_propose(ledger, known):
            known = ledger.put(joined, "said again")
    if not new.source.session or new.source.session != known.source.session:
        recall.count_use(ledger, known, 1, now())


def _named_afterwards(ledger: Ledger, known: Memory, old_id: str) -> Saved:
    """Take the `replaces` with which an agent repeats a note, having been shown a similar one."""
    if not known.reviewed:
        if known.replaces != old_id:
            known = ledger.put(known._replace(replaces=old_id), "said again")
        return _reconciled(ledger, known, created=False)
    # The note is a person's, and the agent does not get their standing by repeating it.
    if policy.is_live(old := ledger.find(old_id)):
        known = pair(ledger, known, old)
    return Saved(known.id, known.status, created=False, conflicts=known.conflicts)


def _with_finders(old: Memory, new: Memory) -> Memory:
    """Add the new memory's tags, cues and triggers to the old one's, as far as they have room."""
    lists: dict[str, Any] = {name: merge.union(old, new, name)[:MAX_ITEMS] for name in merge.FINDERS}
    return old._replace(**lists)


def _was_turned_down(ledger: Ledger, duplicate: Memory) -> bool:
    """A reviewer's rejection holds for the whole team, unless it was of a person's own note."""
    if duplicate.status != "rejected" or duplicate.origin in policy.DIRECT_ORIGINS:
        return False
    # A member can import a rejected row, or reword one. Neither is a reviewer's verdict.
    if duplicate.retired_by or not duplicate.private:
        return True
    return [entry.action for entry in ledger.store.history(duplicate.id, 1)] == ["rejected"]


def _revives(ledger: Ledger, new: Memory, old: Memory) -> bool:
    """Tell whether a retired note comes back. A proposal never brings back what was forgotten or rejected.

    It may change back, as from spaces to tabs, by naming the note that holds now.
    """
    if new.reviewed:
        return old.status != "active"
    if old.status == "superseded" and new.replaces and not new.external:
        return policy.is_live(ledger.find(new.replaces))
    return old.status == "expired"


def _confirmed(old: Memory, new: Memory) -> Memory:
    """An active memory after a person has saved the same fact again, perhaps with more to it."""
    if new.origin == "explicit" and old.reviewed:  # a prompt's kind and topic are only guessed
        new = new._replace(kind=old.kind, topic=old.topic, files=old.files)
    if policy.covers(new, old):
        old = old._replace(branch=new.branch, path=new.path)
    if new.source.branch != old.source.branch:  # so it does not rest on that branch's work
        old = old._replace(source=old.source._replace(branch=""))
    return policy.approved(_with_finders(old, new))._replace(
        origin=old.origin if old.reviewed else new.origin,
        kind=old.kind if new.kind == "fact" and old.kind != "episode" else new.kind,
        topic=new.topic or old.topic,
        pinned=new.pinned or old.pinned,
        personal=old.personal or (new.personal and old.private and old.author == new.author),
        replaces=new.replaces or old.replaces,
    )


def _reconciled(ledger: Ledger, memory: Memory, *, created: bool) -> Saved:
    before = {old.id for old in ledger.store.superseded_by(memory.id)}
    memory = reconcile(ledger, memory, just_said=True)
    superseded = tuple(old.id for old in ledger.store.superseded_by(memory.id) if old.id not in before)
    neighbours = [] if memory.name else _neighbours(ledger, memory)
    memory = _credit_restated(ledger, memory, neighbours)
    # A note that was already there may be a teammate's, whose private neighbours the caller must not see.
    is_callers_note = created and memory.kind != "episode"
    alike = most_similar(memory, neighbours) if is_callers_note else ()
    similar = tuple(render.recalled(other, reader=ledger.caller.name) for other in alike)
    return Saved(memory.id, memory.status, created, superseded, memory.conflicts, similar=similar)


def _neighbours(ledger: Ledger, memory: Memory) -> list[Memory]:
    notes = Spaces(spaces_for(place_of(memory), memory.author).notes)
    matches = find(ledger.store, notes, f"{memory.text} {memory.topic}", meaning=ledger.meaning)
    return beside(memory, (match.memory for match in matches))[:_NEIGHBOURS]


def _credit_restated(ledger: Ledger, memory: Memory, neighbours: list[Memory]) -> Memory:
    """Count a fact that comes up again in other words as needed, in both its notes."""
    needed = memory.needed
    for old in neighbours:
        if old.id not in memory.conflicts and restates(memory.text, old.text):
            recall.count_use(ledger, old, 1, now())
            needed = max(needed, old.needed + 1)
    return memory if needed == memory.needed else ledger.put(memory._replace(needed=needed))
