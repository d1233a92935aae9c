"""Stop: keep the agent's notes, or else propose what the turn achieved. It tells the model nothing."""

from afterword.capture.reply import from_reply
from afterword.clients.client import Answer
from afterword.hooks.run import Run
from afterword.workspace import session
from afterword.workspace.handoff import edits


def stop(run: Run) -> Answer:
    if run.event.agent:
        return Answer()
    if (
        run.own_mode or run.session.external or session.is_turn_withheld(run.folders, run.session_id)
    ) and run.has_folder:
        session.note_turn_end(run.folders, run.launch_key, run.session_id)
    changed = edits.take(run.folders, run.session_id)
    if run.captures_fully and not run.obstacle and not run.is_probe:
        from afterword.hooks import handoff

        handoff.keep(run, changed)
    if run.event.text and (run.learns or (run.captures_fully and "afterword" in run.event.text.lower())):
        _capture(run)
    if run.learns:
        run.start_upkeep()
    return run.answer()


def _capture(run: Run) -> None:
    said = from_reply(run.event.text, full=run.captures_fully)
    if said.notes or said.unread:
        from afterword.hooks.notes import keep_notes

        keep_notes(run, said)
    if said.episode and not run.obstacle:
        from afterword.hooks.propose import propose_automatically

        propose_automatically(run, run.here, said.episode)
