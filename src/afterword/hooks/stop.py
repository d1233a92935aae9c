"""Stop: propose what the turn achieved or found out. It reads no transcript, and tells the model nothing."""

from afterword.hooks.run import Turn
from afterword.workspace import state


def stop(turn: Turn) -> None:
    if turn.event.agent:
        return
    if turn.own_mode and turn.has_folder:
        state.note_turn_end(turn.folders, turn.project.key, turn.session_id)
    if not turn.learns:
        return
    if turn.event.text and (turn.settings.learn_from_external_context or not turn.session.external):
        _capture(turn)
    if turn.session.has_stated:
        turn.gateway.note_turn(turn.session_id)
    turn.start_upkeep()


def tool_used(turn: Turn) -> None:
    """PostToolUse, which is installed only when `learnFromExternalContext` is false."""
    if turn.event.external:
        turn.keep(turn.session._replace(external=True))


def _capture(turn: Turn) -> None:
    from afterword.capture.reply.choose import turn_candidate
    from afterword.text.clean import printable

    if found := turn_candidate(printable(turn.event.text), full=turn.settings.capture == "full"):
        from afterword.hooks.propose import propose_automatically

        propose_automatically(turn, turn.gateway, *found)
