"""The rules among one user's machines: every memory, and every change to it, reaches all of them."""

from collections.abc import Sequence

from afterword.memory import edits, policy
from afterword.memory.ledger import Ledger, new_id, now, record_of
from afterword.memory.model import Memory
from afterword.memory.replacing import pair, prune
from afterword.transfer.sync import fields, files
from afterword.transfer.sync.progress import Base, Progress
from afterword.transfer.sync.rules import (
    SYNCED,
    Arrivals,
    Outgoing,
    earlier_states,
    proposal_id,
    sendable,
    stored,
    timed,
    why_gone,
)

_LOST = "-"  # the base of a file that the remote once had
_RIVAL = "rival of "  # and an id, as the source's turn of the second of two edits


class OwnMachines:
    """A base's `ours` is the memory's expiry here, which tells later whether it has been in use since."""

    fields: Sequence[str] = fields.SENT

    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def outgoing(self, ledger: Ledger, id: str) -> Outgoing | None:
        base, here = self._progress.base(id), stored(ledger, id)
        if base.theirs in files.ERASED:
            return None
        if here is None:
            why = why_gone(ledger, id)
            return Outgoing(Base(why), files.of_absence(id, why)) if base.theirs else None
        memory = sendable(here)
        if memory is None or (marks := fields.marks(memory)) == base.theirs:
            return None
        return Outgoing(Base(marks, str(memory.expires_at)), files.of_memory(memory, self.fields))

    def merge(self, ledger: Ledger, arrivals: Arrivals, id: str) -> None:
        theirs, base, ours = arrivals.take(id).says, self._progress.base(id), stored(ledger, id)
        if ours and ours.author:
            return
        if isinstance(theirs, Memory):
            if (marks := fields.marks(theirs)) == base.theirs:
                return
            if ours:
                is_old = (arrivals.may_be_old or not base.theirs) and _was_once(ledger, id, marks)
                self._merge_with(
                    ledger, arrivals, ours, theirs, base._replace(theirs=marks) if is_old else base
                )
            elif not self._stays_gone(ledger, theirs, base):
                self._keep(ledger, arrivals, theirs)
            here = stored(ledger, id)
            self._progress.received(id, Base(marks, str(here.expires_at if here else 0)))
        elif theirs in files.ERASED:
            arrivals.has_purges |= theirs != files.UNSAVED
            if ours and base.theirs not in files.ERASED:
                self._erase(ledger, arrivals, ours, theirs)
            elif not ours and theirs == files.PURGED:
                _bar(ledger, id)
            self._progress.received(id, Base(theirs))
        else:  # deleted or spoilt by hand, so ours is sent again
            self._progress.received(id, Base(_LOST if base.theirs else ""))

    def tidy(self, ledger: Ledger, ids: Sequence[str]) -> None:
        for id in ids:
            memory = stored(ledger, id)
            if memory and _is_orphan(ledger, memory):
                self._keep(ledger, Arrivals({}, (), ""), _unfolded(memory))
            elif memory and _supersedes_itself(ledger, memory):
                other = ledger.store.by_ids([memory.superseded_by])[0]
                for side in (memory, other):
                    revived = side._replace(status="active", superseded_by="", replaces="")
                    ledger.put(timed(revived, None, now()), SYNCED)
                pair(ledger, ledger.current(memory), ledger.current(other))
        for project in {"", *(memory.project for memory in ledger.store.by_ids(ids))}:
            prune(ledger, ledger.store.disputed(project))

    def rename_returned(self, ledger: Ledger) -> None:
        """What is imported again after its project was purged gets a new id: the old never comes back."""
        for id in self._progress.back_after(files.ERASED):
            with ledger.changing() as writer:
                if memory := stored(writer, id):
                    writer.erase({id: memory.project})
                    writer.add(memory, SYNCED)

    def _stays_gone(self, ledger: Ledger, theirs: Memory, base: Base) -> bool:
        """It is not in the store. Without a base, `purge --all` only means that it is wanted anew."""
        if ledger.store.purged_at([theirs.id]) or base.theirs in files.ERASED:
            return True
        if base.theirs:  # undoing a save does not undo what another machine has made of it since
            return why_gone(ledger, theirs.id) != files.UNSAVED
        # It repeats the words of a memory that was purged here before we could know of this one.
        origin = theirs.edit_of or theirs.source.turn.partition(_RIVAL)[2]
        is_unsent = bool(origin) and self._progress.base(origin).theirs not in ("", *files.ERASED)
        if not is_unsent or stored(ledger, origin):
            return False
        if (why := why_gone(ledger, origin)) == files.PURGED:
            _bar(ledger, theirs.id)
        return why != files.UNSAVED

    def _erase(self, ledger: Ledger, arrivals: Arrivals, ours: Memory, why: str) -> None:
        if why == files.UNSAVED:
            # What was done here meanwhile lives on under a new id: an edit, or a save of the same fact.
            is_changed = fields.marks(sendable(ours) or ours) != self._progress.base(ours.id).theirs
            lives_on = is_changed or edits.proposals_for(ledger, ours)
            arrivals.erase(ledger, ours, why)
            if lives_on:
                self._keep(ledger, arrivals, ours._replace(id=new_id(), conflicts=()))
            return
        for rival in ledger.store.disputing(ours.id):
            if rival.source.turn == _RIVAL + ours.id and not self._progress.base(rival.id).theirs:
                self._erase(ledger, arrivals, rival, why)
        arrivals.erase(ledger, ours, why)

    def _merge_with(
        self, ledger: Ledger, arrivals: Arrivals, here: Memory, theirs: Memory, base: Base
    ) -> None:
        ours = sendable(here) or here
        by_us, by_them = fields.changed(ours, base.theirs), fields.changed(theirs, base.theirs)
        if "text" in by_us & by_them and ours.text != theirs.text:
            self._keep(ledger, arrivals, theirs)
            source = ours.source._replace(turn=_RIVAL + ours.id)
            rival = self._keep(
                ledger, arrivals, ours._replace(id=new_id(), source=source, edit_of="", edited=())
            )
            if policy.is_live(rival) and policy.is_live(theirs := ledger.current(theirs)):
                pair(ledger, rival, theirs)
            return
        if theirs.status == "expired" and ours.expires_at and str(ours.expires_at) != base.ours:
            by_us, by_them = by_us | {"status"}, by_them - {"status"}  # idle there, but in use here
        if ours.text != theirs.text and bool(ours.edit_of) != bool(theirs.edit_of):
            # Folded into its twin on one side. New words on the other mean that it is a twin no longer.
            if theirs.edit_of and "text" in by_us:
                by_us, by_them = by_us | {"status"}, by_them - {"status"}
            elif ours.edit_of and "text" in by_them:
                by_us = by_us - {"status"}
        kept = self._keep(ledger, arrivals, fields.merged(ours, theirs, by_us, by_them))
        overruled = fields.overruled(ours, theirs, by_us & by_them)
        if overruled and _takes_proposal(ledger, kept):
            edits.propose(ledger, kept, overruled, proposal_id(kept))

    def _keep(self, ledger: Ledger, arrivals: Arrivals, memory: Memory) -> Memory:
        """Store it, although a store has room for each fact only once."""
        while holder := _holder(ledger, memory):
            if holder.id in arrivals.waiting:  # it may be about to say something else, even what this one did
                if old := stored(ledger, memory.id):
                    ledger.put(old._replace(edit_of=f"{old.id}:moving"))
                self.merge(ledger, arrivals, holder.id)
            elif holder.edit_of or _strength(holder) > _strength(memory):
                if not holder.edit_of:
                    _write(ledger, fields.joined(holder, memory))
                memory = _folded(memory, holder)
            else:
                memory = fields.joined(memory, holder)
                self._keep(ledger, arrivals, _folded(holder, memory))
        return _write(ledger, memory)


def _bar(ledger: Ledger, id: str) -> None:
    """Count a memory that is not here as purged, so that no export or backup brings it in later."""
    if not ledger.store.purged_at([id]):
        ledger.log(files.PURGED, id, "")


def _was_once(ledger: Ledger, id: str, marks: str) -> bool:
    return any(fields.marks(sendable(state) or state) == marks for state in earlier_states(ledger, id))


def _takes_proposal(ledger: Ledger, note: Memory) -> bool:
    """A new proposal takes the place of a retired one, which must not cost any words."""
    if note.edit_of or not policy.is_live(note):
        return False
    return all(policy.is_live(one) or one.text == note.text for one in edits.proposals_for(ledger, note))


def _holder(ledger: Ledger, memory: Memory) -> Memory | None:
    """The other row that has the place in the store that this one needs."""
    place = (memory.project, memory.scope, memory.author)
    rows = (row for _, row in ledger.store.by_facts([record_of(memory._replace(status="")).fact]))
    return next(
        (row for row in rows if (row.project, row.scope, row.author) == place and row.id != memory.id), None
    )


def _strength(memory: Memory) -> tuple[bool, bool, bool]:
    return policy.is_live(memory), memory.status == "active", memory.reviewed


def _folded(twin: Memory, into: Memory) -> Memory:
    """Kept like an edit that was accepted: its id still leads to the note, and a purge takes both."""
    return policy.retired(twin, "superseded", into.id)._replace(
        edit_of=into.id, edited=("text",), pinned=False
    )


def _is_orphan(ledger: Ledger, twin: Memory) -> bool:
    """The save that it was folded into has been undone."""
    is_folded = twin.status == "superseded" and twin.edit_of == twin.superseded_by != ""
    return is_folded and not stored(ledger, twin.edit_of) and why_gone(ledger, twin.edit_of) == files.UNSAVED


def _unfolded(twin: Memory) -> Memory:
    return twin._replace(status="active", superseded_by="", edit_of="", edited=())


def _write(ledger: Ledger, memory: Memory) -> Memory:
    old = stored(ledger, memory.id)
    memory = timed(memory, old, now())._replace(revision=old.revision if old else 1)
    if old is None:
        ledger.add_records([record_of(memory)], SYNCED)
    elif memory != old:
        return ledger.put_exactly(memory._replace(revision=old.revision + 1), SYNCED)
    return memory


def _supersedes_itself(ledger: Ledger, memory: Memory) -> bool:
    """Two machines each kept the other side of a conflict, which would leave neither."""
    seen: set[str] = set()
    link: Memory | None = memory
    while link and link.status == "superseded" and not link.edit_of and link.id not in seen:
        seen.add(link.id)
        link = stored(ledger, link.superseded_by)
    return bool(seen) and link is not None and link.id == memory.id != memory.superseded_by
