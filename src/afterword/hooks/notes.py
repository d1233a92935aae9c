"""Keep the notes that end a reply, and tell the user in one line what became of them."""

from afterword.capture.candidate import Candidate
from afterword.capture.reply import MAX_NOTES, ReplyFindings
from afterword.errors import InvalidError, NotFoundError
from afterword.hooks import inject, limits, propose
from afterword.hooks.confirm import effects, in_doubt, named
from afterword.hooks.run import Run
from afterword.memory.checks import is_id
from afterword.memory.model import MAX_TEXT, Saved
from afterword.redaction.redact import MARK
from afterword.text.clean import counted

_QUOTED = 120  # characters, for all the notes of a reply together


def keep_notes(run: Run, said: ReplyFindings) -> None:
    if run.obstacle:
        if said.notes:
            run.messages.append(f"{_not_kept(len(said.notes))}, because {run.obstacle}.")
        return
    for number, note in enumerate(said.notes):
        run.unmet_request = _not_kept(len(said.notes) - number)
        fingerprint = propose.fingerprint_of(run.here, note)
        if fingerprint + run.turn_id[:8] not in run.session.proposed:  # or this Stop came twice
            with in_doubt(run, f"{counted(len(said.notes) - number, 'note')} may not have been kept"):
                run.messages.append(_keep(run, note, fingerprint, _QUOTED // len(said.notes)))
            run.keep(run.session._replace(proposed=(*run.session.proposed, fingerprint + run.turn_id[:8])))
    run.unmet_request = ""
    if said.unread:
        run.messages.append(
            f"{_not_kept(said.unread)}: up to {MAX_NOTES} are read, at the very end of a reply."
        )


def _keep(run: Run, note: Candidate, fingerprint: str, quoted: int) -> str:
    if len(note.text) > MAX_TEXT:
        return f"{_not_kept(1)}: it has {len(note.text):,} characters, and the limit is {MAX_TEXT:,}."
    # The very same text does no harm: it converges on the memory that was given, and keeps that alive.
    is_meant = note.replaces or note.branch or note.path
    if inject.is_echo(run, note.text) and not (is_meant or inject.was_given(run, note.text)):
        return f"{_not_kept(1)}: it repeats a memory that the agent was given."
    run.is_proposing = True
    try:
        limited, where = limits.located(run, note)
        saved, remarks = _send(run, limited, fingerprint)
    except InvalidError as error:
        if not (note.branch or note.path):
            raise
        run.is_proposing = False
        return f"{_not_kept(1)}. {error}"
    run.is_proposing = False
    if saved.status not in ("active", "pending"):
        return f"{_not_kept(1)}: the same one was {saved.status} before."
    inject.note_known(run, filter(is_id, [saved.id]))
    verb = "noted for review" if saved.status == "pending" else "noted" if saved.created else "already noted"
    if note.scope == "global" and saved.created:
        remarks.append("It holds in other projects once you approve it.")
    return " ".join(
        [
            f"{verb} {named(note.text, saved.id, quoted)}.",
            *effects(saved, had_secret=MARK in note.text),
            *where * saved.created,
            *remarks,
        ]
    )


def _send(run: Run, note: Candidate, fingerprint: str) -> tuple[Saved, list[str]]:
    """A wrong id in `replaces` must not cost the note."""
    try:
        return propose.send(run, run.here, note, fingerprint), []
    except (InvalidError, NotFoundError):
        if not note.replaces:
            raise
    saved = propose.send(run, run.here, note._replace(replaces=""), fingerprint)
    return saved, ["The one that it should replace was not found."]


def _not_kept(count: int) -> str:
    return f"{counted(count, 'note')} {'was' if count == 1 else 'were'} not kept"
