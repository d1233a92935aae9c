"""Where Afterword keeps its settings, data and state, and how this system spells a path."""

import os
import sys

from afterword.base.lean import NamedTuple, suppress

APP = "afterword"
#: Where the system's hooks keep copies of the program. No variable moves it, so every launch finds it.
COPIES = "~/.local/share/afterword/rollout"
CURRENT = "current"
FLAGS_FILE = "flags.json"  # in a copy
_PREFIX = sys.prefix
_NAMES_ARE_UTF8 = sys.getfilesystemencoding() == "utf-8"
_XDG_VARIABLES = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")


class Folders(NamedTuple):
    config: str
    data: str
    state: str

    @property
    def config_file(self) -> str:
        return os.path.join(self.config, "config.json")

    @property
    def database(self) -> str:
        return os.path.join(self.data, "memory.db")

    @property
    def semantic(self) -> str:
        """The model and its vectors. Recall by meaning is on while this folder exists."""
        return os.path.join(self.data, "semantic")

    @property
    def handoffs(self) -> str:
        return os.path.join(self.data, "handoffs")

    @property
    def following(self) -> str:
        """Which clients' own memories each project keeps importing."""
        return os.path.join(self.data, "following")

    @property
    def sync(self) -> str:
        """A folder for each git remote, with our copy of it."""
        return os.path.join(self.data, "sync")

    @property
    def sessions(self) -> str:
        """The index of past sessions."""
        return os.path.join(self.data, "sessions")


def variable(name: str) -> str:
    """Read an environment variable. Blank means unset, and both give an empty string."""
    return os.environ.get(name, "").strip()


def from_home(path: str) -> str:
    """Start a relative path at the user's home, so that the repository that a hook runs in sets nothing."""
    return os.path.join(os.path.expanduser("~"), os.path.expanduser(path))


def as_text(path: str) -> str:
    """Spell a path alike in every locale. In Latin-1, Python reads the UTF-8 name `café` as `cafÃ©`."""
    if not _NAMES_ARE_UTF8:
        with suppress(UnicodeError):
            return os.fsencode(path).decode()
    return path


def on_disk(path: str) -> str:
    """Spell a path that came as text as Python must, in this locale, to find the file.

    Clients read every name as UTF-8, so they send the Latin-1 name `café` with U+FFFD for its last letter.
    """
    if path.isascii() or (_NAMES_ARE_UTF8 and "\ufffd" not in path) or os.path.lexists(path):
        return path
    parts = as_text(path).split(os.sep)
    for at, name in enumerate(parts):
        parts[at] = os.fsdecode(name.encode("utf-8", "replace"))
        if not name.isascii():
            with suppress(OSError, ValueError):  # a name that fits two files is taken for neither
                entries = os.listdir(os.sep.join([*parts[:at], ""]))
                [parts[at]] = (
                    one for one in entries if name in (one, os.fsencode(one).decode(errors="replace"))
                )
    return os.sep.join(parts)


def is_on_other_host(path: str, root: str) -> bool:
    """Tell whether Windows would sign in to another machine to look at this path, as for `//docs/site`."""
    share = os.path.splitdrive(path)[0]
    return len(share) > 2 and os.path.normcase(share) != os.path.normcase(os.path.splitdrive(root)[0])


def find() -> Folders:
    """Give the folders that platformdirs would. Importing it would double a hook's imports."""
    if home := variable("AFTERWORD_HOME"):
        home = from_home(home)
        return Folders(home, home, os.path.join(home, "state"))
    if sys.platform == "linux":
        return Folders(*map(_xdg, _XDG_VARIABLES, ("~/.config", "~/.local/share", "~/.local/state")))
    config, data, state = _known_folders() or _ask_platformdirs()
    return Folders(config, data, os.path.join(state, "state"))


def own_copy() -> str:
    """Give the copy that this process runs from, if it is one that the system's hooks keep."""
    return _PREFIX if os.path.dirname(_PREFIX).endswith(COPIES.removeprefix("~")) else ""


def current_copy() -> str:
    """Locate the link to the copy in use, which stays the same across upgrades."""
    return os.path.join(os.path.expanduser(COPIES), CURRENT)


def system_config_file() -> str:
    """Locate the administrator's settings, for every user of the machine."""
    if sys.platform == "win32":
        # Not ProgramData, where any user may make our folder, and so set everyone's authCommand.
        programs = variable("PROGRAMW6432") or variable("PROGRAMFILES") or r"C:\Program Files"
        return rf"{programs}\{APP}\config.json"
    first = variable("XDG_CONFIG_DIRS").split(os.pathsep)[0]
    default = "/Library/Application Support" if sys.platform == "darwin" else "/etc/xdg"
    return os.path.join(first if os.path.isabs(first) else default, APP, "config.json")


def npm_config_file(codex_home: str | None = None) -> str:
    """Locate the settings of the npm package that Afterword replaces."""
    home = os.path.abspath(codex_home) if codex_home else variable("CODEX_HOME") or "~/.codex"
    return os.path.join(from_home(home), "agent-memory-platform", "config.json")


def _xdg(name: str, default: str) -> str:
    base = variable(name)
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser(default), APP)


def _known_folders() -> list[str]:
    """Give the folders of macOS or Windows, or none where only platformdirs can tell.

    A variable is believed once our folder exists under it. Older versions of platformdirs ignore XDG's
    variables on macOS, and on Windows it asks the system, which `LOCALAPPDATA` may contradict.
    """
    system = sys.platform  # in a variable, so that type checkers read every branch
    if system == "darwin":
        bases = [variable(name) for name in _XDG_VARIABLES]
        default = os.path.expanduser("~/Library/Application Support")
    elif system == "win32" and not variable("WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        bases, default = [variable("LOCALAPPDATA")] * 3, ""
    else:
        return []
    found = [os.path.join(base or default, APP) for base in bases]
    in_use = all(os.path.isdir(os.path.join(base, APP)) for base in bases if base)
    return found if in_use and all(map(os.path.isabs, found)) else []


def _ask_platformdirs() -> list[str]:
    import platformdirs

    dirs = platformdirs.PlatformDirs(APP, appauthor=False)
    return [dirs.user_config_dir, dirs.user_data_dir, dirs.user_state_dir]


def is_place(key: str) -> bool:
    """Tell a key made from a folder, such as `shop@0123456789ab`, from one made from an address."""
    return "@" in key and "/" not in key
