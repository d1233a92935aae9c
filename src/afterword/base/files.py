"""Afterword's own small files: owner-only, and either old or new, never half written."""

import os
import sys
import time

from afterword.base import lean
from afterword.base.lean import TYPE_CHECKING, Any, Callable, suppress

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

#: Seconds between tries. Only Windows refuses to replace a file that is open, or to open one meanwhile.
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5) if os.name == "nt" else ()


def make_private_folder(path: str) -> None:
    """Create the folder and any missing parent for the owner alone; `os.makedirs` restricts only the last."""
    if os.path.isdir(path):
        return
    parent = os.path.dirname(path)
    if parent and parent != path:
        make_private_folder(parent)
    with suppress(FileExistsError):
        os.mkdir(path, 0o700)


def ensure_file(path: str | os.PathLike[str], *, must_be_new: bool = False) -> None:
    """Create an empty file for the owner alone. One that exists is left as it is, or is an error."""
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT | (os.O_EXCL if must_be_new else 0), 0o600))


def write_atomically(path: str, data: bytes, *, mode: int = 0o600, durable: bool = True) -> None:
    """Replace the file, or the file that it links to. Without `durable`, a power cut may lose it."""
    path = os.path.realpath(path)
    make_private_folder(os.path.dirname(path))
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        replace(draft, path)
    except BaseException as error:
        import errno

        with suppress(OSError):
            os.unlink(draft)
        if getattr(error, "errno", None) != errno.EBUSY:
            raise
        overwrite(path, data)


def overwrite(path: str | os.PathLike[str], data: bytes) -> None:
    """Write a file in place, since one that a container has mounted by itself cannot be replaced."""
    with open(path, "r+b") as file:
        size = file.seek(0, os.SEEK_END)
        try:  # it grows first, so that a full disk leaves it as it was
            with open(path, "ab") as end:
                end.write(data[size:])
        except OSError:
            file.truncate(size)
            raise
        file.seek(0)
        file.write(data)
        file.truncate()


def replace(draft: str | os.PathLike[str], path: str | os.PathLike[str]) -> None:
    """`os.replace`, which waits for a reader to let go, such as another hook or a virus scanner."""
    _patiently(os.replace, draft, path)


def _patiently(action: Callable[..., Any], *arguments: object) -> Any:
    for pause in _PAUSES:
        with suppress(PermissionError):
            return action(*arguments)
        time.sleep(pause)
    return action(*arguments)


def remove_tree(folder: str) -> None:
    """Remove a folder of ours. Windows deletes no read-only file, and git makes many."""
    import shutil

    for parent, _, names in os.walk(folder) if os.name == "nt" else ():
        for name in names:
            os.chmod(os.path.join(parent, name), 0o600)
    shutil.rmtree(folder)


def read_text(path: str | os.PathLike[str], limit: int = -1) -> str:
    """Read up to `limit` characters of someone else's text file, which may start with a byte order mark."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read(limit)


def read_record(path: str) -> dict[str, Any]:
    """Read a JSON object that we wrote and can do without: empty if it is missing or damaged."""
    try:
        with _patiently(open, path, "rb") as file:
            record = lean.load_json(file.read())
    except (OSError, ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def read_fields(path: str, defaults: dict[str, Any]) -> dict[str, Any]:
    """Read a record's fields. One that is missing or of another type has its default; lists hold strings."""
    return typed_fields(read_record(path), defaults)


def typed_fields(record: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    fields = {}
    for name, default in defaults.items():
        value = record.get(name)
        value = tuple(map(str, value)) if isinstance(value, list) else value
        fields[name] = value if type(value) is type(default) else default
    return fields


def write_record(path: str, record: dict[str, Any], *, durable: bool = False) -> None:
    write_atomically(path, lean.dump_json(record).encode(), durable=durable)


def keep_newest(folder: str, most: int) -> None:
    """Once the folder holds more files than this, delete the oldest quarter or so."""
    if len(os.listdir(folder)) > most:
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.stat().st_mtime)[: -most * 3 // 4]:
            os.unlink(entry.path)


def locked(path: str | os.PathLike[str], seconds: float, busy: Exception) -> "AbstractContextManager[object]":
    """Hold this lock file in a `with` block, or raise `busy` if another process holds it for `seconds`."""
    from filelock import FileLock, Timeout

    make_private_folder(os.path.dirname(path))
    try:
        return FileLock(path, mode=0o600).acquire(seconds)
    except Timeout:
        raise busy from None


class taking_turns:
    """Admit one process at a time to a folder, where it can be locked. `filelock` is too slow to import."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._descriptor: int | None = None

    def __enter__(self) -> None:
        with suppress(OSError):
            make_private_folder(self._folder)
            if sys.platform == "win32":  # which locks only files
                self._descriptor = os.open(f"{self._folder}.lock", os.O_WRONLY | os.O_CREAT, 0o600)
                while _is_locked_by_another(self._descriptor):
                    time.sleep(0.01)
            else:
                import fcntl

                self._descriptor = os.open(self._folder, os.O_RDONLY)
                fcntl.flock(self._descriptor, fcntl.LOCK_EX)

    def __exit__(self, *_: object) -> None:
        if self._descriptor is None:
            return
        if sys.platform == "win32":  # which takes its time to unlock a file that is only closed
            with suppress(OSError):
                msvcrt.locking(self._descriptor, msvcrt.LK_UNLCK, 1)
        os.close(self._descriptor)


if sys.platform == "win32":
    import msvcrt

    def _is_locked_by_another(descriptor: int) -> bool:
        """Lock the file if it is free. Told to wait, `locking` would try only once a second."""
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except OSError as error:
            return isinstance(error, PermissionError) or not error.errno  # wine names no cause
        return False
