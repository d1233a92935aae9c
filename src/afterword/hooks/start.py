"""SessionStart and SubagentStart: load the standing context, and invite the agent's notes."""

import os
import time
from collections.abc import Sequence

from afterword.clients.client import Answer
from afterword.hooks import inject, invite, trigger_table, wire
from afterword.hooks.run import Run
from afterword.memory import render
from afterword.memory.model import Context, ContextRequest
from afterword.redaction.redact import safe
from afterword.text.clean import counted, one_line, shorten
from afterword.workspace import session

_MOST_LINES = 2_000
_WIDEST_CHARACTER = 4  # bytes


def session_start(run: Run) -> Answer:
    still_has_context = run.event.source == "resume" and run.harness.resumes_with_context
    if not still_has_context:
        run.keep(run.session._replace(shown=(), triggered=(), invited=0))
    invitation = "" if run.session.invited else invite.invitation(run)
    if not run.recalls:
        return Answer(invitation)
    run.keep(run.session._replace(has_native=run.harness.native_is_on(run.here.project.root)))
    left_off = _left_off(run)
    run.tokens_spent = sum(map(render.tokens, left_off))
    beside = " ".join((invitation, *left_off))
    context = _fetch(run, beside)
    block = _given(run, context, inject.ROOM - wire.size(beside), left_off)
    trigger_table.refresh(run, context.triggers_version)
    if context.elsewhere and not (run.is_probe or run.harness.is_headless(run.event)):
        from afterword.hooks.limits import tell_of_ended_branches

        tell_of_ended_branches(run, context.elsewhere)
    if context.waiting and not run.is_probe and session.claim_daily_notice(run.folders):
        run.messages.append(
            f"{counted(context.waiting, 'memory', 'memories')} to review: `afterword review`."
        )
    run.start_upkeep()
    return run.answer(block, invitation)


def subagent_start(run: Run) -> Answer:
    return Answer(_given(run, _fetch(run), inject.ROOM) if run.recalls else "")


def _left_off(run: Run) -> list[str]:
    if not (run.captures_fully and os.path.isdir(run.folders.handoffs)):
        return []
    from afterword.hooks import handoff

    return handoff.at_start(run)


def _fetch(run: Run, beside: str = "") -> Context:
    request = ContextRequest(
        project=run.here.project.key,
        host=run.settings.host_id,
        session=run.session_id,
        budget=inject.budget(run, beside),
        agent=run.event.agent,
        native=run.native,
        **inject.whereabouts(run),
    )
    return run.here.gateway.context(request)


def _given(run: Run, context: Context, room: int, left_off: Sequence[str] = ()) -> str:
    """The block for the model, noted as given."""
    if context.shown and all(note.summary for note in context.shown):
        lines, context = _from_records(run, context, room)
        ids, texts = [note.id for note in context.shown], [one_line(note.summary) for note in context.shown]
    else:
        lines = _from_block(run, context, min(room, inject.room_for_text(run)))
        ids = [note.id for note in context.shown if any(_is_entry(line, note.id) for line in lines)]
        texts = list(map(render.text_of, lines))
    inject.note_given(run, ids, texts)
    return render.frame((*lines, *left_off), at_start=True) if lines or left_off else ""


def _from_records(run: Run, context: Context, room: int) -> tuple[list[str], Context]:
    """The gateway has applied the budget. Labels and escapes may still outgrow the output: then notes go."""
    known = inject.natively_loaded(run, [note.summary for note in context.shown[:_MOST_LINES]])
    shown = tuple(note for note in context.shown[:_MOST_LINES] if note.summary not in known)
    labels = inject.file_state(run), inject.branch_label(run, shown)
    lines = render.start_lines(context._replace(shown=shown), int(time.time()), *labels)
    if sum(map(wire.size, lines)) <= room:
        return lines, context._replace(shown=shown)
    kept = tuple(shown[place] for place in inject.fitting(lines[: len(shown)], room - inject.LAST_LINE))
    context = Context("", kept, left_out=context.left_out + len(context.shown) - len(known) - len(kept))
    return render.start_lines(context, int(time.time()), *labels), context


def _from_block(run: Run, context: Context, room: int) -> list[str]:
    """For a gateway that sends only text, which may be of any length: redacted, then cut to whole lines."""
    lines = [line for line in safe(context.block).splitlines() if line.strip()]
    total = len(lines)
    if total == 1 and wire.size(lines[0]) > room:  # one long paragraph has no whole entry to keep
        return [shorten(lines[0], room // _WIDEST_CHARACTER - 1)]
    lines = lines[:_MOST_LINES]
    for note in context.shown:
        if label := render.FILE_LABELS.get(inject.file_state(run)(note.files)):
            lines = [f"{line} ({label})" if _is_entry(line, note.id) else line for line in lines]
    kept = [lines[place] for place in inject.fitting(lines, room)]
    return [*kept, render.more_lines(total - len(kept))] if 0 < len(kept) < total else kept


def _is_entry(line: str, id: str) -> bool:
    return line.startswith(render.entry_start(id))
