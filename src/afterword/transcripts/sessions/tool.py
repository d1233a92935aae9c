"""Session search for agents."""

import time
from itertools import islice

from afterword.errors import NotFoundError
from afterword.memory.render import frame
from afterword.settings import Settings
from afterword.transcripts.sessions import database, search
from afterword.transcripts.sessions.indexer import catch_up
from afterword.transcripts.sessions.snippets import excerpt
from afterword.workspace.project import identify

_MOST_RESULTS = 20
_CATCH_UP_SECONDS = 3


def search_sessions(settings: Settings, cwd: str, query: str, limit: int) -> str:
    project, wanted = identify(cwd, settings), search.query_terms(query)
    try:
        with database.opened(settings.folders, project.key, wait=1) as index:
            catch_up(index, settings, project, time.monotonic() + _CATCH_UP_SECONDS)
            hits = list(islice(search.hits(index, wanted), max(1, min(limit, _MOST_RESULTS))))
    except NotFoundError:
        return (
            "Past sessions are not indexed. Only the user may opt in, by running `afterword sessions index`."
        )
    if not hits:
        return "Nothing in past sessions matches."
    return frame(f"- [{hit.passage.place}] {excerpt(hit.passage, wanted)}" for hit in hits)
