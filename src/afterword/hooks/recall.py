"""Recall for one prompt."""

import os
import time

from afterword.base.digest import digest
from afterword.hooks import inject
from afterword.hooks.run import Turn
from afterword.memory import checks, render
from afterword.memory.model import MAX_QUERY, Recalled, RecallRequest
from afterword.redaction.redact import safe, safe_ends
from afterword.text.clean import counted, one_line, shorten

_NAMED_ON_RECEIPT = 3


def recall(turn: Turn, prompt: str, dealt_with: list[str]) -> str:
    """`dealt_with` are the ids of memories that this prompt has just saved or asked to forget."""
    query, now = safe_ends(prompt, MAX_QUERY), int(time.time())
    known = (*turn.session.shown, *dealt_with)
    budget = turn.settings.token_budget
    found = turn.gateway.recall(
        RecallRequest(query, turn.project.key, turn.session_id, budget, exclude=known)
    )
    # Our gateway has done this already; another may not have.
    fresh = {_key(result): result for result in found.results if result.summary.strip()}
    results = [r for r, _ in render.within_limits((fresh[k] for k in fresh if k not in known), budget, now)]
    lines = [render.entry(result, now, _file_state(turn, result)) for result in results]
    lines += [f"- {excerpt}" for excerpt in _excerpts(turn, query)]
    places = inject.fitting(lines, inject.room(turn))
    if not places:
        return ""
    used = [results[place] for place in places if place < len(results)]
    search_id = (
        found.search_id if checks.is_id(found.search_id) and safe(found.search_id) == found.search_id else ""
    )
    turn.session = turn.session._replace(search_id=search_id)
    inject.note_given(turn, map(_key, used), (one_line(result.summary) for result in used))
    if turn.settings.receipts:
        turn.messages.append(_receipt(used, len(places) - len(used)))
    return render.frame((lines[place] for place in places), search_id)


def _key(result: Recalled) -> str:
    return result.id or digest(result.summary)[:16]


def _file_state(turn: Turn, result: Recalled) -> str:
    if not result.files:
        return ""
    from afterword.workspace import citations

    return citations.check(result.files, turn.project.root)


def _excerpts(turn: Turn, query: str) -> list[str]:
    if not os.path.isdir(os.path.join(turn.folders.data, "sessions")):
        return []
    from afterword.sessions.recall import excerpts

    return excerpts(turn.settings, turn.project, query, turn.session_id)


def _receipt(used: list[Recalled], excerpts: int) -> str:
    parts = []
    if used:
        names = dict.fromkeys(shorten(one_line(safe(result.topic or result.summary)), 40) for result in used)
        listed = "; ".join(list(names)[:_NAMED_ON_RECEIPT]) + (
            "; …" if len(names) > _NAMED_ON_RECEIPT else ""
        )
        parts.append(f"{counted(len(used), 'memory', 'memories')} ({listed})")
    if excerpts:
        parts.append(f"{counted(excerpts, 'excerpt')} from past sessions")
    return f"recalled {' and '.join(parts)}." + (" See `afterword why`." if used else "")
