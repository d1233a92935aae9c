"""The remotes that are set up, and how the last sync with each went. Hooks read this."""

import os
import time

from afterword.base.files import read_fields, write_record
from afterword.base.folders import Folders
from afterword.base.lean import NamedTuple, digest

OWN_BRANCH = "afterword/memory"
SHARED_BRANCHES = "afterword/shared/"
_REST = 300  # seconds after which upkeep looks for news even if nothing has changed here


class Remote(NamedTuple):
    url: str = ""
    branch: str = ""
    project: str = ""  # the one project that is shared with teammates; empty for the user's own machines
    trusted: bool = False  # the teammates' notes need no review
    moved_to: str = ""  # that project has joined this one, whose teammates may be others
    folder: str = ""  # a checkout of that project, whose git identity the teammates see

    @property
    def name(self) -> str:
        return digest(self.url, self.branch)[:16]


class Outcome(NamedTuple):
    succeeded_at: int = 0
    failed_at: int = 0
    failure: str = ""
    skipped: tuple[str, ...] = ()  # the last files that could not be used, each with the cause


def configured(folders: Folders) -> list[Remote]:
    """The user's own comes first, so that teammates are sent what all their machines agree on."""
    names = os.listdir(folders.sync) if os.path.isdir(folders.sync) else []
    paths = (os.path.join(folders.sync, name, "remote.json") for name in names)
    found = (Remote(**read_fields(path, Remote()._asdict())) for path in paths)
    return sorted((remote for remote in found if remote.url), key=lambda remote: remote.project)


def team_of(folders: Folders, project: str) -> Remote | None:
    return next((remote for remote in configured(folders) if remote.project == project != ""), None)


def note_checkout(folders: Folders, project: str, root: str) -> None:
    """Keep a shared project's folder up to date, since its git identity is asked there."""
    if (remote := team_of(folders, project)) and not os.path.isdir(remote.folder):
        save(folders, remote._replace(folder=root))


def folder_of(folders: Folders, remote: Remote) -> str:
    return os.path.join(folders.sync, remote.name)


def save(folders: Folders, remote: Remote) -> None:
    write_record(os.path.join(folder_of(folders, remote), "remote.json"), remote._asdict(), durable=True)


def last_outcome(folders: Folders, remote: Remote) -> Outcome:
    return Outcome(**read_fields(_outcome_file(folders, remote), Outcome()._asdict()))


def note_outcome(folders: Folders, remote: Remote, outcome: Outcome) -> None:
    write_record(_outcome_file(folders, remote), outcome._asdict())


def is_due(folders: Folders) -> bool:
    """The store has been written since a remote was last tried, or that was a while ago."""
    for remote in configured(folders):
        try:
            tried = os.path.getmtime(_outcome_file(folders, remote))
            if os.path.getmtime(folders.database) > tried or abs(time.time() - tried) > _REST:
                return True
        except FileNotFoundError:
            return True
    return False


def _outcome_file(folders: Folders, remote: Remote) -> str:
    return os.path.join(folder_of(folders, remote), "outcome.json")
