"""The rules among teammates: only one project's reviewed notes go out, and what comes in waits for review.

The two sides may stay apart, as when an edit is rejected or not yet looked at. So a file names the wordings
that it was made from, which tells a note that is merely behind from one that was edited.
"""

from collections.abc import Sequence
from typing import NamedTuple

from afterword.memory import edits, policy
from afterword.memory.ledger import Ledger, now, record_of
from afterword.memory.model import WORDING, Memory, Source
from afterword.memory.replacing import reconcile, retire
from afterword.transfer.sync import files
from afterword.transfer.sync.progress import Base, Progress
from afterword.transfer.sync.remotes import Remote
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

#: No source, count or pin: those tell of one person's sessions.
_SHARED = (*WORDING, "scope", "branch", "path")
_TEAMMATE = Source(harness="a teammate")
_GOING_BACK = {"edited", "restored", "undone"}  # by which a person can return to an earlier wording


class _File(NamedTuple):
    says: str  # the mark of its wording, or why it has none; empty if there is no such file
    ancestors: tuple[str, ...] = ()

    @classmethod
    def of(cls, base: Base) -> "_File":
        says, *ancestors = base.theirs.split() or [""]
        return cls(says, tuple(ancestors))

    def base(self, ours: str) -> Base:
        return Base(" ".join((self.says, *self.ancestors)), ours)


class Teammates:
    """A base's `ours` is the mark of the note as we last shared or took it, and empty if we did neither."""

    fields: Sequence[str] = (*_SHARED, "created_at")

    def __init__(self, progress: Progress, remote: Remote) -> None:
        self._progress, self._project, self._is_trusted = progress, remote.project, remote.trusted

    def outgoing(self, ledger: Ledger, id: str) -> Outgoing | None:
        base, here = self._progress.base(id), stored(ledger, id)
        file, note = _File.of(base), here and self._shared(here)
        if file.says == files.PURGED:
            return None
        if here is None and file.says and why_gone(ledger, id) == files.PURGED:
            return Outgoing(Base(files.PURGED), files.of_absence(id, files.PURGED))
        ancestors = files.latest((*file.ancestors, base.ours))
        if note is None:
            if not base.ours:
                return None
            if file.says in ("", files.WITHDRAWN) or not self._is_withdrawn(ledger, id, here):
                return Outgoing(file.base(""))
            ancestors = files.latest((*ancestors, file.says))
            return Outgoing(
                _File(files.WITHDRAWN, ancestors).base(""), files.of_absence(id, files.WITHDRAWN, ancestors)
            )
        if (ours := _mark(note)) == base.ours and file.says:
            return None
        is_behind = ours in file.ancestors and _GOING_BACK.isdisjoint(self._progress.actions_since(id))
        if ours == file.says or is_behind:
            return Outgoing(file.base(ours))
        ancestors = files.latest((*ancestors, *[file.says] * (file.says in self._earlier(ledger, id))))
        return Outgoing(
            _File(ours, ancestors).base(ours), files.of_memory(note, self.fields, (*ancestors, ours))
        )

    def merge(self, ledger: Ledger, arrivals: Arrivals, id: str) -> None:
        (theirs, ancestors), base, ours = arrivals.take(id), self._progress.base(id), stored(ledger, id)
        if isinstance(theirs, Memory) and theirs.project != self._project:
            arrivals.skipped.append(f"{files.path_of(id)}: A teammate cannot share a global note.")
            theirs = ""
        # A file also names its own wording, which becomes an ancestor if someone edits the file by hand.
        says = theirs if isinstance(theirs, str) else _mark(theirs)
        file, before = _File(says, tuple(one for one in ancestors if one != says)), _File.of(base)
        arrivals.has_purges |= theirs == files.PURGED and bool(ledger.store.purged_at([id]))
        if file.says == before.says or (before.says == files.PURGED and ours):
            return
        has_changed_here = self._mark_here(ledger, id) != base.ours
        if ours is None:
            may_come = why_gone(ledger, id) == files.UNSAVED or not (
                base.ours or ledger.store.purged_at([id])
            )
            if isinstance(theirs, Memory) and may_come:
                self._add(ledger, theirs)
                has_changed_here = False
        elif ours.project != self._project or ours.author:
            pass  # that id is another of the user's memories, which no teammate may touch
        elif not isinstance(theirs, Memory):
            self._take_away(ledger, arrivals, ours, theirs)
        elif not ((arrivals.may_be_old or not before.says) and file.says in self._earlier(ledger, id)):
            self._update(ledger, ours, theirs, file, is_back=before.says == files.WITHDRAWN)
        else:  # the file is behind, so ours goes out again
            has_changed_here, base = True, base._replace(ours="")
        self._progress.received(id, file.base(base.ours if has_changed_here else self._mark_here(ledger, id)))

    def tidy(self, ledger: Ledger, ids: Sequence[str]) -> None:
        """Nothing: a teammate's note names no other."""

    def _shared(self, memory: Memory) -> Memory | None:
        is_reviewed = memory.status == "active" and memory.reviewed and not memory.private
        is_shared = is_reviewed and memory.project == self._project and memory.kind != "episode"
        return sendable(memory) if is_shared else None

    def _is_withdrawn(self, ledger: Ledger, id: str, here: Memory | None) -> bool:
        """Not by clearing one's own machine, by rejecting a note, or by giving the project a new key."""
        if here is None:
            return why_gone(ledger, id) == files.UNSAVED
        if here.project != self._project:
            return not here.project
        return here.status in ("forgotten", "superseded") or here.kind == "episode"

    def _mark_here(self, ledger: Ledger, id: str) -> str:
        note = (memory := stored(ledger, id)) and self._shared(memory)
        return _mark(note) if note else ""

    def _earlier(self, ledger: Ledger, id: str) -> set[str]:
        """The wordings that the note has had here, other than its present one."""
        return set(map(_mark, earlier_states(ledger, id))) - set(map(_mark, ledger.store.by_ids([id])))

    def _add(self, ledger: Ledger, theirs: Memory) -> None:
        if not ledger.with_same_fact(theirs):
            note = _arrived(theirs, is_trusted=self._is_trusted)
            note = note._replace(source=_TEAMMATE, created_at=note.created_at or now(), updated_at=now())
            ledger.add_records([record_of(note)], SYNCED)
            reconcile(ledger, note)

    def _take_away(self, ledger: Ledger, arrivals: Arrivals, ours: Memory, why: str) -> None:
        if why == files.PURGED and (self._is_trusted or ours.source == _TEAMMATE):
            arrivals.erase(ledger, ours, why)
        elif why and policy.is_live(ours):
            _end_proposal(ledger, ours)
            if self._is_trusted or not ours.reviewed:
                retire(ledger, ours, "forgotten")
            else:
                ledger.put(ours._replace(forget_requested=True), "asked to forget")

    def _update(self, ledger: Ledger, ours: Memory, theirs: Memory, file: _File, *, is_back: bool) -> None:
        changes = {
            name: getattr(theirs, name) for name in _SHARED if getattr(theirs, name) != getattr(ours, name)
        }
        new = ours._replace(**changes, forget_requested=ours.forget_requested and not is_back)
        if any(
            _mark(proposal) == file.says
            for proposal in edits.proposals_for(ledger, ours)
            if proposal.status in ("pending", "rejected")
        ):
            return  # another of the user's machines has put it to them already
        _end_proposal(ledger, ours)
        if (new == ours and (policy.is_live(ours) or not is_back)) or ledger.with_same_fact(new):
            return
        if not (ours.status == "active" and ours.reviewed):
            new = _arrived(new, is_trusted=self._is_trusted and (is_back or policy.is_live(ours)))
        elif changes and not (self._is_trusted and _mark(ours) in file.ancestors):
            # Also a trusted edit, if it was not made from our wording.
            edits.propose(ledger, ours, changes, proposal_id(ours))
            return
        reconcile(ledger, ledger.put(new, SYNCED))


def _mark(memory: Memory) -> str:
    return policy.mark(memory, _SHARED)


def _arrived(memory: Memory, *, is_trusted: bool) -> Memory:
    status = "active" if is_trusted else "pending"
    return timed(memory._replace(status=status, reviewed=is_trusted, superseded_by=""), None, now())


def _end_proposal(ledger: Ledger, note: Memory) -> None:
    """The teammate has moved on from the edit that was waiting."""
    for proposal in filter(policy.is_live, edits.proposals_for(ledger, note)):
        retire(ledger, proposal, "expired")
