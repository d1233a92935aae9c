"""One pass of `distill: background`, in upkeep's detached child."""

import time
from itertools import islice

from afterword.clients.child import TIMEOUT
from afterword.settings import Settings
from afterword.transcripts.distill import progress, spending
from afterword.transcripts.distill.backlog import Backlog
from afterword.transcripts.distill.request import Batch
from afterword.transcripts.distill.run import Run, estimate
from afterword.workspace.project import identify

_IDLE_SECONDS = 30 * 60
_SESSIONS_A_PASS = 5


def distil_idle(settings: Settings, folder: str, deadline: float) -> None:
    """The newest idle sessions of the folder's project. `deadline` is a `time.monotonic()`."""

    def may_send(batch: Batch) -> bool:
        is_affordable = spending.last(settings.folders).day_tokens + estimate(batch) <= spending.DAILY_TOKENS
        return is_affordable and time.monotonic() + 2 * TIMEOUT < deadline

    backlog = Backlog(settings, identify(folder, settings))
    with progress.opened(settings.folders) as done:
        due = (
            session
            for session in reversed(backlog.sessions)
            if session.last_at < time.time() - _IDLE_SECONDS and any(backlog.turns(session, done))
        )
        sessions = list(islice(due, _SESSIONS_A_PASS))
    Run(backlog, background=True).distil(reversed(sessions), may_send=may_send)
