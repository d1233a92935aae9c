"""One run: ask about each batch, keep the answer, and only then count the batch as done."""

import contextlib
import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from filelock import FileLock, Timeout

from afterword import clients
from afterword.base.files import make_private_folder
from afterword.clients.child import Question, Reply
from afterword.errors import AfterwordError, BadReplyError, ConflictError, UnavailableError
from afterword.memory.render import tokens
from afterword.transcripts.distill import answer, progress, request, spending
from afterword.transcripts.distill.backlog import Backlog
from afterword.transcripts.distill.keep import keep
from afterword.transcripts.distill.progress import Progress
from afterword.transcripts.distill.request import Batch
from afterword.transcripts.sessions.database import Transcript
from afterword.workspace.workspace import Workspace

_MOST_BAD_ANSWERS = 2  # from one client; a single one may be due to its batch


def grouped(sessions: Iterable[Transcript], client: str) -> dict[tuple[str, str], list[Transcript]]:
    """By project, and by the client that is to read them: this one, or else the one that wrote them."""
    groups = defaultdict(list)
    for session in sessions:
        groups[session.project, client or session.harness].append(session)
    return groups


def batches(backlog: Backlog, done: Progress, sessions: Iterable[Transcript]) -> Iterator[Batch]:
    return request.batches(turn for session in sessions for turn in backlog.turns(session, done))


def estimate(batch: Batch) -> int:
    return sum(map(tokens, batch.lines)) + request.OVERHEAD


class Run:
    def __init__(self, backlog: Backlog, *, background: bool = False) -> None:
        self.counts: Counter[str] = Counter()  # requests, tokens, turns; notes added, merged and paired
        self.failures: dict[str, str] = {}  # by client, the cause
        self._backlog, self._folders, self._background = backlog, backlog.settings.folders, background
        self._failure = ""
        self._strikes: Counter[str] = Counter()

    def distil(
        self,
        sessions: Iterable[Transcript],
        client: str = "",
        *,
        may_send: Callable[[Batch], bool] = lambda _: True,
        after: Callable[[int], None] = lambda turns: None,
    ) -> None:
        """Stops at the first batch that `may_send` refuses. A client that fails leaves the others at work."""
        with progress.opened(self._folders, create=True) as done, self._alone():
            for (project, reader), group in grouped(sessions, client).items():
                root = self._backlog.projects[project].root
                with contextlib.closing(Workspace(root, self._backlog.settings)) as here:
                    for batch in batches(self._backlog, done, group):
                        if self._strikes[reader] >= _MOST_BAD_ANSWERS:
                            break
                        if not may_send(batch):
                            return
                        self._distil(here, done, reader, batch)
                        after(len(batch.turns))

    def ask(self, client: str, question: Question) -> Reply:
        # Always the same folder, since a client may list each one that it has run in. Not a temporary one:
        # clients look for settings in parent folders, and anyone can write to /tmp.
        folder = os.path.realpath(os.path.join(progress.folder(self._folders), "child"))
        shutil.rmtree(folder, ignore_errors=True)
        make_private_folder(folder)
        try:
            return clients.get(client).ask(question, folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _distil(self, here: Workspace, done: Progress, client: str, batch: Batch) -> None:
        spent = 0
        try:
            held = request.held_notes(here, done, batch)
            try:
                reply = self.ask(client, request.question(batch, held))
                spent = reply.tokens or estimate(batch)
                answered = answer.parse(reply.text, len(batch.turns))
            except (BadReplyError, UnavailableError) as error:
                spent = estimate(batch) if error.kind == "timeout" else spent
                self._strikes[client] += 1 if isinstance(error, BadReplyError) else _MOST_BAD_ANSWERS
                self.failures[client], self._failure = str(error), error.kind
                return
            self.counts += keep(here, done, answered, batch.turns, held)
            done.add_turns(batch.turns)
            self.counts["turns"] += len(batch.turns)
            self._strikes[client] = 0
        except AfterwordError as error:  # of the store or the gateway, which ends the run
            self._failure = error.kind
            raise
        finally:
            self.counts.update(requests=int(spent > 0), tokens=spent)
            requests, total, notes = (self.counts[name] for name in ("requests", "tokens", "added"))
            run = spending.Spending(0, self._background, requests, total, notes, self._failure)
            spending.record(self._folders, run, spent)

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        try:
            with FileLock(os.path.join(progress.folder(self._folders), "lock"), timeout=0, mode=0o600):
                yield
        except Timeout:
            raise ConflictError("Sessions are being distilled already. Try again when that ends.") from None
