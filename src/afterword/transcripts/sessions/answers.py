"""Choose the few messages that answer a question about earlier work."""

import time
from collections.abc import Iterator
from datetime import date
from itertools import islice

from afterword.clients.transcript import ASSISTANT, USER
from afterword.errors import NotFoundError, UnavailableError
from afterword.settings import Settings
from afterword.transcripts.sessions import database, search
from afterword.transcripts.sessions.database import Index
from afterword.transcripts.sessions.indexer import catch_up
from afterword.transcripts.sessions.questions import Question, question_in
from afterword.transcripts.sessions.search import Passage
from afterword.transcripts.sessions.snippets import excerpt
from afterword.workspace.project import Project

MAX_EXCERPTS = 3
_CATCH_UP_SECONDS = 0.25
_LOCK_SECONDS = 0.1
_EXAMINED = 20
_SHARE_OF_BEST = 0.6
_REPLY_MESSAGES = 20


def answer(settings: Settings, project: Project, question: Question, session: str) -> list[str]:
    try:
        with database.opened(settings.folders, project.key, wait=_LOCK_SECONDS) as index:
            catch_up(index, settings, project, time.monotonic() + _CATCH_UP_SECONDS)
            found = (_about if question.subject else _endings)(index, question, session)
            lines: dict[str, None] = {}
            for passage in found:
                lines[excerpt(passage, question.subject)] = None
                if len(lines) == MAX_EXCERPTS:
                    break
            return list(lines)
    except (NotFoundError, UnavailableError):
        return []  # the prompt's ordinary recall must not be lost with it


def _about(index: Index, question: Question, session: str) -> Iterator[Passage]:
    subject = question.subject[: search.MAX_TERMS]
    best = 0.0
    for hit in islice(search.hits(index, subject, session), _EXAMINED):
        is_prompt = hit.passage.speaker == USER
        if 2 * hit.matched < min(len(subject), 6) or (is_prompt and question_in(hit.passage.text)):
            continue
        best = best or hit.score
        if hit.score < _SHARE_OF_BEST * best:
            return
        yield hit.passage
        # The prompt names the subject, and the decision is in the reply, often in other words.
        if is_prompt and (reply := _reply_to(index, hit.passage)):
            yield reply


def _reply_to(index: Index, prompt: Passage) -> Passage | None:
    """The turn's last message: those before it only announce the next step."""
    reply = None
    for number in range(prompt.number + 1, prompt.number + _REPLY_MESSAGES):
        following = search.passage(index, prompt.transcript, number)
        if following is None or following.speaker != ASSISTANT:
            break
        reply = following
    return reply


def _endings(index: Index, question: Question, session: str) -> Iterator[Passage]:
    """With no subject to look for, how the latest sessions of that time ended."""
    least, most = question.days_ago
    for transcript in search.recent(index):
        age = (date.today() - date.fromtimestamp(transcript.last_at)).days
        is_wanted = transcript.session != session and least <= max(age, 0) <= most
        if is_wanted and (last := search.passage(index, transcript, transcript.messages)):
            yield last
