"""The rules among teammates: only the notes chosen for them go out, and what comes in waits for review.

A store and the team's file may stay apart, as when an edit is rejected or not yet looked at. The file holds
the newest wording that anyone has sent, and beside it any that was written at the same time.
"""

from collections.abc import Sequence

from afterword.base.lean import digest
from afterword.errors import InvalidError
from afterword.memory import edits, lineage, merge, policy
from afterword.memory.ledger import Ledger, now
from afterword.memory.lineage import GROUPS, PRESENCE, Ancestry
from afterword.memory.model import MAX_ITEMS, ME, Memory
from afterword.memory.policy import FROM_TEAMMATE
from afterword.memory.replacing import reconcile, retire
from afterword.transfer.sync import files
from afterword.transfer.sync.files import File
from afterword.transfer.sync.git import Copy
from afterword.transfer.sync.progress import Progress
from afterword.transfer.sync.remotes import Remote
from afterword.transfer.sync.rules import SYNCED, Rules, sendable, tombstone

_GROUPS = lineage.groups_of(files.SHARED)


class Teammates(Rules):
    fields = (*files.SHARED, "created_at", "teammates", "lineage")
    groups = _GROUPS

    def __init__(self, progress: Progress, remote: Remote, copy: Copy) -> None:
        super().__init__(progress, remote)
        self._copy = copy

    @property
    def _me(self) -> tuple[str]:
        return (self._copy.name or FROM_TEAMMATE.harness,)

    def parsed(self, id: str, content: bytes) -> File:
        file = super().parsed(id, content)
        if file.memory is None:
            presence = lineage.parsed(file.lineage)[PRESENCE]
            if presence.heads and file.absence != files.PURGED:
                return file
            first = presence.then(lineage.derived_stamp(id, file.absence))  # it was written without a version
            return file._replace(lineage=str(lineage.Lineage({PRESENCE: first})))
        if any(state.project != self.remote.project for state in (file.memory, *file.rivals)):
            raise InvalidError("A teammate cannot share a global note.")
        if any(state.scope == ME for state in (file.memory, *file.rivals)):
            raise InvalidError("A teammate cannot share a note of the scope me.")
        memory = _shared_part(file.memory)
        if memory.teammates and not file.is_sealed:  # someone else may have edited it by hand
            memory = memory._replace(teammates=_names(memory.teammates, [FROM_TEAMMATE.harness]))
        if returned := self.progress.upgrade.presence_there(memory):
            memory = _with_presence(memory, returned)
        return file._replace(memory=memory, rivals=tuple(map(_shared_part, file.rivals)))

    def merge(self, ledger: Ledger, id: str, file: File) -> None:
        ours = ledger.stored(id)
        if ours is None:
            if file.memory and self._may_come(ledger, file.memory):
                self._add(ledger, file.memory)
                self._take_edits(ledger, ledger.current(file.memory), file)
        elif ours.project != self.remote.project or ours.author or ours.edit_of or ours.scope == ME:
            pass  # that id is another of the user's memories, which no teammate may touch
        elif not (ours := self._shared_if_sent(ledger, ours, file)).shared and ours.source != FROM_TEAMMATE:
            pass  # nor one that the user keeps to themselves
        elif file.memory:
            ours = self._take_return(ledger, self._with_unsent(ledger, ours, file), file.memory)
            self._take_edits(ledger, ours, file)
        elif file.absence:
            self._take_absence(ledger, self._with_unsent(ledger, ours, file), file)

    def outgoing(self, ledger: Ledger, id: str, file: File) -> File | None:
        ours, theirs = ledger.stored(id), _presence_in(file)
        if file.absence == files.PURGED:
            return None
        unchanged = file if file.memory else None  # which is written again only if it lacks its seal
        if ours is None:
            return _erasure(ledger, id, file) or unchanged
        is_muted = ours.source == FROM_TEAMMATE and not ours.shared  # unshared, or made global
        # Undoing a share can take its approval back too, and the note must still be withdrawn.
        is_waiting = not ours.reviewed and (ours.shared or ours.source == FROM_TEAMMATE)
        if ours.project not in ("", self.remote.project) or ours.edit_of or is_waiting or is_muted:
            return unchanged
        if policy.is_withdrawn(ours):
            presence = lineage.of(ours)[PRESENCE]
            if not file.memory or not presence.heads or theirs.is_newer_than(presence):
                return unchanged
            versions = lineage.Lineage(lineage.of(file.memory) | {PRESENCE: presence.over(theirs)})
            return File(absence=files.WITHDRAWN, lineage=str(versions))
        note = sendable(ours) if policy.may_reach(ours, "teammates") else None
        if note is None:
            return unchanged
        if file.memory:
            return _with_wording(file, file.memory, _shared_part(note)._replace(teammates=self._me))
        is_back = lineage.of(note)[PRESENCE].is_newer_than(theirs) and not note.forget_requested
        if file.absence and not is_back:
            return None
        mine = () if note.source == FROM_TEAMMATE else self._me
        return File(_shared_part(note)._replace(teammates=_names(mine, note.teammates)))

    def _shared_if_sent(self, ledger: Ledger, ours: Memory, file: File) -> Memory:
        """Keep sharing what 0.2.0 sent without asking, also where the store no longer knows that it did."""
        if ours.shared or lineage.of(ours)["shared"].heads or not file.memory:
            return ours
        if _presence_in(file).heads:  # someone chose to share it, and the user has imported the same id
            return ours
        earlier = () if lineage.of(ours)["text"].heads else ledger.earlier_states(ours.id)  # edits by 0.2.0
        texts = (state.text for state in (ours, *earlier))
        return merge.write(ledger, ours._replace(shared=True), "") if file.memory.text in texts else ours

    def _authors(self, theirs: Memory) -> tuple[str, ...]:
        """Name who wrote a wording that is news here. The last did, even if they have the user's name."""
        others = tuple(name for name in theirs.teammates if name not in self._me)
        return others or theirs.teammates[-1:] or (FROM_TEAMMATE.harness,)

    def _may_come(self, ledger: Ledger, theirs: Memory) -> bool:
        if why := tombstone(ledger, theirs.id):  # unless a teammate shares it again, knowing of the undo
            if why != files.UNSAVED or _undo_stamp(theirs.id) not in lineage.of(theirs)[PRESENCE].seen:
                return False
        elif self.progress.was_cleared(theirs.id):
            return False
        return not ledger.with_same_fact(theirs)

    def _add(self, ledger: Ledger, theirs: Memory) -> None:
        note = theirs._replace(source=FROM_TEAMMATE, created_at=theirs.created_at or now(), updated_at=now())
        note = note._replace(shared=True, teammates=self._authors(theirs))
        merge.write(ledger, _arrived(note, is_trusted=self.remote.trusted), SYNCED)

    def _with_unsent(self, ledger: Ledger, ours: Memory, file: File) -> Memory:
        """Give versions to what was changed here before changes had any."""
        if file.memory:
            ours = self.ahead(ledger, ours, file.memory)
        presence = self.progress.upgrade.presence_here(ours, file.absence, _presence_in(file))
        return merge.write(ledger, _with_presence(ours, presence), SYNCED)

    def _take_absence(self, ledger: Ledger, ours: Memory, file: File) -> None:
        if file.absence == files.PURGED and (self.remote.trusted or ours.source == FROM_TEAMMATE):
            self.erase(ledger, ours, file.absence)
            return
        presence, theirs = lineage.of(ours)[PRESENCE], _presence_in(file)
        if presence.covers(theirs):
            has_news = lineage.of(ours).only(_GROUPS).has_news_for(lineage.parsed(file.lineage))
            if _is_in_use(ours) and has_news and theirs.covers(presence) and file.absence != files.PURGED:
                # The user has kept it and edited it, which shares it again.
                merge.write(ledger, _with_presence(ours, presence.then(lineage.new_stamp())), SYNCED)
            return
        _end_proposals(ledger, ours, but=())
        if policy.is_live(ours) and ours.reviewed and not self.remote.trusted:
            asked = ledger.put(ours._replace(forget_requested=True), "asked to forget")
            merge.write(ledger, _with_presence(asked, presence.over(theirs)), SYNCED)
        elif policy.is_live(ours):
            retire(ledger, _with_presence(ours, theirs), "forgotten")
        else:
            merge.write(ledger, _with_presence(ours, theirs.over(presence)), SYNCED)

    def _take_return(self, ledger: Ledger, ours: Memory, theirs: Memory) -> Memory:
        """Bring back a note that a teammate has shared again since it was withdrawn."""
        presence, newer = lineage.of(ours)[PRESENCE], lineage.of(theirs)[PRESENCE]
        if not newer.is_newer_than(presence):
            return ours
        back = _with_presence(ours, newer.over(presence))._replace(forget_requested=False)
        if ours.status in ("forgotten", "superseded") and not ledger.with_same_fact(ours):
            back = ledger.advanced(_arrived(back, is_trusted=self.remote.trusted))
            return reconcile(ledger, merge.write(ledger, back._replace(updated_at=now()), SYNCED))
        return ledger.put(back, SYNCED if ours.forget_requested else "")

    def _take_edits(self, ledger: Ledger, ours: Memory, file: File) -> None:
        """Apply or propose what the file's wordings have that is new here."""
        assert file.memory
        wanted = []
        for theirs in (file.memory, *file.rivals):
            groups = _GROUPS if theirs is file.memory else lineage.differing(theirs, file.memory, _GROUPS)
            alike = [group for group in groups if group not in lineage.differing(ours, theirs, groups)]
            ours = merge.write(ledger, merge.merged(ours, theirs, alike).memory, SYNCED)
            news = _news(ledger, ours, theirs, groups)
            theirs = theirs._replace(teammates=self._authors(theirs)) if news else theirs
            if news and (self.remote.trusted or not ours.reviewed):
                ours, news = self._apply(ledger, ours, theirs, news)
            if news:
                wanted.append(_propose(ledger, ours, theirs, news))
        _end_proposals(ledger, ours, but=wanted)

    def _apply(
        self, ledger: Ledger, ours: Memory, theirs: Memory, news: list[str]
    ) -> tuple[Memory, list[str]]:
        """Take the edits that were made from our wording. Returns the note, and the groups that were not."""
        versions = lineage.of(ours)
        unversioned = [group for group in news if not versions[group].heads]
        new, set_aside = merge.merged(lineage.copied(ours, theirs, unversioned), theirs, news)
        if not lineage.differing(ours, new) or ledger.with_same_fact(new):
            return ours, set_aside
        if new.text != ours.text:
            new = new._replace(teammates=_names(ours.teammates, theirs.teammates))
        if not ours.reviewed:  # so a note that was rejected is asked about again, in its new words
            new = _arrived(new, is_trusted=self.remote.trusted and policy.is_live(ours))
        # The stamps of the wording are the teammate's. Only a change of status is this machine's own.
        stamped = lineage.advanced(lineage.copied(ours, new, _GROUPS), new)
        stamped = lineage.with_versions(stamped, lineage.of(new).only(_GROUPS))._replace(updated_at=now())
        stored = merge.write(ledger, stamped, SYNCED)
        ledger.log(SYNCED, stored.id, stored.project)
        return (reconcile(ledger, stored) if policy.is_live(stored) else stored), set_aside


def _news(ledger: Ledger, ours: Memory, theirs: Memory, groups: Sequence[str]) -> list[str]:
    """Pick the groups in which they have a value that we have neither replaced nor turned down."""
    versions, others = lineage.of(ours), lineage.of(theirs)
    news = [g for g in lineage.differing(ours, theirs, groups) if not versions[g].is_newer_than(others[g])]
    for proposal in edits.proposals_for(ledger, ours) if news else ():
        if proposal.status == "rejected" or (
            proposal.status == "pending" and proposal.source != FROM_TEAMMATE
        ):
            put = lineage.groups_of(proposal.edited)
            news = [
                group for group in news if group not in put or lineage.differing(proposal, theirs, [group])
            ]
    return news


def _propose(ledger: Ledger, note: Memory, theirs: Memory, groups: Sequence[str]) -> str:
    """Put an edit before the user, under an id that is the same on each of their machines."""
    versions, others = lineage.of(note), lineage.of(theirs)
    marks = [(policy.mark(theirs, GROUPS[group]), sorted(others[group].heads)) for group in groups]
    id = digest("team edit", note.id, ascii(marks))[:16]
    for group in groups:
        if not others[group].covers(versions[group]):  # accepting it is then a choice between the two
            choice = lineage.derived_stamp(id, *sorted(versions[group].heads))
            others[group] = others[group].over(versions[group]).then(choice)
    state = theirs._replace(source=FROM_TEAMMATE, lineage=str(others), updated_at=now())
    proposal, known = merge.as_proposal(state, id, note, groups), ledger.stored(id)
    if known is None and not tombstone(ledger, id):
        merge.write(ledger, proposal, SYNCED)
    elif known and known.status in ("pending", "expired"):
        renewed = merge.merged(known, proposal, groups).memory._replace(status="pending")
        if renewed != known:
            ledger.put(renewed, SYNCED if known.status == "expired" else "")
    return id


def _end_proposals(ledger: Ledger, note: Memory, but: Sequence[str]) -> None:
    """End the edits that the team has moved on from."""
    for proposal in edits.proposals_for(ledger, note):
        if policy.is_live(proposal) and proposal.source == FROM_TEAMMATE and proposal.id not in but:
            retire(ledger, proposal, "expired")


def _with_wording(file: File, first: Memory, ours: Memory) -> File:
    """Put our wording into the file: in place of what it follows, and beside what it does not."""
    versions = lineage.of(ours)
    ours = lineage.copied(ours, first, [group for group in _GROUPS if not versions[group].heads])
    for state in (*file.rivals, ours):
        after = merge.merged(first, state, [*_GROUPS, PRESENCE]).memory
        is_edited = lineage.differing(first, after, _GROUPS)
        first = after._replace(teammates=_names(first.teammates, state.teammates)) if is_edited else after
    rivals: list[Memory] = []
    for state in (*file.rivals, ours):
        if set_aside := merge.merged(first, state, _GROUPS).set_aside:
            rival = lineage.with_versions(
                lineage.copied(first, state, set_aside), lineage.of(state).only(set_aside)
            )
            rival = rival._replace(teammates=state.teammates)
            if all(lineage.of(rival).has_news_for(lineage.of(other)) for other in rivals):
                rivals = [one for one in rivals if lineage.of(one).has_news_for(lineage.of(rival))] + [rival]
    return File(first, tuple(sorted(rivals, key=lambda rival: rival.lineage)[: files.MOST_RIVALS]))


def _erasure(ledger: Ledger, id: str, file: File) -> File | None:
    """Pass on a purge by id, or an undone save. Clearing one's own machine concerns no teammate."""
    why, presence = tombstone(ledger, id), _presence_in(file)
    if why == files.PURGED and (file.memory or file.absence):
        return File(absence=files.PURGED)
    if why == files.UNSAVED and file.memory and _undo_stamp(id) not in presence.seen:
        versions = lineage.Lineage(lineage.of(file.memory) | {PRESENCE: presence.then(_undo_stamp(id))})
        return File(absence=files.WITHDRAWN, lineage=str(versions))
    return None


def _shared_part(memory: Memory) -> Memory:
    blank = Memory("", memory.id, memory.project, created_at=memory.created_at, teammates=memory.teammates)
    versions = lineage.of(memory).only([*_GROUPS, PRESENCE])
    return lineage.copied(blank, memory, _GROUPS)._replace(lineage=str(versions))


def _names(earlier: Sequence[str], later: Sequence[str]) -> tuple[str, ...]:
    """List each author once, the latest last."""
    return (*(name for name in earlier if name not in later), *later)[-MAX_ITEMS:]


def _arrived(memory: Memory, *, is_trusted: bool) -> Memory:
    return memory._replace(
        status="active" if is_trusted else "pending", reviewed=is_trusted, superseded_by=""
    )


def _is_in_use(note: Memory) -> bool:
    return note.status == "active" and note.reviewed and not note.forget_requested


def _presence_in(file: File) -> Ancestry:
    return lineage.parsed(file.memory.lineage if file.memory else file.lineage)[PRESENCE]


def _with_presence(memory: Memory, presence: Ancestry) -> Memory:
    return lineage.with_versions(memory, {PRESENCE: presence})


def _undo_stamp(id: str) -> str:
    return lineage.derived_stamp(id, files.UNSAVED)
