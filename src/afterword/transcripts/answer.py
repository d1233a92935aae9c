"""The distiller's answer, which is untrusted: its form, how it is read, and what it may do to the notes."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, ValidationError

from afterword.capture.candidate import topic_of
from afterword.clients.history import records_in
from afterword.errors import BadReplyError, ConflictError, InvalidError, NotFoundError, RefusedError
from afterword.gateway.protocol import Gateway
from afterword.memory.merge import union
from afterword.memory.model import MAX_ITEMS, MAX_TEXT, NOTE_KINDS, Changes, Decision, Memory, Saved, Seen
from afterword.memory.policy import is_live, limit_of, may_reach, standing
from afterword.memory.similar import is_alike, restates, share_in
from afterword.redaction.redact import safe
from afterword.text.clean import one_line
from afterword.transcripts.catalogue import erased_lines
from afterword.transcripts.progress import Progress
from afterword.transcripts.reader import Turn
from afterword.workspace.workspace import WAYS_TO_FIND, Workspace

_MOST_ITEMS = 100
_MOST_READ = 200_000  # characters
_STATED = 0.75  # a turn with this share of a note's terms states it
_STOP_SECONDS = 60  # the agent's own notes are dated up to this long after their reply
# Of one note or pair: it has gone meanwhile, is a teammate's, or is past a limit once it is redacted.
_NOT_POSSIBLE = (ConflictError, InvalidError, NotFoundError, RefusedError)


class Held(NamedTuple):
    memory: Memory
    said_at: int  # for a distilled note, the date of its turn
    retired_at: int  # for a replaced note, when its successor was said


class _Form(BaseModel):
    # Some providers take only a schema that has no optional or unknown key, and no limit on lengths.
    model_config = ConfigDict(extra="forbid")


class _Cited(_Form):
    turn: int
    cues: list[str]
    files: list[str]
    commands: list[str]
    errors: list[str]


class Note(_Cited):
    text: str
    kind: Literal["preference", "constraint", "decision", "pattern", "fact", "reference"]
    replaces: str


class Repeat(_Cited):
    note: str


class Pair(_Form):
    relation: Literal["same", "outdated", "contradict"]
    keep: str
    other: str


class Answer(_Form):
    notes: list[Note]
    repeated: list[Repeat]
    pairs: list[Pair]


SCHEMA: dict[str, Any] = Answer.model_json_schema()
_FORMS: dict[str, type[Note | Repeat | Pair]] = {"text": Note, "relation": Pair, "note": Repeat}  # by a key


def read(text: str, turns: int) -> tuple[Answer, int]:
    """Read the answer to a request with this many turns, and count the items that are of no use.

    Each item stands alone, so fences, prose, a stray comma or a missing end cost none that is whole.
    """
    found = [_item(fields, turns) for fields in _items_in(text[:_MOST_READ])]
    if not found and not re.search(r'"notes"\s*:\s*("?\[\s*\]|null)', text):
        raise BadReplyError("the answer was not in the form that was asked for")
    items = list(filter(None, found))[:_MOST_ITEMS]
    answer = Answer(
        notes=[item for item in items if isinstance(item, Note)],
        repeated=[item for item in items if isinstance(item, Repeat)],
        pairs=[item for item in items if isinstance(item, Pair)],
    )
    return answer, len(found) - len(items)


def _items_in(text: str) -> Iterator[dict[str, Any]]:
    """Find each object that looks like an item, also in a list that the model wrote as JSON in a string."""
    for fields in records_in(text, inner=True):
        if fields.keys() & _FORMS and "notes" not in fields:
            yield fields
        else:
            yield from _items_in("\n".join(value for value in fields.values() if isinstance(value, str)))


def _item(fields: dict[str, Any], turns: int) -> Note | Repeat | Pair | None:
    """Check one item. A key that it may not have is ignored, and one that it can do without is filled in."""
    form = next(form for key, form in _FORMS.items() if key in fields)
    fields = fields | {"replaces": fields.get("replaces") or ""}
    fields["kind"] = fields["kind"] if fields.get("kind") in NOTE_KINDS else "fact"
    for name in WAYS_TO_FIND:
        given = fields[name] if isinstance(fields.get(name), list) else [fields.get(name)]
        fields[name] = [one for one in given if isinstance(one, str) and one]
    try:
        item = form.model_validate({name: fields.get(name) for name in form.model_fields})
    except ValidationError:
        return None
    if isinstance(item, Note) and not 0 < len(item.text.strip()) <= MAX_TEXT:
        return None
    return item if isinstance(item, Pair) or 1 <= item.turn <= turns else None


def keep(
    here: Workspace,
    done: Progress,
    answer: Answer,
    turns: list[Turn],
    shown: dict[str, Held],
    known: list[Held],
) -> Counter[str]:
    """Propose the new notes and consolidate those shown, and count both. Doing it again changes nothing.

    `known` is every note as it is now, since one may have been forgotten while the model was answering.
    """
    counts: Counter[str] = Counter()
    by_id = {held.memory.id: held for held in known}
    named = {label: by_id[held.memory.id] for label, held in shown.items() if held.memory.id in by_id}
    live = {label: held.memory for label, held in named.items() if is_live(held.memory)}
    for repeat in answer.repeated:
        if repeat.note in live:
            _repeat(here, repeat, turns[repeat.turn - 1], live[repeat.note])
    for note in answer.notes:
        with contextlib.suppress(InvalidError):
            counts["added"] += _add(here, note, turns[note.turn - 1], named.get(note.replaces), known)
    is_steered = any(turn.external for turn in turns)  # a stranger's text retires no note, and casts no doubt
    for pair in () if is_steered else answer.pairs:
        ids = [live[label].id for label in dict.fromkeys((pair.keep, pair.other)) if label in live]
        # Only once, so that it stays as it is after a person has restored one note or kept both.
        if len(ids) == 2 and not done.has_pair(*ids):
            with contextlib.suppress(*_NOT_POSSIBLE):
                counts.update(_consolidate(here.gateway, pair.relation, *map(here.gateway.get, ids)))
            done.add_pair(*ids)
    return counts


def _repeat(here: Workspace, item: _Cited, turn: Turn, old: Memory) -> None:
    """Say a note again, which counts as a need. Only an unreviewed one gains the item's triggers and cues."""
    # It would be a second note without the first one's name or branch, or in the store beside the team's.
    if not (old.name or any(limit_of(old)) or (old.author and here.settings.is_beside)):
        lists = {} if old.reviewed else item.model_dump(include=set(WAYS_TO_FIND))
        with contextlib.suppress(*_NOT_POSSIBLE):
            _propose(here, turn, old.text, kind=old.kind, scope=old.scope, **lists)


def _add(here: Workspace, note: Note, turn: Turn, old: Held | None, known: list[Held]) -> bool:
    text, ended_at = one_line(safe(note.text)), max(turn.prompt.at, turn.reply.at)
    if old and (not is_live(old.memory) or old.said_at - _STOP_SECONDS > ended_at > 0):
        return False  # a retired note gets no successor, and an old session does not correct a newer note
    if erased_lines(here.settings.folders).are_in(text):  # from a turn that has it in other words
        return False
    if any(_revives(note, turn, held) for held in known if not is_live(held.memory)):
        return False
    for other in () if old else (held.memory for held in known):
        is_usable = other.status == "active" and not (standing(other).is_suspect or any(limit_of(other)))
        if is_usable and may_reach(other, "hook") and restates(text, other.text):
            _repeat(here, note, turn, other)
            return False
    fields = note.model_dump(include={"kind", *WAYS_TO_FIND}) | {"topic": topic_of(text)}
    return _propose(here, turn, text, replaces=old.memory.id if old else "", **fields).created


def _revives(note: Note, turn: Turn, retired: Held) -> bool:
    """Tell whether a note seems to bring back a retired one, though the model was told not to.

    It does if it restates it, or is like it and comes from a turn that states it. Only what was replaced
    may return, from a later turn and in place of the note that holds now.
    """
    old = retired.memory
    if old.status == "superseded" and turn.prompt.at > retired.retired_at:
        return restates(note.text, old.text) and not note.replaces
    return restates(note.text, old.text) or (
        is_alike(note.text, old.text) and share_in(old.text, " ".join(turn.passage().values())) >= _STATED
    )


def _propose(here: Workspace, turn: Turn, text: str, **fields: Any) -> Saved:
    harness, session = turn.transcript.harness, turn.transcript.session
    key = (session, turn.id, "distill", text)
    _, saved = here.propose(
        text, "agent", key, harness=harness, session=session, turn=turn.id, external=turn.external, **fields
    )
    return saved


def _consolidate(gateway: Gateway, relation: str, kept: Memory, other: Memory) -> list[str]:
    """Retire `other` if that needs no person; otherwise put the two before one."""
    if not (is_live(kept) and is_live(other)) or limit_of(kept) != limit_of(other):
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
        lists = {name: union(kept, other, name)[:MAX_ITEMS] for name in WAYS_TO_FIND}
        gateway.decide(Decision("edit", (Seen(kept.id, kept.revision),), Changes(**lists), automatic=True))
    return ["merged"]


def _precedence(note: Memory) -> tuple[bool, int]:
    return note.status == "active", standing(note).rank
