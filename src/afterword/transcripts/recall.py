"""Excerpts of past sessions for a prompt that asks about them.

This runs on every prompt, so the rules load only after a telling word, and the index only if they match.
"""

from __future__ import annotations

from afterword.base.lean import TYPE_CHECKING

if TYPE_CHECKING:
    from afterword.settings import Settings
    from afterword.workspace.project import Project

# Every form that questions.py accepts holds one of these.
_HINTS = (
    "did we|didn|have we|were we|decid|decisi|discuss|talk|agreed|settled|concluded|left off|leave off"
    "|remember|session|conversation|chat|yesterday|last |other day|while back| ago|previous|the past|earlier"
    "|this morning|nday|sday|friday|amos|imos|hemos|ayer|anoche|pasad|ltima|otro d|hace |anterior|esta ma"
    "|recuerdas|acuerdas|conversaci|el lunes|el martes|el mi|el jueves|el viernes"
)


def excerpts(
    settings: Settings, project: Project, prompt: str, session: str, *, catches_up: bool = True
) -> list[str]:
    """Find at most three redacted lines in other sessions than the hashed `session`."""
    lowered = prompt.lower()
    if not any(map(lowered.__contains__, _HINTS.split("|"))):
        return []
    from afterword.transcripts.questions import question_in

    if (question := question_in(prompt)) is None:
        return []
    from afterword.transcripts.search import answer

    return answer(settings, project, question, session, catches_up=catches_up)
