"""The files that a turn has edited so far. The list of a turn that never reaches its Stop stays behind.

A list holds entries that end in NUL: a permit with a checkout's root, then a head in JSON that describes the
turn, then paths. The tool hook adds a path with one append, without the settings: the permit says that they
allowed it, and no longer matches once they change.
"""

import os

from afterword.base.files import keep_newest, make_private_folder
from afterword.base.folders import Folders, variable
from afterword.base.lean import Any, NamedTuple, digest, dump_json, load_json, suppress

_MOST_BYTES = 64_000
_KEPT = 200
_APPEND = os.O_RDWR | os.O_APPEND
_PERMIT = 17  # characters
_SEPARATORS = str.maketrans(dict.fromkeys("/\\._-", " "))


class Edits(NamedTuple):
    at: float = 0.0  # of the last one
    paths: tuple[str, ...] = ()  # absolute, latest first
    heads: tuple[tuple[str, dict[str, Any]], ...] = ()  # each checkout's root, with what `start` was given

    def inside(self, root: str) -> list[str]:
        root = os.path.join(root, "")
        return [path.removeprefix(root) for path in self.paths if path.startswith(root)]


def start(folders: Folders, session: str, cwd: str, root: str, head: dict[str, Any]) -> None:
    """Let the list take paths inside this checkout, for as long as the settings stay as they are."""
    entries = (_permit(folders, cwd) + os.fsencode(os.path.join(root, "")), dump_json(head).encode(), b"")
    with suppress(OSError):
        make_private_folder(folder(folders))
        with open(os.open(_path(folders, session), _APPEND | os.O_CREAT, 0o600), "ab") as file:
            file.write(b"\0".join(entries))
        keep_newest(folder(folders), _KEPT)


def add(folders: Folders, session: str, cwd: str, paths: list[str]) -> bool:
    """Add those inside the checkout to the list. Give False if `start` must allow it first."""
    try:
        with open(os.open(_path(folders, session), _APPEND), "r+b") as file:
            listed = file.read()
            if not (root := os.fsdecode(listed.partition(_permit(folders, cwd))[2].partition(b"\0")[0])):
                return False
            names = (path[len(root) :] for path in map(os.path.realpath, paths) if path.startswith(root))
            if len(listed) < _MOST_BYTES:
                file.write("".join(f"{root}{redacted(name)}\0" for name in names).encode("utf-8", "replace"))
    except OSError:
        return False
    return True


def redacted(name: str) -> str:
    """Redact a path. The rules are slow to load, and one made of plain words needs none."""
    words = name.translate(_SEPARATORS).split()
    if " " not in name and all(
        word.isalnum() and len(word) < (20 if word.isalpha() else 6) for word in words
    ):
        return name
    from afterword.redaction.redact import safe

    return safe(name)


def _permit(folders: Folders, cwd: str) -> bytes:
    """Make the start of an entry that names the checkout. It changes with `afterword mode`."""
    stamp = ""
    with suppress(OSError):
        status = os.stat(folders.config_file)
        stamp = f"{status.st_ino} {status.st_mtime_ns}"
    return f"?{digest(stamp, variable('AFTERWORD_MODE'), cwd)}"[:_PERMIT].encode()


def read(folders: Folders, session: str) -> Edits:
    try:
        with open(_path(folders, session), "rb") as file:
            entries = file.read().decode("utf-8", "replace").split("\0")[:-1]
            at = os.fstat(file.fileno()).st_mtime
    except OSError:
        return Edits()
    heads = {}
    for permit, entry in zip(entries, entries[1:], strict=False):  # noqa: RUF007
        if entry.startswith("{"):
            with suppress(ValueError, RecursionError):
                heads[permit[_PERMIT:]] = load_json(entry)
    return Edits(at, tuple(filter(os.path.isabs, reversed(entries))), tuple(heads.items()))


def drop(folders: Folders, session: str) -> None:
    with suppress(OSError):
        os.unlink(_path(folders, session))


def folder(folders: Folders) -> str:
    return os.path.join(folders.handoffs, "edits")


def _path(folders: Folders, session: str) -> str:
    return os.path.join(folder(folders), session)
