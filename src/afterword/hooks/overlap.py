"""Where a client runs the first prompt's hook beside the start's, the prompt lets the start go first.

Otherwise both would give the same note, and each would overwrite what the other had noted of the session.
"""

import contextlib
import os
import time
from collections.abc import Iterator

from afterword.base.files import keep_newest, write_record
from afterword.hooks.run import Run
from afterword.workspace.session import SESSIONS_KEPT

_PAUSE = 0.01


@contextlib.contextmanager
def in_order(run: Run) -> Iterator[None]:
    mark = os.path.join(run.folders.state, "started", run.session_id)
    if run.event.name == "SessionStart":
        with contextlib.suppress(OSError):
            os.unlink(mark)  # of a session that is resumed
    elif run.event.name == "UserPromptSubmit":
        # Not a lock: a start that hangs must leave the prompt time to note a request for privacy.
        until = time.monotonic() + (run.deadline - time.monotonic()) / 3
        while not os.path.exists(mark) and time.monotonic() < until:
            time.sleep(_PAUSE)
    try:
        yield
    finally:
        if not os.path.exists(mark):
            with contextlib.suppress(OSError):
                write_record(mark, {})
                keep_newest(os.path.dirname(mark), SESSIONS_KEPT)
