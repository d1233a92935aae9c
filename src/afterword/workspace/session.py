"""What hooks remember between runs. It is bounded, holds no text, and may be deleted, except `private/`.

Hooks run side by side. So a record is changed only as it stands under the lock, and a mark is a file.
"""

import os
import time

from afterword.base.files import (
    keep_newest,
    make_private_folder,
    read_fields,
    taking_turns,
    write_atomically,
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
    "given_at": MOST_SHOWN,
    "triggered": MOST_SHOWN,
    "echoes": 600,
    "proposed": 100,
    "given_this_turn": 100,
    "kept": 12,
    "watched": MOST_SHOWN,
}
#: A record with this time of change stands for a mark that could not be written. A full disk still takes it.
_LOST = 2**31 - 2


class Facts(NamedTuple):
    """A session's record."""

    search_id: str = ""
    shown: tuple[str, ...] = ()  # ids of the memories that the model has
    given_at: tuple[str, ...] = ()  # "ID PROMPT" for each time that it got one, or the user dictated one
    prompts: int = 0  # how many the user has sent
    prompted_at: float = 0.0  # when the last one came
    context: str = ""  # random, and new whenever the model has lost what it was given
    echoes: tuple[str, ...] = ()  # fingerprints of injected sentences, which must not be captured again
    proposed: tuple[str, ...] = ()  # fingerprints of delivered proposals
    last_turn: str = ""  # the hashed turn of the last of those
    external: bool = False  # stands in for the mark that `Session.is_external` reads, as in 0.2.0
    lost_mark: bool = False  # this turn read outside text, and its mark could not be written
    has_read_outside: bool = False  # an earlier turn did, so the text is still in the context
    is_fresh: bool = False  # its context began empty, and has only been run with a person at it
    triggered: tuple[str, ...] = ()  # ids of the notes that a tool call has called for
    related: tuple[str, ...] = ()  # ids of the notes that came near to the last prompt, best first
    given_this_turn: tuple[str, ...] = ()  # for each note that tool calls brought up, the kind of its trigger
    invited: int = 0  # 0 if the agent was not asked for notes; else 1, plus the prompts since
    last_prompt: str = ""  # "trivial", "question" or "real"; empty before the first
    loaded: str = ""  # what the client's instruction files hold, as in `ContextRequest`
    loaded_files: tuple[str, ...] = ()  # for each of them: its size, time and path
    read_in: tuple[str, ...] = ()  # `nested.folders_read`, whose files have been looked at
    loaded_at: int = -1  # the prompt at which the client loaded them; -1 until a hook has looked
    reminded: bool = False  # to write a note about an error that keeps coming
    kept: tuple[str, ...] = ()  # for the `Afterword kept` line: each note's id, with any remarks
    kept_lines: int = 0  # how many of those lines the model has had
    is_personal: bool = False  # the last real prompt asked to be kept from the team
    warned: bool = False  # about the token
    place: str = ""  # in the history of changes, as the gateway gave it
    watched: tuple[str, ...] = ()  # for each note that the model has: its id, a space, and its version
    tokens: int = 0  # of all that hooks have given the model


#: Gives the new values of some fields.
Change = Callable[[Facts], dict[str, Any]]


class SessionMode(NamedTuple):
    """A mode that one session has for itself."""

    mode: str = ""
    client: str = ""
    project: str = ""  # hashed
    by_variable: bool = False  # it ran with AFTERWORD_MODE; otherwise a prompt set it


class TurnMark:
    """An empty file that holds until the prompt after a finished turn, so an interrupt does not end it."""

    def __init__(self, path: str) -> None:
        self._open, self._ended = path, f"{path}.ended"

    @property
    def is_open(self) -> bool:
        """Whether it is set, and its turn has not finished."""
        return _may_exist(self._open)

    @property
    def is_set(self) -> bool:
        """Whether it holds. Another Stop hook can make a finished turn go on."""
        return self.is_open or _may_exist(self._ended)

    def set(self) -> None:
        make_private_folder(os.path.dirname(self._open))
        with open(os.open(self._open, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            os.fsync(file.fileno())

    def end(self) -> None:
        with suppress(OSError):
            os.replace(self._open, self._ended)

    def clear_if_ended(self) -> None:
        with suppress(OSError):
            os.unlink(self._ended)


class Session:
    """One session, or one subagent's part of it. A hook reads `facts`, and says what to add to them."""

    def __init__(self, folders: Folders, id: str, *, is_stored: bool = True) -> None:
        self.id = id
        self._folders, self._is_stored = folders, is_stored
        self._path = os.path.join(folders.state, "sessions", id)
        #: The turn has read outside text; the user has asked that nothing of the turn be kept.
        self.outside = TurnMark(os.path.join(folders.state, "external", id))
        self.withheld = TurnMark(os.path.join(folders.state, "private", f"{id}.turn"))
        self._facts: Facts | None = None
        self._unsaved: list[Change] = []
        self._is_gathering = False

    @property
    def facts(self) -> Facts:
        """The record as this hook first read it, with its own changes. It is never written back."""
        if self._facts is None:
            self._facts = self._read()
        return self._facts

    def reload(self) -> None:
        """Take in what other hooks have added meanwhile."""
        self._facts = None

    def gather(self) -> None:
        """Write no further change until `save`, since each write costs. A hook that times out loses them."""
        self._is_gathering = True

    def add(self, **lists: Iterable[str]) -> None:
        """Add to these lists whatever they lack, as in `add(shown=ids)`."""
        new = {name: tuple(items) for name, items in lists.items()}
        if "shown" in new:
            new["given_at"] = self.dated(new["shown"])
        self._change(
            lambda facts: {name: tuple(dict.fromkeys(getattr(facts, name) + new[name])) for name in new}
        )

    def dated(self, ids: Iterable[str]) -> tuple[str, ...]:
        """Make the entries of `given_at` for notes that the model has as of this prompt."""
        return tuple(f"{id} {self.facts.prompts}" for id in ids)

    def given_at(self, id: str) -> int | None:
        """Find the prompt at which the model last got this note; None if it does not have it."""
        times = [int(one.partition(" ")[2]) for one in self.facts.given_at if one.startswith(f"{id} ")]
        return max(times, default=0 if id in self.facts.shown else None)

    def set(self, **values: object) -> None:
        """Give these fields new values, which must not be made from their old ones."""
        self._change(lambda _: values)

    def count_prompt(self) -> None:
        """Count a prompt since the agent was asked for notes."""
        self._change(lambda facts: {"invited": facts.invited + 1})

    def count_tokens(self, given: str) -> None:
        """Count what a hook has put before the model, as `render.tokens` would."""
        self._change(lambda facts: {"tokens": facts.tokens + len(given.encode("utf-8", "ignore")) // 4 + 1})

    def count_triggered(self, ids: Sequence[str], kinds: Sequence[str]) -> None:
        """Count the notes that a tool call called for, and the kind of trigger of each that was given."""
        self._change(
            lambda facts: {
                "triggered": (*facts.triggered, *ids),
                "given_this_turn": (*facts.given_this_turn, *kinds),
            }
        )

    @property
    def versions(self) -> dict[str, str]:
        """The version that the model has of each note, by id."""
        return _versions(self.facts)

    def watch(self, versions: dict[str, str]) -> None:
        """Record which version of these notes the model has, so that it hears when they change."""
        known = {id: version for id, version in versions.items() if version.isalnum()}
        self._change(lambda facts: {"watched": tuple(map(" ".join, (_versions(facts) | known).items()))})

    def note_kept(self, id: str, remarks: Sequence[str] = ()) -> None:
        """Queue a note for the `Afterword kept` line. A remark is a fixed phrase: it quotes nothing."""
        item = f"[{id}]" if id else "one not kept"
        item += f" ({'; '.join(remarks)})" if remarks else ""
        self._change(lambda facts: {"kept": (*facts.kept, item)})

    def take_kept(self) -> tuple[str, ...]:
        """Empty that queue, and give what it held if any of it was kept."""
        if kept := self.facts.kept:
            self._change(lambda facts: {"kept": facts.kept[len(kept) :], "kept_lines": facts.kept_lines + 1})
        return kept if any(item.startswith("[") for item in kept) else ()

    def start_turn(self, prompt: str) -> None:
        """End what held for the last turn only, if it finished. `prompt` is the new `last_prompt`."""
        if self.is_external:
            self.set(has_read_outside=True)
        if self._is_stored and self.facts.has_read_outside and self._read().has_read_outside:
            self.outside.clear_if_ended()
        ended = {"external": False, "given_this_turn": (), "last_prompt": prompt, "prompted_at": time.time()}
        self._change(lambda facts: ended | {"prompts": facts.prompts + 1})

    def end_turn(self) -> None:
        """Let the next prompt end the turn's marks."""
        if not self._is_stored:
            return
        if self.has_lost_mark:
            with suppress(OSError):
                self.outside.set()
                os.utime(self._path)
                self.set(lost_mark=False)
        self.outside.end()
        self.withheld.end()

    @property
    def is_external(self) -> bool:
        """Whether this turn has read outside text, or goes on from an unfinished one that has."""
        return self.outside.is_set or self.facts.external or self.has_lost_mark

    @property
    def has_lost_mark(self) -> bool:
        return self.facts.lost_mark or self._is_stamped()

    def mark_external(self) -> None:
        """Mark the turn as one that has read outside text."""
        if not self._is_stored:
            return
        try:
            self.outside.set()
        except OSError:
            with suppress(OSError):
                os.utime(self._path, (_LOST, _LOST))
            self.set(lost_mark=True)
        with suppress(OSError):
            keep_newest(os.path.join(self._folders.state, "external"), SESSIONS_KEPT)

    def _is_stamped(self) -> bool:
        with suppress(OSError):
            return os.path.getmtime(self._path) == _LOST
        return False

    def _read(self) -> Facts:
        return Facts(**read_fields(self._path, Facts._field_defaults))

    def _change(self, change: Change) -> None:
        """Apply a change to this hook's view, and through `save` to the record."""
        before = self.facts
        self._facts = before._replace(**change(before))
        if self._facts != before and self._is_stored:
            self._unsaved.append(change)
        if not self._is_gathering:
            self.save()

    def save(self) -> None:
        """Apply this hook's changes again, to the record as it stands under the lock."""
        changes, self._unsaved = self._unsaved, []
        if not changes:
            return
        with suppress(OSError), taking_turns(lock_folder(self._folders)):
            is_new, stored = not os.path.exists(self._path), self._read()
            for change in changes:
                stored = stored._replace(**change(stored))
            record = stored._replace(lost_mark=stored.lost_mark or self._is_stamped())._asdict()
            write_record(self._path, record | {name: record[name][-most:] for name, most in _LONGEST.items()})
            if is_new:
                keep_newest(os.path.dirname(self._path), SESSIONS_KEPT)


def _versions(facts: Facts) -> dict[str, str]:
    return {id: version for id, _, version in (item.partition(" ") for item in facts.watched)}


def session_mode(folders: Folders, session: str) -> SessionMode:
    """Read the mode that this session has for itself, if any. One that cannot be read is `off`."""
    if not _may_exist(_mode_file(folders, session)):
        return SessionMode()
    found = SessionMode(**read_fields(_mode_file(folders, session), SessionMode._field_defaults))
    return found if found.mode in MODES else SessionMode("off")


def modes_in(folders: Folders, client: str, project: str, seconds: float) -> dict[str, SessionMode]:
    """Find, by session, the modes other than `on` that were in use here within so many seconds."""
    found = {}
    with suppress(OSError):
        for entry in os.scandir(os.path.join(folders.state, "private")):
            id, _, kind = entry.name.partition(".")
            if kind == "mode" and time.time() - entry.stat().st_mtime < seconds:
                found[id] = session_mode(folders, id)
    here = ((client, hashed_project(project)), ("", ""))  # up to 0.2.0, a mode named neither
    return {id: one for id, one in found.items() if one.mode != "on" and (one.client, one.project) in here}


def subagent_id(session_id: str, agent_id: str) -> str:
    """Name the record that a subagent has apart from its session's."""
    return digest(session_id, agent_id)[:32]


def can_mark(folders: Folders) -> bool:
    """Whether a request for privacy could have been written down. If not, any session may have made one."""
    folder = os.path.join(folders.state, "private")
    while not os.path.lexists(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return os.path.isdir(folder) and os.access(folder, os.W_OK | os.X_OK)


def can_mark_outside(folders: Folders, *, for_mcp: bool = False) -> bool:
    """Try what marks outside text: an empty file, or a record for the MCP server.

    If that fails, any turn may have lost its mark.
    """
    path = os.path.join(folders.state, "running" if for_mcp else "external", f"{os.getpid()}.trial")
    try:
        write_atomically(path, b"{}" * for_mcp, durable=False)
        os.unlink(path)
    except OSError:
        return False
    return True


def set_session_mode(folders: Folders, session: str, mode: SessionMode) -> None:
    record = mode._replace(project=hashed_project(mode.project))._asdict()
    write_record(_mode_file(folders, session), record, durable=True)
    note_mode(folders, session, mode.mode)


def renew_session_mode(folders: Folders, session: str) -> None:
    """Date the session's mode, if it has one, to now: `modes_in` goes by when one was last in use."""
    with suppress(OSError):
        os.utime(_mode_file(folders, session))


def note_mode(folders: Folders, session: str, mode: str) -> None:
    """Mark, for good, a session that must not be learnt from, so that its transcript is left alone too."""
    if not learns(mode) and not was_private(folders, session):
        write_record(os.path.join(folders.state, "private", session), {}, durable=True)


def was_private(folders: Folders, session: str) -> bool:
    return _may_exist(os.path.join(folders.state, "private", session))


def lock_folder(folders: Folders) -> str:
    """Name the folder that is locked while a record is read, changed and written, and for no longer."""
    return os.path.join(folders.state, "sessions")


def _may_exist(path: str) -> bool:
    """True unless the system says that it does not."""
    try:
        os.lstat(path)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return True


def hashed_project(project: str) -> str:
    return project and digest("project", project)[:16]


def _mode_file(folders: Folders, session: str) -> str:
    return os.path.join(folders.state, "private", f"{session}.mode")
