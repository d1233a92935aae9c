"""Where recent sessions left off: small files in the data folder, which are never sent to a gateway.

In each checkout a session has up to three: its last turn with edits, a later one that was cut off, and what
it has said since without editing. So neither of the last two can erase what the first left open.
"""

import os
import time
from itertools import takewhile

from afterword import clients
from afterword.base.files import read_record, taking_turns, typed_fields, write_record
from afterword.base.folders import Folders
from afterword.base.lean import Any, Callable, Iterable, Iterator, NamedTuple, digest, suppress
from afterword.clients.client import Event, end_of
from afterword.redaction.redact import MARK, safe
from afterword.text.clean import shorten
from afterword.workspace import edits
from afterword.workspace.git import branch_of, git_folder
from afterword.workspace.project import Project
from afterword.workspace.running import LONGEST_TURN
from afterword.workspace.session import Session

LIFETIME = 14 * 86_400
RUNNING = "running"
_KEPT = 30  # of one project
_MOST_FILES, _LONGEST_NAME = 12, 120
_SWEPT_AT_ONCE = 100  # projects; more are searched for old records only once a day


class Handoff(NamedTuple):
    session: str = ""  # hashed
    at: int = 0
    client: str = ""  # its title
    branch: str = ""
    ended: str = ""  # the reply, shortened
    left_open: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # that were edited, latest first
    external: bool = False  # the turn read outside text, or had no person at it
    # Up to 0.2.0, a record had only the fields above.
    moment: float = 0.0  # `at`, exactly
    turn: str = ""  # hashed, if the client has turn ids
    checkout: str = ""  # its root, hashed
    folder: str = ""  # its root, redacted
    scripted: bool = False
    lacks_transcript: bool = False  # as the tasks that a client runs for itself do
    is_aside: bool = False  # a short reply that reports no work and leaves none open
    #: RUNNING if the turn may still be, or what cut it off: limit, error, interrupt, exit, silence or stop.
    unfinished: str = ""

    def dated(self, moment: float) -> "Handoff":
        return self._replace(at=int(moment), moment=moment)

    def with_files(self, names: Iterable[str]) -> "Handoff":
        latest = list(dict.fromkeys(names))[:_MOST_FILES]
        return self._replace(files=tuple(shorten(edits.redacted(name), _LONGEST_NAME) for name in latest))

    def with_files_of(self, *records: "Handoff") -> "Handoff":
        return self.with_files(name for one in records for name in one.files)

    @property
    def when(self) -> tuple[int, float]:
        return self.at, self.moment

    @property
    def words(self) -> str:
        return "\n".join((self.ended, *self.left_open, *self.files))

    @property
    def is_work(self) -> bool:
        """Whether it edited, or else is more than a side question, a script's answer or a client's own."""
        return bool(self.files) or not (self.is_aside or self.scripted or self.lacks_transcript)


def blank(project: Project) -> Handoff:
    """Make a record that says only which checkout and branch this is."""
    return Handoff(
        checkout=digest(project.root)[:16],
        folder=edits.redacted(project.root),
        branch=_branch_in(project.root),
    )


def _branch_in(root: str) -> str:
    return shorten(safe(branch_of(root)), _LONGEST_NAME)


# Turns that have not reached their Stop


def signs_of_life(client: str, event: Event) -> dict[str, str]:
    """Note where to look for the turn's end. A transcript's name has the session's id, so it is hashed."""
    folder, name = os.path.split(event.transcript)
    # A subagent's transcript ends before the turn does, and Cursor's is in a folder named by the session.
    folder = "" if event.agent or event.session in folder else folder
    process = clients.process_of(client)
    return {"harness": client, "process": process, "transcripts": folder, "transcript": digest(name)[:16]}


def unfinished_in(folders: Folders, session: str, listed: edits.Edits) -> Iterator[tuple[str, Handoff]]:
    """Describe a list of edits: for each checkout, its project's key and the record of the turn."""
    for root, head in listed.heads:
        one = _parsed(head).with_files(listed.inside(root))
        if not one.files or one.session != session:
            continue
        state, last_seen = _state(head, listed.at)
        with suppress(OSError):  # a branch that was made during the turn holds its edits
            if os.path.getmtime(os.path.join(git_folder(root), "HEAD")) <= last_seen:
                one = one._replace(branch=_branch_in(root))
        one = one._replace(unfinished=state, external=one.external or Session(folders, session).is_external)
        yield str(head.get("project")), one.dated(max(listed.at, one.moment))


def _state(signs: dict[str, str], edited_at: float) -> tuple[str, float]:
    """Find out what has become of a turn, and when it last showed life."""
    last_seen, ending, folder = edited_at, "", str(signs.get("transcripts"))
    for name in _names(folder):
        if digest(name)[:16] == signs.get("transcript") and signs.get("harness") in clients.NAMES:
            with suppress(OSError):
                if (written := os.path.getmtime(path := os.path.join(folder, name))) >= edited_at:
                    last_seen, ending = written, clients.get(signs["harness"]).cut_off(end_of(path))
    if ending or clients.has_exited(str(signs.get("process"))):
        return ending or "exit", last_seen
    return "silence" if time.time() - last_seen > LONGEST_TURN else RUNNING, last_seen


# Reading and choosing


def _stored(folders: Folders, project: str, session: str = "") -> list[Handoff]:
    """List the project's stored records, or one session's, newest first."""
    files = _files_in(_folder(folders, project), session)
    return _newest_first(one for name, one in files.items() if name == _name(one))


def of_session(folders: Folders, project: str, like: Handoff) -> list[Handoff]:
    """List a session's records in one checkout, newest first. A script's are apart from a person's."""
    found = _stored(folders, project, like.session)
    return [one for one in found if one.checkout in ("", like.checkout) and one.scripted == like.scripted]


def ranked(folders: Folders, project: Project) -> list[Handoff]:
    """List the project's records and unfinished turns, those that matter most in this checkout first."""
    found, here = _stored(folders, project.key), blank(project)
    for session in _names(edits.folder(folders)):
        listed = edits.read(folders, session)
        heads = tuple(pair for pair in listed.heads if pair[1].get("project") == project.key)
        found += (one for _, one in unfinished_in(folders, session, listed._replace(heads=heads)))
    found = [
        one._replace(checkout=here.checkout, folder=here.folder) if _is_adopted(one, project, here) else one
        for one in _newest_first(found)
    ]
    on_branch = on_branch_of(here, found)
    return sorted(
        found, key=lambda one: (one.checkout == here.checkout, *_worth(one, one in on_branch)), reverse=True
    )


def _is_adopted(one: Handoff, project: Project, here: Handoff) -> bool:
    """Go by the branch for a record whose checkout has moved or gone, or that names none."""
    is_gone = MARK not in one.folder and not os.path.isdir(one.folder)
    # Any number of worktrees can be detached, so an empty branch matches only in the main checkout.
    return is_gone and one.branch == here.branch and (bool(one.branch) or project.root == project.main_root)


def _worth(one: Handoff, is_on_branch: bool = True) -> tuple[bool, ...]:
    """Rank a record. Of two that are alike in all this, the newer comes first."""
    has_edits = bool(one.files)
    leaves_work = has_edits or bool(one.left_open)
    return not one.scripted, one.is_work, is_on_branch, has_edits, not one.lacks_transcript, leaves_work


def on_branch_of(place: Handoff, records: list[Handoff]) -> list[Handoff]:
    """Pick the records of one checkout and branch. A session that makes a branch brings its work along."""
    in_checkout = [one for one in records if one.checkout == place.checkout]
    sessions = {one.session for one in in_checkout if one.branch == place.branch}
    return [one for one in in_checkout if one.session in sessions]


def current(records: list[Handoff]) -> list[Handoff]:
    """Pick from `ranked` records what stands in the first one's place.

    That is up to two unfinished turns, the last finished work, and up to two records of what came since.
    """
    if not records:
        return []
    top = records[0]
    peers = [one for one in on_branch_of(top, records) if one is top or one.is_work]
    unfinished = list(takewhile(lambda one: one.unfinished, peers))
    if unfinished == peers:
        return unfinished[:2]
    last, *others = peers[len(unfinished) :]
    # A person's side question outranks a script's edits, but must not hide them.
    told = [last, *[one for one in others if one.when > last.when or last.is_aside][:2]]
    if unfinished:  # of the work before it, only open items still matter
        told = [one for one in told if one.left_open or one.when > top.when]
    if not top.scripted:  # beside a person's work, it matters only which files a script changed
        told = [one._replace(ended="", left_open=()) if one.scripted else one for one in told]
    # Open items come first, unless they may be from a task of the client's own.
    told.sort(key=lambda one: not one.left_open or (one.lacks_transcript and not top.lacks_transcript))
    return unfinished[:2] + told


def _newest_first(records: Iterable[Handoff]) -> list[Handoff]:
    live = (one for one in records if one.at > time.time() - LIFETIME)
    return sorted(live, key=lambda one: one.when, reverse=True)


# Writing and deleting


def save(folders: Folders, project: str, handoff: Handoff, replaces: Iterable[Handoff] = ()) -> None:
    folder = _folder(folders, project)
    with taking_turns(folders.handoffs):  # or `_delete` could remove the folder, just made, as empty
        write_record(os.path.join(folder, _name(handoff)), handoff._asdict())
    outdated = set(map(_name, replaces)) - {_name(handoff)}
    if len(_names(folder)) - len(outdated) > _KEPT:
        outdated.update(map(_name, _spare(_stored(folders, project))))
    _delete(folders, folder, outdated)


def _spare(records: list[Handoff]) -> list[Handoff]:
    """Choose the oldest records beyond the limit, sparing a person's current work in each place."""
    best = sorted(records, key=_worth, reverse=True)
    places = {(one.checkout, one.branch) for one in records if one.is_work and not one.scripted}
    needed = [
        one
        for place in places
        for one in current([one for one in best if (one.checkout, one.branch) == place])
    ]
    return sorted(records, key=lambda one: one not in needed)[_KEPT:]


def expire(folders: Folders) -> None:
    """Delete old records of every project, so that one which is never opened again leaves nothing behind."""
    swept, now = os.path.join(folders.state, "handoffs-swept"), time.time()
    if os.path.exists(swept) and 0 <= now - os.path.getmtime(swept) < 86_400:
        return
    for folder in _folders(folders):
        with suppress(OSError):
            old = [entry.name for entry in os.scandir(folder) if entry.stat().st_mtime < now - LIFETIME]
            _delete(folders, folder, old)
    if len(_folders(folders)) > _SWEPT_AT_ONCE:
        with suppress(OSError):
            write_record(swept, {})


def erase(folders: Folders, project: str | None, says: Callable[[str], bool] = lambda words: True) -> None:
    """Delete a project's records, or with None all, whose words pass the test, and a killed hook's drafts."""
    lists = edits.folder(folders)
    for session in _names(lists):
        listed = edits.read(folders, session)
        roots = [root for root, head in listed.heads if project in (None, head.get("project"))]
        if not listed.heads or any(says("\n".join(listed.inside(root))) for root in roots):
            _delete(folders, lists, [session])
    for folder in set(_folders(folders)) - {lists} if project is None else [_folder(folders, project)]:
        erased = [name for name, one in _files_in(folder).items() if name != _name(one) or says(one.words)]
        _delete(folders, folder, erased)


def _delete(folders: Folders, folder: str, names: Iterable[str]) -> None:
    """Delete these files, and their folder if that leaves it empty."""
    for name in names:
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(folder, name))
    if os.path.isdir(folder) and not _names(folder):
        with suppress(OSError), taking_turns(folders.handoffs):
            os.rmdir(folder)


def _files_in(folder: str, session: str = "") -> dict[str, Handoff]:
    names = (name for name in _names(folder) if name.startswith(session))
    return {name: _parsed(read_record(os.path.join(folder, name))) for name in names}


def _parsed(fields: dict[str, Any]) -> Handoff:
    return Handoff(**typed_fields(fields, Handoff._field_defaults))


def _name(one: Handoff) -> str:
    """Name a record's file, so that a session's work, cut-off turn and talk each replace only their like."""
    kind = (one.checkout, one.scripted, bool(one.files), bool(one.unfinished))
    return f"{one.session}-{digest(*map(str, kind))[:8]}" if one.checkout else one.session


def _names(folder: str) -> list[str]:
    with suppress(OSError, ValueError):
        return os.listdir(folder)
    return []


def _folders(folders: Folders) -> list[str]:
    return [os.path.join(folders.handoffs, name) for name in _names(folders.handoffs)]


def _folder(folders: Folders, project: str) -> str:
    return os.path.join(folders.handoffs, digest("project", project)[:32])
