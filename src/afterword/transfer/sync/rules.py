"""What the two kinds of remote have in common."""

from collections.abc import Sequence

from afterword.errors import InvalidError
from afterword.memory import bulk, checks, lineage, policy
from afterword.memory.ledger import Ledger
from afterword.memory.model import MAX_PAGE, Memory
from afterword.transfer.sync import files
from afterword.transfer.sync.files import File
from afterword.transfer.sync.progress import Progress
from afterword.transfer.sync.remotes import Remote

SYNCED = "synced"  # the action, in a memory's history


class Rules:
    """Which changes a kind of remote takes and gives. Merging a file again changes nothing."""

    fields: Sequence[str]  # of a memory, that its file holds
    groups: Sequence[str]  # that are merged

    def __init__(self, progress: Progress, remote: Remote) -> None:
        self.progress, self.remote = progress, remote
        self.erased: list[int] = []  # row numbers

    def merge(self, ledger: Ledger, id: str, file: File) -> None:
        """Take what a file says into the store."""
        raise NotImplementedError

    def settle(self, ledger: Ledger, ids: Sequence[str]) -> None:
        """Once all files are merged, mend what holds between these memories and others."""

    def outgoing(self, ledger: Ledger, id: str, file: File) -> File | None:
        """Work out what a file that has been merged should say, if this machine has a say in it."""
        raise NotImplementedError

    def parsed(self, id: str, content: bytes) -> File:
        return files.parsed(id, content, self.fields, self.remote.project)

    def ordered(self, ledger: Ledger, ours: Memory, file: File, *, is_format_1: bool) -> File:
        """Give versions to the values of a file that was written without any, where they are news."""
        theirs = file.memory
        if theirs is None:
            return file
        versions = lineage.of(theirs)
        unordered = [
            group for group in lineage.differing(ours, theirs, self.groups) if not versions[group].heads
        ]
        news = self.progress.upgrade.rival_changes(ours, theirs, unordered)
        if not file.is_sealed and not is_format_1:  # written afresh by hand
            news += [
                group for group in unordered if group not in (*news, *outgrown(ledger, theirs, unordered))
            ]
        return file._replace(memory=lineage.stamped(theirs, news), is_sealed=file.is_sealed and not news)

    def ahead(self, ledger: Ledger, ours: Memory, theirs: Memory) -> Memory:
        """Give versions to our values where neither side has any, and the history shows ours newer."""
        both = (lineage.of(ours), lineage.of(theirs))
        differing = lineage.differing(ours, theirs, self.groups)
        unordered = [group for group in differing if not any(side[group].heads for side in both)]
        if self.progress.upgrade.knows(ours.id):
            return lineage.stamped(ours, self.progress.upgrade.changed_here(ours, differing))
        return lineage.stamped(ours, outgrown(ledger, theirs, unordered))

    def erase(self, ledger: Ledger, memory: Memory, why: str) -> None:
        self.erased += bulk.erase(ledger, memory, why)
        self.progress.move(unscrubbed=sorted({*self.progress.position().unscrubbed, memory.project}))


def tombstone(ledger: Ledger, id: str) -> str:
    """Tell why an id may never be used again, if that is so."""
    actions = {entry.action for entry in ledger.store.history(id, MAX_PAGE)}
    return next((why for why in files.ERASED if why in actions), "")


def outgrown(ledger: Ledger, theirs: Memory, groups: Sequence[str]) -> list[str]:
    """Pick the groups whose value in their state is one that the memory has had here before."""
    earlier = ledger.earlier_states(theirs.id) if groups else []
    return [g for g in groups if any(not lineage.differing(state, theirs, [g]) for state in earlier)]


def sendable(memory: Memory) -> Memory | None:
    """Redact by today's rules. Nothing, if it may not leave this machine."""
    try:
        return checks.checked(memory) if policy.may_reach(memory, "own machines") else None
    except InvalidError:
        return None
