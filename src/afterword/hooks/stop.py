"""Stop: propose what the turn achieved or found out. It reads no transcript, and tells the model nothing."""

from afterword.capture.doors import from_reply
from afterword.harnesses.event import Answer
from afterword.hooks.run import Run
from afterword.workspace import state


def stop(run: Run) -> Answer:
    if run.event.agent:
        return Answer()
    if run.own_mode and run.has_folder:
        state.note_turn_end(run.folders, run.here.project.key, run.session_id)
    if not run.learns:
        return Answer()
    if run.event.text and (run.settings.learn_from_external_context or not run.session.external):
        _capture(run)
    if run.session.has_stated:
        run.here.gateway.note_turn(run.session_id)
    run.start_upkeep()
    return run.answer()


def _capture(run: Run) -> None:
    if candidate := from_reply(run.event.text, full=run.captures_fully):
        from afterword.hooks.propose import propose_automatically

        propose_automatically(run, run.here, candidate)
