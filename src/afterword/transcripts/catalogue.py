"""Which sessions the clients on this machine keep, whose they are, and which are private."""

import contextlib
import functools
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from afterword import clients
from afterword.base.files import make_private_folder
from afterword.base.folders import Folders
from afterword.base.lean import digest, hashed_session
from afterword.clients.history import Report, formats
from afterword.errors import InvalidError
from afterword.memory.erasures import ErasedLines, erasure_of
from afterword.memory.model import Memory
from afterword.settings import Settings, learns
from afterword.store import erased
from afterword.transcripts import reader
from afterword.transcripts.reader import Transcript
from afterword.workspace.project import Project, identify, normalise_remote
from afterword.workspace.session import was_private


class Catalogue:
    """The sessions of the project `here` or, with `everywhere`, of each project that still has a folder.

    It writes nothing, reads only when asked, and leaves out each project whose mode rules out learning.
    The session index keeps its own list on disk, which it makes with the functions below.
    """

    def __init__(self, settings: Settings, here: Project, *, everywhere: bool = False) -> None:
        self.settings, self.here, self._everywhere = settings, here, everywhere
        self.unreadable: dict[str, str] = {}  # paths, with the cause

    @functools.cached_property
    def sessions(self) -> list[Transcript]:
        """Oldest first, each with its project's key. Ask `is_private` before reading one."""
        owners = {key: owned_by(project, self.settings) for key, project in self._owners.items()}

        def project_key(transcript: Transcript) -> str:
            if self._everywhere and transcript.cwd in self._checkouts:
                return self._checkouts[transcript.cwd].key
            return next((key for key, owns in owners.items() if owns(transcript)), "")

        return [
            transcript._replace(project=key)
            for transcript in self._transcripts
            if (key := project_key(transcript)) and self.learns_in(key)
        ]

    @functools.cached_property
    def projects(self) -> dict[str, Project]:
        """By key: those of the sessions, and with `everywhere` all others that a client has worked in."""
        found = list(self._owners.values())
        for client, format in formats().items() if self._everywhere else ():
            folders = format.remembered_folders(clients.get(client).home())
            found += [identify(folder, self.settings, record=False) for folder in folders]
        return {project.key: project for project in found if self.learns_in(project.key)}

    def project_of(self, transcript: Transcript) -> Project:
        return self._owners[transcript.project]

    def learns_in(self, project: str) -> bool:
        return learns(self.settings.mode_in(project))

    def is_private(self, transcript: Transcript) -> bool:
        """Tell whether nothing of the session may be used. It reads the files, so it may raise `OSError`."""

        def with_keys(keys: set[str]) -> list[Transcript]:
            return [other for key in keys for other in self._by_key[key]]

        return is_private(self.settings.folders, transcript, with_keys, reader.asks_for_privacy)

    def note_unreadable(self, path: str | bytes, error: Exception) -> None:
        self.unreadable[os.fsdecode(path)] = cause_of(error)

    @functools.cached_property
    def _transcripts(self) -> list[Transcript]:
        """Of every project, oldest first. `last_at` is when the file last changed."""
        found = []
        for client, path, status in listed(lambda error: self.note_unreadable(error.filename, error)):
            file = Transcript(None, path, client, stamp=stamp_of(status), last_at=int(status.st_mtime))
            try:
                if transcript := identified(file, self.settings.folders):
                    found.append(transcript)
            except (OSError, InvalidError) as error:
                self.note_unreadable(path, error)
        return sorted(found, key=lambda transcript: transcript.last_at)

    @functools.cached_property
    def _checkouts(self) -> dict[bytes, Project]:
        """The projects that are wanted, by a folder of theirs."""
        if not self._everywhere:
            return {os.fsencode(self.here.root): self.here}
        return {
            cwd: identify(os.fsdecode(cwd), self.settings, record=False)
            for cwd in dict.fromkeys(transcript.cwd for transcript in self._transcripts)
            if os.path.isabs(cwd) and os.path.isdir(cwd)
        }

    @functools.cached_property
    def _owners(self) -> dict[str, Project]:
        return {project.key: project for project in self._checkouts.values()}

    @functools.cached_property
    def _by_key(self) -> dict[str, list[Transcript]]:
        found = defaultdict(list)
        for transcript in self._transcripts:
            for key in {transcript.session, transcript.lineage}:
                found[key].append(transcript)
        return found


def listed(report: Report) -> Iterator[tuple[str, bytes, os.stat_result]]:
    """List every client's transcript files, each with the client's name."""
    for client, format in formats().items():
        for path in format.paths(clients.get(client).home(), report):
            with contextlib.suppress(OSError):  # deleted since it was listed
                if os.path.isfile(path):
                    yield client, os.fsencode(path), os.stat(path)


def identified(file: Transcript, folders: Folders) -> Transcript | None:
    """Add what the file's opening records say. None if it is not a person's conversation."""
    header = reader.header(file.harness, os.fsdecode(file.path))
    if header is None or header.is_subagent:
        return None
    if os.path.dirname(header.cwd) == os.path.realpath(distiller_folder(folders)):
        return None  # left by a distiller that was killed
    session = hashed_session(file.harness, header.session)
    alias = normalise_remote(header.alias) if formats()[file.harness].alias_is_remote else header.alias
    return file._replace(
        name=digest(session, os.fsdecode(os.path.basename(file.path)))[:32],
        session=session,
        lineage=hashed_session(file.harness, header.lineage or header.session),
        cwd=header.cwd.encode("utf-8", "replace"),
        alias=digest(alias) if alias else "",  # hashed, since a remote may hold a credential
    )


def owned_by(project: Project, settings: Settings) -> Callable[[Transcript], bool]:
    """Make a test for the project's transcripts: by their folder or, if that has gone, their alias."""
    roots = (project.root, project.main_root)
    names = [name for format in formats().values() for root in roots for name in format.aliases(root)]
    aliases = set(map(digest, (project.key, *names)))

    @functools.cache
    def is_ours(cwd: bytes, alias: str) -> bool:
        if alias in aliases and not os.path.isdir(cwd):
            return True
        is_usable = os.path.isabs(cwd) and b"\0" not in cwd
        return is_usable and identify(os.fsdecode(cwd), settings, record=False).key == project.key

    return lambda transcript: is_ours(transcript.cwd, transcript.alias)


def is_private(
    folders: Folders,
    transcript: Transcript,
    with_keys: Callable[[set[str]], Iterable[Transcript]],
    asks_for_privacy: Callable[[Transcript], bool],
) -> bool:
    """Tell whether a hook marked the session as private, or the user asked for privacy in its transcript.

    A fork holds a copy of its parent, so what is private in one is private in all that forks link it to.
    `with_keys` gives the transcripts whose session or lineage is among some keys.
    """
    family = {transcript.path: transcript}
    keys: set[str] = set()
    while new := {key for one in family.values() for key in (one.session, one.lineage)} - keys:
        keys |= new
        family |= {other.path: other for other in with_keys(new)}
    return any(was_private(folders, key) for key in keys) or any(map(asks_for_privacy, family.values()))


def erased_lines(folders: Folders) -> ErasedLines:
    """Read what was erased note by note. What went with a whole project may be learnt anew."""
    reasons = erased.listed(folders.database) | erased.listed(_gateway(folders))
    return ErasedLines(erasure for erasure, why in reasons.items() if why in ("purged", "unsaved"))


def note_purged_on_gateway(folders: Folders, memory: Memory, earlier: list[Memory]) -> None:
    """Keep its hashes here too, since the gateway does not see this machine's past sessions."""
    erasure = erasure_of(memory._replace(author=""), earlier, int(time.time()))
    make_private_folder(folders.data)
    erased.write(_gateway(folders), erased.listed(_gateway(folders)) | {erasure: "purged"})


def _gateway(folders: Folders) -> str:
    return os.path.join(folders.data, "gateway")


def check_learns(settings: Settings, project: Project) -> None:
    if not learns(mode := settings.mode_in(project.key)):
        raise InvalidError(f"The mode here is {mode}, so nothing is learnt. Change it with `afterword mode`.")


def distiller_folder(folders: Folders) -> str:
    return os.path.join(folders.data, "distill")


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}"


def cause_of(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
