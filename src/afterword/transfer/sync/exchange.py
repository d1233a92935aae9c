"""One sync with one remote: fetch, merge, push, and again if another machine was first."""

import contextlib
import itertools
import os
import random
import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from filelock import FileLock, Timeout

from afterword.errors import AfterwordError, InvalidError, UnavailableError
from afterword.gateway.embedded import meaning_of, open_store
from afterword.memory import bulk, policy
from afterword.memory.ledger import Ledger, now
from afterword.memory.model import Caller
from afterword.settings import Settings
from afterword.store.sqlite import SqliteStore
from afterword.text.clean import counted
from afterword.transfer.sync import files, projects, remotes
from afterword.transfer.sync.git import Copy, GitError
from afterword.transfer.sync.own import OwnMachines
from afterword.transfer.sync.progress import Progress
from afterword.transfer.sync.remotes import Outcome, Remote
from afterword.transfer.sync.rules import Arrivals, Outgoing, Rules
from afterword.transfer.sync.team import Teammates
from afterword.workspace import handoff as handoffs
from afterword.workspace.aliases import label_of

_ATTEMPTS = 6
_MERGED_AT_ONCE = 200  # in one transaction, which hooks wait for
_MOST_SKIPPED = 20
_LOCK_SECONDS = 60


class Synced(NamedTuple):
    received: int = 0
    sent: int = 0
    waiting: int = 0  # of those received, for review
    skipped: tuple[str, ...] = ()


def synchronise(settings: Settings, remote: Remote, *, may_ask: bool) -> Synced:
    """`may_ask` lets git ask for a password, if there is a terminal."""
    folders = settings.folders
    with locked(settings, remote), opened(settings, remote, may_ask=may_ask) as exchange:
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
    """Being offline is normal. `doctor` shows the failure, and the next hook tries again."""
    for remote in remotes.configured(settings.folders):
        with contextlib.suppress(AfterwordError):
            synchronise(settings, remote, may_ask=False)
            with opened(settings, remote) as exchange:
                is_behind = bool(exchange.unsent())
            if is_behind:  # a turn has ended meanwhile, and its hook found us at work
                synchronise(settings, remote, may_ask=False)


@contextlib.contextmanager
def locked(settings: Settings, remote: Remote) -> Iterator[None]:
    try:
        with FileLock(remotes.folder_of(settings.folders, remote) + ".lock", timeout=_LOCK_SECONDS):
            yield
    except Timeout:
        raise UnavailableError("Another sync is still running. Try again shortly.") from None


@contextlib.contextmanager
def opened(settings: Settings, remote: Remote, *, may_ask: bool = False) -> Iterator["Exchange"]:
    with contextlib.closing(open_store(settings)) as store:
        yield Exchange(settings, remote, store, may_ask)


class Exchange:
    def __init__(self, settings: Settings, remote: Remote, store: SqliteStore, may_ask: bool) -> None:
        self._settings, self._remote = settings, remote
        self._ledger = Ledger(
            store, Caller(), settings.review_policy, meaning_of(store, settings, may_run_model=False)
        )
        self.progress = Progress(store, remote.name)
        self._rules: Rules = (
            Teammates(self.progress, remote) if remote.project else OwnMachines(self.progress)
        )
        folder = os.path.join(remotes.folder_of(settings.folders, remote), "git")
        self.copy = Copy(folder, remote.url, remote.branch, may_ask=may_ask)
        self._received: set[str] = set()
        self._skipped: list[str] = []

    def run(self) -> Synced:
        if self._remote.moved_to:
            raise InvalidError(
                f"This project is now part of {label_of(self._remote.moved_to)}. To share all of that, run "
                "`afterword sync setup REMOTE --project` in it."
            )
        try:
            return self._run()
        except GitError:
            if not self.copy.drop_if_damaged():
                raise
            return self._run()

    def _run(self) -> Synced:
        self.copy.prepare()
        head = self.copy.fetch()
        for attempt in itertools.count(1):
            aliases = self._receive(head)
            try:
                sent = self._send(head, aliases)
                break
            except GitError:
                time.sleep(random.uniform(0, 0.1 * attempt))
                head, before = self.copy.fetch(), head
                if attempt == (_ATTEMPTS if head != before else 2) or attempt > _ATTEMPTS:
                    raise
        waiting = sum(map(policy.is_waiting, self._ledger.store.by_ids(list(self._received))))
        return Synced(len(self._received), sent, waiting, tuple(dict.fromkeys(self._skipped)))

    def unsent(self) -> dict[str, Outgoing]:
        outgoing = ((id, self._rules.outgoing(self._ledger, id)) for id in self.progress.candidates())
        return {id: one for id, one in outgoing if one}

    def _receive(self, head: str) -> Mapping[str, str]:
        """Merge all of that commit. Returns the aliases as they are to be."""
        if pushing := self.progress.position().pushing:
            self.progress.end_push(arrived=self.copy.leads_to(pushing[0], head))
        position = self.progress.position()
        known = [commit for commit in (position.commit, *position.begun) if commit]
        if not all(self.copy.leads_to(commit, head) for commit in known):
            self.progress.move(commit="", begun=(), aliases={}, rewritten=True)
            position = self.progress.position()
        paths = set().union(*(self.copy.paths(head, since) for since in (position.commit, *position.begun)))
        ids = {id: path for path in sorted(paths) if (id := files.id_at(path))}
        if position.rewritten:  # also those of which it has no file any more
            ids |= {id: files.path_of(id) for id in self.progress.known()}
        extras = paths & {files.FORMAT_FILE, files.ALIASES_FILE}
        contents = self.copy.read(head, [*ids.values(), *extras])
        if files.FORMAT_FILE in contents:
            files.check_format(contents[files.FORMAT_FILE])
        if ids:
            self.progress.move(begun=tuple(dict.fromkeys((*position.begun, head))))
            self._merge({id: contents.get(path) for id, path in ids.items()})
        if self._remote.project:
            self.progress.move(commit=head, begun=(), rewritten=False)
            return {}
        theirs = self._aliases(contents) if files.ALIASES_FILE in paths else position.aliases
        arrived = {memory.project for memory in self._ledger.store.by_ids(list(ids))}
        agreed = projects.merge(self._ledger, self._settings, position.aliases, theirs, arrived)
        self.progress.move(commit=head, begun=(), aliases=theirs, rewritten=False)
        return agreed

    def _aliases(self, contents: Mapping[str, bytes]) -> Mapping[str, str]:
        try:
            return projects.checked(files.loaded(contents.get(files.ALIASES_FILE, b"{}")))
        except InvalidError as error:
            self._skipped.append(f"{files.ALIASES_FILE}: {error}")
            return {}

    def _merge(self, contents: dict[str, bytes | None]) -> None:
        ids, changed = list(contents), set[str]()
        arrivals = Arrivals(contents, self._rules.fields, self._remote.project)
        arrivals.may_be_old = self.progress.position().rewritten
        while batch := list(itertools.islice(arrivals.waiting, _MERGED_AT_ONCE)):
            for id in batch:  # the slow part, before the lock, which leaves hooks a gap
                arrivals.look_at(id)
            with self._ledger.changing() as ledger:
                for id in batch:
                    if id in arrivals.waiting:
                        self._rules.merge(ledger, arrivals, id)
                changed.update(ledger.changes)
        with self._ledger.changing() as ledger:
            self._rules.tidy(ledger, ids)
        others = self._ledger.store.by_ids(list(changed.difference(ids)))
        proposed_edits = {memory.id for memory in others if memory.edit_of and policy.is_live(memory)}
        self._received |= changed.intersection(ids) | proposed_edits
        self._skipped += arrivals.skipped
        if arrivals.has_purges:
            handoffs.erase(self._settings.folders, None)  # any of them may quote it
            bulk.scrub(self._ledger, arrivals.erased)
        elif self._ledger.meaning and arrivals.erased:
            self._ledger.meaning.erase(arrivals.erased)

    def _send(self, head: str, aliases: Mapping[str, str]) -> int:
        if isinstance(self._rules, OwnMachines):
            self._rules.rename_returned(self._ledger)
        position = self.progress.position()
        change = self.progress.last_change()  # first: what is changed after this is looked at next time
        outgoing = self.unsent()
        bases = {id: one.base for id, one in outgoing.items()}
        written = {files.path_of(id): one.content for id, one in outgoing.items() if one.content}
        count = len(written)
        if aliases != position.aliases:
            written[files.ALIASES_FILE] = files.dumped(dict(aliases))
        if not head:
            written |= files.first_files()
        if not written:
            self.progress.all_sent(bases, change, aliases)
            return 0
        commit = self.copy.commit(head, written, f"Sync {counted(count, 'memory', 'memories')}")
        self.progress.begin_push(bases, commit, change, aliases)
        self.copy.push(commit)
        self.progress.end_push(arrived=True)
        return count
