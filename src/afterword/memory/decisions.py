"""A person's decision: one transaction, checked against what they saw, and recorded for undo."""

from collections.abc import Sequence

from afterword.errors import InvalidError, RefusedError
from afterword.memory import checks, edits, lifecycle, policy
from afterword.memory.ledger import Ledger, by_lock
from afterword.memory.model import (
    ACTIONS,
    DECISIONS,
    MAX_PAGE,
    PAIR_ACTIONS,
    Changes,
    Decided,
    Decision,
    Memory,
)
from afterword.memory.replacing import retire


def decide(ledger: Ledger, decision: Decision) -> Decided:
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
    for seen in {memory.id: _managed(ledger, memory) for memory in memories}.values():
        memory = ledger.current(seen)
        # Approving one can retire the next, which it replaces. That one is then settled.
        is_settled = policy.is_live(memory) != policy.is_live(seen)
        results.append(memory if is_settled else lifecycle.PERFORM[action](ledger, memory))
    return results


def _edit(ledger: Ledger, memory: Memory, changes: Changes, *, approves: bool) -> Memory:
    edited = edits.edit(ledger, _managed(ledger, memory), changes)
    # Approving would keep both sides of a conflict unseen, or grant a request to forget.
    if approves and not edited.conflicts and not edited.forget_requested:
        return lifecycle.PERFORM["approve"](ledger, edited)
    return edited


def _settle(ledger: Ledger, action: str, kept: Memory, other: Memory) -> list[Memory]:
    checks.standalone(kept)
    checks.standalone(_managed(ledger, other))
    if kept.id == other.id:
        raise InvalidError("A memory cannot replace itself. Name the other one.")
    if action != "supersede" and not all(policy.may_decide(ledger.caller, side) for side in (kept, other)):
        raise RefusedError("Only a reviewer can choose between a project's memories. Ask one.")
    if action == "keep-both":
        _part(ledger, kept, other)
        lifecycle.approve_over(ledger, ledger.current(other), kept)
    else:
        _supersede(ledger, other, kept)
    if action != "supersede" and policy.is_live(kept := ledger.current(kept)):
        lifecycle.approve_over(ledger, kept, other)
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
    retire(ledger, old, "superseded", by=new.id)


def _managed(ledger: Ledger, memory: Memory) -> Memory:
    if not policy.may_manage(ledger.caller, memory):
        raise RefusedError("Only its author or a reviewer can change that memory. Ask one of them.")
    return memory
