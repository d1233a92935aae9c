"""The last run and what it spent, for `doctor` and for the daily cap."""

import os
import time
from typing import NamedTuple

from afterword.base.files import read_fields, write_record
from afterword.base.folders import Folders

DAILY_TOKENS = 200_000  # in the background


class Spending(NamedTuple):
    at: int = 0
    background: bool = False
    requests: int = 0
    tokens: int = 0
    notes: int = 0
    failure: str = ""  # its kind, never its message
    day: str = ""
    day_tokens: int = 0  # spent in the background on that day


def last(folders: Folders) -> Spending:
    """With today's count, whichever day the run was on."""
    found = Spending(**read_fields(_path(folders), Spending._field_defaults))
    today = time.strftime("%Y-%m-%d")
    return found if found.day == today else found._replace(day=today, day_tokens=0)


def record(folders: Folders, run: Spending, more_tokens: int) -> None:
    """`more_tokens` were spent since the run was last recorded."""
    before = last(folders)
    run = run._replace(day=before.day, day_tokens=before.day_tokens + more_tokens * run.background)
    write_record(_path(folders), run._replace(at=int(time.time()))._asdict())


def _path(folders: Folders) -> str:
    return os.path.join(folders.state, "distill.json")
