"""Stop: keep the handoff and the agent's notes, or else propose what the turn achieved.

StopFailure keeps only the handoff. Neither tells the model anything.
"""

from afterword.capture.reply import from_reply
from afterword.hooks import upkeep
from afterword.hooks.turn import Answer, Turn
from afterword.workspace import edits


def handle(turn: Turn, answer: Answer) -> None:
    if turn.event.agent:
        return
    if turn.event.cut_off:  # the turn has not finished, so its marks hold
        _keep_handoff(turn)
        return
    is_marked = (
        turn.own_mode or turn.is_external or turn.session.withheld.is_set or turn.session.facts.is_personal
    )
    if is_marked and turn.has_folder and not turn.is_probe:
        from afterword.workspace import running

        running.note_turn_end(turn.folders, turn.launch_key, turn.session.id)
    try:
        _keep(turn, answer)
    finally:
        if is_marked and turn.event.text:  # some clients also stop, without a reply, at an interrupt
            turn.session.end_turn()


def _keep_handoff(turn: Turn) -> None:
    try:
        if turn.keeps_handoff:
            from afterword.hooks import handoff

            handoff.keep(turn)
    finally:
        edits.drop(turn.folders, turn.session.id)


def _keep(turn: Turn, answer: Answer) -> None:
    _keep_handoff(turn)
    if turn.event.text and (turn.learns or (turn.captures_fully and "afterword" in turn.event.text.lower())):
        _capture(turn, answer)
    if turn.learns:
        upkeep.start_due(turn)


def _capture(turn: Turn, answer: Answer) -> None:
    found = from_reply(turn.event.text, full=turn.captures_fully)
    if found.notes or found.unread:
        from afterword.hooks.keep import keep_notes
        from afterword.hooks.notices import count_note

        keep_notes(turn, answer, found)
        count_note(turn)
    if found.episode and not turn.why_not_saving:
        from afterword.hooks.keep import keep_episode

        keep_episode(turn, answer, found.episode)
