"""Recall for one prompt, and putting what was recalled before the model."""

import os
import time
from collections.abc import Sequence

from afterword.base.lean import digest
from afterword.hooks import inject, wire
from afterword.hooks.run import Run
from afterword.memory import checks, render
from afterword.memory.model import MAX_QUERY, Recall, Recalled, RecallRequest
from afterword.redaction.redact import safe, safe_ends
from afterword.text.clean import counted, one_line, shorten

_NAMED_ON_RECEIPT = 3
_MOST_RELATED = 50


def recall(run: Run, prompt: str, dealt_with: list[str], beside: str) -> str:
    """`dealt_with` are the ids that this prompt saved or asked to forget. `beside` shares the answer."""
    query, known = safe_ends(prompt, MAX_QUERY), (*run.session.shown, *dealt_with)
    request = RecallRequest(
        query,
        run.here.project.key,
        run.session_id,
        inject.budget(run, beside),
        exclude=known,
        native=run.native,
        **inject.whereabouts(run),
    )
    found = run.here.gateway.recall(request)
    if run.settings.gateway_url:
        from afterword.hooks import trigger_table

        trigger_table.refresh(run, found.triggers_version)
        found = found._replace(results=_as_asked(found.results, request))
    run.keep(run.session._replace(related=tuple(filter(checks.is_id, found.related[:_MOST_RELATED]))))
    return give(run, found, _excerpts(run, query), beside)


def give(run: Run, found: Recall, excerpts: Sequence[str] = (), beside: str = "") -> str:
    """The block for the model, noted as given, with a receipt for the user."""
    now, known = int(time.time()), inject.natively_loaded(run, [result.summary for result in found.results])
    results = [result for result in found.results if result.summary not in known]
    file_state, branch_label = inject.file_state(run), inject.branch_label(run, results)
    lines = [render.entry(result, now, file_state(result.files), branch_label(result)) for result in results]
    lines += [f"- {excerpt}" for excerpt in excerpts]
    places = inject.fitting(lines, min(inject.room_for_text(run), inject.ROOM - wire.size(beside)))
    if not places:
        return ""
    used = [results[place] for place in places if place < len(results)]
    search_id = (
        found.search_id if checks.is_id(found.search_id) and safe(found.search_id) == found.search_id else ""
    )
    run.session = run.session._replace(search_id=search_id)
    inject.note_given(run, map(_key, used), (one_line(result.summary) for result in used))
    if run.settings.receipts:
        run.messages.append(_receipt(used, len(places) - len(used)))
    return render.frame((lines[place] for place in places), search_id)


def _key(result: Recalled) -> str:
    return result.id or digest(result.summary)[:16]


def _as_asked(results: Sequence[Recalled], request: RecallRequest) -> tuple[Recalled, ...]:
    """A gateway other than ours may ignore the budget, and what the model already has."""
    distinct = {_key(result): result for result in results if result.summary.strip()}
    fresh = (result for key, result in distinct.items() if key not in request.exclude)
    return tuple(result for result, _ in render.within_limits(fresh, request.budget, int(time.time())))


def _excerpts(run: Run, query: str) -> list[str]:
    if not os.path.isdir(run.folders.sessions):
        return []
    from afterword.transcripts.recall import excerpts

    return excerpts(run.settings, run.here.project, query, run.session_id)


def _receipt(used: list[Recalled], excerpts: int) -> str:
    parts = []
    if used:
        names = dict.fromkeys(shorten(one_line(safe(_name(result))), 40) for result in used)
        listed = "; ".join(list(names)[:_NAMED_ON_RECEIPT]) + (
            "; …" if len(names) > _NAMED_ON_RECEIPT else ""
        )
        parts.append(f"{counted(len(used), 'memory', 'memories')} ({listed})")
    if excerpts:
        parts.append(f"{counted(excerpts, 'excerpt')} from past sessions")
    return f"recalled {' and '.join(parts)}." + (" See `afterword why`." if used else "")


def _name(result: Recalled) -> str:
    """The topic of an agent's note is only our guess, and its first words read better."""
    return (
        result.summary if not result.reviewed and result.kind != "episode" else result.topic or result.summary
    )
