"""What one request holds: a batch of turns, and the held notes that bear on it most."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from afterword.clients.child import Question
from afterword.gateway.protocol import every
from afterword.memory.model import Memory, Selection
from afterword.memory.policy import is_rule
from afterword.memory.render import tokens
from afterword.redaction.redact import safe
from afterword.text.clean import shorten
from afterword.text.terms import terms
from afterword.transcripts.distill.answer import SCHEMA
from afterword.transcripts.distill.progress import Progress
from afterword.transcripts.distill.rules import RULES
from afterword.transcripts.distill.turns import Turn
from afterword.transcripts.sessions.snippets import day
from afterword.workspace.workspace import Workspace

_BATCH_TOKENS = 12_000
_HELD_TOKENS = 6_000
_MOST_CONSIDERED = 5_000  # the newest memories
#: A guess at what a request costs beside its turns: the rules, the held notes and the answer.
OVERHEAD = tokens(RULES) + _HELD_TOKENS // 2 + 2_000


class Batch(NamedTuple):
    turns: list[Turn]  # the model knows the first as 1
    lines: list[str]


class Held(NamedTuple):
    memory: Memory
    said_at: int  # for a distilled note, the date of its turn


def batches(turns: Iterable[Turn]) -> Iterator[Batch]:
    """Short sessions share a request, which saves tokens and shows what the user repeats."""
    batch, size = Batch([], []), 0
    for turn in turns:
        about = {"session": turn.transcript.name[:4], "date": day(turn.prompt.at)}
        batch.turns.append(turn)
        batch.lines.append(_line({"turn": len(batch.turns), **about, **turn.passage()}))
        if (size := size + tokens(batch.lines[-1])) >= _BATCH_TOKENS:
            yield batch
            batch, size = Batch([], []), 0
    if batch.turns:
        yield batch


def held_notes(here: Workspace, done: Progress, batch: Batch) -> dict[str, Held]:
    """By label. If not all fit: the user's rules, and those that share most words with the batch."""
    selection = Selection(here.project.key, ("active", "pending", "rejected"))
    notes = [
        memory
        for memory in islice(every(here.gateway, selection), _MOST_CONSIDERED)
        if memory.kind != "episode"
        and (memory.status == "active" or memory.source.host == here.settings.host_id)
    ]
    said = set(terms(" ".join(batch.lines).replace("\\n", " ")))

    def bearing(note: Memory) -> float:
        words = set(terms(note.text))
        return len(words & said) / (len(words) + 1) + 0.3 * is_rule(note)

    chosen, size = [], 0
    for note in sorted(notes, key=bearing, reverse=True):
        place = done.place_of(note.source)
        held = Held(note, place.at if place else note.created_at)
        if (size := size + tokens(_held_line("n00", held))) > _HELD_TOKENS:
            break
        chosen.append(held)
    chosen.sort(key=lambda held: (held.said_at, held.memory.text))
    return {f"n{number}": held for number, held in enumerate(chosen, 1)}


def question(batch: Batch, held: dict[str, Held]) -> Question:
    notes = [_held_line(*item) for item in held.items()] or ["(none)"]
    return Question(RULES, "\n".join(["Held notes:", *notes, "", "Turns:", *batch.lines, ""]), SCHEMA)


def _held_line(label: str, held: Held) -> str:
    fields = {"note": label, "date": day(held.said_at), "text": shorten(safe(held.memory.text), 600)}
    return _line(fields | ({"rejected": True} if held.memory.status == "rejected" else {}))


def _line(fields: object) -> str:
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
