"""UserPromptSubmit: decide what a prompt needs. A trivial one returns before any store is imported."""

import os

from afterword.capture.prompt import PromptRequests, from_prompt, mode_request
from afterword.clients.client import Answer
from afterword.hooks.run import Run
from afterword.settings import TOKEN_BUDGETS, recalls
from afterword.text.clean import typed_text
from afterword.workspace import session
from afterword.workspace.handoff import may_ask_to_go_on

_MODE_EFFECTS = {
    "on": "it recalls and learns",
    "recall-only": "it recalls, and stores nothing",
    "learn-only": "it learns, and recalls nothing",
    "off": "nothing is recalled, sent or stored",
}


def user_prompt(run: Run) -> Answer:
    text = "" if run.event.agent else typed_text(run.event.text)
    if not text:
        return Answer()
    if switch := mode_request(text):
        mode, text = switch
        _set_mode(run, mode)
    heard = from_prompt(text)
    is_first = not run.session.last_prompt
    _start_turn(run, heard, has_new_mode=bool(switch))
    invitation = ""
    if switch or (run.session.invited and not run.harness.reports_compaction):
        from afterword.hooks import invite

        invitation = invite.again(run, has_new_mode=bool(switch))
    picked_up = _picked_up(run, text, is_first=is_first)
    if heard.is_trivial:
        return run.answer(picked_up, invitation)

    dealt_with: list[str] = []
    if heard.remember or heard.forget or heard.unclear or heard.keeps_nothing:
        from afterword.hooks import requests

        dealt_with = requests.answer(run, heard)
    if not run.recalls or run.settings.token_budget - run.tokens_spent < TOKEN_BUDGETS[0]:
        return run.answer(picked_up, invitation)
    from afterword.hooks.recall import recall

    if heard.keeps_nothing:
        from afterword.capture.prompt import without_private

        text = without_private(text)
    recalled = recall(run, text, dealt_with, " ".join((picked_up, invitation, *run.told)))
    return run.answer(picked_up, recalled, invitation)


def _picked_up(run: Run, text: str, *, is_first: bool) -> str:
    if not (run.captures_fully and may_ask_to_go_on(text) and os.path.isdir(run.folders.handoffs)):
        return ""
    from afterword.hooks import handoff

    return handoff.on_request(run, text, is_first=is_first) if run.recalls else ""


def _start_turn(run: Run, heard: PromptRequests, *, has_new_mode: bool) -> None:
    if not run.is_probe:  # before anything else can fail
        run.unmet_request = "the request to keep nothing could not be noted" if heard.keeps_nothing else ""
        session.withhold_turn(run.folders, run.session_id, withheld=heard.keeps_nothing)
        if heard.keeps_nothing or has_new_mode:  # an interrupted turn's list must not grow
            from afterword.workspace.handoff import edits

            edits.take(run.folders, run.session_id)
    if heard.remember:
        run.unmet_request = "that was not saved"
    elif heard.forget and not heard.is_vague:
        run.unmet_request = "nothing was forgotten"
    else:
        run.unmet_request = ""
    run.check_settings()
    last_prompt = "trivial" if heard.is_trivial else "real"
    run.keep(run.session._replace(external=False, given_this_turn=(), last_prompt=last_prompt))
    if (run.own_mode or not heard.is_trivial) and run.has_folder and not run.is_probe:
        mode = run.own_mode and run.mode
        if heard.keeps_nothing:  # which also holds for the MCP tools
            mode = "recall-only" if recalls(run.mode) else "off"
        session.note_turn_start(run.folders, run.launch_key, run.session_id, mode)


def _set_mode(run: Run, mode: str) -> None:
    run.unmet_request = "the mode was not changed"
    session.set_session_mode(run.folders, run.session_id, mode)
    run.unmet_request = ""
    run.messages.append(f"{mode} for this session: {_MODE_EFFECTS[mode]}.")
