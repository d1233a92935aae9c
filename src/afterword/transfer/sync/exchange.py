"""One sync with one remote: fetch, merge, push, and again if another machine was first."""

import contextlib
import itertools
import random
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from afterword.base.lean import digest
from afterword.errors import AfterwordError, InvalidError
from afterword.gateway.embedded import meaning_of, open_store
from afterword.memory import bulk, policy
from afterword.memory.ledger import Ledger, now
from afterword.memory.model import Caller
from afterword.settings import Settings
from afterword.store.sqlite import SqliteStore
from afterword.text.clean import counted, printable
from afterword.transfer.sync import files, projects, remotes, traces
from afterword.transfer.sync.files import File
from afterword.transfer.sync.git import Copy, GitError, alone
from afterword.transfer.sync.own import OwnMachines
from afterword.transfer.sync.progress import Progress, state_of
from afterword.transfer.sync.remotes import OWN_BRANCH, SHARED_BRANCHES, Outcome, Remote
from afterword.transfer.sync.rules import Rules, sendable
from afterword.transfer.sync.team import Teammates
from afterword.workspace.aliases import label_of

if TYPE_CHECKING:
    from afterword.transfer.importing import Progress as Bar

HOLDS_CODE = (
    "That repository holds code, and whoever reads it would get all your memories. Give an empty, private "
    "one to `afterword sync setup`, or add --project to share chosen notes."
)
_ATTEMPTS = 6
_MERGED_AT_ONCE = 200  # in one transaction, which hooks wait for
_MOST_SKIPPED = 20


class Synced(NamedTuple):
    received: int = 0
    sent: int = 0
    waiting: int = 0  # of those received, for review
    skipped: tuple[str, ...] = ()


def synchronise(settings: Settings, remote: Remote, *, may_ask: bool, bar: "Bar | None" = None) -> Synced:
    """Sync once, and note how it went. `may_ask` lets git ask for a password, if there is a terminal."""
    folders = settings.folders
    with alone(folders, remote), opened(settings, remote, may_ask=may_ask, bar=bar) as exchange:
        if remote not in remotes.configured(folders):  # turned off while we waited
            return Synced()
        last = remotes.last_outcome(folders, remote)
        try:
            synced = exchange.run()
        except AfterwordError as error:
            remotes.note_outcome(folders, remote, last._replace(failed_at=now(), failure=str(error)))
            raise
        skipped = synced.skipped or (last.skipped if not synced.received + synced.sent else ())
        remotes.note_outcome(folders, remote, Outcome(now(), skipped=skipped[:_MOST_SKIPPED]))
        return synced


def in_background(settings: Settings) -> None:
    """Sync with every remote. Being offline is normal: `doctor` shows it, and the next hook tries again."""
    for remote in remotes.configured(settings.folders):
        with contextlib.suppress(AfterwordError):
            synchronise(settings, remote, may_ask=False)
            if state_of(settings, remote).unsent:  # a turn has ended meanwhile, and its hook found us at work
                synchronise(settings, remote, may_ask=False)


@contextlib.contextmanager
def opened(
    settings: Settings, remote: Remote, *, may_ask: bool, bar: "Bar | None" = None
) -> Iterator["Exchange"]:
    with contextlib.closing(open_store(settings, for_person=True)) as store:
        yield Exchange(settings, remote, store, may_ask, bar)


class Exchange:
    def __init__(
        self, settings: Settings, remote: Remote, store: SqliteStore, may_ask: bool, bar: "Bar | None"
    ) -> None:
        self._settings, self._remote, self._bar = settings, remote, bar
        meaning = meaning_of(store, settings, may_run_model=False)
        self._ledger = Ledger(store, Caller(), settings.review_policy, meaning)
        self.progress = Progress(store, remote)
        self.copy = Copy(settings.folders, remote, may_ask=may_ask)
        self._rules: Rules = (
            Teammates(self.progress, remote, self.copy)
            if remote.project
            else OwnMachines(self.progress, remote)
        )
        self._format = files.FORMAT
        self._their_aliases: Mapping[str, str] = {}
        self._received: set[str] = set()
        self._skipped: list[str] = []
        self._has_erasures = False  # so the copy's history may hold text that is to be gone
        self._is_copy_new = False
        self._in_remote: set[str] = set()  # the ids whose files in the newest commit hold a text

    def run(self) -> Synced:
        if self._remote.moved_to:
            raise InvalidError(
                f"This project is now part of {label_of(self._remote.moved_to)}. To share all of that, run "
                "`afterword sync setup REMOTE --project` in it."
            )
        self._is_copy_new = not self.copy.exists()
        try:
            synced = self._run_mending()
        except BaseException:
            if self._is_copy_new or self._has_erasures or self._holds_erased():  # a new one is unread
                self.copy.remove()
            raise
        if self._holds_erased():  # as the team's file does after `purge --project`
            self.copy.remove()
        elif self._has_erasures:
            self.copy.renew()
        return synced

    def check_branches(self, branches: Mapping[str, str]) -> None:
        """Refuse a repository that has the wrong readers, or no room for our branch."""
        ours = f"{self._remote.branch}/"
        for name in branches:
            if ours.startswith(f"{name}/") != f"{name}/".startswith(ours):  # one is the other's folder
                raise InvalidError(
                    f"Git cannot keep the branch {self._remote.branch} beside that repository's branch "
                    f"{printable(name)}. Rename that one, or use another repository."
                )
        if self._remote.project:
            if OWN_BRANCH in branches:
                raise InvalidError(
                    "All of someone's memories are in that repository, so teammates need another."
                )
            return
        others = {commit: name for name, commit in branches.items() if name != OWN_BRANCH}
        if any(name.startswith(SHARED_BRANCHES) for name in branches):
            raise InvalidError("Teammates read that repository. Add --project, or give a private one.")
        if others and (seen := digest(*sorted(others))) != self.progress.position().others:
            for commit, name in others.items():
                if not all(map(_is_boilerplate, self.copy.files_on(name, commit))):
                    raise InvalidError(HOLDS_CODE)
            self.progress.move(others=seen)

    def _holds_erased(self) -> bool:
        store = self._ledger.store
        gone = self._in_remote.difference(memory.id for memory in store.by_ids(list(self._in_remote)))
        return bool(gone) and any(erasure.memory_id in gone for erasure in store.erasures())

    def _run_mending(self) -> Synced:
        try:
            return self._run()
        except GitError as error:
            if not self.copy.mend(error):
                raise
            return self._run()

    def _run(self) -> Synced:
        self.copy.prepare()
        branches = self.copy.branches()
        self.check_branches(branches)
        head = self.copy.fetch(branches)
        for attempt in itertools.count(1):
            ids, aliases = self._receive(head)
            try:
                sent = self._send(head, ids, aliases)
                break
            except GitError:
                time.sleep(random.uniform(0, 0.1 * attempt))
                head, before = self.copy.fetch(), head
                if attempt == (_ATTEMPTS if head != before else 2) or attempt > _ATTEMPTS:
                    raise
        waiting = sum(map(policy.is_waiting, self._ledger.store.by_ids(list(self._received))))
        return Synced(len(self._received), sent, waiting, tuple(dict.fromkeys(self._skipped)))

    def _receive(self, head: str) -> tuple[set[str], Mapping[str, str]]:
        """Merge that commit. Returns the ids that may need sending, and the aliases as they are to be."""
        position, upgrade = self.progress.position(), self.progress.upgrade
        extras = dict(self.copy.read(head, [files.FORMAT_FILE, files.ALIASES_FILE]))
        self._format = files.format_in(extras[files.FORMAT_FILE])
        if upgrade.commit and not self.copy.leads_to(upgrade.commit, head):
            upgrade.doubt()
        known = (
            position.commit if head and (position.commit == head or self.copy.has(position.commit)) else ""
        )
        ids = {id for path in self.copy.paths(head, known) if (id := files.id_at(path))}
        ids |= self.progress.changed_after(position.change) if known else self.progress.every_id()
        if self._is_copy_new:  # even files that have not changed are on this machine again
            ids |= {erasure.memory_id for erasure in self._ledger.store.erasures()}
        self._merge(head, ids)
        if self._remote.project:
            return ids, {}
        base = position.aliases or upgrade.aliases
        self._their_aliases = theirs = self._aliases(extras[files.ALIASES_FILE])
        if theirs != base and not self.copy.leads_to(position.commit or upgrade.commit, head):
            base = {}  # so that ours hold
        arrived = {memory.project for memory in self._ledger.store.by_ids(list(ids))}
        return ids, projects.merge(self._ledger, self._settings, base, theirs, arrived)

    def _aliases(self, content: bytes | None) -> Mapping[str, str]:
        try:
            return projects.checked(files.loaded(content or b"{}"))
        except InvalidError as error:
            self._skipped.append(f"{files.ALIASES_FILE}: {error}")
            return {}

    def _merge(self, head: str, ids: set[str]) -> None:
        changed: set[str] = set()
        absent: list[tuple[str, File]] = []

        def present() -> Iterator[tuple[str, File]]:
            for id, file in self._files(head, ids, "Receiving"):
                if file.absence:
                    absent.append((id, file))
                else:
                    yield id, file

        # Erasures come last, when what they must take along has arrived.
        arriving = itertools.chain(present(), absent)
        while batch := list(itertools.islice(arriving, _MERGED_AT_ONCE)):  # read first: hooks await the lock
            with self._ledger.changing() as ledger:
                for id, file in batch:
                    self._rules.merge(ledger, id, self._ordered(id, file))
                changed.update(id for id, change in ledger.changes.items() if change.action)
                traces.erase_quotations(self._settings.folders, ledger.erased)
        self._has_erasures |= any(file.absence in files.ERASED for _, file in absent)
        if ids:
            with self._ledger.changing() as ledger:
                self._rules.settle(ledger, sorted(ids | changed))
                traces.erase_quotations(self._settings.folders, ledger.erased)
        others = self._ledger.store.by_ids(list(changed - ids))
        self._received |= changed & ids | {memory.id for memory in others if policy.is_waiting(memory)}
        self._scrub()

    def _scrub(self) -> None:
        """Remove the traces of what was erased, also by a sync that was cut short."""
        if self.progress.position().unscrubbed:
            self._has_erasures = True
            bulk.scrub(self._ledger, self._rules.erased)
            self.progress.move(unscrubbed=())

    def _send(self, head: str, ids: set[str], aliases: Mapping[str, str]) -> int:
        before, change = self.progress.position().change, self.progress.last_change()
        ids = ids | self.progress.changed_after(before)  # what is changed from here on is looked at next time
        written: dict[str, bytes] = {}
        count, erased = 0, set()
        for id, theirs in self._files(head, ids, "Sending"):
            theirs = self._ordered(id, theirs)
            file = self._rules.outgoing(self._ledger, id, theirs)
            is_news = file is not None and not file.says_the_same(theirs)
            if file is None or (theirs.is_sealed and not is_news):
                continue
            written[files.path_of(id)] = files.written(id, file, self._rules.fields)
            count += is_news
            if file.absence and not self._ledger.stored(id):
                erased.add(id)
                self._has_erasures = True
        if aliases != self._their_aliases:
            written[files.ALIASES_FILE] = files.dumped(dict(aliases))
        if self._format != files.FORMAT:
            written |= {"README.md": files.README, files.FORMAT_FILE: files.dumped({"format": files.FORMAT})}
        if written:
            commit = self.copy.commit(head, written.items(), f"Sync {counted(count, 'memory', 'memories')}")
            try:
                self.copy.push(commit)
            except GitError:
                # Someone who may only read has all they came for, and leaves seals and the format to others.
                has_news = count or aliases != self._their_aliases
                if head and not has_news and self.copy.fetch() == head:
                    return 0
                raise
            head = commit
            self._in_remote -= erased
        self.progress.move(commit=head, change=change, aliases=aliases)
        self.progress.upgrade.finish()
        return count

    def _files(self, head: str, ids: Iterable[str], label: str) -> Iterator[tuple[str, File]]:
        by_path = {files.path_of(id): id for id in ids}
        bar = self._bar if self._bar and len(by_path) > _MERGED_AT_ONCE else None
        with bar(label, len(by_path)) if bar else contextlib.nullcontext(lambda _: None) as advance:
            for path, content in self.copy.read(head, sorted(by_path)):
                try:
                    file = File() if content is None else self._rules.parsed(by_path[path], content)
                except InvalidError as error:
                    self._skipped.append(f"{path}: {error}")
                    file = File()
                if file.memory:
                    self._in_remote.add(by_path[path])
                yield by_path[path], file
                advance(1)

    def _ordered(self, id: str, file: File) -> File:
        ours = self._ledger.stored(id) if file.memory else None
        if ours is None:
            return file
        return self._rules.ordered(self._ledger, sendable(ours) or ours, file, is_format_1=self._format == 1)


def _is_boilerplate(name: str) -> bool:
    """Tell the files with which a host offers to start a new repository."""
    return name.partition(".")[0].upper() in ("README", "LICENSE") or name in (".gitignore", ".gitattributes")
