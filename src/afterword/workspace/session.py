"""What hooks remember between runs. It is bounded, holds no text, and may be deleted, except `private/`."""

import contextlib
import os
import time

from afterword import __version__
from afterword.base.files import keep_newest, make_private_folder, read_fields, read_record, write_record
from afterword.base.folders import Folders
from afterword.base.lean import Any, NamedTuple, digest
from afterword.settings import MODES, learns

SESSIONS_KEPT = 200
MOST_SHOWN = 500
_MOST_ECHOES = 600
_MOST_FINGERPRINTS = 100
_MOST_ERRORS = 500
_MOST_SESSIONS_OF_ERROR = 10
_OUTCOME_SECONDS = 60  # a further success within this time is not worth a write
_MOST_DROPPED = 100_000
_LONGEST_TURN = 3_600


class Session(NamedTuple):
    search_id: str = ""
    shown: tuple[str, ...] = ()  # ids of the memories that the model has
    echoes: tuple[str, ...] = ()  # fingerprints of injected sentences, which must not be captured again
    proposed: tuple[str, ...] = ()  # fingerprints of delivered proposals
    last_turn: str = ""  # the hashed turn of the last of those
    external: bool = False  # this turn used a web or MCP tool
    triggered: tuple[str, ...] = ()  # ids of the notes that a tool call has called for
    related: tuple[str, ...] = ()  # ids of the notes that came near to the last prompt, best first
    given_this_turn: tuple[str, ...] = ()  # for each note that tool calls brought up, the kind of its trigger
    invited: int = 0  # 0 if the agent was not asked for notes; else 1, plus the prompts since
    last_prompt: str = ""  # "trivial" or "real"; empty before the first
    has_native: bool = False  # the client loads its own memory
    reminded: bool = False  # to write a note about an error that keeps coming


class Outcome(NamedTuple):
    """How one hook last fared."""

    succeeded_at: int = 0
    failed_at: int = 0
    failure: str = ""  # its kind, never its message
    version: str = ""


def load_session(folders: Folders, session: str) -> Session:
    return Session(**read_fields(os.path.join(folders.state, "sessions", session), Session._field_defaults))


def save_session(folders: Folders, session: str, state: Session) -> None:
    folder = os.path.join(folders.state, "sessions")
    path = os.path.join(folder, session)
    is_new = not os.path.exists(path)
    bounded = state._replace(
        shown=state.shown[-MOST_SHOWN:],
        triggered=state.triggered[-MOST_SHOWN:],
        echoes=state.echoes[-_MOST_ECHOES:],
        proposed=state.proposed[-_MOST_FINGERPRINTS:],
    )
    with contextlib.suppress(OSError):
        write_record(path, bounded._asdict())
        if is_new:
            keep_newest(folder, SESSIONS_KEPT)


def session_mode(folders: Folders, session: str) -> str:
    """The mode that the user set for this session by a prompt, if any. One that cannot be read is `off`."""
    if not _may_exist(_mode_file(folders, session)):
        return ""
    mode = read_record(_mode_file(folders, session)).get("mode")
    return mode if mode in MODES else "off"


def can_mark(folders: Folders) -> bool:
    """Whether a request for privacy could have been written down. If not, any session may have made one."""
    folder = os.path.join(folders.state, "private")
    while not os.path.lexists(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return os.path.isdir(folder) and os.access(folder, os.W_OK | os.X_OK)


def withhold_turn(folders: Folders, session: str, *, withheld: bool) -> None:
    """Mark the turn that is starting as one from which nothing may be kept, or end the last one's mark."""
    if withheld:
        write_record(_turn_file(folders, session), {}, durable=True)
    else:
        with contextlib.suppress(OSError):
            os.unlink(_turn_file(folders, session))


def is_turn_withheld(folders: Folders, session: str) -> bool:
    return _may_exist(_turn_file(folders, session))


def set_session_mode(folders: Folders, session: str, mode: str) -> None:
    write_record(_mode_file(folders, session), {"mode": mode}, durable=True)
    note_mode(folders, session, mode)


def note_mode(folders: Folders, session: str, mode: str) -> None:
    """Mark, for good, a session that must not be learnt from, so that its transcript is left alone too."""
    if not learns(mode) and not was_private(folders, session):
        write_record(os.path.join(folders.state, "private", session), {}, durable=True)


def was_private(folders: Folders, session: str) -> bool:
    return _may_exist(os.path.join(folders.state, "private", session))


def note_turn_start(folders: Folders, project: str, session: str, mode: str) -> None:
    """Tell the MCP server, which cannot see who calls it, the modes of the sessions at work in a project.

    A mark outlasts its turn, for tasks in the background, until another session has a prompt.
    """
    folder = _running_folder(folders, project)
    with contextlib.suppress(OSError):
        for name, mark in _running(folder).items():
            if name == session or not mark.get("in_turn"):
                os.unlink(os.path.join(folder, name))
    if mode not in ("", "on"):
        with contextlib.suppress(OSError):
            write_record(os.path.join(folder, session), {"mode": mode, "in_turn": True, "at": time.time()})


def note_external(folders: Folders, project: str, session: str) -> None:
    """Tell the MCP server that a turn in progress has used a web or MCP tool."""
    path = os.path.join(_running_folder(folders, project), session)
    with contextlib.suppress(OSError):
        write_record(path, read_record(path) | {"external": True, "in_turn": True, "at": time.time()})


def is_external_turn(folders: Folders, project: str) -> bool:
    return any(
        mark.get("external") and mark.get("in_turn")
        for mark in _running(_running_folder(folders, project)).values()
    )


def note_turn_end(folders: Folders, project: str, session: str) -> None:
    path = os.path.join(_running_folder(folders, project), session)
    if mark := read_record(path):
        with contextlib.suppress(OSError):
            write_record(path, mark | {"in_turn": False})


def restricted_sessions(folders: Folders, project: str) -> set[str]:
    """The modes, other than `on`, that sessions at work in this project have for themselves alone."""
    return {
        str(mark["mode"]) for mark in _running(_running_folder(folders, project)).values() if "mode" in mark
    }


def outcomes(folders: Folders) -> dict[tuple[str, str], Outcome]:
    """By harness and event."""
    folder = os.path.join(folders.state, "hooks")
    found = {}
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        harness, _, event = name.partition("-")
        if event.isalpha():
            found[harness, event] = _outcome(os.path.join(folder, name))
    return found


def record_outcome(folders: Folders, harness: str, event: str, failure: str = "") -> None:
    path, now = os.path.join(folders.state, "hooks", f"{harness}-{event}"), int(time.time())
    last = _outcome(path)
    if not failure and last.failed_at < last.succeeded_at and 0 <= now - last.succeeded_at < _OUTCOME_SECONDS:
        return
    new = last._replace(failed_at=now, failure=failure) if failure else last._replace(succeeded_at=now)
    with contextlib.suppress(OSError):
        write_record(path, new._replace(version=__version__)._asdict())


def dropped(folders: Folders) -> int:
    """How many automatic proposals could not be delivered."""
    try:
        return os.path.getsize(os.path.join(folders.state, "dropped"))
    except OSError:
        return 0


def count_dropped(folders: Folders) -> None:
    """One appended byte for each, so that hooks that run together need no lock."""
    with contextlib.suppress(OSError):
        make_private_folder(folders.state)
        if dropped(folders) < _MOST_DROPPED:
            flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
            with open(os.open(os.path.join(folders.state, "dropped"), flags, 0o600), "wb") as file:
                file.write(b".")


def note_error(folders: Folders, project: str, session: str, fingerprint: str) -> int:
    """Record that a command failed in this way. Returns in how many other sessions it has."""
    path = os.path.join(folders.state, "errors", digest("project", project)[:16])
    record = read_record(path)
    sessions = str(record.pop(fingerprint, "")).split()
    if session[:8] not in sessions:
        record[fingerprint] = " ".join([*sessions[-_MOST_SESSIONS_OF_ERROR:], session[:8]])
        with contextlib.suppress(OSError):
            write_record(path, dict(list(record.items())[-_MOST_ERRORS:]))
            keep_newest(os.path.dirname(path), SESSIONS_KEPT)
    return len(set(sessions) - {session[:8]})


def claim_daily_notice(folders: Folders) -> bool:
    """True at most once a day."""
    path = os.path.join(folders.state, "notice")
    last = read_record(path).get("at")
    if isinstance(last, int) and 0 <= time.time() - last < 86_400:
        return False
    with contextlib.suppress(OSError):
        write_record(path, {"at": int(time.time())})
        return True
    return False


def _running_folder(folders: Folders, project: str) -> str:
    return os.path.join(folders.state, "running", digest("project", project)[:16])


def _running(folder: str) -> dict[str, dict[str, Any]]:
    """By session. No Stop follows an interrupted turn, so in time a turn counts as over."""
    names = os.listdir(folder) if os.path.isdir(folder) else []
    marks = {name: read_record(os.path.join(folder, name)) for name in names if name.isalnum()}
    for mark in marks.values():
        if not isinstance(mark.get("at"), float) or time.time() - mark["at"] > _LONGEST_TURN:
            mark["in_turn"] = False
    return marks


def _may_exist(path: str) -> bool:
    """True unless the system says that it does not."""
    try:
        os.lstat(path)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return True


def _turn_file(folders: Folders, session: str) -> str:
    return os.path.join(folders.state, "private", f"{session}.turn")


def _mode_file(folders: Folders, session: str) -> str:
    return os.path.join(folders.state, "private", f"{session}.mode")


def _outcome(path: str) -> Outcome:
    return Outcome(**read_fields(path, Outcome._field_defaults))
