"""Turn past sessions into notes with the user's own client: plan what to send, ask, and keep the answers."""

import contextlib
import functools
import os
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from afterword.base.files import locked, make_private_folder
from afterword.clients import history, route
from afterword.clients.history import TIMEOUT, Account, Past, Question, Reply, UnknownRouteError, formats
from afterword.errors import AfterwordError, BadReplyError, ConflictError, InvalidError, UnavailableError
from afterword.settings import Settings
from afterword.transcripts import answer, progress, request
from afterword.transcripts.catalogue import Catalogue, distiller_folder, erased_lines
from afterword.transcripts.progress import Progress
from afterword.transcripts.reader import Transcript, Turn, routes, turns
from afterword.transcripts.request import Batch
from afterword.workspace.project import Project, identify
from afterword.workspace.workspace import Workspace

_MOST_BAD_ANSWERS = 2  # from one account; a single one may be due to its batch
IDLE_SECONDS = 30 * 60
_SESSIONS_A_PASS = 5
_EARLIER_SESSIONS = 20
_MIXED = "it changed its provider or sign-in part of the way through"


class Plan(NamedTuple):
    turns: Counter[Transcript]  # how many are new in each session
    sessions: Counter[Account]
    tokens: Counter[Account]


class Backlog:
    """What is still to be distilled. `client` reads it all; without one, each goes to its own account."""

    def __init__(self, catalogue: Catalogue, since: int = 0, client: str = "") -> None:
        self.catalogue, self.settings = catalogue, catalogue.settings
        self.sessions = [session for session in catalogue.sessions if session.last_at >= since]
        self.skipped: Counter[str] = Counter()  # sessions with new turns that `due` passed over, by reason
        self._since, self._client = since, client
        self.account = functools.cache(self._account)

    def plan(self) -> Plan:
        """Count what a run would send, and send nothing."""
        plan = Plan(Counter(), Counter(), Counter())
        with progress.opened(self.settings.folders) as done:
            for (_, account), group in self.grouped(self.due(self.sessions, done)).items():
                for batch in self.batches(group, done):
                    plan.turns.update(turn.transcript for turn in batch.turns)
                    plan.tokens[account] += batch.estimated_tokens
                plan.sessions.update(account for session in group if session in plan.turns)
        return plan

    def due(self, sessions: Iterable[Transcript], done: Progress) -> Iterator[Transcript]:
        """Pick the sessions that may have new turns, and an account to read them."""
        for session in sessions:
            if done.is_finished(session):
                continue
            if isinstance(account := self.account(session), Account):
                yield session
            elif any(self.turns(session, done)):
                self.skipped[account] += 1

    def _account(self, session: Transcript) -> Account | str:
        """Find the account that is to read a session: the one that it used. Or say why there is none."""
        if self._client:
            return Account(self._client)
        shown: route.Facts = {}
        try:
            for name, value in routes(session):
                if shown.setdefault(name, value) != value and name in ("provider", "credential", "owner"):
                    return _MIXED
            starts = self._starts.get(session.session) or (None,)
            pasts = (Past(os.fsdecode(session.cwd), shown, seen) for seen in starts)
            first, *others = set(map(formats()[session.harness].account, pasts))
        except UnknownRouteError as error:
            return str(error)
        except OSError:
            return "its transcript cannot be read"
        return _MIXED if others else first

    @functools.cached_property
    def _starts(self) -> dict[str, list[route.Facts]]:
        return route.starts(self.settings.folders.state)

    def grouped(self, sessions: Iterable[Transcript]) -> dict[tuple[Project, Account], list[Transcript]]:
        groups = defaultdict(list)
        for session in sessions:
            if isinstance(account := self.account(session), Account):
                groups[self.catalogue.project_of(session), account].append(session)
        return groups

    def batches(self, sessions: Iterable[Transcript], done: Progress) -> Iterator[Batch]:
        return request.batches(turn for session in sessions for turn in self.turns(session, done))

    def turns(self, transcript: Transcript, done: Progress) -> Iterator[Turn]:
        """Read what may be sent of one session, and has not been."""
        if done.is_finished(transcript):
            return
        seen = set()
        with self._reading(transcript):
            if self.catalogue.is_private(transcript):
                return
            for turn in self._permitted(transcript):
                if (turn.id, turn.ending) not in seen and not done.has_turn(turn):
                    seen.add((turn.id, turn.ending))  # a client may write a turn again
                    if turn.prompt.at >= self._since:
                        yield turn
            if not seen:
                done.finish(transcript)

    def earlier(self, batch: Batch, done: Progress) -> Iterator[Turn]:
        """Read again what a person asked in the last other sessions of the batch's project and account."""
        first, own = batch.turns[0].transcript, {turn.transcript.lineage for turn in batch.turns}
        sent = done.sessions()
        others = (
            session
            for session in reversed(self.sessions)
            if session.project == first.project and session.session in sent and session.lineage not in own
            if self.account(session) == self.account(first)
        )
        for session in islice(others, _EARLIER_SESSIONS):
            with self._reading(session):
                for turn in () if self.catalogue.is_private(session) else self._permitted(session):
                    if not turn.prompt.is_scripted and turn.prompt.at >= self._since and done.has_turn(turn):
                        yield turn

    def _permitted(self, transcript: Transcript) -> Iterator[Turn]:
        erased = erased_lines(self.settings.folders)
        for turn in turns(transcript):
            is_barred = turn.has_read_outside and not self.settings.learn_from_external_context
            if not (is_barred or erased.are_in(*turn.texts)):
                yield turn

    @contextlib.contextmanager
    def _reading(self, transcript: Transcript) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.catalogue.note_unreadable(error.filename or transcript.path, error)


class Run:
    """Asks about each batch, keeps the answer, and only then counts the batch as done."""

    def __init__(self, backlog: Backlog, *, background: bool = False, model: str = "") -> None:
        # Requests, tokens, turns; notes added, merged and paired; unusable items of answers.
        self.counts: Counter[str] = Counter()
        self.failures: dict[Account, str] = {}  # with the cause
        self._backlog, self._folders, self._background = backlog, backlog.settings.folders, background
        self._models = _models_in(model), _models_in(backlog.settings.distill_model)
        self._failure = ""
        self._bad_answers: Counter[Account] = Counter()

    def distil(
        self,
        sessions: Iterable[Transcript],
        *,
        may_send: Callable[[Batch], bool] = lambda _: True,
        after: Callable[[int], None] = lambda turns: None,
    ) -> None:
        """Distil until `may_send` refuses a batch. An account that fails leaves the others at work."""
        busy = ConflictError("Sessions are being distilled already. Try again when that ends.")
        lock = os.path.join(distiller_folder(self._folders), "lock")
        with progress.opened(self._folders, create=True) as done, locked(lock, 0, busy):
            if self._background:
                progress.record_skipped(self._folders, self._backlog.skipped.total())
            for (project, account), group in self._backlog.grouped(sessions).items():
                with contextlib.closing(Workspace(project.root, self._backlog.settings)) as here:
                    for batch in self._backlog.batches(group, done):
                        if self._bad_answers[account] >= _MOST_BAD_ANSWERS:
                            break
                        if not may_send(batch):
                            return
                        self._distil_batch(here, done, account, batch)
                        after(len(batch.turns))

    def model_of(self, account: Account) -> str:
        """Find the model that was chosen for its client, by `--model` or else by the setting. Often none."""
        names = (chosen.get(client) for chosen in self._models for client in (account.client, ""))
        return next(filter(None, names), "")

    def _ask(self, account: Account, question: Question) -> Reply:
        # Always the same folder, since a client may list each one that it has run in. Not a temporary one:
        # clients look for settings in parent folders, and anyone can write to /tmp.
        folder = os.path.realpath(os.path.join(distiller_folder(self._folders), "child"))
        shutil.rmtree(folder, ignore_errors=True)
        make_private_folder(folder)
        try:
            return history.ask(account, question, folder, self.model_of(account))
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _distil_batch(self, here: Workspace, done: Progress, account: Account, batch: Batch) -> None:
        spent = 0
        try:
            asked = request.like_requests(batch, self._backlog.earlier(batch, done))
            shown = request.shown_notes(here, request.known_notes(here, done), batch.lines + asked)
            question = request.question(batch, shown, asked)
            try:
                reply = self._ask(account, question)
                spent = reply.tokens or batch.estimated_tokens
                answered, unusable = answer.read(reply.text, len(batch.turns))
            except (BadReplyError, UnavailableError) as error:
                spent = batch.estimated_tokens if error.kind == "timeout" else spent
                self._bad_answers[account] += 1 if isinstance(error, BadReplyError) else _MOST_BAD_ANSWERS
                if account not in self.failures:
                    done.pause(account.key)
                self.failures[account], self._failure = str(error), error.kind
                return
            self.counts += answer.keep(
                here, done, answered, batch.turns, shown, request.known_notes(here, done)
            )
            done.add_turns(batch.turns)
            self.counts.update(turns=len(batch.turns), unusable=unusable)
            self._bad_answers[account] = 0
            if account not in self.failures:  # or a batch that always fails would be paid for at every pass
                done.resume(account.key)
        except AfterwordError as error:  # of the store or the gateway, which ends the run
            self._failure = error.kind
            if spent:
                done.pause(account.key)
            raise
        finally:
            self.counts.update(requests=int(spent > 0), tokens=spent)
            requests, total, notes = (self.counts[name] for name in ("requests", "tokens", "added"))
            run = progress.Spending(0, self._background, requests, total, notes, self._failure)
            progress.record_run(self._folders, run, spent)


def _models_in(choice: str) -> dict[str, str]:
    """Read "claude=sonnet,gemini=pro" into models by client. A bare "sonnet" is for the client ""."""
    parts = (one.rpartition("=") for one in choice.split(","))
    models = {client.strip(): model.strip() for client, _, model in parts}
    if unknown := models.keys() - {"", *formats()}:
        raise InvalidError(f"A model is chosen for {min(unknown)}, which is none of: {', '.join(formats())}.")
    return models


def distil_idle(settings: Settings, folder: str, deadline: float) -> None:
    """Distil the newest idle sessions of the folder's project, for `distill: background`.

    `deadline` is a `time.monotonic()`.
    """

    def may_send(batch: Batch) -> bool:
        spent = progress.last_run(settings.folders).day_tokens
        is_affordable = spent + batch.estimated_tokens <= progress.DAILY_TOKENS
        return is_affordable and time.monotonic() + 2 * TIMEOUT < deadline

    backlog = Backlog(Catalogue(settings, identify(folder, settings)))
    idle = (session for session in reversed(backlog.sessions) if session.last_at < time.time() - IDLE_SECONDS)
    with progress.opened(settings.folders) as done:
        due = (
            session
            for session in backlog.due(idle, done)
            if isinstance(account := backlog.account(session), Account) and not done.is_paused(account.key)
            if any(backlog.turns(session, done))
        )
        sessions = list(islice(due, _SESSIONS_A_PASS))
    Run(backlog, background=True).distil(reversed(sessions), may_send=may_send)
