"""Changing what a memory says. A member's change to a shared note waits beside it, as a proposal."""

from afterword.base.lean import Any
from afterword.errors import ConflictError, InvalidError, RefusedError
from afterword.memory import checks, lineage, merge, policy, topics
from afterword.memory.ledger import Ledger, edit_key, now
from afterword.memory.model import MAX_ITEMS, ME, SHORT_ID, Changes, Memory
from afterword.memory.replacing import pair, reconcile, retire, to_replace


def edit(ledger: Ledger, old: Memory, changes: Changes) -> Memory:
    """Returns the memory afterwards, or the proposal."""
    _check_editable(ledger, old)
    given = {field: value for field, value in changes._asdict().items() if value is not None}
    for other in given.pop("conflicts", ()):
        old = pair(ledger, checks.standalone(old), checks.standalone(ledger.find(other)))
    if changes.replaces:
        given["replaces"] = checks.other_than(old, to_replace(ledger, old, changes.replaces)).id
    new = old._replace(**given)
    if (new.scope == "global" or changes.project == "") and (changes.branch or changes.path):
        raise InvalidError("A global note cannot be limited to a branch or folder. Make it a project's.")
    if new.scope == ME and changes.project == "":
        new = new._replace(branch="", path="")
    elif new.scope != "global":
        new = new._replace(project=new.project or old.only_in)
    elif old.project:  # no team approves a global note, and an unreviewed one stays where it was learnt
        new = new._replace(private=False, only_in="" if old.reviewed else old.project)
    new = placed(old, new)
    if _is_new_text(ledger, old, changes.text):
        checks.recallable(new.text)
    if new.project != old.project:
        ledger.granted(new.project)
        # A global note is its author's alone, so the team would lose it.
        if old.author != ledger.caller.name or must_propose(ledger, old) or old.edit_of:
            raise RefusedError("That note cannot leave its project for you. Save a copy where you want it.")
        new = new._replace(shared=False)  # it was chosen for that project's teammates
    return _change(ledger, old, new, "edited")


def placed(old: Memory, new: Memory) -> Memory:
    """Check a changed note. It enters the scope `ME` only if nobody else has it, and leaves it on purpose."""
    id = old.id[:SHORT_ID]
    if new.scope == ME and old.shared:
        raise ConflictError(f"Memory {id} is shared. Run `afterword unshare {id}` first.")
    if old.scope == ME and new.scope not in (ME, "project"):
        raise ConflictError(
            f"That would give memory {id} to agents. If you mean to, first run "
            f"`afterword edit {id} --scope project`."
        )
    return checks.checked(new)


def _is_new_text(ledger: Ledger, memory: Memory, text: str | None) -> bool:
    """Tell whether the memory never had this text. One that an earlier release stored may be longer."""
    if text is None or text == memory.text:
        return False
    return all(text != state.text for state in ledger.earlier_states(memory.id))


def _check_editable(ledger: Ledger, memory: Memory) -> None:
    """Refuse an edit that nobody would receive, and name the note to edit instead."""
    note = next(iter(ledger.visible([memory.superseded_by or memory.edit_of])), None)
    if note and not policy.is_live(memory):
        was = "was approved" if merge.is_folded(memory) else f"is {memory.status}"
        raise ConflictError(
            f"Memory {memory.id[:SHORT_ID]} {was}, so nobody would get that edit. "
            f"Edit {note.id[:SHORT_ID]} instead."
        )
    checks.live(memory)
    if note:
        checks.live(note)


def must_propose(ledger: Ledger, memory: Memory) -> bool:
    return policy.is_team_wide(memory) and ledger.needing_approval(memory).private


def put_or_propose(ledger: Ledger, old: Memory, new: Memory, action: str) -> Memory:
    """Store a changed memory and return it or, if the change needs approval, the proposal."""
    changed = {
        name: getattr(new, name) for name in checks.PROPOSABLE if getattr(new, name) != getattr(old, name)
    }
    if old.edit_of:  # what is changed in a proposal is chosen in view of the note as it is now
        versions = lineage.following(ledger.stored(old.edit_of) or old, changed)
        new = new._replace(edited=tuple(dict.fromkeys((*old.edited, *changed))), lineage=versions)
    if not must_propose(ledger, old):
        return ledger.put(ledger.needing_approval(_with_true_topic(ledger, old, new)), action)
    return _propose(ledger, old, changed) if changed else old


def _with_true_topic(ledger: Ledger, old: Memory, new: Memory) -> Memory:
    """Let a guessed topic follow the text. A proposal shows it, but proposes only what was chosen."""
    if new.text == old.text or new.topic != old.topic or "topic" in new.edited:
        return new
    # Version 0.2.0, which wrote no lineage, left the guess at an earlier text in place.
    earlier = [] if lineage.of(old)["text"].heads else ledger.earlier_states(old.id)
    return topics.following(new, [old, *earlier])


def _propose(ledger: Ledger, old: Memory, changed: dict[str, Any]) -> Memory:
    """Propose an edit. One that its author has waiting takes in the further change."""
    versions = lineage.following(old, changed)
    earlier = next(
        (p for p in proposals_for(ledger, old) if p.author == old.author and policy.is_live(p)), None
    )
    if earlier:
        changed = {name: getattr(earlier, name) for name in earlier.edited} | changed
    proposal = policy.retired(old, "pending")._replace(
        reviewed=False,
        private=bool(old.author),
        pinned=False,
        replaces="",
        needed=0,
        created_at=now(),
        updated_at=now(),
        lineage=versions,
    )
    proposal = checks.checked(proposal._replace(**changed, edit_of=old.id, edited=tuple(changed)))
    proposal = _with_true_topic(ledger, old, proposal)
    if earlier:
        return ledger.put(proposal._replace(id=earlier.id, revision=earlier.revision), "proposed as an edit")
    return ledger.add(proposal._replace(revision=1), "proposed as an edit")


def accept(ledger: Ledger, proposal: Memory) -> Memory:
    """Give the note the proposed fields, and no others, unless that would undo a change. Returns the note."""
    note = checks.live(ledger.find(proposal.edit_of))
    changed = note._replace(**{name: getattr(proposal, name) for name in proposal.edited})
    groups = lineage.groups_of(proposal.edited)
    overtaken = [
        g for g in lineage.differing(note, changed, groups) if _has_changed(ledger, note, proposal, g)
    ]
    joined, set_aside = merge.merged(note, proposal, overtaken)
    if any(not lineage.of(proposal)[group].heads for group in overtaken) or set_aside:
        raise ConflictError(
            f"The {' and '.join(set_aside or overtaken)} of memory {note.id[:SHORT_ID]} has changed since "
            f"that edit was proposed. Reject it, or revise it with `afterword edit {proposal.id[:SHORT_ID]}`."
        )
    changed = lineage.copied(changed, joined, overtaken)
    if (changed.scope == "global") != (note.scope == "global"):  # two machines disagreed about that
        changed = changed._replace(project=proposal.project, only_in=proposal.only_in)
    if "text" in proposal.edited:
        changed = changed._replace(
            teammates=tuple(dict.fromkeys(note.teammates + proposal.teammates))[-MAX_ITEMS:]
        )
    if changed != note:
        changed = changed._replace(lineage=str(lineage.of(proposal).only(set(groups) - set(overtaken))))
    retire(ledger, proposal, "superseded", by=note.id)
    return _change(ledger, note, changed, f"edited as {policy.standing(proposal).by or 'someone'} proposed")


def _has_changed(ledger: Ledger, note: Memory, proposal: Memory, group: str) -> bool:
    """Tell whether the note has a value that the proposal never met, such as a later correction."""
    ours, theirs = lineage.of(note)[group], lineage.of(proposal)[group]
    if theirs.covers(ours) or (theirs.heads and ours.covers(theirs)):
        return False
    # It may have been changed, and changed back.
    same = (state for state in ledger.earlier_states(note.id) if not lineage.differing(state, note, [group]))
    return not any(theirs.covers(lineage.of(state)[group]) for state in same)


def proposals_for(ledger: Ledger, memory: Memory) -> list[Memory]:
    return [proposal for _, proposal in ledger.store.by_facts([edit_key(memory.id)])]


def _reach(memory: Memory) -> tuple[str, ...]:
    return memory.project, memory.scope, memory.branch, memory.path


def _change(ledger: Ledger, old: Memory, new: Memory, action: str) -> Memory:
    if new == old:
        return old
    reworded, moved = new.statement != old.statement, _reach(new) != _reach(old)
    for duplicate in ledger.with_same_fact(new) if reworded or moved else ():
        is_own = duplicate.author == new.author and policy.may_see(ledger.caller, duplicate)
        if duplicate.id != new.edit_of and (policy.is_team_wide(duplicate) or is_own):
            raise ConflictError(
                f"Memory {duplicate.id[:SHORT_ID]} ({duplicate.status}) already says that. Use that one."
            )
    new = put_or_propose(ledger, old, new, action)
    if policy.is_live(new) and not new.edit_of and (reworded or moved or new.replaces != old.replaces):
        return reconcile(ledger, new)
    return new
