"""Turning sync with a remote on and off, and how it stands."""

import contextlib
import os
import re
import shutil
from typing import NamedTuple

from afterword.base.files import make_private_folder
from afterword.errors import InvalidError
from afterword.memory.ledger import now
from afterword.memory.render import age
from afterword.redaction.redact import has_secret
from afterword.settings import Settings
from afterword.text.clean import counted
from afterword.transfer.sync import exchange, git, remotes
from afterword.transfer.sync.remotes import OWN_BRANCH, SHARED_BRANCHES, Outcome, Remote
from afterword.workspace.aliases import label_of
from afterword.workspace.git import common_folder, remote_url
from afterword.workspace.project import Project, normalise_remote


class State(NamedTuple):
    remote: Remote
    unsent: int
    last: Outcome

    @property
    def subject(self) -> str:
        if not self.remote.project:
            return "All your memories"
        trust = "trusted" if self.remote.trusted else "theirs wait for review"
        return f"The reviewed notes of {label_of(self.remote.project)}, with teammates ({trust})"

    @property
    def summary(self) -> str:
        """It names no remote and quotes no failure, so that `doctor`'s report can be shared."""
        when = (
            f"last synced {age(self.last.succeeded_at, now())}" if self.last.succeeded_at else "never synced"
        )
        failed = "; the last attempt failed" if self.last.failure else ""
        failed += f"; {counted(len(self.last.skipped), 'file')} skipped" if self.last.skipped else ""
        return f"{counted(self.unsent, 'change')} to send; {when}{failed}."


def for_own_machines(project: Project, address: str) -> Remote:
    url, root = _url(address), project.main_root
    own = (root, remote_url(common) if (common := common_folder(root)) else "")
    if normalise_remote(url) in (project.key, *(normalise_remote(one, root) for one in own)):
        raise InvalidError(
            "That is this project's own repository, and all your memories would go there. "
            "Add --project to share this project's reviewed notes, or give a private repository."
        )
    return Remote(url, OWN_BRANCH)


def for_teammates(settings: Settings, project: Project, address: str, name: str, *, trusted: bool) -> Remote:
    name = re.sub("[^a-z0-9]+", "-", (name or project.label).lower()).strip("-") or "notes"
    remote = Remote(_url(address), SHARED_BRANCHES + name, project.key, trusted)
    for other in remotes.configured(settings.folders):
        if other.name == remote.name and remote.project not in (other.project, other.moved_to):
            raise InvalidError(f"Another of your projects is shared there as {name}. Give this one a --name.")
    return remote


def turn_on(settings: Settings, remote: Remote) -> list[str]:
    """In place of any other remote for the same memories. Returns the other names that are shared there."""
    folder, before = remotes.folder_of(settings.folders, remote), remotes.configured(settings.folders)
    is_new = all(other.name != remote.name for other in before)
    make_private_folder(folder)
    with exchange.alone(settings, remote), exchange.opened(settings, remote, may_ask=True) as new:
        try:
            branches = _branches(new.copy, remote)
        except InvalidError:
            if is_new:
                shutil.rmtree(folder)
            raise
        if all(other.project != remote.project for other in before):
            # A project that was purged while sync was off is gone from this machine alone.
            new.progress.move(commit="", since=new.progress.last_change())
        elif remote not in before:
            new.progress.move(commit="")
        remotes.save(settings.folders, remote)
    for other in before:
        if remote.project in (other.project, other.moved_to or other.project) and other.name != remote.name:
            turn_off(settings, other)
    if not branches and os.path.isdir(remote.url):
        _show_when_cloned(remote)
    shared = [name.removeprefix(SHARED_BRANCHES) for name in branches if name.startswith(SHARED_BRANCHES)]
    return [] if remote.branch in branches else shared


def turn_off(settings: Settings, remote: Remote) -> None:
    with exchange.alone(settings, remote):
        git.Copy(settings.folders, remote).remove()
        shutil.rmtree(remotes.folder_of(settings.folders, remote))


def states(settings: Settings) -> list[State]:
    """Tell how far behind each remote is, without asking it."""
    found = []
    for remote in remotes.configured(settings.folders):
        with exchange.opened(settings, remote) as one:
            unsent = one.unsent()
        found.append(State(remote, unsent, remotes.last_outcome(settings.folders, remote)))
    return found


def _branches(copy: git.Copy, remote: Remote) -> list[str]:
    """Refuses a repository that cannot be read, or that would hold both private memories and a team's."""
    try:
        copy.prepare()
        branches = list(copy.branches(""))
    except git.GitError as error:
        raise InvalidError(
            f"That repository cannot be read, so nothing was set up. {error} "
            "For a folder, `git init --bare FOLDER` makes one."
        ) from None
    if remote.project and OWN_BRANCH in branches:
        raise InvalidError("All of someone's memories are in that repository, so teammates need another one.")
    if not remote.project and any(name.startswith(SHARED_BRANCHES) for name in branches):
        raise InvalidError("Teammates read that repository. Add --project, or give a private one.")
    return branches


def _url(address: str) -> str:
    address = address.strip()
    if not address or address.startswith("-") or not address.isprintable():
        raise InvalidError("Give the URL or the path of a git repository.")
    if has_secret(address):
        raise InvalidError("That URL holds a password or a token. Leave it out: git's credentials are used.")
    path = os.path.expanduser(address)
    return os.path.abspath(path) if os.path.exists(path) or ":" not in address else address


def _show_when_cloned(remote: Remote) -> None:
    """As a hosting service does with the first branch of an empty repository."""
    with contextlib.suppress(git.GitError):
        if git.run(f"--git-dir={remote.url}", "rev-parse", "--is-bare-repository").strip() == b"true":
            git.run(f"--git-dir={remote.url}", "symbolic-ref", "HEAD", f"refs/heads/{remote.branch}")
