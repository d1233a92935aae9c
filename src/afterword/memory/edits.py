"""Changing what a memory says. A member's change to a shared note waits beside it, as a proposal."""

from afterword.base.lean import Any
from afterword.errors import ConflictError, InvalidError, RefusedError
from afterword.memory import checks, policy
from afterword.memory.ledger import Ledger, edit_key, new_id, now
from afterword.memory.model import SHORT_ID, Changes, Memory
from afterword.memory.replacing import pair, reconcile, retire, to_replace


def edit(ledger: Ledger, old: Memory, changes: Changes) -> Memory:
    """Returns the memory afterwards, or the proposal."""
    given = {field: value for field, value in changes._asdict().items() if value is not None}
    for other in given.pop("conflicts", ()):
        old = pair(ledger, checks.standalone(old), checks.standalone(ledger.find(other)))
    if changes.replaces:
        given["replaces"] = checks.live(checks.standalone(to_replace(ledger, old, changes.replaces))).id
        if given["replaces"] == old.id:
            raise InvalidError("A memory cannot replace itself. Name the other one.")
    new = old._replace(**given)
    if new.scope == "global" and (changes.branch or changes.path):
        raise InvalidError("A global note cannot be limited to a branch or folder. Make it a project's.")
    if new.scope != "global":
        new = new._replace(project=new.project or old.only_in)
    elif old.project:  # no team approves a global note, and an unreviewed one stays where it was learnt
        new = new._replace(private=False, only_in="" if old.reviewed else old.project)
    new = checks.checked(new)
    if new.project != old.project:
        ledger.granted(new.project)
        # A global note is its author's alone, so the team would lose it.
        if old.author != ledger.caller.name or must_propose(ledger, old) or old.edit_of:
            raise RefusedError("That note cannot leave its project for you. Save a copy where you want it.")
    return _change(ledger, old, new, "edited")


def must_propose(ledger: Ledger, memory: Memory) -> bool:
    return policy.is_shared(memory) and ledger.needing_approval(memory).private


def put_or_propose(ledger: Ledger, old: Memory, new: Memory, action: str) -> Memory:
    """Store a changed memory and return it or, if the change needs approval, the proposal."""
    changed = {
        name: getattr(new, name) for name in checks.PROPOSABLE if getattr(new, name) != getattr(old, name)
    }
    if old.edit_of:
        new = new._replace(edited=tuple(dict.fromkeys((*old.edited, *changed))))
    if not must_propose(ledger, old):
        return ledger.put(ledger.needing_approval(new), action)
    return propose(ledger, old, changed, new_id()) if changed else old


def propose(ledger: Ledger, old: Memory, changed: dict[str, Any], id: str) -> Memory:
    """A note has one proposal, which takes in any further change. `id` is for a first one."""
    earlier = next((one for one in proposals_for(ledger, old) if one.author == old.author), None)
    if earlier and policy.is_live(earlier):
        changed = {name: getattr(earlier, name) for name in earlier.edited} | changed
    proposal = policy.retired(old, "pending")._replace(
        reviewed=False,
        private=bool(old.author),
        pinned=False,
        replaces="",
        needed=0,
        created_at=now(),
        updated_at=now(),
    )
    proposal = checks.checked(proposal._replace(**changed, edit_of=old.id, edited=tuple(changed)))
    if earlier:
        return ledger.put(proposal._replace(id=earlier.id, revision=earlier.revision), "proposed as an edit")
    return ledger.add(proposal._replace(revision=1), "proposed as an edit", id)


def accept(ledger: Ledger, proposal: Memory) -> Memory:
    """Give the note the proposed fields, and no others. Returns the note."""
    note = checks.live(ledger.find(proposal.edit_of))
    retire(ledger, proposal, "superseded", by=note.id)
    changed = note._replace(**{name: getattr(proposal, name) for name in proposal.edited})
    return _change(ledger, note, changed, f"edited as {proposal.author or 'someone'} proposed")


def proposals_for(ledger: Ledger, memory: Memory) -> list[Memory]:
    return [proposal for _, proposal in ledger.store.by_facts([edit_key(memory.id)])]


def _reach(memory: Memory) -> tuple[str, ...]:
    return memory.project, memory.scope, memory.branch, memory.path


def _change(ledger: Ledger, old: Memory, new: Memory, action: str) -> Memory:
    if new == old:
        return old
    reworded, moved = new.text != old.text, _reach(new) != _reach(old)
    for duplicate in ledger.with_same_fact(new) if reworded or moved else ():
        is_own = duplicate.author == new.author and policy.may_see(ledger.caller, duplicate)
        if duplicate.id != new.edit_of and (policy.is_shared(duplicate) or is_own):
            raise ConflictError(
                f"Memory {duplicate.id[:SHORT_ID]} ({duplicate.status}) already says that. Use that one."
            )
    new = put_or_propose(ledger, old, new, action)
    if policy.is_live(new) and not new.edit_of and (reworded or moved or new.replaces != old.replaces):
        return reconcile(ledger, new)
    return new
