"""Which project a folder belongs to. Reads git's files directly: starting git would cost a hook too much."""

import contextlib
import os

from afterword.base.digest import digest
from afterword.base.files import read_record, write_record
from afterword.base.lean_typing import NamedTuple
from afterword.errors import InvalidError
from afterword.redaction.redact import safe
from afterword.settings.load import Settings
from afterword.text.clean import printable

_MAX_GIT_FILE = 1_000_000
_MAX_KEY = 200


class Project(NamedTuple):
    key: str
    root: str  # of this checkout or worktree; outside git, the folder itself
    main_root: str  # of the main checkout
    reason: str  # what the key was made from
    former: str = ""  # a key that this checkout had before, whose memories have not followed it

    @property
    def label(self) -> str:
        return label_of(self.key)


def label_of(key: str) -> str:
    return key.rpartition("/")[2].partition("@")[0]


def identify(cwd: str, settings: Settings, *, record: bool = True) -> Project:
    """The remote, else the main checkout, else the exact folder. A submodule is its own project."""
    folder = os.path.realpath(cwd)
    if record and not os.path.isdir(folder):
        raise InvalidError("The working folder no longer exists. Change to one that does.")
    root, common = _repository(folder)
    main_root = (os.path.dirname(common) if os.path.basename(common) == ".git" else common) or root
    place = _place_key(main_root)
    remote = normalise_remote(_remote_url(common), main_root) if common else ""
    reason = "the git remote" if remote else "the git repository's folder" if common else "the folder's path"
    aliases = _Aliases(os.path.join(settings.folders.data, "projects"), record)
    key = aliases.resolve(remote or place, place, _checkout_mark(common) if common else "")
    if settings.gateway_url and remote:
        # A team must agree on the key, and an alias is known to this machine alone.
        return Project(remote, root, main_root, reason, former=key if key != remote else "")
    if key != (remote or place):
        reason = "an earlier remote or place of this checkout"
    return Project(key, root, main_root, reason, aliases.former)


def branch_of(root: str) -> str:
    """Empty outside git, and where no branch is checked out."""
    return _read(os.path.join(_git_folder(root), "HEAD")).partition("refs/heads/")[2].strip()


def normalise_remote(url: str, base: str = "") -> str:
    """`host/path`, the same for each way of writing one remote, with no credential."""
    url = printable(url).strip()
    if not url:
        return ""
    scheme, has_scheme, rest = url.partition("://")
    if scheme == "file" or url.startswith(("/", ".", "~")):
        path = os.path.realpath(os.path.join(base, os.path.expanduser(rest if has_scheme else url)))
        common = _common_folder(path) or path
        origin = _remote_url(common)  # a clone of a clone belongs where that one does
        if origin and not origin.startswith(("/", ".", "~", "file:")):
            return normalise_remote(origin)
        return _place_key(os.path.dirname(common) if os.path.basename(common) == ".git" else common)
    address = (rest if has_scheme else url).rpartition("@")[2].partition("?")[0].partition("#")[0]
    if not has_scheme and "/" not in url.rpartition("@")[2].partition(":")[0]:
        address = address.replace(":", "/", 1)  # scp style: host:path
    host, _, path = address.partition("/")
    host = host.partition("]")[0] + "]" if host.startswith("[") else host.partition(":")[0]
    path = "/".join(filter(None, path.split("/"))).removesuffix(".git")
    return _usable(f"{host}/{path}".lower().rstrip("/"))


class _Aliases:
    """What this machine has seen each remote, folder and checkout stand for: one small file for each."""

    def __init__(self, folder: str, record: bool) -> None:
        self._folder, self._record = folder, record
        self.former = ""

    def resolve(self, name: str, place: str, mark: str) -> str:
        """`name` is the remote, or else `place`. `mark` stands for this checkout, wherever it moves."""
        known, seen = self._read(name), self._read(mark) if mark else {}
        if known and (not mark or seen.get("name") == name):
            self.former = seen.get("former", "")
            return known["project"]
        if seen and (name == place or not known):
            project = seen["project"]  # moved, or given another remote
        elif known:
            project = known["project"]
        else:
            plain = self._read(place)  # a plain folder may have just become a repository
            project = plain["project"] if plain.get("plain") else name
        if seen.get("project", project) != project:
            self.former = seen["project"]
        self._write(name, project=project, plain="" if mark else "yes")
        if mark:
            self._write(mark, project=project, name=name, place=place, former=self.former)
            if seen.get("name") == seen.get("place", "") or (
                name != place and self._read(place).get("plain")
            ):
                self._vacate(seen.get("place", place), name, mark)
        return project

    def _vacate(self, place: str, name: str, mark: str) -> None:
        """Whatever comes next to a folder that a project has outgrown or left is another project."""
        if place != name:
            self._write(place, project=f"{label_of(place)}@{digest(place, mark)[:12]}")

    def _read(self, name: str) -> dict[str, str]:
        record = read_record(os.path.join(self._folder, digest(name)[:32]))
        return record if isinstance(record.get("project"), str) else {}

    def _write(self, alias: str, **record: str) -> None:
        if self._record:
            with contextlib.suppress(OSError):  # read-only sandbox
                write_record(os.path.join(self._folder, digest(alias)[:32]), record)


def _place_key(folder: str) -> str:
    """The folder's name is only there to be read; the hash of its whole path is what tells projects apart."""
    label = _usable(os.path.basename(folder)[:60].replace("@", "-")) or "root"
    return f"{label}@{digest(folder)[:12]}"


def _usable(key: str) -> str:
    plain = safe("".join(char for char in key if char.isprintable()))
    return key if plain == key and len(key) <= _MAX_KEY else f"project-{digest(key)[:24]}"


def _repository(folder: str) -> tuple[str, str]:
    """The checkout that holds the folder, and its git common directory; else the folder and nothing."""
    root = folder
    while not (common := _common_folder(root)):
        root, child = os.path.dirname(root), root
        if root == child:
            return folder, ""
    return root, common


def _git_folder(root: str) -> str:
    git = os.path.join(root, ".git")
    if os.path.isfile(git):  # a worktree or a submodule
        git = os.path.join(root, _read(git).removeprefix("gitdir:").strip())
    return git


def _common_folder(root: str) -> str:
    git = _git_folder(root)
    if not os.path.isfile(os.path.join(git, "HEAD")):
        return ""
    return os.path.realpath(os.path.join(git, _read(os.path.join(git, "commondir")).strip()))


def _remote_url(common: str) -> str:
    """The URL of `origin`, else of the first remote."""
    urls: dict[str, str] = {}
    section = ""
    for line in map(str.strip, _read(os.path.join(common, "config")).splitlines()):
        if line.startswith("["):
            section = line[1:].partition("]")[0].strip()
        elif section.lower().startswith("remote "):
            key, _, value = line.partition("=")
            if key.strip().lower() == "url":
                value = value.partition(" #")[0].partition(" ;")[0]
                urls.setdefault(section[7:].strip('" '), value.strip().strip('"'))
    return urls.get("origin") or next(iter(urls.values()), "")


def _checkout_mark(common: str) -> str:
    """Survives a rename, but not a fresh clone in the same place: git writes this file once, at creation."""
    try:
        status = os.stat(os.path.join(common, "description"))
    except OSError:
        return f"checkout {common}"
    return f"checkout {status.st_ino} {status.st_mtime_ns}"


def _read(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read(_MAX_GIT_FILE)).replace("\0", "")
    except OSError:
        return ""
