"""The rules among one user's machines: every memory, and every change to it, reaches all of them."""

from collections.abc import Sequence

from afterword.base.lean import digest
from afterword.memory import edits, lineage, merge, policy
from afterword.memory.ledger import Ledger
from afterword.memory.model import WORDING, Memory
from afterword.transfer.sync import files
from afterword.transfer.sync.files import ERASED, File
from afterword.transfer.sync.rules import SYNCED, Rules, sendable, tombstone

_CHOSEN = lineage.groups_of((*WORDING, "scope", "pinned"))


class OwnMachines(Rules):
    fields = tuple(name for name in Memory._fields if name not in (*lineage.LOCAL, "private"))
    groups = tuple(lineage.GROUPS)

    def merge(self, ledger: Ledger, id: str, file: File) -> None:
        ours, erased = ledger.stored(id), self._why_erased(ledger, id)
        if ours and ours.author:
            return
        if erased and erased != tombstone(ledger, id):
            ledger.log(erased, id, "")
        if ours and erased:  # imported again after it was purged: the old id never comes back
            ledger.erase([ours])
            ledger.add(ours, SYNCED)
            ours = None
        if file.absence in ERASED:
            self._take_erasure(ledger, id, ours, file)
        elif file.memory and erased == files.UNSAVED:
            self._save_again(ledger, file.memory, _last_lineage(ledger, id))
        elif file.memory and not erased:
            self._take(ledger, file.memory)

    def settle(self, ledger: Ledger, ids: Sequence[str]) -> None:
        for memory in ledger.store.by_ids(ids):
            origin = merge.depends_on(memory)
            why = self._why_erased(ledger, origin) if origin else ""
            if why and why != files.UNSAVED and ledger.stored(memory.id):
                self.erase(ledger, memory, why)
            elif why and memory.edit_of:
                _detach(ledger, memory)
        merge.settle(ledger, ids, SYNCED)

    def outgoing(self, ledger: Ledger, id: str, file: File) -> File | None:
        if ours := ledger.stored(id):
            memory = None if file.absence in ERASED else sendable(ours)
            return memory and File(memory)
        why = _most_final(self._why_erased(ledger, id), file.absence)
        if not why or why == file.absence:
            return None
        return File(absence=why, lineage=_last_lineage(ledger, id) if why == files.UNSAVED else "")

    def _why_erased(self, ledger: Ledger, id: str) -> str:
        was_cleared = not ledger.stored(id) and self.progress.was_cleared(id)
        before = self.progress.upgrade.said(id)
        return _most_final(tombstone(ledger, id), before) or (files.CLEARED if was_cleared else "")

    def _take(self, ledger: Ledger, theirs: Memory) -> None:
        if not (stored := ledger.stored(theirs.id)):
            merge.write(ledger, theirs, SYNCED)
            return
        ours = self.ahead(ledger, sendable(stored) or stored, theirs)
        versions = lineage.of(ours)
        unversioned = [group for group in self.groups if not versions[group].heads]
        ours = lineage.copied(ours, theirs, self.progress.upgrade.changed_there(theirs, unversioned))
        merge.take(ledger, theirs, ours, SYNCED)  # of two rival values, the first to be sent holds

    def _take_erasure(self, ledger: Ledger, id: str, ours: Memory | None, file: File) -> None:
        if ours is None:
            if _most_final(known := tombstone(ledger, id), file.absence) != known:
                ledger.log(file.absence, id, "")  # so that no export or backup brings it in later
            return
        if file.absence == files.UNSAVED:
            unsent = self.progress.upgrade.changed_here(ours, self.groups)
            self.erase(ledger, ours, files.UNSAVED)
            self._save_again(ledger, lineage.stamped(ours, unsent), file.lineage)
            return
        for rival in ledger.store.disputing(id):
            if merge.depends_on(rival) == id:
                self.erase(ledger, rival, file.absence)
        self.erase(ledger, ours, file.absence)

    def _save_again(self, ledger: Ledger, memory: Memory, undone: str) -> None:
        """Keep under a new id what was made of a note while its save was undone on another machine."""
        id = _id_after_undo(memory.id)
        if lineage.of(memory).only(_CHOSEN).has_news_for(lineage.parsed(undone)) and not tombstone(
            ledger, id
        ):
            self._take(ledger, memory._replace(id=id))
        for dependent in edits.proposals_for(ledger, memory):
            _detach(ledger, dependent)


def _detach(ledger: Ledger, memory: Memory) -> None:
    """Free a twin or a proposed edit from a note whose save was undone."""
    if merge.is_folded(memory):
        ledger.put(merge.unfolded(memory), SYNCED)
    elif ledger.stored(again := _id_after_undo(memory.edit_of)):
        ledger.put(memory._replace(edit_of=again), SYNCED)
    elif policy.is_live(memory):
        ledger.put(policy.retired(memory, "expired"), SYNCED)


def _id_after_undo(id: str) -> str:
    return digest("saved again", id)[:16]


def _last_lineage(ledger: Ledger, id: str) -> str:
    return next((change.after for change in ledger.store.changes_of(id) if change.action == "purged"), "")


def _most_final(*reasons: str) -> str:
    return next((why for why in ERASED if why in reasons), "")
