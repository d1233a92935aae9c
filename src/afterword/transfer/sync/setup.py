"""Turning sync with a remote on and off, and how it stands."""

import contextlib
import os
import unicodedata

from afterword.base.files import make_private_folder, remove_tree
from afterword.base.lean import digest
from afterword.errors import InvalidError
from afterword.redaction.redact import has_secret
from afterword.settings import Settings
from afterword.transfer.sync import exchange, git, remotes
from afterword.transfer.sync.remotes import OWN_BRANCH, SHARED_BRANCHES, Remote
from afterword.workspace.aliases import Aliases
from afterword.workspace.project import Project, normalise_remote


def for_own_machines(project: Project, address: str) -> Remote:
    """Refuse any address of this checkout's repository. What another holds is seen once it is read."""
    url, root = _url(address), project.main_root
    listed = ""
    with contextlib.suppress(git.GitError):  # it is no checkout
        listed = os.fsdecode(git.run("-C", root, "remote", "--verbose"))
    own = [root, *(line.partition("\t")[2].rpartition(" (")[0] for line in listed.splitlines())]
    if normalise_remote(url) in (project.key, *(normalise_remote(one, root) for one in own)):
        raise InvalidError(exchange.HOLDS_CODE)
    return Remote(url, OWN_BRANCH)


def for_teammates(settings: Settings, project: Project, address: str, name: str, *, trusted: bool) -> Remote:
    url, before = _url(address), remotes.team_of(settings.folders, project.key)
    branch = SHARED_BRANCHES + _branch_name(name or project.label)
    if before and before.url == url and not name:
        branch = before.branch
    remote = Remote(url, branch, project.key, trusted, folder=project.main_root)
    name = branch.removeprefix(SHARED_BRANCHES)
    for other in remotes.configured(settings.folders):
        if other.name == remote.name and remote.project not in (other.project, other.moved_to):
            raise InvalidError(f"Another of your projects is shared there as {name}. Give this one a --name.")
    return remote


def turn_on(settings: Settings, remote: Remote) -> list[str]:
    """In place of any other remote for the same memories. Returns the other names that are shared there."""
    folder, before = remotes.folder_of(settings.folders, remote), remotes.configured(settings.folders)
    is_new = all(other.name != remote.name for other in before)
    make_private_folder(folder)
    with git.alone(settings.folders, remote), exchange.opened(settings, remote, may_ask=True) as new:
        try:
            branches = _branches(settings, new, remote)
        except InvalidError:
            if is_new:
                remove_tree(folder)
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
    with git.alone(settings.folders, remote):
        remove_tree(remotes.folder_of(settings.folders, remote))


def _branch_name(name: str) -> str:
    """Keep the letters and digits, of any script: "My Shop" gives "my-shop"."""
    lowered = unicodedata.normalize("NFC", name).lower()
    words = "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in lowered).split()
    return "-".join(words) or digest(name)[:12]


def _branches(settings: Settings, new: exchange.Exchange, remote: Remote) -> list[str]:
    """List the repository's branches. Refuse one that cannot be read, or has the wrong readers."""
    try:
        new.copy.prepare()
        branches = new.copy.branches()
        new.check_branches(branches)
    except git.GitError as error:
        raise InvalidError(
            f"That repository cannot be read, so nothing was set up. {error} "
            "For a folder, `git init --bare FOLDER` makes one."
        ) from None
    is_a_projects = Aliases(settings.folders, record=False).key_of(normalise_remote(remote.url))
    if is_a_projects and not remote.project and OWN_BRANCH not in branches:  # its code may be yet to come
        raise InvalidError(exchange.HOLDS_CODE)
    return list(branches)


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
