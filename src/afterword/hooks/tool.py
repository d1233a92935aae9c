"""After a tool call: give the notes that it calls for. The call itself is neither stored nor sent."""

from __future__ import annotations

import os

from afterword.base.files import keep_newest, read_record, taking_turns, write_record
from afterword.base.lean import TYPE_CHECKING, Any, Iterable, digest, suppress
from afterword.hooks.turn import Answer, Turn
from afterword.workspace import edits, session, triggers
from afterword.workspace.triggers import Hit

if TYPE_CHECKING:
    from afterword.memory.model import Recall

#: How many notes each kind of trigger may bring up in one turn, the most telling kind first.
_A_TURN = {"errors": 2, "commands": 2, "files": 3, "patterns": 3, "folders": 1}
_MOST_FIRED = 100
#: A reminder comes when an error has been seen in this many other sessions. After that, it has not helped.
_SEEN_BEFORE = range(2, 6)
_LEAST_ERROR_WORDS = 3
_MOST_ERRORS, _MOST_SESSIONS_OF_ERROR = 500, 10


def handle(turn: Turn, answer: Answer) -> None:
    if turn.event.external and not turn.keeps_handoff:  # as Stop would, but none may follow
        edits.drop(turn.folders, turn.session.id)
    if not (turn.recalls or turn.learns):
        return
    if turn.event.external:  # `main` has marked the session
        turn.tell_mcp_server()
    if turn.event.edits and turn.keeps_handoff:
        from afterword.hooks import handoff

        handoff.note_edit(turn)
    hits = triggers.hits(table_for(turn), turn.event) if turn.recalls and turn.event.takes_context else []
    # Calls run side by side, and each must see what the others have given.
    with taking_turns(os.path.join(turn.folders.state, "running")):
        turn.session.reload()
        if turn.recalls and turn.event.paths:
            from afterword.hooks import instructions

            instructions.note_read(turn)
        notes = _notes(turn, answer, hits)
        is_covered = any(hit.field == "errors" for hit in hits)
        answer.give(notes, "" if is_covered else _reminder(turn))


def table_for(turn: Turn) -> triggers.Table:
    """Read the table of triggers, and first bring it up to date with the embedded store."""
    known = triggers.read_table(turn.folders, turn.event.cwd)
    if known and known.made_from == triggers.stamp(turn.settings):
        return known
    from afterword.workspace import trigger_table

    return trigger_table.updated(turn.here, turn.event.cwd, known)


def _notes(turn: Turn, answer: Answer, hits: list[Hit], tries: int = 3) -> str:
    facts = turn.recipient.facts
    new = [hit for hit in in_order(turn, hits) if hit.id not in facts.triggered]
    if not (chosen := _chosen(turn, new, facts.shown)):
        return ""
    from afterword.hooks import inject, instructions

    if (keys := instructions.keys(turn)) and any(hit.id not in chosen for hit in new):
        chosen = _chosen(turn, new, facts.shown + fetch(turn, answer, new, keys, budget=0).known)
    found = fetch(turn, answer, chosen.values(), keys, exclude=facts.shown)
    kinds = [_kind(chosen[result.id]) for result in found.results if result.id in chosen]
    turn.recipient.count_triggered(list(chosen), kinds)
    if not found.results and tries > 1 and not chosen.keys() <= set(facts.shown):
        return _notes(turn, answer, hits, tries - 1)  # those were for another branch or folder
    return inject.give(turn, answer, found)


def _chosen(turn: Turn, hits: list[Hit], known: tuple[str, ...]) -> dict[str, Hit]:
    """Choose the hits that this turn has room for. Notes that the model has are only counted as needed."""
    room = {kind: most - turn.recipient.facts.given_this_turn.count(kind) for kind, most in _A_TURN.items()}
    chosen: dict[str, Hit] = {}
    for hit in hits:
        if hit.id not in chosen and (hit.id in known or room[_kind(hit)] > 0):
            room[_kind(hit)] -= hit.id not in known
            chosen[hit.id] = hit
    return chosen


def fetch(turn: Turn, answer: Answer, hits: Iterable[Hit], loaded: str, **fields: Any) -> Recall:
    """Ask for the notes of these hits, with any further `fields` of the request."""
    from afterword.hooks import inject, instructions
    from afterword.memory.model import Fired, TriggeredRequest
    from afterword.memory.render import HELD

    request = TriggeredRequest(
        turn.here.project.key,
        tuple(Fired(hit.id, hit.field, hit.place) for hit in hits),
        turn.session.id,
        inject.budget(turn, answer, HELD * fields.get("holds", False)),
        turn.event.agent,
        loaded=loaded,
        **inject.fitter(turn).place,
    )
    found = turn.here.gateway.recall_triggered(request._replace(**fields))
    return instructions.without(found, loaded) if turn.settings.gateway_url else found


def in_order(turn: Turn, hits: list[Hit]) -> list[Hit]:
    """Put the most telling first, and keep as many as one request takes."""
    return sorted(hits, key=lambda hit: _order(hit, turn.session.facts.related))[:_MOST_FIRED]


def _kind(hit: Hit) -> str:
    return hit.field if hit.is_exact else "patterns" if hit.is_pattern else "folders"


def _order(hit: Hit, related: tuple[str, ...]) -> tuple[int, ...]:
    """Order by kind of trigger, then put first the notes that share words with the prompt."""
    nearness = related.index(hit.id) if hit.id in related else len(related)
    return list(_A_TURN).index(_kind(hit)), nearness, -hit.detail, hit.rank


def _reminder(turn: Turn) -> str:
    """Ask for a note, once a session, when a command fails as it did in earlier sessions."""
    if not (turn.event.failed and turn.event.command and turn.captures_fully) or turn.why_not_saving:
        return ""
    fingerprint = _fingerprint(turn.event.output)
    if not fingerprint or _note_error(turn, fingerprint) not in _SEEN_BEFORE:
        return ""
    if turn.session.facts.reminded or not turn.invites_notes:
        return ""
    from afterword.memory.render import ERROR_REMINDER

    turn.session.set(reminded=True)
    return ERROR_REMINDER


def _note_error(turn: Turn, fingerprint: str) -> int:
    """Record a command's failure, under the tool hooks' lock, and count the other sessions that had it."""
    path = os.path.join(turn.folders.state, "errors", session.hashed_project(turn.here.project.key))
    record, id = read_record(path), turn.session.id[:8]
    sessions = str(record.pop(fingerprint, "")).split()
    if id not in sessions:
        record[fingerprint] = " ".join([*sessions[-_MOST_SESSIONS_OF_ERROR:], id])
        with suppress(OSError):
            write_record(path, dict(list(record.items())[-_MOST_ERRORS:]))
            keep_newest(os.path.dirname(path), session.SESSIONS_KEPT)
    return len(set(sessions) - {id})


def _fingerprint(output: str) -> str:
    """Hash the last line that reports an error, or else the last of all, without times, counts and ids."""
    from afterword.memory.query import reports_error

    lines = [
        [word for word in triggers.words_of(line) if word.isalpha()] for line in output[-20_000:].splitlines()
    ]
    wordy = [" ".join(words) for words in lines if len(words) >= _LEAST_ERROR_WORDS]
    last = (list(filter(reports_error, wordy)) or wordy)[-1:]
    return digest("error", *last)[:10] if last else ""
