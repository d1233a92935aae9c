"""How a saved or proposed memory gets in: once, and with the status that the policy gives it."""

from afterword.errors import InvalidError
from afterword.memory import checks, policy
from afterword.memory.ledger import Ledger, now
from afterword.memory.model import Draft, Memory, Saved
from afterword.memory.succession import reconcile

PROPOSED_ORIGINS = ("explicit", "stated", "outcome", "lesson", "agent")
_KEY_LIFETIME = 30 * policy.DAY  # after that a repeat still converges, on the semantic id


def save(ledger: Ledger, draft: Draft) -> Saved:
    checks.one_of("origin", draft.origin, policy.DIRECT_ORIGINS)
    memory = _from_draft(ledger, draft)
    with ledger.store.writing():
        return _admit(ledger, memory, "saved")


def propose(ledger: Ledger, draft: Draft, key: str) -> Saved:
    checks.one_of("origin", draft.origin, PROPOSED_ORIGINS)
    if not checks.name("idempotency key", key):
        raise InvalidError("A proposal needs an idempotency key.")
    memory = _from_draft(ledger, draft)
    with ledger.store.writing():
        known = ledger.store.proposal(ledger.caller.name, key)
        if known and (earlier := ledger.visible([known])):
            return Saved(earlier[0].id, earlier[0].status, created=False)
        saved = _admit(ledger, memory, "proposed")
        ledger.store.add_proposal(ledger.caller.name, key, saved.id, now(), now() - _KEY_LIFETIME)
        return saved


def _from_draft(ledger: Ledger, draft: Draft) -> Memory:
    fields = draft._asdict()
    fields["replaces"] = ledger.find(draft.replaces).id if draft.replaces else ""
    if draft.origin in ("outcome", "lesson"):
        fields["kind"] = "episode"
    memory = checks.checked(Memory(**fields, author=ledger.caller.name))
    ledger.granted(memory.project)
    if memory.replaces and ledger.find(memory.replaces).project not in ("", memory.project):
        raise InvalidError(
            "The memory to replace belongs to a project that this one does not. Save it there."
        )
    return policy.admitted(memory, ledger.review_policy, now())


def _admit(ledger: Ledger, new: Memory, action: str) -> Saved:
    twins = ledger.twins(new)
    own = next((twin for twin in twins if twin.author == new.author), None)
    teams = next((twin for twin in twins if twin.status == "active" and not twin.private), None)
    if teams and teams is not own:
        return Saved(teams.id, teams.status, created=False)
    if own is None:
        if not new.reviewed and any(map(_was_turned_down, twins)):
            return Saved(ledger.add(policy.retired(new, "rejected"), action).id, "rejected", created=False)
        return _settled(ledger, ledger.add(new, action), created=True)
    if _revives(new, own):
        return _settled(
            ledger, ledger.put(new._replace(id=own.id, revision=own.revision), action), created=True
        )
    if new.reviewed and (confirmed := _confirmed(ledger, own, new)) != own:
        return _settled(ledger, ledger.put(confirmed, action), created=False)
    return Saved(own.id, own.status, created=False, conflicts=own.conflicts)


def _was_turned_down(twin: Memory) -> bool:
    """A rejection holds for the whole team, unless it was of a person's own note, which stays theirs."""
    return twin.status == "rejected" and twin.origin not in policy.DIRECT_ORIGINS


def _revives(new: Memory, old: Memory) -> bool:
    """A person may bring anything back. A proposal never undoes a person's decision."""
    if new.reviewed:
        return old.status != "active"
    return old.status == "expired" or (old.status == "superseded" and new.origin == "stated")


def _confirmed(ledger: Ledger, old: Memory, new: Memory) -> Memory:
    """An active memory after a person has saved the same fact again, perhaps with more to it."""
    confirmed = policy.approved(old)._replace(
        kind=old.kind if new.kind == "fact" and old.kind != "episode" else new.kind,
        topic=(new.topic or old.topic) if new.origin == "manual" else (old.topic or new.topic),
        tags=new.tags or old.tags,
        cues=new.cues or old.cues,
        pinned=new.pinned or old.pinned,
        replaces=new.replaces or old.replaces,
        files=new.files or old.files,
    )
    reworded = (confirmed.topic, confirmed.tags, confirmed.cues) != (old.topic, old.tags, old.cues)
    return (
        confirmed._replace(private=new.private)
        if reworded and not policy.reviews(ledger.caller)
        else confirmed
    )


def _settled(ledger: Ledger, memory: Memory, *, created: bool) -> Saved:
    before = {old.id for old in ledger.store.superseded_by(memory.id)}
    memory = reconcile(ledger, memory)
    superseded = tuple(old.id for old in ledger.store.superseded_by(memory.id) if old.id not in before)
    return Saved(memory.id, memory.status, created, superseded, memory.conflicts)
