"""After a tool call: give the notes that it calls for. The call itself is neither stored nor sent."""

import os

from afterword.base.files import taking_turns
from afterword.base.lean import digest
from afterword.clients.client import Answer
from afterword.hooks import trigger_table
from afterword.hooks.run import Run
from afterword.workspace import session
from afterword.workspace.triggers import keys, match
from afterword.workspace.triggers.match import Hit

#: How many notes each kind of trigger may bring up in one turn, the most telling kind first.
_A_TURN = {"errors": 2, "commands": 2, "files": 3, "folders": 1}
_MOST_FIRED = 100
#: A reminder comes when an error has been seen in this many other sessions. After that, it has not helped.
_SEEN_BEFORE = range(2, 6)
_LEAST_ERROR_WORDS = 3


def tool_used(run: Run) -> Answer:
    if not (run.recalls or run.learns):
        return Answer()
    if run.event.edits:
        from afterword.hooks import handoff

        handoff.note_edit(run)
    hits = (
        match.hits(trigger_table.current(run), run.event) if run.recalls and run.event.takes_context else []
    )
    # Calls run side by side, and each must see what the others have given.
    with taking_turns(os.path.join(run.folders.state, "running")):
        if run.event.external and not run.session.external:
            run.keep(run.session._replace(external=True))
            session.note_external(run.folders, run.launch_key, run.session_id)
        notes = _notes(run, hits)
        is_covered = any(hit.field == "errors" for hit in hits)
        return run.answer(notes, "" if is_covered else _reminder(run))


def _notes(run: Run, hits: list[Hit], tries: int = 3) -> str:
    listener = run.listener
    room = {kind: most - listener.given_this_turn.count(kind) for kind, most in _A_TURN.items()}
    chosen: dict[str, Hit] = {}
    for hit in sorted(hits, key=lambda hit: _order(hit, run.session.related))[:_MOST_FIRED]:
        is_known = hit.id in listener.shown  # then it is only counted as needed
        if hit.id not in chosen and hit.id not in listener.triggered and (is_known or room[_kind(hit)] > 0):
            room[_kind(hit)] -= not is_known
            chosen[hit.id] = hit
    if not chosen:
        return ""
    from afterword.hooks import inject, recall
    from afterword.memory.model import Fired, TriggeredRequest

    fired = tuple(Fired(hit.id, hit.field, hit.place) for hit in chosen.values())
    found = run.here.gateway.recall_triggered(
        TriggeredRequest(
            run.here.project.key,
            fired,
            run.session_id,
            inject.budget(run),
            run.event.agent,
            listener.shown,
            run.native,
            **inject.whereabouts(run),
        )
    )
    kinds = [_kind(chosen[result.id]) for result in found.results if result.id in chosen]
    run.keep_listener(
        listener._replace(
            triggered=(*listener.triggered, *chosen), given_this_turn=(*listener.given_this_turn, *kinds)
        )
    )
    if not found.results and tries > 1 and not chosen.keys() <= set(listener.shown):
        return _notes(run, hits, tries - 1)  # those were for another branch or folder
    return recall.give(run, found)


def _kind(hit: Hit) -> str:
    return hit.field if hit.is_exact else "folders"


def _order(hit: Hit, related: tuple[str, ...]) -> tuple[int, ...]:
    """A busy file has many notes. Those that share words with the prompt come first."""
    nearness = related.index(hit.id) if hit.id in related else len(related)
    return list(_A_TURN).index(_kind(hit)), nearness, -hit.detail, hit.rank


def _reminder(run: Run) -> str:
    """For a command that fails as it did in earlier sessions."""
    if not (run.event.failed and run.event.command and run.captures_fully) or run.obstacle:
        return ""
    fingerprint = _fingerprint(run.event.output)
    if (
        not fingerprint
        or session.note_error(run.folders, run.here.project.key, run.session_id, fingerprint)
        not in _SEEN_BEFORE
    ):
        return ""
    from afterword.hooks import invite

    return invite.error_reminder(run)


def _fingerprint(output: str) -> str:
    """Of the last line that reports an error, or else the last of all. Times, counts and ids are left out."""
    from afterword.memory.query import reports_error

    lines = [
        [word for word in keys.words_of(line) if word.isalpha()] for line in output[-20_000:].splitlines()
    ]
    wordy = [" ".join(words) for words in lines if len(words) >= _LEAST_ERROR_WORDS]
    last = (list(filter(reports_error, wordy)) or wordy)[-1:]
    return digest("error", *last)[:10] if last else ""
