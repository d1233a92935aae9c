"""Act on an answer: propose its notes, and consolidate the held ones."""

import contextlib
from collections import Counter
from typing import Any

from afterword.base.lean import digest
from afterword.capture.candidate import topic_of
from afterword.errors import ConflictError, InvalidError, NotFoundError, RefusedError
from afterword.gateway.protocol import Gateway
from afterword.memory.checks import bounded
from afterword.memory.model import MAX_ITEMS, Changes, Decision, Memory, Saved, Seen
from afterword.memory.policy import is_live
from afterword.redaction.redact import safe
from afterword.text.clean import one_line
from afterword.transcripts.distill.answer import Answer, Note
from afterword.transcripts.distill.progress import Progress
from afterword.transcripts.distill.request import Held
from afterword.transcripts.distill.turns import Turn
from afterword.workspace.workspace import Workspace

# Of one note or pair: it has gone meanwhile, is a teammate's, or is past a limit once it is redacted.
_NOT_POSSIBLE = (ConflictError, InvalidError, NotFoundError, RefusedError)


def keep(
    here: Workspace, done: Progress, answer: Answer, turns: list[Turn], held: dict[str, Held]
) -> Counter[str]:
    """Counts the notes that were added, merged and paired. Doing it again changes nothing."""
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
    for pair in answer.pairs:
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
    lists = note.model_dump(include={"cues", "files", "commands", "errors"})
    fields: dict[str, Any] = {name: bounded(list(map(safe, items))) for name, items in lists.items()}
    fields |= {"kind": note.kind, "topic": topic_of(text)}
    try:
        return _propose(here, turn, text, replaces=old.memory.id if old else "", **fields).created
    except NotFoundError:  # the old one was purged meanwhile
        return _propose(here, turn, text, **fields).created


def _propose(here: Workspace, turn: Turn, text: str, **fields: Any) -> Saved:
    harness, session = turn.transcript.harness, turn.transcript.session
    draft = here.draft(
        text, "agent", harness=harness, session=session, turn=turn.id, external=turn.external, **fields
    )
    return here.gateway.propose(draft, "amp:v1:" + digest(session, turn.id, "distill", text))


def _consolidate(gateway: Gateway, relation: str, kept: Memory, other: Memory) -> list[str]:
    """Retire `other` if that needs no person; otherwise put the two before one."""
    if not (is_live(kept) and is_live(other)) or (kept.branch, kept.path) != (other.branch, other.path):
        return []
    if relation == "same" and _standing(other) > _standing(kept):
        kept, other = other, kept
    may_retire = not other.reviewed and _standing(kept) >= _standing(other) and kept.scope == other.scope
    if relation == "contradict" or not may_retire:
        pairing = Decision("edit", (Seen(other.id),), Changes(conflicts=(kept.id,)), automatic=True)
        paired = gateway.decide(pairing).memories[0]
        return ["paired"] if paired.conflicts != other.conflicts else []
    gateway.decide(Decision("supersede", (Seen(kept.id), Seen(other.id)), automatic=True))
    if relation == "same" and not kept.reviewed and kept.external >= other.external:
        lists: dict[str, Any] = {
            name: tuple(dict.fromkeys(getattr(kept, name) + getattr(other, name)))[:MAX_ITEMS]
            for name in ("cues", "files", "commands", "errors")
        }
        gateway.decide(Decision("edit", (Seen(kept.id, kept.revision),), Changes(**lists), automatic=True))
    return ["merged"]


def _standing(note: Memory) -> tuple[bool, bool, bool]:
    return note.status == "active", note.reviewed, not note.external
