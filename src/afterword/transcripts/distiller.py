"""Turn past sessions into notes with the user's own client: plan what to send, ask, and keep the answers."""

import contextlib
import os
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from afterword.base.files import locked, make_private_folder
from afterword.capture.candidate import topic_of
from afterword.clients import history
from afterword.clients.history import TIMEOUT, Question, Reply
from afterword.errors import (
    AfterwordError,
    BadReplyError,
    ConflictError,
    InvalidError,
    NotFoundError,
    RefusedError,
    UnavailableError,
)
from afterword.gateway.protocol import Gateway
from afterword.memory.checks import bounded
from afterword.memory.model import MAX_ITEMS, Changes, Decision, Memory, Saved, Seen
from afterword.memory.policy import is_live, standing
from afterword.redaction.redact import safe
from afterword.settings import Settings
from afterword.text.clean import one_line
from afterword.transcripts import progress, request
from afterword.transcripts.catalogue import Catalogue, distiller_folder, erased_lines
from afterword.transcripts.progress import Progress
from afterword.transcripts.reader import Transcript, Turn, turns
from afterword.transcripts.request import Answer, Batch, Held, Note
from afterword.workspace.project import Project, identify
from afterword.workspace.workspace import Workspace

_MOST_BAD_ANSWERS = 2  # from one client; a single one may be due to its batch
_IDLE_SECONDS = 30 * 60
_SESSIONS_A_PASS = 5
# Of one note or pair: it has gone meanwhile, is a teammate's, or is past a limit once it is redacted.
_NOT_POSSIBLE = (ConflictError, InvalidError, NotFoundError, RefusedError)


class Plan(NamedTuple):
    turns: Counter[Transcript]  # how many are new in each session
    sessions: Counter[str]  # by the client that would read them
    tokens: Counter[str]  # by client


class Backlog:
    """What is still to be distilled. `client` reads it all; without one, each reads what it wrote."""

    def __init__(self, catalogue: Catalogue, since: int = 0, client: str = "") -> None:
        self.catalogue, self.settings = catalogue, catalogue.settings
        self.sessions = [session for session in catalogue.sessions if session.last_at >= since]
        self._since, self._client = since, client

    def plan(self) -> Plan:
        """Count what a run would send, and send nothing."""
        new: Counter[Transcript] = Counter()
        tokens: Counter[str] = Counter()
        with progress.opened(self.settings.folders) as done:
            for (_, client), group in self.grouped(self.sessions).items():
                for batch in self.batches(group, done):
                    new.update(turn.transcript for turn in batch.turns)
                    tokens[client] += batch.estimated_tokens
        return Plan(new, Counter(self._client or session.harness for session in new), tokens)

    def grouped(self, sessions: Iterable[Transcript]) -> dict[tuple[Project, str], list[Transcript]]:
        """Group sessions by project, and by the client that is to read them."""
        groups = defaultdict(list)
        for session in sessions:
            groups[self.catalogue.project_of(session), self._client or session.harness].append(session)
        return groups

    def batches(self, sessions: Iterable[Transcript], done: Progress) -> Iterator[Batch]:
        return request.batches(turn for session in sessions for turn in self.turns(session, done))

    def turns(self, transcript: Transcript, done: Progress) -> Iterator[Turn]:
        """Read what may be sent of one session, and has not been."""
        seen, is_finished, erased = set(), True, erased_lines(self.settings.folders)
        try:
            if done.is_finished(transcript) or self.catalogue.is_private(transcript):
                return
            for turn in turns(transcript):
                is_barred = turn.has_read_outside and not self.settings.learn_from_external_context
                if not (is_barred or (turn.id, turn.ending) in seen or done.has_turn(turn)):
                    if erased.are_in(*turn.texts):
                        continue
                    seen.add((turn.id, turn.ending))  # a client may write a turn again
                    is_finished = False
                    if turn.prompt.at >= self._since:
                        yield turn
        except OSError as error:
            self.catalogue.note_unreadable(error.filename or transcript.path, error)
            return
        if is_finished:
            done.finish(transcript)


class Run:
    """Asks about each batch, keeps the answer, and only then counts the batch as done."""

    def __init__(self, backlog: Backlog, *, background: bool = False) -> None:
        self.counts: Counter[str] = Counter()  # requests, tokens, turns; notes added, merged and paired
        self.failures: dict[str, str] = {}  # by client, the cause
        self._backlog, self._folders, self._background = backlog, backlog.settings.folders, background
        self._failure = ""
        self._bad_answers: Counter[str] = Counter()

    def distil(
        self,
        sessions: Iterable[Transcript],
        *,
        may_send: Callable[[Batch], bool] = lambda _: True,
        after: Callable[[int], None] = lambda turns: None,
    ) -> None:
        """Distil until `may_send` refuses a batch. A client that fails leaves the others at work."""
        busy = ConflictError("Sessions are being distilled already. Try again when that ends.")
        lock = os.path.join(distiller_folder(self._folders), "lock")
        with progress.opened(self._folders, create=True) as done, locked(lock, 0, busy):
            for (project, client), group in self._backlog.grouped(sessions).items():
                with contextlib.closing(Workspace(project.root, self._backlog.settings)) as here:
                    for batch in self._backlog.batches(group, done):
                        if self._bad_answers[client] >= _MOST_BAD_ANSWERS:
                            break
                        if not may_send(batch):
                            return
                        self._distil_batch(here, done, client, batch)
                        after(len(batch.turns))

    def ask(self, client: str, question: Question) -> Reply:
        # Always the same folder, since a client may list each one that it has run in. Not a temporary one:
        # clients look for settings in parent folders, and anyone can write to /tmp.
        folder = os.path.realpath(os.path.join(distiller_folder(self._folders), "child"))
        shutil.rmtree(folder, ignore_errors=True)
        make_private_folder(folder)
        try:
            return history.ask(history.Account(client), question, folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _distil_batch(self, here: Workspace, done: Progress, client: str, batch: Batch) -> None:
        spent = 0
        try:
            held = request.held_notes(here, done, batch)
            try:
                reply = self.ask(client, request.question(batch, held))
                spent = reply.tokens or batch.estimated_tokens
                answered = request.parse_answer(reply.text, len(batch.turns))
            except (BadReplyError, UnavailableError) as error:
                spent = batch.estimated_tokens if error.kind == "timeout" else spent
                self._bad_answers[client] += 1 if isinstance(error, BadReplyError) else _MOST_BAD_ANSWERS
                self.failures[client], self._failure = str(error), error.kind
                return
            self.counts += keep(here, done, answered, batch.turns, held)
            done.add_turns(batch.turns)
            self.counts["turns"] += len(batch.turns)
            self._bad_answers[client] = 0
        except AfterwordError as error:  # of the store or the gateway, which ends the run
            self._failure = error.kind
            raise
        finally:
            self.counts.update(requests=int(spent > 0), tokens=spent)
            requests, total, notes = (self.counts[name] for name in ("requests", "tokens", "added"))
            run = progress.Spending(0, self._background, requests, total, notes, self._failure)
            progress.record_run(self._folders, run, spent)


def distil_idle(settings: Settings, folder: str, deadline: float) -> None:
    """Distil the newest idle sessions of the folder's project, for `distill: background`.

    `deadline` is a `time.monotonic()`.
    """

    def may_send(batch: Batch) -> bool:
        spent = progress.last_run(settings.folders).day_tokens
        is_affordable = spent + batch.estimated_tokens <= progress.DAILY_TOKENS
        return is_affordable and time.monotonic() + 2 * TIMEOUT < deadline

    backlog = Backlog(Catalogue(settings, identify(folder, settings)))
    with progress.opened(settings.folders) as done:
        due = (
            session
            for session in reversed(backlog.sessions)
            if session.last_at < time.time() - _IDLE_SECONDS and any(backlog.turns(session, done))
        )
        sessions = list(islice(due, _SESSIONS_A_PASS))
    Run(backlog, background=True).distil(reversed(sessions), may_send=may_send)


def keep(
    here: Workspace, done: Progress, answer: Answer, turns: list[Turn], held: dict[str, Held]
) -> Counter[str]:
    """Propose the new notes and consolidate the held ones, and count both. Doing it again changes nothing."""
    counts: Counter[str] = Counter()
    live = {label: note for label, note in held.items() if is_live(note.memory)}
    for repeat in answer.repeated:
        if repeat.note in live:  # the same words again count as a session that needed them
            known = live[repeat.note].memory
            with contextlib.suppress(*_NOT_POSSIBLE):
                _propose(here, turns[repeat.turn - 1], known.text, kind=known.kind, scope=known.scope)
    for note in answer.notes:
        with contextlib.suppress(InvalidError):
            counts["added"] += _add(here, note, turns[note.turn - 1], live.get(note.replaces))
    is_steered = any(turn.external for turn in turns)  # a stranger's text retires no note, and casts no doubt
    for pair in () if is_steered else answer.pairs:
        ids = [live[label].memory.id for label in dict.fromkeys((pair.keep, pair.other)) if label in live]
        # Only once, so that it stays as it is after a person has restored one note or kept both.
        if len(ids) == 2 and not done.has_pair(*ids):
            with contextlib.suppress(*_NOT_POSSIBLE):
                counts.update(_consolidate(here.gateway, pair.relation, *map(here.gateway.get, ids)))
            done.add_pair(*ids)
    return counts


def _add(here: Workspace, note: Note, turn: Turn, old: Held | None) -> bool:
    if old and old.said_at > turn.prompt.at > 0:  # an old session does not correct a newer note
        return False
    text = one_line(safe(note.text))
    if erased_lines(here.settings.folders).are_in(text):  # from a turn that has it in other words
        return False
    lists = note.model_dump(include={"cues", "files", "commands", "errors"})
    fields: dict[str, Any] = {name: bounded(list(map(safe, items))) for name, items in lists.items()}
    fields |= {"kind": note.kind, "topic": topic_of(text)}
    try:
        return _propose(here, turn, text, replaces=old.memory.id if old else "", **fields).created
    except NotFoundError:  # the old one was purged meanwhile
        return _propose(here, turn, text, **fields).created


def _propose(here: Workspace, turn: Turn, text: str, **fields: Any) -> Saved:
    harness, session = turn.transcript.harness, turn.transcript.session
    key = (session, turn.id, "distill", text)
    _, saved = here.propose(
        text, "agent", key, harness=harness, session=session, turn=turn.id, external=turn.external, **fields
    )
    return saved


def _consolidate(gateway: Gateway, relation: str, kept: Memory, other: Memory) -> list[str]:
    """Retire `other` if that needs no person; otherwise put the two before one."""
    if not (is_live(kept) and is_live(other)) or (kept.branch, kept.path) != (other.branch, other.path):
        return []
    if relation == "same" and _precedence(other) > _precedence(kept):
        kept, other = other, kept
    may_retire = (
        standing(kept).rank > 0
        and _precedence(kept) >= _precedence(other)
        and not other.reviewed  # only a person retires what a person vouched for
        and kept.scope == other.scope
    )
    if relation == "contradict" or not may_retire:
        pairing = Decision("edit", (Seen(other.id),), Changes(conflicts=(kept.id,)), automatic=True)
        paired = gateway.decide(pairing).memories[0]
        return ["paired"] if paired.conflicts != other.conflicts else []
    gateway.decide(Decision("supersede", (Seen(kept.id), Seen(other.id)), automatic=True))
    if relation == "same" and not kept.reviewed and not standing(other).is_suspect:
        lists: dict[str, Any] = {
            name: tuple(dict.fromkeys(getattr(kept, name) + getattr(other, name)))[:MAX_ITEMS]
            for name in ("cues", "files", "commands", "errors")
        }
        gateway.decide(Decision("edit", (Seen(kept.id, kept.revision),), Changes(**lists), automatic=True))
    return ["merged"]


def _precedence(note: Memory) -> tuple[bool, int]:
    return note.status == "active", standing(note).rank
