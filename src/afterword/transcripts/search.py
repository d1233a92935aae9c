"""Find messages in the session index and read them from their files, for a person, agent or prompt."""

import functools
import math
import os
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date
from itertools import islice
from typing import NamedTuple

from afterword.base.lean import hashed_session
from afterword.clients.history import ASSISTANT, USER, formats, only_these
from afterword.errors import InvalidError, NotFoundError, UnavailableError
from afterword.memory.render import frame
from afterword.redaction.redact import safe
from afterword.settings import Settings
from afterword.text.clean import one_line, shorten
from afterword.text.terms import terms
from afterword.transcripts import indexing, reader
from afterword.transcripts.indexing import Index, catch_up, term_key
from afterword.transcripts.questions import Question, question_in
from afterword.transcripts.reader import Transcript, day
from afterword.workspace.project import Project, identify

_MAX_TERMS = 32
_USUAL_TERMS = 40  # in a message; longer ones match more by chance, and are marked down a little
_RERANKED = 300
_LONGEST_OPENING = 100
_LONGEST_SNIPPET = 300
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_STEP = _LONGEST_SNIPPET // 2
_MAX_EXCERPTS = 3
_PROMPT_CATCH_UP_SECONDS = 0.25
_PROMPT_LOCK_SECONDS = 0.1
_EXAMINED = 20
_SHARE_OF_BEST = 0.6
_REPLY_MESSAGES = 20
_MOST_RESULTS = 20
_TOOL_CATCH_UP_SECONDS = 3


class Passage(NamedTuple):
    """One message, redacted."""

    transcript: Transcript
    number: int
    speaker: str
    at: int
    text: str

    @property
    def place(self) -> str:
        return f"{self.transcript.short_name}:{self.number}"


class Hit(NamedTuple):
    passage: Passage
    score: float
    matched: int  # terms


class Page(NamedTuple):
    """Consecutive messages of one session."""

    transcript: Transcript
    first: int
    last: int
    passages: list[Passage]


def recent(index: Index) -> Iterator[Transcript]:
    """List the sessions that may be shown, latest first."""
    for transcript in index.searchable():
        if not index.is_private(transcript) and os.path.exists(transcript.path):
            yield transcript


def opening(index: Index, transcript: Transcript) -> str:
    first = passage(index, transcript, 1)
    return shorten(one_line(first.text if first else ""), _LONGEST_OPENING)


def page(index: Index, name: str, number: str | None, context: int) -> Page:
    """Read a whole session or, given a message's number as it was typed, `context` on each side of it."""
    transcript = _named(index, name)
    first, last = 1, transcript.messages
    if number is not None:
        if not (number.isdecimal() and len(number) < 10 and first <= int(number) <= last):
            raise InvalidError(f"Session {name} has messages 1 to {last}. Give one of those numbers.")
        first, last = max(first, int(number) - context), min(last, int(number) + context)
    passages = [found for n in range(first, last + 1) if (found := passage(index, transcript, n))]
    if not passages:
        raise NotFoundError(
            f"The transcript of {name} has changed or gone, or quotes what you purged. "
            "Run `afterword sessions index`."
        )
    return Page(transcript, first, last, passages)


def _named(index: Index, name: str) -> Transcript:
    """Find the session with this name, or a unique start of it, or with the client's own id."""
    sessions = {hashed_session(client, name) for client in formats()}
    searchable = index.searchable()
    found = [transcript for transcript in searchable if transcript.session in sessions][:1] or [
        transcript for transcript in searchable if name and transcript.name.startswith(name.lower())
    ]
    found = [transcript for transcript in found if not index.is_private(transcript)]
    if len(found) > 1:
        raise InvalidError(f"More than one session starts with {name}. Give more of its ID.")
    if not found:
        raise NotFoundError(f"This project has no session {name}. `afterword sessions list` shows them.")
    return found[0]


def passage(index: Index, transcript: Transcript, number: int) -> Passage | None:
    """Read one message, unless its turn quotes an erased memory: a reply says it again in other words."""
    found = _read(index, transcript, number)
    if found and index.erased and index.erased.are_in(*(one.text for one in _turn_of(index, found))):
        return None
    return found


def _turn_of(index: Index, message: Passage) -> list[Passage]:
    """Read the message's prompt and the replies to that."""
    turn = [message]
    while turn[0].speaker != USER and len(turn) < _REPLY_MESSAGES:
        if not (earlier := _read(index, message.transcript, turn[0].number - 1)):
            break
        turn.insert(0, earlier)
    return [*turn, *_replies(index, message)]


def _replies(index: Index, message: Passage) -> Iterator[Passage]:
    for number in range(message.number + 1, message.number + _REPLY_MESSAGES):
        following = _read(index, message.transcript, number)
        if following is None or following.speaker != ASSISTANT:
            return
        yield following


def _read(index: Index, transcript: Transcript, number: int) -> Passage | None:
    """Read one message. None if there is none, or its transcript has since been deleted or rewritten."""
    query = "SELECT position, fingerprint FROM messages WHERE transcript = ? AND number = ?"
    for position, fingerprint in index.db.execute(query, (transcript.id, number)).fetchall():
        try:
            with open(os.fsdecode(transcript.path), "rb") as file:
                entry = next(reader.entries(file, position), None)
        except OSError:
            return None
        for message in reader.messages(transcript.harness, entry.record if entry else {}):
            if message.fingerprint == fingerprint:
                return Passage(transcript, number, message.speaker, message.at, safe(message.text))
    return None


def query_terms(query: str) -> list[str]:
    return list(dict.fromkeys(terms(safe(query).replace("[REDACTED]", " "))))[:_MAX_TERMS]


def hits(index: Index, wanted: Collection[str], without_session: str = "") -> Iterator[Hit]:
    """Find messages with any of the terms, best first. Each is read from its file once it is reached."""
    transcripts = {found.id: found for found in index.searchable() if found.session != without_session}
    total = sum(transcript.messages for transcript in transcripts.values())
    weights: dict[tuple[int, int], list[float]] = defaultdict(list)
    for term in wanted:
        rows = index.db.execute(
            "SELECT id, numbers FROM transcripts CROSS JOIN postings "
            "ON transcript = id AND term = ? WHERE project = ?",
            (term_key(term), index.project),
        )
        holders = [
            (id, int(number)) for id, numbers in rows if id in transcripts for number in numbers.split()
        ]
        weight = math.log(2 + total / (len(holders) or 1))
        for holder in holders:
            weights[holder].append(weight)
    ranked = sorted(weights, key=lambda key: (-sum(weights[key]), -transcripts[key[0]].last_at, -key[1]))
    is_private = functools.cache(index.is_private)
    seen = set()  # a fork repeats its parent's messages
    for start in range(0, len(ranked), _RERANKED):
        scored = []
        for key in ranked[start : start + _RERANKED]:
            query = "SELECT terms, at FROM messages WHERE transcript = ? AND number = ?"
            for length, at in index.db.execute(query, key).fetchall():
                scored.append(
                    (sum(weights[key]) / (1 + 0.15 * math.log(max(1, length / _USUAL_TERMS))), at, key)
                )
        for score, _, (id, number) in sorted(scored, reverse=True):
            found = None if is_private(transcripts[id]) else passage(index, transcripts[id], number)
            if found and (found.at, found.text) not in seen:
                seen.add((found.at, found.text))
                yield Hit(found, score, len(weights[id, number]))


def best_passages(index: Index, wanted: Collection[str], limit: int) -> list[Passage]:
    """Find the best messages, each cut down to the part that matches."""
    found = (hit.passage for hit in islice(hits(index, wanted), limit))
    return [message._replace(text=_snippet(message.text, wanted)) for message in found]


def search_sessions(settings: Settings, cwd: str, query: str, limit: int) -> str:
    """Search for an agent, and frame the results as untrusted text."""
    project, wanted = identify(cwd, settings), query_terms(query)
    try:
        with indexing.opened(settings.folders, project.key, wait=1) as index:
            catch_up(index, settings, project, time.monotonic() + _TOOL_CATCH_UP_SECONDS)
            found = list(islice(hits(index, wanted), max(1, min(limit, _MOST_RESULTS))))
    except NotFoundError:
        return (
            "Past sessions are not indexed. Only the user may opt in, by running `afterword sessions index`."
        )
    if not found:
        return f"Nothing in past sessions matches. {only_these()}"
    return frame(f"- [{hit.passage.place}] {_excerpt(hit.passage, wanted)}" for hit in found)


def answer(
    settings: Settings, project: Project, question: Question, session: str, *, catches_up: bool = True
) -> list[str]:
    """Choose the few messages of other sessions that answer a prompt's question about earlier work."""
    try:
        with indexing.opened(settings.folders, project.key, wait=_PROMPT_LOCK_SECONDS) as index:
            if catches_up:
                catch_up(index, settings, project, time.monotonic() + _PROMPT_CATCH_UP_SECONDS)
            found = (_about if question.subject else _endings)(index, question, session)
            lines: dict[str, None] = {}
            for message in found:
                lines[_excerpt(message, question.subject)] = None
                if len(lines) == _MAX_EXCERPTS:
                    break
            return list(lines)
    except (NotFoundError, UnavailableError):
        return []  # the prompt's ordinary recall must not be lost with it


def _about(index: Index, question: Question, session: str) -> Iterator[Passage]:
    subject = question.subject[:_MAX_TERMS]
    best = 0.0
    for hit in islice(hits(index, subject, session), _EXAMINED):
        is_prompt = hit.passage.speaker == USER
        if 2 * hit.matched < min(len(subject), 6) or (is_prompt and question_in(hit.passage.text)):
            continue
        best = best or hit.score
        if hit.score < _SHARE_OF_BEST * best:
            return
        yield hit.passage
        # The prompt names the subject, and the decision is in the reply, often in other words.
        if is_prompt:
            yield from list(_replies(index, hit.passage))[-1:]  # those before it only announce the next step


def _endings(index: Index, question: Question, session: str) -> Iterator[Passage]:
    """Read how the latest sessions of that time ended, for a question with no subject to look for."""
    least, most = question.days_ago
    for transcript in recent(index):
        age = (date.today() - date.fromtimestamp(transcript.last_at)).days
        is_wanted = transcript.session != session and least <= max(age, 0) <= most
        if is_wanted and (last := passage(index, transcript, transcript.messages)):
            yield last


def _excerpt(message: Passage, wanted: Collection[str]) -> str:
    """Word a message as one line that says when, where and by whom."""
    text = _snippet(message.text, wanted)
    return f"{day(message.at)}, {message.transcript.harness}, {message.speaker}: {text}"


def _snippet(text: str, wanted: Collection[str]) -> str:
    """Keep the best sentence and as many whole ones after it as fit, so that a cut seldom loses a "never"."""
    if len(whole := one_line(text)) <= _LONGEST_SNIPPET:
        return whole
    sentences = list(filter(None, map(one_line, _SENTENCE_END.split(text))))
    first = _best(sentences, wanted)
    kept, last = sentences[first], first + 1
    if len(kept) > _LONGEST_SNIPPET:
        windows = [kept[start : start + _LONGEST_SNIPPET] for start in range(0, len(kept) - _STEP, _STEP)]
        start = _best(windows, wanted) * _STEP
        return ("…" if first or start else "") + shorten(kept[start:], _LONGEST_SNIPPET)
    while last < len(sentences) and len(kept) + len(sentences[last]) < _LONGEST_SNIPPET:
        kept, last = f"{kept} {sentences[last]}", last + 1
    return ("… " if first else "") + kept + (" …" if last < len(sentences) else "")


def _best(pieces: list[str], wanted: Collection[str]) -> int:
    return max(range(len(pieces)), key=lambda place: len(set(terms(pieces[place])).intersection(wanted)))
