"""The sessions at work in a project, for the MCP server: it cannot see which of them calls it."""

import os
import time

from afterword.base.files import read_record, taking_turns, write_record
from afterword.base.folders import Folders
from afterword.base.lean import Any, suppress
from afterword.workspace.session import hashed_project, lock_folder

LONGEST_TURN = 3_600


def note_turn_start(folders: Folders, project: str, session: str, mode: str) -> None:
    """Note the mode, if it is not `on`, that a session has for itself in this turn.

    A mark outlasts its turn, for tasks in the background, until another session has a prompt.
    """
    folder = _folder(folders, project)
    with suppress(OSError), taking_turns(lock_folder(folders)):
        for name, mark in _marks(folders, project).items():
            if name == session or not mark.get("in_turn"):
                os.unlink(os.path.join(folder, name))
    if mode not in ("", "on"):
        with suppress(OSError):
            write_record(os.path.join(folder, session), {"mode": mode, "in_turn": True, "at": time.time()})


def note_turn(folders: Folders, project: str, session: str, **kinds: bool) -> None:
    """Note what kind of turn is in progress: see `is_any_turn`."""
    path = os.path.join(_folder(folders, project), session)
    mark = {**kinds, "in_turn": True, "at": time.time()}
    with suppress(OSError), taking_turns(lock_folder(folders)):
        write_record(path, read_record(path) | mark)


def is_any_turn(folders: Folders, project: str, kind: str) -> bool:
    """Tell whether a turn in progress in the project is "external", "scripted" or "personal"."""
    marks = _marks(folders, project).values()
    return any(mark.get(kind) and mark.get("in_turn") for mark in marks)


def at_work(folders: Folders, project: str) -> list[str]:
    """List the sessions with a mode or a mark that are in a turn here, or had the last prompt."""
    return list(_marks(folders, project))


def note_turn_end(folders: Folders, project: str, session: str) -> None:
    path = os.path.join(_folder(folders, project), session)
    with suppress(OSError), taking_turns(lock_folder(folders)):
        if mark := read_record(path):
            write_record(path, mark | {"in_turn": False})


def restricted_sessions(folders: Folders, project: str) -> set[str]:
    """The modes, other than `on`, that sessions at work in this project have for themselves alone."""
    return {str(mark["mode"]) for mark in _marks(folders, project).values() if "mode" in mark}


def _folder(folders: Folders, project: str) -> str:
    return os.path.join(folders.state, "running", hashed_project(project))


def _marks(folders: Folders, project: str) -> dict[str, dict[str, Any]]:
    """Read the marks, by session. No Stop follows an interrupted turn, so in time a turn counts as over."""
    folder = _folder(folders, project)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    marks = {name: read_record(os.path.join(folder, name)) for name in names if name.isalnum()}
    for mark in marks.values():
        if not isinstance(mark.get("at"), float) or time.time() - mark["at"] > LONGEST_TURN:
            mark["in_turn"] = False
    return marks
