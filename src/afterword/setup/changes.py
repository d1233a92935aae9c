"""Changes to several files, planned first and then made together or not at all."""

import contextlib
import difflib
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from afterword.base.files import make_private_folder, replace
from afterword.errors import AfterwordError, ConflictError, InvalidError

MAX_FILE_BYTES = 10_000_000
#: A fixed name, so that the next run takes over whatever a killed one left.
DRAFT_SUFFIX = ".afterword-draft"


class Change(NamedTuple):
    """None stands for no file. A link stays, and its target changes."""

    path: Path
    before: bytes | None
    after: bytes | None
    mode: int = 0o600  # for a new file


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
    new_folders = {folder for change in changes for folder in _missing_folders(change.path)}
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


def _missing_folders(path: Path) -> Iterator[Path]:
    return (folder for folder in path.resolve().parents if not folder.exists())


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
    if change.after is None:
        change.path.unlink()
    else:
        replace(_draft(change), change.path.resolve())


def _undo(done: Sequence[Change], planned: Sequence[Change]) -> None:
    for change in planned:
        with contextlib.suppress(OSError):
            _draft(change).unlink()
    for change in reversed(done):
        back = change._replace(before=change.after, after=change.before)
        with contextlib.suppress(OSError, AfterwordError):
            _write_draft(back)
            _replace(back)
