"""SessionStart and SubagentStart: load the standing context, and invite the agent's notes."""

import os

from afterword.base.lean import Sequence
from afterword.clients import route
from afterword.hooks import inject, instructions, notices, upkeep
from afterword.hooks.turn import Answer, Turn
from afterword.memory import render
from afterword.memory.model import PERSONAL, Context, ContextRequest
from afterword.workspace import trigger_table

_ANY_BUDGET = 100_000  # tokens


def handle(turn: Turn, answer: Answer) -> None:
    if turn.event.name == "SessionStart":
        _start_session(turn, answer)
    elif turn.recalls:
        answer.give(_opening_block(turn, _fetch(turn, answer)))


def _start_session(turn: Turn, answer: Answer) -> None:
    turn.session.gather()
    if not turn.is_probe:
        _inherit(turn, answer)
    still_has_context = turn.event.source == "resume" and turn.client.resumes_with_context
    if not still_has_context:
        turn.session.set(context=os.urandom(4).hex(), shown=(), given_at=(), triggered=(), invited=0)
    if not still_has_context and turn.event.source != "compact":  # whose summary may keep an old note
        turn.session.set(watched=(), place="")
    invitation = "" if turn.session.facts.invited else inject.invitation(turn)
    if invitation:
        notices.count_invited(turn, answer)
    if turn.has_locks and (overruled := turn.settings.overruled_in(turn.here.project.key)):
        answer.messages.append(overruled)
    if not turn.recalls:
        answer.give(invitation)
        return
    instructions.begin(turn, is_resumed=still_has_context)
    turn.session.save()  # before a gateway can use up the time
    left_off = _left_off(turn, answer)
    answer.tokens_spent = sum(map(render.tokens, left_off))
    beside = " ".join((invitation, *left_off))
    context = _fetch(turn, answer, beside)
    block = _opening_block(turn, context, beside, left_off)
    if not turn.session.facts.place:
        inject.keep_place(turn, context.place)
    if not turn.is_probe:
        trigger_table.refresh(turn.here, turn.event.cwd, context.triggers_version)
        notices.at_start(turn, answer, context)
    upkeep.start_due(turn)
    answer.give(block, invitation)


def _inherit(turn: Turn, answer: Answer) -> None:
    """Settle what the session has from before this start: its mode, its marks, and its context."""
    source = turn.event.source
    turn.keep_mode()
    if turn.client.has_transcripts and turn.learns:
        route.record(turn.folders.state, turn.client, turn.session.id, turn.event.launch or turn.event.cwd)
    if turn.has_folder and source != "compact" and (source != "startup" or not turn.client.reports_clear):
        from afterword.hooks.carry_over import carry_over

        carry_over(turn, answer)
    if not turn.has_person:
        turn.session.set(is_fresh=False)
    elif source in ("startup", "new", "clear") and not turn.session.facts.last_prompt:
        turn.session.set(is_fresh=True)


def _left_off(turn: Turn, answer: Answer) -> list[str]:
    if not (turn.captures_fully and os.path.isdir(turn.folders.handoffs)):
        return []
    from afterword.hooks import handoff

    return handoff.at_start(turn, answer)


def _fetch(turn: Turn, answer: Answer, beside: str = "") -> Context:
    request = ContextRequest(
        project=turn.here.project.key,
        host=turn.settings.host_id,
        session="" if turn.is_probe else turn.session.id,  # without one, no receipt is kept
        budget=inject.budget(turn, answer, beside),
        agent=turn.event.agent,
        loaded=instructions.keys(turn),
        **inject.fitter(turn).place,
    )
    if turn.has_gateway and request.loaded.partition(PERSONAL)[2].strip():
        _disclose_held(turn, request._replace(session=""))
        request = request._replace(loaded=turn.recipient.facts.loaded)
    context = turn.here.gateway.context(request)
    answer.warnings = context.warnings
    return context


def _disclose_held(turn: Turn, trial: ContextRequest) -> None:
    """Tell a gateway which of its notes the person's own files hold, if those would take up room."""
    if instructions.texts_among(turn.here.gateway.context(trial).shown, trial.loaded):
        every = turn.here.gateway.context(trial._replace(budget=_ANY_BUDGET))
        instructions.disclose(turn, instructions.texts_among(every.shown, trial.loaded))


def _opening_block(turn: Turn, context: Context, beside: str = "", left_off: Sequence[str] = ()) -> str:
    """Make the block for the model, and note it as given."""
    known = instructions.texts_among(context.shown if turn.has_gateway else (), turn.recipient.facts.loaded)
    lines, shown, texts = inject.fitter(turn).opening(context, beside, known)
    inject.note_given(turn, shown, texts)
    return render.frame((*lines, *left_off), at_start=True) if lines or left_off else ""
