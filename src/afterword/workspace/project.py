"""Which project a folder belongs to."""

import os

from afterword.base.folders import as_text, is_place
from afterword.base.lean import TYPE_CHECKING, Callable, NamedTuple, digest, suppress
from afterword.errors import AfterwordError, InvalidError
from afterword.gateway import Reach
from afterword.redaction.redact import safe
from afterword.settings import Settings
from afterword.text.clean import printable
from afterword.workspace.aliases import MAX_KEY, Aliases, Record
from afterword.workspace.aliases import label_of as label_of
from afterword.workspace.git import (
    common_folder,
    config_stamp,
    expanded,
    real_host,
    remote_url,
    remote_urls,
    tracks,
)

if TYPE_CHECKING:
    from afterword.memory.model import Memory

_SSH_PREFIXES = ("ssh", "altssh")  # ssh.github.com, altssh.gitlab.com, ssh.dev.azure.com
_AZURE, _OLD_AZURE = "dev.azure.com", ".visualstudio.com"


class Project(NamedTuple):
    key: str
    root: str  # of this checkout or worktree; outside git, the folder itself
    main_root: str  # of the main checkout
    reason: str  # what the key was made from
    former: str = ""  # a key that this checkout had before, whose memories have not followed it
    legacy_key: str = ""  # the key that 0.1.0 made of this remote, if that is another: an SSH alias, say
    usual: str = ""  # the key of the remote's other spellings, while memories keep this one apart
    mark: str = ""  # names this checkout's record among the aliases; the next three are from there
    news: str = ""
    told: str = ""
    is_apart: bool = False
    fork: str = ""  # the key of `origin`, where `key` is that of the team's `upstream`
    alias: str = ""  # the key of its memories in the person's own store, where the team must use another

    @property
    def reach(self) -> Reach:
        return Reach(self.key, self.fork, self.alias)

    @property
    def keys(self) -> tuple[str, ...]:
        """All the keys whose memories hold here."""
        return (self.key, *filter(None, (self.fork, self.alias)))

    def has(self, memory: "Memory") -> bool:
        """Tell whether a memory is recalled here: it is under one of `keys`, or holds in every project."""
        from afterword.memory.ledger import place_of

        return place_of(memory) in ("", *self.keys)

    @property
    def label(self) -> str:
        return label_of(self.key)


def identify(cwd: str, settings: Settings, *, record: bool = True) -> Project:
    """Name the project by its remote, else its main checkout, else this folder. A submodule is its own."""
    folder = os.path.realpath(cwd)
    if record and not os.path.isdir(folder):
        raise InvalidError("The working folder no longer exists. Change to one that does.")
    root, common = _repository(folder)
    main_root = _main_root(common) or root
    place, mark = _place_key(main_root), _checkout_mark(common) if common else ""
    url = remote_url(common) if common else ""
    aliases = Aliases(settings.folders, record)
    if as_text(main_root) != main_root and not aliases.key_of(place):  # up to 0.2.0 a key followed the locale
        place = _place_key(as_text(main_root))
    # A recorded key was searched for secrets then. For a gateway, every machine must search alike.
    recorded = None if settings.gateway_url else aliases.key_of
    remote = _remote_key(aliases, url, common, recorded)
    legacy_key = normalise_remote(url, main_root, legacy=True, recorded=recorded)
    legacy_key = legacy_key if legacy_key != remote else ""
    kept = _kept_key(aliases, legacy_key, remote, mark, settings) if legacy_key else ""
    name = legacy_key if kept else remote or place
    seen = (
        _resolve(aliases, settings, name, place, mark, common, kept or name)
        if mark
        else _plain(aliases, name, root)
    )
    key, former, usual, alias = seen["project"], seen.get("former", ""), "", ""
    reason = "the git remote" if remote else "the git repository's folder" if common else "the folder's path"
    if is_apart := bool(seen.get("apart")):
        reason, legacy_key = "this checkout, which is kept apart from its remote's project", ""
    elif settings.gateway_url and remote:
        # A team must agree on the key, and an alias is known to this machine alone.
        alias = key if key != name and settings.personal_notes else ""
        key, former, usual = name, key if key not in (name, alias) else former, remote if kept else ""
    elif kept:
        if not (usual := aliases.key_of(remote)):
            aliases.point(remote, usual := key)
    elif key != name:
        reason = "an earlier remote or place of this checkout"
    former, usual = former or ("" if kept else legacy_key), usual if usual != key else ""
    news, told = seen.get("news", ""), seen.get("told", "")
    project = Project(
        key, root, main_root, reason, former, legacy_key, usual, mark, news, told, is_apart, "", alias
    )
    # A mode that the user has set for the fork must not be lifted by its becoming another project.
    is_free = not is_apart and (settings.project_modes or {}).get(key, "on") == "on"
    if settings.team_projects and is_free and settings.is_teams(upstream := upstream_of(project)):
        return project._replace(
            key=upstream, fork=key, reason="the git remote `upstream`, as teamProjects says"
        )
    return project


def upstream_of(project: Project) -> str:
    """Give the key of the remote `upstream`, if the checkout has one that is another project."""
    common = common_folder(project.root)
    key = normalise_remote(remote_urls(common).get("upstream", ""), project.main_root) if common else ""
    return key if key != project.key else ""


def known_roots(settings: Settings) -> dict[str, str]:
    """Find a folder on this machine for each project that has been used in one which is still there."""
    places = Aliases(settings.folders, record=False).places()
    found = (identify(_main_root(place), settings, record=False) for place in places if os.path.isdir(place))
    return {project.key: project.root for project in found}


def _plain(aliases: Aliases, name: str, folder: str) -> Record:
    """Find the record of a folder outside git, and note where that is: its key holds only a hash."""
    known = aliases.read(name)
    if not known or (known.get("plain") and "folder" not in known):
        aliases.write(name, {"project": name, "plain": "yes", **known, "folder": folder})
    return {"project": known.get("project", name)}


def _resolve(
    aliases: Aliases, settings: Settings, name: str, place: str, mark: str, common: str, default: str
) -> Record:
    """Find the record of a checkout. Nearly always, nothing about it has changed."""
    key, seen = aliases.key_of(name), aliases.read(mark)
    if (seen.get("name"), seen.get("common")) == (name, common) and (
        seen["project"] == key or seen.get("apart")
    ):
        return seen
    from afterword.workspace.joining import Checkout, Joining

    return Joining(
        aliases,
        Checkout(name, place, mark, common, default),
        lambda url, common: _remote_key(aliases, url, common, None),
        lambda key: has_memories(settings, key),
        is_team=bool(settings.gateway_url),
    ).settle()


def _remote_key(aliases: Aliases, url: str, common: str, recorded: Callable[[str], str] | None) -> str:
    """Make a remote's key. Git is asked about a shorthand such as `gh:acme/shop`, once for its settings.

    It is asked about no real address, since a mirror that one person uses must not change a team's key.
    """
    base = _main_root(common)
    key = normalise_remote(url, base, recorded=recorded)
    is_address = "@" in url or url.startswith(("http://", "https://", "ssh://", "git://"))
    if not key or is_address or is_place(key) or "." in key.partition("/")[0]:
        return key
    name, stamp = f"shorthand {common} {url}", config_stamp(common)
    known = aliases.read(name)
    if known.get("stamp") != stamp and (answer := expanded(common, url)):
        known = {"project": normalise_remote(answer, base) if answer != url else "", "stamp": stamp}
        aliases.write(name, known)
    return known.get("project") or key


def _kept_key(aliases: Aliases, legacy_key: str, remote: str, mark: str, settings: Settings) -> str:
    """Find the key that an earlier release used for this remote, unless the two have become one."""
    kept, usual = aliases.key_of(legacy_key), aliases.key_of(remote)
    if settings.gateway_url:
        return "" if kept == remote else kept
    if not kept and not usual:  # once for each remote: it may have been imported
        return legacy_key if has_memories(settings, legacy_key) else ""
    is_upgrade = kept == legacy_key and usual not in ("", kept) and "common" not in aliases.read(mark)
    if is_upgrade and kept not in (settings.project_modes or ()) and not has_memories(settings, kept):
        aliases.point(legacy_key, usual)  # nothing was ever saved under that spelling
        return ""
    return "" if kept == usual else kept


def has_memories(settings: Settings, key: str) -> bool:
    """Tell whether the embedded store has any under this key. A gateway is not asked."""
    return settings.has_own_store and _has_row(settings, "project = ?", key)


def has_notes(settings: Settings) -> bool:
    """Tell whether the embedded store holds anything in force, whichever store is in use."""
    return _has_row(settings, "status = ?", "active")


def _has_row(settings: Settings, condition: str, value: str) -> bool:
    if not os.path.exists(settings.folders.database):
        return False
    from afterword.store.sqlite import SqliteStore

    store = SqliteStore(settings.folders.database, deadline=0)
    try:
        with suppress(AfterwordError):
            return bool(store.rows(f"SELECT 1 FROM memories WHERE {condition} LIMIT 1", (value,)))
        return False
    finally:
        store.close()


def normalise_remote(
    url: str, base: str = "", *, legacy: bool = False, recorded: Callable[[str], str] | None = None
) -> str:
    """Give `host/path`, the same for each way of writing one remote, with no credential.

    `legacy` gives the key of 0.1.0, which took any host, and any drive letter, at its word.
    A key that `recorded` knows is not searched for secrets again, which spares a hook the patterns.
    """
    url = printable(url).strip()
    if not url:
        return ""
    scheme, has_scheme, rest = url.partition("://")
    if not legacy and (drive_path := _on_drive(rest.lstrip("/") if scheme == "file" else url)):
        return _local_key(os.path.realpath(drive_path) if os.name == "nt" else drive_path, legacy)
    if scheme == "file" or url.startswith(("/", ".", "~")):
        path = os.path.join(base, os.path.expanduser(rest if has_scheme else url))
        return _local_key(os.path.realpath(path), legacy)
    address = (rest if has_scheme else url).rpartition("@")[2].partition("?")[0].partition("#")[0]
    is_scp = not has_scheme and "/" not in url.rpartition("@")[2].partition(":")[0]
    if is_scp:
        address = address.replace(":", "/", 1)  # host:path
    host, _, path = address.partition("/")
    host = host.partition("]")[0] + "]" if host.startswith("[") else host.partition(":")[0]
    path = "/".join(filter(None, path.split("/"))).removesuffix(".git")
    if legacy or not (has_scheme or is_scp):  # `host/path` is a key already
        key = f"{host}/{path}".lower().rstrip("/")
    else:
        key = _usual_address(host, path, by_ssh=is_scp or "ssh" in scheme)
    return key if recorded and recorded(key) else _usable(key)


def _usual_address(host: str, path: str, *, by_ssh: bool) -> str:
    """Give `host/path` in lower case, as the repository's HTTPS remote has it."""
    if by_ssh:
        host = real_host(host)
        prefix, _, rest = host.lower().partition(".")
        host = rest if prefix in _SSH_PREFIXES and "." in rest else host
    host, parts = host.lower(), path.lower().split("/")
    if host == _AZURE or host.endswith(_OLD_AZURE):
        if by_ssh and parts[0] == "v3" and len(parts) == 4:
            return f"{_AZURE}/{parts[1]}/{parts[2]}/_git/{parts[3]}"
        if parts[-2:-1] == ["_git"]:
            owners = parts[:-2] if host == _AZURE else [host.removesuffix(_OLD_AZURE), *parts[:-2]]
            # A repository that has its project's name may leave the project out.
            owners = [*(owner for owner in owners if owner != "defaultcollection"), parts[-1]]
            return "/".join([_AZURE, *owners[:2], "_git", parts[-1]])
    return "/".join([host, *parts]).rstrip("/")


def _on_drive(path: str) -> str:
    """Normalise a path such as `C:/repos/shop`, whose backslashes git doubles. Empty for any other."""
    if not (path[:1].isalpha() and path[1:3] in (":/", ":\\")):
        return ""
    return "/".join(filter(None, (path[0].upper() + path[1:]).replace("\\", "/").split("/")))


def _local_key(path: str, legacy: bool) -> str:
    common = common_folder(path) or path
    origin = remote_url(common)  # a clone of a clone belongs where that one does
    if origin and not origin.startswith(("/", ".", "~", "file:")) and (legacy or not _on_drive(origin)):
        return normalise_remote(origin, legacy=legacy)
    return _place_key(_main_root(common))


def _main_root(common: str) -> str:
    return os.path.dirname(common) if os.path.basename(common) == ".git" else common


def _place_key(folder: str) -> str:
    """Make a key such as `shop@0123456789ab`. The hash of the whole path is what tells projects apart."""
    label = _usable(os.path.basename(folder)[:60].replace("@", "-")) or "root"
    return f"{label}@{digest(folder)[:12]}"


def _usable(key: str) -> str:
    """Replace a key that is too long, unprintable or holds a secret by its hash."""
    plain = safe("".join(char for char in key if char.isprintable()))
    return key if plain == key and len(key) <= MAX_KEY else f"project-{digest(key)[:24]}"


def _repository(folder: str) -> tuple[str, str]:
    """Find the checkout that holds the folder, and its common git folder; else the folder and nothing."""
    root = folder
    while not (common := common_folder(root)):
        root, child = os.path.dirname(root), root
        if root == child:
            return folder, ""
    # A repository of dotfiles lies over all of the user's work, and owns only the folders that it tracks.
    is_over_home = os.path.join(os.path.realpath(os.path.expanduser("~")), "").startswith(
        os.path.join(root, "")
    )
    if is_over_home and folder != root and not tracks(root, folder):
        return folder, ""
    return root, common


def _checkout_mark(common: str) -> str:
    """Identify a checkout across renames, but not a fresh clone in its place, by a file git writes once."""
    try:
        status = os.stat(os.path.join(common, "description"))
    except OSError:
        return f"checkout {common}"
    return f"checkout {status.st_ino} {status.st_mtime_ns}"
