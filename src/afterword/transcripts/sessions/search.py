"""Find messages in the index, and fetch their text from the transcripts."""

import functools
import math
import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from afterword import clients
from afterword.base.lean import hashed_session
from afterword.errors import InvalidError, NotFoundError
from afterword.redaction.redact import safe
from afterword.text.terms import terms
from afterword.transcripts.sessions import transcript as reader
from afterword.transcripts.sessions.database import Index, Transcript
from afterword.transcripts.sessions.indexer import term_key

MAX_TERMS = 32
SHORT_NAME = 8
_USUAL_TERMS = 40  # in a message; longer ones match more by chance, and are marked down a little
_RERANKED = 300


class Passage(NamedTuple):
    """One message, redacted."""

    transcript: Transcript
    number: int
    speaker: str
    at: int
    text: str

    @property
    def place(self) -> str:
        return f"{self.transcript.name[:SHORT_NAME]}:{self.number}"


class Hit(NamedTuple):
    passage: Passage
    score: float
    matched: int  # terms


def query_terms(query: str) -> list[str]:
    return list(dict.fromkeys(terms(safe(query).replace("[REDACTED]", " "))))[:MAX_TERMS]


def hits(index: Index, wanted: Collection[str], without_session: str = "") -> Iterator[Hit]:
    """Messages with any of the terms, best first. Each is read from its transcript once it is reached."""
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


def passage(index: Index, transcript: Transcript, number: int) -> Passage | None:
    """None if there is no such message, or its transcript has since been deleted or rewritten."""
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


def recent(index: Index) -> Iterator[Transcript]:
    for transcript in index.searchable():
        if not index.is_private(transcript) and os.path.exists(transcript.path):
            yield transcript


def named(index: Index, name: str) -> Transcript:
    """The session with this name, or a unique start of it, or with the client's own id."""
    sessions = {hashed_session(harness, name) for harness in clients.NAMES}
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
