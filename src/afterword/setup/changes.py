"""Changes to several files, planned first and then made together or not at all."""

import contextlib
import difflib
import errno
import glob
import itertools
import os
import stat
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from afterword.base.files import make_private_folder, overwrite, replace
from afterword.errors import AfterwordError, ConflictError, InvalidError

MAX_FILE_BYTES = 10_000_000
#: A fixed name, by which the next run, or `uninstall`, finds what a killed one left.
DRAFT_SUFFIX = ".afterword-draft"


class Change(NamedTuple):
    """None stands for no file. A link stays, and its target changes."""

    path: Path
    before: bytes | None
    after: bytes | None
    mode: int = 0o600  # for a new file
    emptied: bytes = b""  # what to leave in a file that is to go, but is mounted and so cannot


def read(path: Path) -> bytes | None:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise InvalidError(f"{path} is not a regular file. Move it away and try again.")
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise AfterwordError(f"{path} cannot be read: {error.strerror}. Put that right first.") from None
    if len(data) > MAX_FILE_BYTES:
        raise InvalidError(f"{path} is over {MAX_FILE_BYTES:,} bytes. Make it smaller or move it away.")
    return data


def is_read_only(path: Path) -> bool:
    """Tell whether to leave a file alone. A cleared write bit counts even for root."""
    if not path.exists():
        return False
    target = path.resolve()
    writable = os.access(target, os.W_OK) and os.access(target.parent, os.W_OK)
    return not (writable and target.stat().st_mode & stat.S_IWUSR)


def diff(change: Change) -> str:
    """Show a change without context, since the lines around ours may hold the user's secrets."""
    before, after = (
        (data or b"").decode("utf-8", "replace").splitlines() for data in (change.before, change.after)
    )
    old, new = ["/dev/null" if data is None else str(change.path) for data in (change.before, change.after)]
    return "\n".join(difflib.unified_diff(before, after, old, new, n=0, lineterm=""))


def apply(changes: Sequence[Change], then: Callable[[], None] = lambda: None) -> None:
    """Make the changes and call `then`; if anything fails, undo them.

    Every file is written aside before any is replaced, so a full disk stops this before it starts.
    """
    # Two homes may share a folder through a link.
    changes = list({change.path.resolve(): change for change in changes}.values())
    new_folders = {up for change in changes for up in change.path.resolve().parents if not up.exists()}
    done: list[Change] = []
    current = None
    try:
        for current in changes:
            _write_draft(current)
        for current in changes:
            _replace(current)
            done.append(current)
        then()
    except BaseException as error:
        _undo(done, changes)
        remove_empty_folders(new_folders)
        if isinstance(error, OSError) and current:
            raise AfterwordError(
                f"{current.path} cannot be written: {error.strerror}. Put that right and try again."
            ) from None
        raise


def remove_empty_folders(folders: set[Path]) -> None:
    for folder in sorted(folders, reverse=True):
        with contextlib.suppress(OSError):
            folder.rmdir()


def drafts_in(folders: Iterable[Path]) -> set[Path]:
    return {draft for folder in folders for draft in folder.glob(f"*{DRAFT_SUFFIX}")}


def backup_path(path: Path) -> Path:
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    names = (f"{path.name}.{stamp}{f'-{n}' if n > 1 else ''}.bak" for n in itertools.count(1))
    return next(backup for backup in map(path.with_name, names) if not backup.exists())


def _draft(change: Change) -> Path:
    return Path(f"{change.path.resolve()}{DRAFT_SUFFIX}")


def _write_draft(change: Change) -> None:
    draft = _draft(change)
    draft.unlink(missing_ok=True)
    if change.after is None:
        return
    make_private_folder(str(draft.parent))
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, change.mode), "wb") as file:
        file.write(change.after)
        file.flush()
        os.fsync(file.fileno())
    with contextlib.suppress(FileNotFoundError):
        old = change.path.stat()
        if hasattr(os, "chown"):
            with contextlib.suppress(PermissionError):
                os.chown(draft, old.st_uid, old.st_gid)
        draft.chmod(stat.S_IMODE(old.st_mode) | change.mode)


def _replace(change: Change) -> None:
    if read(change.path) != change.before:
        raise ConflictError(f"{change.path} was changed by another program meanwhile. Run the command again.")
    try:
        if change.after is None:
            change.path.unlink()
        else:
            replace(_draft(change), change.path.resolve())
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        _write_mounted(change)


def _write_mounted(change: Change) -> None:
    """Write a file that a container has mounted by itself. Back it up, since a kill could tear it."""
    _draft(change).unlink(missing_ok=True)
    backups = change.path.parent.glob(f"{glob.escape(change.path.name)}.*.bak")
    if change.before not in map(read, backups):
        apply([Change(backup_path(change.path), None, change.before)])
    overwrite(change.path, change.emptied if change.after is None else change.after)


def _undo(done: Sequence[Change], planned: Sequence[Change]) -> None:
    for change in planned:
        with contextlib.suppress(OSError):
            _draft(change).unlink()
    for change in reversed(done):
        back = change._replace(before=change.after, after=change.before)
        with contextlib.suppress(OSError, AfterwordError):
            _write_draft(back)
            _replace(back)
