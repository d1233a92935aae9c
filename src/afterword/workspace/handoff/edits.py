"""The files that a turn in progress has changed, gathered until it ends. Tool hooks import only this."""

import contextlib
import os

from afterword.base.folders import Folders

_MOST_BYTES = 64_000


def add(folders: Folders, session: str, paths: list[str], *, may_start: bool = False) -> bool:
    """False if the turn has no list yet. Only a caller that knows that the turn may be kept starts one."""
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT * may_start
    try:
        with open(os.open(path_of(folders, session), flags, 0o600), "ab") as file:
            if file.tell() < _MOST_BYTES:
                file.write(b"".join(path.encode("utf-8", "replace") + b"\0" for path in paths))
    except OSError:
        return False
    return True


def take(folders: Folders, session: str) -> list[str]:
    """The absolute paths, latest first. The list ends with this."""
    listed = ""
    with contextlib.suppress(OSError):
        with open(path_of(folders, session), "rb") as file:
            listed = file.read().decode("utf-8", "replace")
        os.unlink(path_of(folders, session))
    return list(filter(None, reversed(listed.split("\0"))))


def path_of(folders: Folders, session: str) -> str:
    return os.path.join(folders.handoffs, "edits", session)
