"""What people and time do to stored memories: review, pin, forget, restore, promote and expire."""

import contextlib
from collections.abc import Callable, Sequence

from afterword.errors import ConflictError, InvalidError, RefusedError, UnavailableError
from afterword.memory import checks, edits, policy, recall
from afterword.memory.ledger import Ledger, by_lock, now
from afterword.memory.model import (
    ACTIONS,
    DECISIONS,
    MAX_PAGE,
    ME,
    PAIR_ACTIONS,
    SHORT_ID,
    Changes,
    Decided,
    Decision,
    Memory,
)
from afterword.memory.replacing import reconcile, retire, unlink


def decide(ledger: Ledger, decision: Decision) -> Decided:
    """Carry out a decision in one transaction, checked against what was seen and recorded for undo."""
    action, items = checks.one_of("action", decision.action, DECISIONS), decision.items
    _check_count(decision)
    found = [ledger.find(item.id) for item in items]
    if decision.changes.scope:  # it may move between its project and its author's global notes
        found += [found[0]._replace(project=project) for project in ("", found[0].only_in)]
    if decision.changes.replaces:
        found.append(ledger.find(decision.changes.replaces))
    places = by_lock(found)
    if decision.changes.project:
        places[ledger.granted(decision.changes.project)] = []
    is_a_persons = not decision.automatic and action != "ask-forget"
    with ledger.changing(*places, undoable=is_a_persons) as ledger:
        memories = [ledger.find(*item) for item in items]
        for item in decision.beside:
            ledger.find(*item)
        if action in ACTIONS:
            results = _each(ledger, action, memories)
        elif action in PAIR_ACTIONS:
            results = _settle(ledger, action, *memories)
        else:
            results = [_edit(ledger, memories[0], decision.changes, approves=action == "edit-approve")]
        results = [ledger.current(memory) for memory in results]
        named = {memory.id for memory in (*memories, *results)}
        retired = ledger.visible(
            [id for id, change in ledger.changes.items() if change.action == "superseded" and id not in named]
        )
    return Decided(ledger.decision, tuple(ledger.disclosed(results)), tuple(retired))


def _check_count(decision: Decision) -> None:
    count = len(decision.items)
    if decision.action not in ACTIONS and count != (2 if decision.action in PAIR_ACTIONS else 1):
        raise InvalidError("An edit is of one memory, and a choice is between two.")
    if not 0 < count <= MAX_PAGE or len(decision.beside) > MAX_PAGE:
        raise InvalidError(f"Decide about 1 to {MAX_PAGE:,} memories at once.")


def _each(ledger: Ledger, action: str, memories: Sequence[Memory]) -> list[Memory]:
    results = []
    for seen in {memory.id: memory for memory in memories}.values():
        if action != "ask-forget":  # anyone who gets a note may ask
            _managed(ledger, seen)
        memory = ledger.current(seen)
        # Approving one can retire the next, which it replaces. That one is then settled.
        is_settled = policy.is_live(memory) != policy.is_live(seen)
        results.append(memory if is_settled else _PERFORM[action](ledger, memory))
    return results


def _edit(ledger: Ledger, memory: Memory, changes: Changes, *, approves: bool) -> Memory:
    edited = edits.edit(ledger, _managed(ledger, memory), changes)
    # Approving would keep both sides of a conflict unseen, or grant a request to forget.
    if approves and not edited.conflicts and not edited.forget_requested:
        return _PERFORM["approve"](ledger, edited)
    return edited


def _settle(ledger: Ledger, action: str, kept: Memory, other: Memory) -> list[Memory]:
    checks.other_than(checks.standalone(kept), _managed(ledger, other))
    if action != "supersede" and not all(policy.may_decide(ledger.caller, side) for side in (kept, other)):
        raise RefusedError("Only a reviewer can choose between a project's memories. Ask one.")
    if action == "keep-both":
        _part(ledger, kept, other)
        _approve_over(ledger, ledger.current(other), kept)
    else:
        _supersede(ledger, other, kept)
    if action != "supersede" and policy.is_live(kept := ledger.current(kept)):
        _approve_over(ledger, kept, other)
    return [kept, other]


def _part(ledger: Ledger, first: Memory, second: Memory) -> None:
    for side, rival in ((first, second), (second, first)):
        parted = side._replace(
            conflicts=tuple(id for id in side.conflicts if id != rival.id),
            replaces="" if side.replaces == rival.id else side.replaces,
        )
        if parted != side:
            ledger.put(parted, "kept beside another")


def _supersede(ledger: Ledger, old: Memory, new: Memory) -> None:
    if old.project and new.project not in ("", old.project):
        raise InvalidError("Those memories belong to different projects. Forget the old one instead.")
    if new.private and not old.private and old.project and not policy.reviews(ledger.caller):
        raise RefusedError("The newer memory is not approved yet. Ask a reviewer.")
    _require_may_unpin(ledger, old)
    retire(ledger, old, "superseded", by=new.id)


def _managed(ledger: Ledger, memory: Memory) -> Memory:
    if not policy.may_manage(ledger.caller, memory):
        raise RefusedError("Only its author or a reviewer can change that memory. Ask one of them.")
    return memory


def _approve_over(ledger: Ledger, memory: Memory, other: Memory) -> Memory:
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
    duplicate = next(filter(policy.is_team_wide, ledger.with_same_fact(memory)), None)
    if duplicate and not memory.personal:
        return _fold_into(ledger, memory, duplicate)
    still_open = tuple(id for id in memory.conflicts if id not in settled)
    approved = policy.approved(memory)._replace(private=memory.personal, conflicts=still_open)
    approved = ledger.put(approved, "kept personal" if memory.personal else "approved")
    # What was already in use has had its effect, which a person may have undone since.
    was_held_back = memory.status == "pending" or memory.private or bool(memory.only_in)
    if was_held_back or memory.replaces in memory.conflicts:
        approved = reconcile(ledger, approved, may_retire=not still_open, settled=settled)
    unlink(ledger, approved, among=settled)
    return approved


def _fold_into(ledger: Ledger, memory: Memory, shared: Memory) -> Memory:
    """Retire a note in favour of the team's that says the same, which then replaces what this one would."""
    folded = retire(ledger, memory, "superseded", by=shared.id)
    if memory.replaces not in ("", shared.id):
        reconcile(ledger, ledger.put(ledger.current(shared)._replace(replaces=memory.replaces)))
    return folded


def _keep_personal(ledger: Ledger, memory: Memory) -> Memory:
    """Leave a note such as "I prefer short answers" to its author, and take it out of the team's queue."""
    _require_decider(ledger, checks.standalone(memory))
    if not (memory.author and memory.project):
        raise InvalidError("Only its author gets that note as it is. Approve or reject it.")
    if memory.personal:
        return memory
    personal = memory._replace(personal=True, private=True, forget_requested=False)
    return _approved(ledger, personal, settled=(*memory.conflicts, memory.replaces))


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
    _require_may_unpin(ledger, memory)
    return ledger.put(memory._replace(pinned=False), "unpinned") if memory.pinned else memory


def _require_may_unpin(ledger: Ledger, memory: Memory) -> None:
    if memory.pinned and edits.must_propose(ledger, memory):
        raise RefusedError(
            "That memory is pinned for the whole team, so only a reviewer can change that. Ask one."
        )


def _share(ledger: Ledger, memory: Memory) -> Memory:
    """Choose a note for the teammates. That vouches for it, so it counts as reviewed from here on."""
    if memory.scope == ME:
        raise InvalidError(f"Memory {memory.id[:SHORT_ID]} has the scope me, so it is never shared.")
    if not policy.is_shareable(checks.standalone(memory)):
        raise InvalidError(f"Only a project's notes can be shared, and {memory.id[:SHORT_ID]} is not one.")
    if memory.author:  # on a gateway, where it is a reviewer's approval that gives it to the team
        is_offered = not checks.live(memory).personal
        offered = memory._replace(
            personal=False, private=policy.needs_team_approval(memory, ledger.review_policy)
        )
        return memory if is_offered else ledger.put(offered, "shared")
    if memory.status == "pending" or not memory.reviewed:
        _require_decider(ledger, memory)
        memory = _approved(ledger, memory, settled=())
    return memory if memory.shared else ledger.put(memory._replace(shared=True), "shared")


def _unshare(ledger: Ledger, memory: Memory) -> Memory:
    if memory.author and memory.project and not checks.standalone(memory).personal:
        if memory.author != ledger.caller.name:
            raise RefusedError("Only its author can take a note back. A reviewer can reject or forget it.")
        return ledger.put(memory._replace(personal=True, private=True), "unshared")
    return ledger.put(memory._replace(shared=False), "unshared") if memory.shared else memory


def _forget(ledger: Ledger, memory: Memory) -> Memory:
    return memory if memory.status == "forgotten" else retire(ledger, memory, "forgotten")


def _ask_forget(ledger: Ledger, memory: Memory) -> Memory:
    if not checks.live(memory).reviewed and policy.may_manage(ledger.caller, memory):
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
        map(policy.is_team_wide, ledger.with_same_fact(memory))
    )


_PERFORM: dict[str, Callable[[Ledger, Memory], Memory]] = {
    "approve": _approve,
    "reject": _reject,
    "pin": _pin,
    "unpin": _unpin,
    "forget": _forget,
    "ask-forget": _ask_forget,
    "restore": _restore,
    "keep-personal": _keep_personal,
    "share": _share,
    "unshare": _unshare,
}


def _require_decider(ledger: Ledger, memory: Memory) -> None:
    if not policy.may_decide(ledger.caller, memory):
        raise RefusedError("Only a reviewer can approve or reject. Ask one, or ask an admin for the role.")


def promote_and_expire(ledger: Ledger, due: Sequence[Memory]) -> None:
    """Let time do its work. This rides on reads, so it passes over a place where a writer is at work."""
    for place, ids in by_lock(due).items():
        with contextlib.suppress(UnavailableError), ledger.changing(place, wait=False) as writer:
            recall.settle_needs_of(writer, ids)  # what was needed lately is not due after all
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
