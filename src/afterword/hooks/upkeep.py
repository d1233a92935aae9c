"""Embed new memories in a detached child, so that no hook waits for the model."""

import os
import sys
import time
from contextlib import closing, suppress

from afterword.semantic.local import BROKEN, LocalMeaning
from afterword.settings.load import Settings
from afterword.store.sqlite import SqliteStore

_LOCK_WAIT = 0.2
_WORK_SECONDS = 100
_HARD_LIMIT = 120
# Made when a child starts and removed when it succeeds. So one runs at a time, and one that cannot work,
# for want of its model, is tried only now and then.
_CLAIM = "upkeep"
_CLAIM_SECONDS = _HARD_LIMIT + 10


def start_if_due(settings: Settings) -> None:
    """Start the child if some memory has changed since the vectors were made. Never raises for its sake."""
    if settings.gateway_url:
        return
    folder = settings.folders.semantic
    with (
        suppress(*BROKEN),
        closing(SqliteStore(settings.folders.database, time.monotonic() + _LOCK_WAIT)) as store,
    ):
        if LocalMeaning(store, folder, may_run_model=False).is_behind():
            from afterword.base import processes

            if processes.claim(os.path.join(folder, _CLAIM), _CLAIM_SECONDS):
                processes.start([sys.executable, "-P", "-m", __name__, settings.folders.database, folder])


def _work(database: str, folder: str) -> None:
    import threading

    limit = threading.Timer(_HARD_LIMIT, os._exit, (1,))
    limit.daemon = True
    limit.start()
    if hasattr(os, "nice"):
        os.nice(10)
    deadline = time.monotonic() + _WORK_SECONDS
    with closing(SqliteStore(database)) as store:
        meaning = LocalMeaning(store, folder, may_run_model=True)
        while meaning.is_behind() and time.monotonic() < deadline:  # another turn may end meanwhile
            meaning.catch_up(deadline - time.monotonic())
    os.unlink(os.path.join(folder, _CLAIM))


if __name__ == "__main__":
    _work(*sys.argv[1:])
