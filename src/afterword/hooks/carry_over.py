"""Carry what the user keeps out into a session that goes on from another, or say that it has ended.

No client names the session that was cleared or forked. The one that last had a prompt here is taken for it.
"""

from afterword.base.folders import variable
from afterword.hooks.turn import Answer, Turn
from afterword.workspace import running, session

_RECENT = 86_400  # seconds; only a fork is likely to go on from an older session


def carry_over(turn: Turn, answer: Answer) -> None:
    """Act at a start that may not be a fresh one."""
    source = turn.event.source
    if source in ("clear", "fork"):
        _carry_turn_marks(turn)
    if turn.own_mode:
        if source == "resume" and turn.own_mode != "on" and not variable("AFTERWORD_MODE"):
            _say_mode(answer, f"still {turn.own_mode} for this session")
        return
    if turn.session.facts.last_prompt:  # it is a session that we know, and it had no mode
        return
    seconds = float("inf") if source == "fork" else _RECENT
    modes = {
        id: one.mode
        for id, one in session.modes_in(turn.folders, turn.client.name, turn.launch_key, seconds).items()
        if source == "fork" or not one.by_variable  # a variable outlasts a clear by itself
    }
    latest = {modes[id] for id in running.at_work(turn.folders, turn.launch_key) if id in modes}
    if latest and source in ("clear", "fork"):
        mode = latest.pop() if len(latest) == 1 else "off"
        turn.set_mode(mode)
        _say_mode(answer, f"{mode} for this session, as for the last one here")
    elif modes:
        mode = min(modes.values())
        answer.messages.append(
            f"an earlier session here was {mode}, but this one is {turn.mode}. "
            f"To go on as before, send `afterword: {mode}`."
        )


def _carry_turn_marks(turn: Turn) -> None:
    """Take over the marks of a turn that was interrupted. A clear leaves its outside text behind."""
    for id in running.at_work(turn.folders, turn.launch_key):
        other = session.Session(turn.folders, id)
        if other.withheld.is_open:
            turn.session.withheld.set()
        if other.outside.is_open and turn.event.source == "fork":
            turn.session.mark_external()


def _say_mode(answer: Answer, state: str) -> None:
    answer.messages.append(f"{state}. To end that, send `afterword: on`.")
