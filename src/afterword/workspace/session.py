"""What hooks remember between runs. It is bounded, holds no text, and may be deleted, except `private/`.

Hooks run side by side. So a record is changed only as it stands under the lock, and a mark is a file.
"""

import os
import time

from afterword import __version__
from afterword.base.files import (
    keep_newest,
    make_private_folder,
    read_fields,
    read_record,
    taking_turns,
    write_record,
)
from afterword.base.folders import Folders
from afterword.base.lean import Any, Callable, Iterable, NamedTuple, Sequence, digest, suppress
from afterword.settings import MODES, learns

SESSIONS_KEPT = 200
MOST_SHOWN = 500
#: How many items each list that grows may hold. The oldest go first.
_LONGEST = {
    "shown": MOST_SHOWN,
    "triggered": MOST_SHOWN,
    "echoes": 600,
    "proposed": 100,
    "given_this_turn": 100,
}
_MOST_ERRORS = 500
_MOST_SESSIONS_OF_ERROR = 10
_OUTCOME_SECONDS = 60  # a further success within this time is not worth a write
_MOST_DROPPED = 100_000
_LONGEST_TURN = 3_600


class Facts(NamedTuple):
    """A session's record."""

    search_id: str = ""
    shown: tuple[str, ...] = ()  # ids of the memories that the model has
    echoes: tuple[str, ...] = ()  # fingerprints of injected sentences, which must not be captured again
    proposed: tuple[str, ...] = ()  # fingerprints of delivered proposals
    last_turn: str = ""  # the hashed turn of the last of those
    external: bool = False  # stands in for the mark that `Session.is_external` reads, as in 0.2.0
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


class Session:
    """One session, or one subagent's part of it. A hook reads `facts`, and says what to add to them."""

    def __init__(self, folders: Folders, id: str, *, is_stored: bool = True) -> None:
        self.id = id
        self._folders, self._is_stored = folders, is_stored
        self._path = os.path.join(folders.state, "sessions", id)
        self._external_mark = os.path.join(folders.state, "external", id)
        self._facts: Facts | None = None

    @property
    def facts(self) -> Facts:
        """The record as this hook first read it, with its own changes. It is never written back."""
        if self._facts is None:
            self._facts = self._read()
        return self._facts

    def reload(self) -> None:
        """Take in what other hooks have added meanwhile."""
        self._facts = None

    def add(self, **lists: Iterable[str]) -> None:
        """Add to these lists whatever they lack, as in `add(shown=ids)`."""
        new = {name: tuple(items) for name, items in lists.items()}
        self._change(
            lambda facts: {name: tuple(dict.fromkeys(getattr(facts, name) + new[name])) for name in new}
        )

    def set(self, **values: object) -> None:
        """Give these fields new values, which must not be made from their old ones."""
        self._change(lambda _: values)

    def count_prompt(self) -> None:
        """Count a prompt since the agent was asked for notes."""
        self._change(lambda facts: {"invited": facts.invited + 1})

    def count_triggered(self, ids: Sequence[str], kinds: Sequence[str]) -> None:
        """Count the notes that a tool call called for, and the kind of trigger of each that was given."""
        self._change(
            lambda facts: {
                "triggered": (*facts.triggered, *ids),
                "given_this_turn": (*facts.given_this_turn, *kinds),
            }
        )

    def start_turn(self, prompt: str) -> None:
        """End what held for the last turn only. `prompt` is "trivial" or "real"."""
        if self._is_stored:
            with suppress(OSError):
                os.unlink(self._external_mark)
        self.set(external=False, given_this_turn=(), last_prompt=prompt)

    @property
    def is_external(self) -> bool:
        """Whether this turn has used a web or MCP tool."""
        return os.path.exists(self._external_mark) or self.facts.external

    def mark_external(self) -> bool:
        """Mark the turn as one that used a web or MCP tool. Give False if another hook has done so."""
        if not self._is_stored:
            return False
        folder = os.path.dirname(self._external_mark)
        try:
            make_private_folder(folder)
            os.close(os.open(self._external_mark, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        except FileExistsError:
            return False
        except OSError:
            self.set(external=True)
        with suppress(OSError):
            keep_newest(folder, SESSIONS_KEPT)
        return True

    def _read(self) -> Facts:
        return Facts(**read_fields(self._path, Facts._field_defaults))

    def _change(self, new_fields: Callable[[Facts], dict[str, Any]]) -> None:
        """Apply a change to this hook's view, and again to the record as it stands under the lock."""
        before = self.facts
        self._facts = before._replace(**new_fields(before))
        if self._facts == before or not self._is_stored:
            return
        with suppress(OSError), taking_turns(_lock(self._folders)):
            is_new, stored = not os.path.exists(self._path), self._read()
            record = stored._asdict() | new_fields(stored)
            write_record(self._path, record | {name: record[name][-most:] for name, most in _LONGEST.items()})
            if is_new:
                keep_newest(os.path.dirname(self._path), SESSIONS_KEPT)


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
        with suppress(OSError):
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
    with suppress(OSError), taking_turns(_lock(folders)):
        for name, mark in _running(folder).items():
            if name == session or not mark.get("in_turn"):
                os.unlink(os.path.join(folder, name))
    if mode not in ("", "on"):
        with suppress(OSError):
            write_record(os.path.join(folder, session), {"mode": mode, "in_turn": True, "at": time.time()})


def note_external(folders: Folders, project: str, session: str) -> None:
    """Tell the MCP server that a turn in progress has used a web or MCP tool."""
    path = os.path.join(_running_folder(folders, project), session)
    with suppress(OSError), taking_turns(_lock(folders)):
        write_record(path, read_record(path) | {"external": True, "in_turn": True, "at": time.time()})


def is_external_turn(folders: Folders, project: str) -> bool:
    return any(
        mark.get("external") and mark.get("in_turn")
        for mark in _running(_running_folder(folders, project)).values()
    )


def note_turn_end(folders: Folders, project: str, session: str) -> None:
    path = os.path.join(_running_folder(folders, project), session)
    with suppress(OSError), taking_turns(_lock(folders)):
        if mark := read_record(path):
            write_record(path, mark | {"in_turn": False})


def restricted_sessions(folders: Folders, project: str) -> set[str]:
    """The modes, other than `on`, that sessions at work in this project have for themselves alone."""
    return {
        str(mark["mode"]) for mark in _running(_running_folder(folders, project)).values() if "mode" in mark
    }


def outcomes(folders: Folders) -> dict[tuple[str, str], Outcome]:
    """Read how each hook last fared, by client and event."""
    folder = os.path.join(folders.state, "hooks")
    found = {}
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        client, _, event = name.partition("-")
        if event.isalpha():
            found[client, event] = _outcome(os.path.join(folder, name))
    return found


def record_outcome(folders: Folders, client: str, event: str, failure: str = "") -> None:
    path, now = os.path.join(folders.state, "hooks", f"{client}-{event}"), int(time.time())
    last = _outcome(path)
    if not failure and last.failed_at < last.succeeded_at and 0 <= now - last.succeeded_at < _OUTCOME_SECONDS:
        return
    new = last._replace(failed_at=now, failure=failure) if failure else last._replace(succeeded_at=now)
    with suppress(OSError):
        write_record(path, new._replace(version=__version__)._asdict())


def dropped(folders: Folders) -> int:
    """How many automatic proposals could not be delivered."""
    try:
        return os.path.getsize(os.path.join(folders.state, "dropped"))
    except OSError:
        return 0


def count_dropped(folders: Folders) -> None:
    """Append one byte for each, so that hooks that run together need no lock."""
    with suppress(OSError):
        make_private_folder(folders.state)
        if dropped(folders) < _MOST_DROPPED:
            flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
            with open(os.open(os.path.join(folders.state, "dropped"), flags, 0o600), "wb") as file:
                file.write(b".")


def note_error(folders: Folders, project: str, session: str, fingerprint: str) -> int:
    """Record a command's failure, under the tool hooks' lock, and count the other sessions that had it."""
    path = os.path.join(folders.state, "errors", digest("project", project)[:16])
    record = read_record(path)
    sessions = str(record.pop(fingerprint, "")).split()
    if session[:8] not in sessions:
        record[fingerprint] = " ".join([*sessions[-_MOST_SESSIONS_OF_ERROR:], session[:8]])
        with suppress(OSError):
            write_record(path, dict(list(record.items())[-_MOST_ERRORS:]))
            keep_newest(os.path.dirname(path), SESSIONS_KEPT)
    return len(set(sessions) - {session[:8]})


def claim_daily_notice(folders: Folders) -> bool:
    """Give True at most once a day."""
    path = os.path.join(folders.state, "notice")
    last = read_record(path).get("at")
    if isinstance(last, int) and 0 <= time.time() - last < 86_400:
        return False
    with suppress(OSError):
        write_record(path, {"at": int(time.time())})
        return True
    return False


def _lock(folders: Folders) -> str:
    """Name the folder that is locked while a record is read, changed and written, and for no longer."""
    return os.path.join(folders.state, "sessions")


def _running_folder(folders: Folders, project: str) -> str:
    return os.path.join(folders.state, "running", digest("project", project)[:16])


def _running(folder: str) -> dict[str, dict[str, Any]]:
    """Read the marks, by session. No Stop follows an interrupted turn, so in time a turn counts as over."""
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
