"""What a hook tells the user about a team's gateway, each thing once."""

import os

from afterword.base.files import write_record
from afterword.base.lean import digest, suppress
from afterword.hooks.turn import Answer, Turn
from afterword.workspace.project import has_notes

_TOKEN_FAILURES = ("unauthorised", "credentials", "authCommand")


def tell(turn: Turn, answer: Answer) -> None:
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
    path = os.path.join(turn.folders.state, "told", digest(turn.settings.gateway_url, subject)[:32])
    if os.path.exists(path):
        return False
    if turn.has_person:
        with suppress(OSError):
            write_record(path, {})
    return True
