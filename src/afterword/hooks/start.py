"""SessionStart and SubagentStart: load the standing context."""

from afterword import native
from afterword.hooks import inject, wire
from afterword.hooks.run import Turn
from afterword.memory import render
from afterword.memory.model import Context, ContextRequest
from afterword.redaction.redact import safe
from afterword.text.clean import counted, shorten
from afterword.workspace import citations, state

_MOST_LINES = 2_000
_WIDEST_CHARACTER = 4  # bytes


def session_start(turn: Turn) -> str:
    if not (turn.event.source == "resume" and turn.harness.resumes_with_context):
        turn.keep(turn.session._replace(shown=()))  # the model no longer has what it was given
    if not turn.recalls:
        return ""
    context = _fetch(turn)
    lines = _lines(turn, context)
    shown = [note.id for note in context.shown if any(_is_entry(line, note.id) for line in lines)]
    inject.note_given(turn, shown, map(render.text_of, lines))
    if context.waiting and not turn.is_probe and state.claim_daily_notice(turn.folders):
        turn.messages.append(
            f"{counted(context.waiting, 'memory', 'memories')} to review: `afterword review`."
        )
    turn.start_upkeep()
    return render.frame(lines) if lines else ""


def subagent_start(turn: Turn) -> str:
    lines = _lines(turn, _fetch(turn)) if turn.recalls else []
    inject.note_given(turn, (), map(render.text_of, lines))
    return render.frame(lines) if lines else ""


def _fetch(turn: Turn) -> Context:
    name = turn.harness.name
    request = ContextRequest(
        project=turn.project.key,
        host=turn.settings.host_id,
        session=turn.session_id,
        budget=turn.settings.token_budget,
        agent=turn.event.agent,
        native=name if native.is_on(name, turn.project.root) else "",
    )
    return turn.gateway.context(request)


def _lines(turn: Turn, context: Context) -> list[str]:
    """The block, which may come from any gateway, redacted and then cut to whole lines."""
    lines = [line for line in safe(context.block).splitlines() if line.strip()]
    total, room = len(lines), inject.room(turn)
    if total == 1 and wire.size(lines[0]) > room:  # one long paragraph has no whole entry to keep
        return [shorten(lines[0], room // _WIDEST_CHARACTER - 1)]
    lines = lines[:_MOST_LINES]
    for note in context.shown:
        if label := render.FILE_LABELS.get(citations.check(note.files, turn.project.root)):
            lines = [f"{line} ({label})" if _is_entry(line, note.id) else line for line in lines]
    kept = [lines[place] for place in inject.fitting(lines, room)]
    if kept and len(kept) < total:
        kept.append(f"{counted(total - len(kept), 'more line')} left out for lack of room.")
    return kept


def _is_entry(line: str, id: str) -> bool:
    return line.startswith(render.entry_start(id))
