"""The first sync after 0.2.0, whose changes have no lineage.

0.2.0 kept digests of each file as it last saw it, in the table `synced`. They tell which side has changed.
"""

import json
from collections.abc import Sequence

from afterword.memory import lineage, policy
from afterword.memory.lineage import PRESENCE, Ancestry
from afterword.memory.model import Memory
from afterword.store.sqlite import SqliteStore
from afterword.transfer.sync import files
from afterword.transfer.sync.remotes import Remote

#: The fields behind each of its digests: among one's own machines by group, and among teammates all at once.
_GROUPS = {
    "status": ("status", "reviewed", "superseded_by", "forget_requested", "edit_of", "edited"),
    "project": ("project", "scope", "only_in", "branch", "path"),
}


class Upgrade:
    def __init__(self, store: SqliteStore, remote: Remote) -> None:
        self._store, self._remote = store, remote
        found = store.rows("SELECT position FROM remotes WHERE name = ?", (remote.name,))
        self._position = json.loads(found[0][0]) if found else {}
        self._is_sure = True

    @property
    def commit(self) -> str:
        """The last commit that 0.2.0 merged. Nothing, once the upgrade is done."""
        return str(self._position.get("commit", ""))

    @property
    def aliases(self) -> dict[str, str]:
        return dict(self._position.get("aliases", {}))

    def doubt(self) -> None:
        """Note that the remote has lost that commit, so a file that has changed may have been put back."""
        self._is_sure = False

    def since(self, otherwise: int) -> int:
        """Give the number of the change after which a purged project is still to be passed on."""
        if self._remote.project:
            return 0  # so that no note of a purged project comes back from the team
        change: int = self._position.get("change", -1)
        return change if change >= 0 else otherwise

    def knows(self, id: str) -> bool:
        return self._is_sure and self.said(id) not in ("", "-", *files.ERASED)

    def said(self, id: str) -> str:
        """Give the digests of a file as it last was, or why it held no memory."""
        return self._base(id)[0] if not self._remote.project else self._base(id)[0].partition(" ")[0]

    def changed_there(self, theirs: Memory, groups: Sequence[str]) -> list[str]:
        return self._changed(theirs, self.said(theirs.id), groups) if self.knows(theirs.id) else []

    def changed_here(self, ours: Memory, groups: Sequence[str]) -> list[str]:
        """Pick the groups that were changed here under 0.2.0, and not sent."""
        base = self._base(ours.id)[1] if self._remote.project else self.said(ours.id)
        versions = lineage.of(ours)
        unversioned = [group for group in groups if not versions[group].heads]
        return self._changed(ours, base, unversioned) if base and self.knows(ours.id) else []

    def rival_changes(self, ours: Memory, theirs: Memory, groups: Sequence[str]) -> list[str]:
        """Pick the groups that another machine changed under 0.2.0, and that have changed here too."""
        versions, here = lineage.of(ours), self.changed_here(ours, groups)
        return [
            group for group in self.changed_there(theirs, groups) if versions[group].heads or group in here
        ]

    def presence_here(self, ours: Memory, absence: str, theirs: Ancestry) -> Ancestry:
        """Give the version of whether our note is with the team. `absence` is what its file says now."""
        presence, said = lineage.of(ours)[PRESENCE], self.said(ours.id)
        if absence and absence == said:  # the user has been asked about that already
            presence = presence.over(theirs)
        was_with_team = bool(self._base(ours.id)[1])
        if policy.is_withdrawn(ours):
            is_unsent = was_with_team
        else:  # restored, after it was withdrawn
            is_unsent = said == files.WITHDRAWN and not was_with_team and policy.may_reach(ours, "teammates")
        return presence.then(lineage.new_stamp()) if is_unsent and not presence.heads else presence

    def presence_there(self, theirs: Memory) -> Ancestry | None:
        """Give a version to a note that a teammate has shared again since 0.2.0 saw it withdrawn."""
        if self.said(theirs.id) != files.WITHDRAWN or lineage.of(theirs)[PRESENCE].heads:
            return None
        withdrawn = Ancestry().then(lineage.derived_stamp(theirs.id, files.WITHDRAWN))
        return withdrawn.then(lineage.derived_stamp(theirs.id, "shared again"))

    def finish(self) -> None:
        if self._position:
            with self._store.writing():
                self._store.rows("DELETE FROM synced WHERE remote = ?", (self._remote.name,))
                self._store.rows("DELETE FROM remotes WHERE name = ?", (self._remote.name,))
            self._position = {}

    def _base(self, id: str) -> Sequence[str]:
        select = "SELECT theirs, ours FROM synced WHERE remote = ? AND id = ?"
        found = self._store.rows(select, (self._remote.name, id)) if self._position else []
        return found[0] if found else ("", "")

    def _changed(self, memory: Memory, base: str, groups: Sequence[str]) -> list[str]:
        if self._remote.project:
            return list(groups) if policy.mark(memory, files.SHARED) != base else []
        digests, blank, changed = json.loads(base), policy.mark(Memory(""), ()), []
        for group in groups:
            name = "project" if group == "reach" else group
            if policy.mark(memory, _GROUPS.get(name, (name,))) != digests.get(name, blank):
                changed.append(group)
        return changed
