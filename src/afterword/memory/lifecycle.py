"""What people and time do to a stored memory: review, edit, pin, forget, restore, promote and expire."""

from collections.abc import Callable

from afterword.errors import ConflictError, InvalidError, RefusedError
from afterword.memory import checks, policy
from afterword.memory.ledger import Ledger, now
from afterword.memory.model import ACTIONS, MAX_ITEMS, SHORT_ID, Changes, Memory
from afterword.memory.succession import prune, reconcile, retire


def act(ledger: Ledger, id: str, action: str, revision: int | None) -> Memory:
    perform = _ACTIONS[checks.one_of("action", action, ACTIONS)]
    with ledger.store.writing():
        return perform(ledger, _managed(ledger, id, revision))


def edit(ledger: Ledger, id: str, changes: Changes, revision: int | None) -> Memory:
    given = {field: value for field, value in changes._asdict().items() if value is not None}
    with ledger.store.writing():
        old = _managed(ledger, id, revision)
        for other in given.pop("conflicts", ()):
            old = _paired(ledger, _live(old), _live(ledger.find(other)))
        new = checks.checked(old._replace(**given))
        if new == old:
            return old
        reworded = new.text != old.text
        for duplicate in ledger.with_same_fact(new) if reworded else ():
            if policy.is_shared(duplicate) or (
                duplicate.author == new.author and policy.may_see(ledger.caller, duplicate)
            ):
                raise ConflictError(
                    f"Memory {duplicate.id[:SHORT_ID]} ({duplicate.status}) already says that. Use that one."
                )
        new = ledger.put(ledger.needing_approval(new), "edited")
        if policy.is_live(new) and (reworded or new.private != old.private):
            return reconcile(ledger, new, by_wording=reworded)
        return new


def supersede(ledger: Ledger, id: str, by: str) -> Memory:
    with ledger.store.writing():
        old, new = _live(_managed(ledger, id)), _live(ledger.find(by))
        if old.id == new.id:
            raise InvalidError("A memory cannot replace itself. Name the other one.")
        if old.project and new.project not in ("", old.project):
            raise InvalidError("Those memories belong to different projects. Forget the old one instead.")
        if new.private and not old.private and old.project and not policy.reviews(ledger.caller):
            raise RefusedError("The newer memory is not approved yet. Ask a reviewer.")
        return retire(ledger, old, "superseded", by=new.id)


def promote_or_expire(ledger: Ledger, memory: Memory) -> None:
    """Expire or promote a memory whose time has come."""
    if 0 < memory.expires_at <= now():
        retire(ledger, memory, "expired")
    elif memory.promote_at and ledger.review_policy == "manual":  # it was `auto` when the rule was stated
        ledger.put(memory._replace(promote_at=0))
    elif memory.promote_at:
        reconcile(ledger, ledger.put(memory._replace(status="active", promote_at=0), "promoted"))


def _paired(ledger: Ledger, memory: Memory, other: Memory) -> Memory:
    """Make each a conflict of the other, as far as those who recall the one also recall the other."""
    sides = [
        ledger.put(side._replace(conflicts=(*side.conflicts, rival.id)))
        for side, rival in ((memory, other), (other, memory))
        if side.id != rival.id and rival.id not in side.conflicts and len(side.conflicts) < MAX_ITEMS
    ]
    prune(ledger, sides)
    return ledger.current(memory)


def _approve(ledger: Ledger, memory: Memory) -> Memory:
    _require_decider(ledger, memory)
    if memory.forget_requested:
        return retire(ledger, memory, "forgotten")
    if not policy.is_waiting(_live(memory)):
        return memory
    if duplicate := next(filter(policy.is_shared, ledger.with_same_fact(memory)), None):
        return retire(ledger, memory, "superseded", by=duplicate.id)
    approved = ledger.put(policy.approved(memory)._replace(private=False), "approved")
    # The wording of what was already in use has had its effect, which a person may have undone since.
    was_held_back = memory.status == "pending" or memory.private
    return reconcile(ledger, approved, by_wording=was_held_back, settled=memory.conflicts)


def _reject(ledger: Ledger, memory: Memory) -> Memory:
    _require_decider(ledger, memory)
    if memory.forget_requested:
        return ledger.put(memory._replace(forget_requested=False), "kept")
    if memory.status == "rejected":
        return memory
    memory = retire(ledger, _live(memory), "rejected")
    for replaced in ledger.store.superseded_by(memory.id):
        if policy.may_see(ledger.caller, replaced):
            _restore(ledger, replaced)
    return ledger.current(memory)


def _pin(ledger: Ledger, memory: Memory) -> Memory:
    if memory.status != "active":
        step = "Approve" if memory.status == "pending" else "Restore"
        raise ConflictError(f"Memory {memory.id[:SHORT_ID]} is {memory.status}. {step} it first.")
    if memory.pinned:
        return memory
    if ledger.needing_approval(memory) != memory:
        raise RefusedError("Only a reviewer can pin a memory for the whole team. Ask one.")
    # Pinning vouches for it, so it counts as reviewed from here on.
    return ledger.put(policy.approved(memory)._replace(pinned=True), "pinned")


def _unpin(ledger: Ledger, memory: Memory) -> Memory:
    return ledger.put(memory._replace(pinned=False), "unpinned") if memory.pinned else memory


def _forget(ledger: Ledger, memory: Memory) -> Memory:
    return memory if memory.status == "forgotten" else retire(ledger, memory, "forgotten")


def _ask_forget(ledger: Ledger, memory: Memory) -> Memory:
    if not _live(memory).reviewed:
        return _forget(ledger, memory)
    if memory.forget_requested:
        return memory
    return ledger.put(memory._replace(forget_requested=True), "asked to forget")


def _restore(ledger: Ledger, memory: Memory) -> Memory:
    if policy.is_live(memory):
        raise ConflictError(
            f"Memory {memory.id[:SHORT_ID]} is {memory.status}, so there is nothing to restore."
        )
    for successor in ledger.store.by_ids([memory.superseded_by]):
        if successor.replaces == memory.id:  # or its next edit would retire this one again
            ledger.put(successor._replace(replaces=""))
    memory = ledger.needing_approval(memory._replace(status="active", superseded_by=""))
    if not memory.reviewed:
        status = "pending" if ledger.review_policy == "manual" else "active"
        memory = memory._replace(status=status, expires_at=policy.expiry(memory, now()))
    return reconcile(ledger, ledger.put(memory, "restored"), by_wording=False)


_ACTIONS: dict[str, Callable[[Ledger, Memory], Memory]] = {
    "approve": _approve,
    "reject": _reject,
    "pin": _pin,
    "unpin": _unpin,
    "forget": _forget,
    "ask-forget": _ask_forget,
    "restore": _restore,
}


def _managed(ledger: Ledger, id: str, revision: int | None = None) -> Memory:
    memory = ledger.find(id, revision)
    if not policy.may_manage(ledger.caller, memory):
        raise RefusedError("Only its author or a reviewer can change that memory. Ask one of them.")
    return memory


def _require_decider(ledger: Ledger, memory: Memory) -> None:
    if not policy.may_decide(ledger.caller, memory):
        raise RefusedError("Only a reviewer can approve or reject. Ask one, or ask an admin for the role.")


def _live(memory: Memory) -> Memory:
    if not policy.is_live(memory):
        raise ConflictError(f"Memory {memory.id[:SHORT_ID]} is {memory.status}. Restore it first.")
    return memory
