"""UserPromptSubmit: decide what a prompt needs. A trivial one returns before any store is imported."""

from afterword.capture.doors import from_prompt
from afterword.capture.prompt.requests import mode_request
from afterword.harnesses.event import Answer
from afterword.hooks.run import Run
from afterword.text.typed import typed_text
from afterword.workspace import state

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
    heard = from_prompt(text, full=run.captures_fully)
    if heard.remember or heard.forget:
        run.unmet_request = "that was not saved" if heard.remember else "nothing was forgotten"
    run.check_settings()
    run.keep(run.session._replace(external=False, given_this_turn=()))
    if (run.own_mode or not heard.is_trivial) and run.has_folder and not run.is_probe:
        state.note_turn_start(run.folders, run.here.project.key, run.session_id, run.own_mode and run.mode)
    about_notes = ""
    if switch or heard.wants_note or (run.session.invited and not run.harness.reports_compaction):
        from afterword.hooks import invite

        about_notes = invite.for_prompt(run, has_new_mode=bool(switch), wants_note=heard.wants_note)
    if heard.is_trivial:
        return run.answer(about_notes)

    dealt_with: list[str] = []
    if heard.remember or heard.forget:
        from afterword.hooks import requests

        dealt_with = requests.carry_out(run, heard.remember, heard.forget)
    elif heard.rule and run.learns:
        from afterword.hooks.propose import propose_rule

        propose_rule(run, heard.rule)
    if not run.recalls:
        return run.answer(about_notes)
    from afterword.hooks.recall import recall

    return run.answer(recall(run, text, dealt_with, about_notes), about_notes)


def _set_mode(run: Run, mode: str) -> None:
    run.unmet_request = "the mode was not changed"
    state.set_session_mode(run.folders, run.session_id, mode)
    run.unmet_request = ""
    run.messages.append(f"{mode} for this session: {_MODE_EFFECTS[mode]}.")
