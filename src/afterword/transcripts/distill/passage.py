"""Open the turn that a note was distilled from."""

import contextlib

from afterword.base.folders import Folders
from afterword.errors import UnavailableError
from afterword.memory.model import Source
from afterword.transcripts.distill import progress
from afterword.transcripts.distill.turns import asks_for_privacy, turns
from afterword.transcripts.sessions.database import Transcript
from afterword.transcripts.sessions.snippets import day
from afterword.workspace import session


def passage(folders: Folders, source: Source) -> dict[str, str]:
    """Its date and its redacted parts. Empty unless it was distilled here, and can still be read."""
    with contextlib.suppress(OSError, UnavailableError):
        with progress.opened(folders) as done:
            place = done.place_of(source)
        if place and not session.was_private(folders, source.session):
            transcript = Transcript(None, place.path, source.harness)
            for turn in () if asks_for_privacy(transcript) else turns(transcript):
                if turn.id == source.turn:
                    return {"date": day(place.at), **turn.passage()}
    return {}
