"""The pause in recall from a team's gateway that has timed out, so that not every prompt waits for it."""

import os
import time

from afterword.base.files import read_record, write_record
from afterword.base.folders import Folders
from afterword.base.lean import digest, suppress

_FIRST, _LONGEST = 60, 600  # seconds; each further timeout doubles the pause


class Rest:
    def __init__(self, folders: Folders, url: str) -> None:
        self._path = os.path.join(folders.state, f"rest-{digest(url)[:12]}")

    @property
    def is_on(self) -> bool:
        try:
            return 0 <= time.time() - os.path.getmtime(self._path) < self._seconds()
        except OSError:
            return False

    def begin(self) -> None:
        if not self.is_on:  # hooks that time out side by side count once
            with suppress(OSError):
                write_record(self._path, {"seconds": min(max(2 * self._seconds(), _FIRST), _LONGEST)})

    def end(self) -> None:
        with suppress(OSError):
            os.unlink(self._path)

    def _seconds(self) -> int:
        seconds = read_record(self._path).get("seconds")
        return seconds if isinstance(seconds, int) else 0
