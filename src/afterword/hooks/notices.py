"""What hooks tell the user unasked, each thing once: about reviews, branches, the distiller and the team."""

import os
import time

from afterword.base.files import read_fields, write_record
from afterword.base.lean import Sequence, digest, suppress
from afterword.hooks import inject
from afterword.hooks.turn import Answer, Turn
from afterword.memory.model import Context, Elsewhere
from afterword.text.clean import counted
from afterword.workspace.project import has_notes
from afterword.workspace.workspace import branches_of

_MOST_NAMED, _LONGEST_BRANCH = 5, 80
_QUIET_SESSIONS = 10
_TOLD = -1  # in place of their count
_TOKEN_FAILURES = ("unauthorised", "credentials", "authCommand")


def at_start(turn: Turn, answer: Answer, context: Context) -> None:
    if context.elsewhere and turn.has_person:
        _tell_of_ended_branch(turn, answer, context.elsewhere)
    if context.waiting:
        now = int(time.time())
        if not 0 <= now - _read(turn, "notice", "at") < 86_400 and _write(turn, "notice", at=now):
            waiting = counted(context.waiting, "memory", "memories")
            answer.messages.append(f"{waiting} to review: `afterword review`.")


def _tell_of_ended_branch(turn: Turn, answer: Answer, notes: Sequence[Elsewhere]) -> None:
    """Name a merged or deleted branch that has notes, once: they would otherwise be lost unseen."""
    branches = branches_of(turn.here, turn.deadline)
    for branch in filter(branches.has_ended, dict.fromkeys(note.branch for note in notes)):
        ids = [inject.short(note.id) for note in notes if note.branch == branch]
        if branches.is_news(f"{branch} {ids[0]}"):
            answer.messages.append(
                f"branch {inject.for_message(branch, _LONGEST_BRANCH)} is merged or gone, "
                f"and has {counted(len(ids), 'note')} of its own "
                f"({', '.join(ids[:_MOST_NAMED])}{', …' * (len(ids) > _MOST_NAMED)}). "
                "Keep one for the project with `afterword edit ID --scope project`."
            )
            return


def count_invited(turn: Turn, answer: Answer) -> None:
    """Count a new session that is asked for notes. After ten without one, name the distiller, once."""
    is_new = turn.event.source not in ("resume", "compact") and turn.has_person and not turn.is_probe
    may_distil = turn.client.has_transcripts and "distill" not in (turn.settings.locks or {})
    if not (is_new and may_distil and turn.settings.distill == "off"):
        return
    count = _read(turn, "quiet", "sessions")
    if 0 <= count < _QUIET_SESSIONS:
        _write(turn, "quiet", sessions=count + 1)
    elif count != _TOLD and _write(turn, "quiet", sessions=_TOLD):
        answer.messages.append(
            f"no reply has ended with a note in {count} sessions. `afterword distill` can write notes from "
            "past sessions, on your own quota; it shows the cost and asks first."
        )


def count_note(turn: Turn) -> None:
    if _read(turn, "quiet", "sessions") > 0:
        _write(turn, "quiet", sessions=0)


def of_team(turn: Turn, answer: Answer) -> None:
    here, settings = turn.here, turn.settings
    for error in here.troubles.values():
        answer.trouble = error.kind
    if not turn.shows_notices:
        return
    if not settings.personal_notes:
        is_start = turn.event.name == "SessionStart" and os.path.exists(settings.folders.database)
        if is_start and has_notes(settings) and _is_news(turn, "store"):
            answer.messages.append(
                "a gateway is set, so the notes on this machine are no longer recalled. "
                "`afterword config set personalNotes true` brings them back, beside the team's."
            )
        return
    _warn_of_token(turn, answer)
    is_guessed = settings.team_projects is None and here.asks_team and (turn.recalls or turn.learns)
    if is_guessed and _is_news(turn, here.project.key):
        answer.messages.append(
            f"the project {here.project.key} counts as the team's, so completed work and “remember that…” "
            "go to its reviewers. "
            "If it is not, list the team's with `afterword config set teamProjects PATTERN`."
        )


def _warn_of_token(turn: Turn, answer: Answer) -> None:
    error = turn.here.troubles.get("team")
    if error and error.kind.startswith(_TOKEN_FAILURES):
        warnings = [f"you get only your own notes, not the team's. {error}"]
    else:
        warnings = list(filter(None, answer.warnings[:1]))
    if warnings and not turn.session.facts.warned:
        answer.messages[:0] = warnings
        turn.session.set(warned=True)


def _is_news(turn: Turn, subject: str) -> bool:
    """Give True once for each subject and gateway. A run that nobody watches does not count."""
    name = os.path.join("told", digest(turn.settings.gateway_url, subject)[:32])
    if os.path.exists(os.path.join(turn.folders.state, name)):
        return False
    if turn.has_person:
        _write(turn, name)
    return True


def _read(turn: Turn, name: str, field: str) -> int:
    return int(read_fields(os.path.join(turn.folders.state, name), {field: 0})[field])


def _write(turn: Turn, name: str, **fields: int) -> bool:
    """Give False if that fails: a notice that cannot be noted would come every time."""
    with suppress(OSError):
        write_record(os.path.join(turn.folders.state, name), fields)
        return True
    return False
