"""What people and time do to one stored memory: review, pin, forget, restore, promote and expire."""

import contextlib
from collections.abc import Callable, Sequence

from afterword.errors import ConflictError, RefusedError, UnavailableError
from afterword.memory import checks, edits, policy, usage
from afterword.memory.ledger import Ledger, by_lock, now
from afterword.memory.model import SHORT_ID, Memory
from afterword.memory.replacing import reconcile, retire, unlink


def promote_and_expire(ledger: Ledger, due: Sequence[Memory]) -> None:
    """This rides on reads, so it passes over a place where another writer is at work."""
    for place, ids in by_lock(due).items():
        with contextlib.suppress(UnavailableError), ledger.changing(place, wait=False) as writer:
            usage.settle_these(writer, ids)  # what was needed lately is not due after all
            for id in ids:
                for memory in writer.store.by_ids([id]):
                    _promote_or_expire(writer, memory)


def _promote_or_expire(ledger: Ledger, memory: Memory) -> None:
    if 0 < memory.expires_at <= now():
        retire(ledger, memory, "expired")
    elif not 0 < memory.promote_at <= now():
        return
    elif ledger.review_policy == "manual":  # it was `auto` when the rule was stated
        ledger.put(memory._replace(promote_at=0))
    else:
        reconcile(ledger, ledger.put(memory._replace(status="active", promote_at=0), "promoted"))


def approve_over(ledger: Ledger, memory: Memory, other: Memory) -> Memory:
    """Approve a memory that was weighed against one other. What else is open about it stays open."""
    if memory.reviewed and memory.status == "active" and not memory.private:
        return memory
    return _approved(ledger, memory, settled=(other.id,))


def _approve(ledger: Ledger, memory: Memory) -> Memory:
    _require_decider(ledger, memory)
    if memory.forget_requested:
        return retire(ledger, memory, "forgotten")
    if not policy.is_waiting(checks.live(memory)):
        return memory
    if memory.edit_of:
        return edits.accept(ledger, memory)
    return _approved(ledger, memory, settled=memory.conflicts)


def _approved(ledger: Ledger, memory: Memory, *, settled: Sequence[str]) -> Memory:
    """Approve a memory, and end its conflicts with those in `settled`, which the person has seen."""
    if duplicate := next(filter(policy.is_shared, ledger.with_same_fact(memory)), None):
        return retire(ledger, memory, "superseded", by=duplicate.id)
    still_open = tuple(id for id in memory.conflicts if id not in settled)
    approved = ledger.put(policy.approved(memory)._replace(private=False, conflicts=still_open), "approved")
    # What was already in use has had its effect, which a person may have undone since.
    was_held_back = memory.status == "pending" or memory.private or bool(memory.only_in)
    if was_held_back or memory.replaces in memory.conflicts:
        approved = reconcile(ledger, approved, may_retire=not still_open, settled=settled)
    unlink(ledger, approved, among=settled)
    return approved


def _reject(ledger: Ledger, memory: Memory) -> Memory:
    _require_decider(ledger, memory)
    if memory.forget_requested:
        return ledger.put(memory._replace(forget_requested=False), "kept")
    if memory.status == "rejected":
        return memory
    memory = retire(ledger, checks.live(memory), "rejected")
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
    if not checks.live(memory).reviewed:
        return _forget(ledger, memory)
    if memory.forget_requested:
        return memory
    return ledger.put(memory._replace(forget_requested=True), "asked to forget")


def _restore(ledger: Ledger, memory: Memory) -> Memory:
    if policy.is_live(memory):
        raise ConflictError(
            f"Memory {memory.id[:SHORT_ID]} is {memory.status}, so there is nothing to restore."
        )
    if memory.edit_of:
        return ledger.put(memory._replace(status="pending", superseded_by=""), "restored")
    for successor in ledger.store.by_ids([memory.superseded_by]):
        if successor.replaces == memory.id:  # or its next edit would retire this one again
            ledger.put(successor._replace(replaces=""))
    memory = memory._replace(status="active", superseded_by="")
    if not _was_withdrawn_by_caller(ledger, memory):
        memory = ledger.needing_approval(memory)
    if not memory.reviewed:
        status = "pending" if ledger.review_policy == "manual" else "active"
        memory = memory._replace(status=status, expires_at=policy.expiry(memory, now()))
    return reconcile(ledger, ledger.put(memory, "restored"))


def _was_withdrawn_by_caller(ledger: Ledger, memory: Memory) -> bool:
    """Then no reviewer had anything against it, and the team gets it back as it was."""
    last = [(entry.action, entry.actor) for entry in ledger.store.history(memory.id, 1)]
    return last == [("forgotten", ledger.caller.name)] and not any(
        map(policy.is_shared, ledger.with_same_fact(memory))
    )


PERFORM: dict[str, Callable[[Ledger, Memory], Memory]] = {
    "approve": _approve,
    "reject": _reject,
    "pin": _pin,
    "unpin": _unpin,
    "forget": _forget,
    "ask-forget": _ask_forget,
    "restore": _restore,
}


def _require_decider(ledger: Ledger, memory: Memory) -> None:
    if not policy.may_decide(ledger.caller, memory):
        raise RefusedError("Only a reviewer can approve or reject. Ask one, or ask an admin for the role.")
