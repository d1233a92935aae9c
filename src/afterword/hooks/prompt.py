"""UserPromptSubmit: decide what a prompt needs. A trivial one returns before any store is imported."""

from afterword.capture.prompt.requests import explicit_request, forget_request, mode_request
from afterword.capture.prompt.trivial import is_trivial
from afterword.hooks.run import Turn
from afterword.text.typed import typed_text
from afterword.workspace import state

_MODE_EFFECTS = {
    "on": "it recalls and learns",
    "recall-only": "it recalls, and stores nothing",
    "learn-only": "it learns, and recalls nothing",
    "off": "nothing is recalled, sent or stored",
}


def user_prompt(turn: Turn) -> str:
    text = "" if turn.event.agent else typed_text(turn.event.text)
    if not text:
        return ""
    if switch := mode_request(text):
        mode, text = switch
        _set_mode(turn, mode)
    explicit, unwanted = explicit_request(text), forget_request(text)
    if explicit or unwanted:
        turn.unmet_request = "that was not saved" if explicit else "nothing was forgotten"
    if not turn.settings.learn_from_external_context:
        turn.keep(turn.session._replace(external=False))
    is_idle = not (explicit or unwanted) and is_trivial(text)
    if (turn.own_mode or not is_idle) and turn.has_folder and not turn.is_probe:
        state.note_turn_start(turn.folders, turn.project.key, turn.session_id, turn.own_mode and turn.mode)
    if is_idle:
        return ""

    dealt_with: list[str] = []
    if explicit or unwanted:
        from afterword.hooks import requests

        dealt_with = requests.carry_out(turn, explicit, unwanted)
    elif turn.learns and turn.settings.capture == "full":
        _notice_rule(turn, text)
    if not turn.recalls:
        return ""
    from afterword.hooks.recall import recall

    return recall(turn, text, dealt_with)


def _set_mode(turn: Turn, mode: str) -> None:
    turn.unmet_request = "the mode was not changed"
    state.set_session_mode(turn.folders, turn.session_id, mode)
    turn.unmet_request = ""
    turn.messages.append(f"{mode} for this session: {_MODE_EFFECTS[mode]}.")


def _notice_rule(turn: Turn, text: str) -> None:
    from afterword.capture.prompt.stated import stated_rule

    if rule := stated_rule(text):
        from afterword.hooks.propose import propose_rule

        propose_rule(turn, rule)
