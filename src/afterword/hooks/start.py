"""SessionStart and SubagentStart: load the standing context, and invite the agent's notes."""

import os
import time

from afterword.base.lean import Sequence
from afterword.hooks import inject, upkeep, wire
from afterword.hooks.turn import Answer, Turn
from afterword.memory import render
from afterword.memory.model import Context, ContextRequest, Elsewhere
from afterword.redaction.redact import safe
from afterword.text.clean import counted, one_line, shorten
from afterword.workspace import session, trigger_table
from afterword.workspace.workspace import branches_of

_MOST_LINES = 2_000
_WIDEST_CHARACTER = 4  # bytes
_MOST_NAMED, _LONGEST_BRANCH = 5, 80


def handle(turn: Turn, answer: Answer) -> None:
    if turn.event.name == "SessionStart":
        _start_session(turn, answer)
    elif turn.recalls:
        answer.give(_given(turn, _fetch(turn, answer), inject.ROOM))


def _start_session(turn: Turn, answer: Answer) -> None:
    still_has_context = turn.event.source == "resume" and turn.client.resumes_with_context
    if not still_has_context:
        turn.session.set(shown=(), triggered=(), invited=0)
    invitation = "" if turn.session.facts.invited else inject.invitation(turn)
    if not turn.recalls:
        answer.give(invitation)
        return
    turn.session.set(has_native=turn.client.native_is_on(turn.here.project.root))
    left_off = _left_off(turn, answer)
    answer.tokens_spent = sum(map(render.tokens, left_off))
    beside = " ".join((invitation, *left_off))
    context = _fetch(turn, answer, beside)
    block = _given(turn, context, inject.ROOM - wire.size(beside), left_off)
    if not turn.is_probe:
        trigger_table.refresh(turn.here, turn.event.cwd, context.triggers_version)
    if context.elsewhere and not (turn.is_probe or turn.client.is_headless(turn.event)):
        _tell_of_ended_branches(turn, answer, context.elsewhere)
    if context.waiting and not turn.is_probe and session.claim_daily_notice(turn.folders):
        answer.messages.append(
            f"{counted(context.waiting, 'memory', 'memories')} to review: `afterword review`."
        )
    upkeep.start_due(turn)
    answer.give(block, invitation)


def _left_off(turn: Turn, answer: Answer) -> list[str]:
    if not (turn.captures_fully and os.path.isdir(turn.folders.handoffs)):
        return []
    from afterword.hooks import handoff

    return handoff.at_start(turn, answer)


def _fetch(turn: Turn, answer: Answer, beside: str = "") -> Context:
    request = ContextRequest(
        project=turn.here.project.key,
        host=turn.settings.host_id,
        session=turn.session.id,
        budget=inject.budget(turn, answer, beside),
        agent=turn.event.agent,
        native=turn.native,
        **inject.branch_and_folder(turn),
    )
    return turn.here.gateway.context(request)


def _given(turn: Turn, context: Context, room: int, left_off: Sequence[str] = ()) -> str:
    """Make the block for the model, and note it as given."""
    if context.shown and all(note.summary for note in context.shown):
        lines, context = _from_records(turn, context, room)
        ids, texts = [note.id for note in context.shown], [one_line(note.summary) for note in context.shown]
    else:
        lines = _from_block(turn, context, min(room, inject.room_for_text(turn)))
        ids = [note.id for note in context.shown if any(_is_entry(line, note.id) for line in lines)]
        texts = list(map(render.text_of, lines))
    inject.note_given(turn, ids, texts)
    return render.frame((*lines, *left_off), at_start=True) if lines or left_off else ""


def _from_records(turn: Turn, context: Context, room: int) -> tuple[list[str], Context]:
    """Word the notes, and drop some if labels and escapes outgrow the room that the gateway counted on."""
    known = inject.natively_loaded(turn, [note.summary for note in context.shown[:_MOST_LINES]])
    shown = tuple(note for note in context.shown[:_MOST_LINES] if note.summary not in known)
    labels = inject.file_state(turn), inject.branch_label(turn, shown)
    lines = render.start_lines(context._replace(shown=shown), int(time.time()), *labels)
    if sum(map(wire.size, lines)) <= room:
        return lines, context._replace(shown=shown)
    kept = tuple(shown[place] for place in inject.fitting(lines[: len(shown)], room - inject.LAST_LINE))
    context = Context("", kept, left_out=context.left_out + len(context.shown) - len(known) - len(kept))
    return render.start_lines(context, int(time.time()), *labels), context


def _from_block(turn: Turn, context: Context, room: int) -> list[str]:
    """Redact the block of a gateway that sends only text, and cut it to the whole lines that fit."""
    lines = [line for line in safe(context.block).splitlines() if line.strip()]
    total = len(lines)
    if total == 1 and wire.size(lines[0]) > room:  # one long paragraph has no whole entry to keep
        return [shorten(lines[0], room // _WIDEST_CHARACTER - 1)]
    lines = lines[:_MOST_LINES]
    for note in context.shown:
        if label := render.FILE_LABELS.get(inject.file_state(turn)(note.files)):
            lines = [f"{line} ({label})" if _is_entry(line, note.id) else line for line in lines]
    kept = [lines[place] for place in inject.fitting(lines, room)]
    return [*kept, render.more_lines(total - len(kept))] if 0 < len(kept) < total else kept


def _is_entry(line: str, id: str) -> bool:
    return line.startswith(render.entry_start(id))


def _tell_of_ended_branches(turn: Turn, answer: Answer, notes: Sequence[Elsewhere]) -> None:
    """Name a merged or deleted branch that has notes, once: they would otherwise be lost unseen."""
    branches = branches_of(turn.here, turn.deadline)
    for branch in filter(branches.has_ended, dict.fromkeys(note.branch for note in notes)):
        ids = [inject.short(note.id) for note in notes if note.branch == branch]
        if branches.is_news(f"{branch} {ids[0]}"):
            answer.messages.append(
                f"branch {inject.shown(branch, _LONGEST_BRANCH)} is merged or gone, "
                f"and has {counted(len(ids), 'note')} of its own "
                f"({', '.join(ids[:_MOST_NAMED])}{', …' * (len(ids) > _MOST_NAMED)}). "
                "Keep one for the project with `afterword edit ID --scope project`."
            )
            return
