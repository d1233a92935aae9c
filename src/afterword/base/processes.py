"""Child processes, on each platform: start one apart from us, claim a job for it, and end it with its own."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence

from afterword.base.lean import Any

WINDOWS = sys.platform == "win32"
# Windows' flags for a new process, which `subprocess` names only there.
_NEW_GROUP, _NO_WINDOW, _LEAVE_JOB = 0x200, 0x8000000, 0x1000000
if WINDOWS:  # which would otherwise run a `git.exe` that lies in the project, our working folder
    os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"


def start(
    command: str | Sequence[str],
    *,
    stdin: int = subprocess.DEVNULL,
    stdout: int = subprocess.DEVNULL,
    stderr: int = subprocess.DEVNULL,
    env: Mapping[str, str] | None = None,
) -> "subprocess.Popen[bytes]":
    """Start a child that can outlive us, and that `end_tree` can end. A string is a shell command."""
    return start_apart(
        command,
        shell=isinstance(command, str),
        # Never the project, whose files could stand in for a program or module.
        cwd=_windows_folder() if WINDOWS else "/",
        env=env,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
    )


def start_apart(command: str | Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    """`Popen`, out of reach of our terminal and of whatever ends our process group."""
    if not WINDOWS:
        return subprocess.Popen(command, start_new_session=True, **options)
    try:  # a client that runs its hooks in a job ends all that is still in it
        return subprocess.Popen(command, creationflags=_NEW_GROUP | _NO_WINDOW | _LEAVE_JOB, **options)
    except PermissionError:  # the job lets nothing leave
        return subprocess.Popen(command, creationflags=_NEW_GROUP | _NO_WINDOW, **options)


def end_tree(process: "subprocess.Popen[bytes]") -> None:
    """Kill a child of `start` or `start_apart`, and whatever it has started."""
    with contextlib.suppress(OSError):
        if WINDOWS:
            taskkill = rf"{_windows_folder()}\System32\taskkill.exe"
            start([taskkill, "/T", "/F", "/PID", str(process.pid)]).wait()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()


def claim(path: str, seconds: float) -> bool:
    """True for the one process that creates this file. The claim ends when it is deleted, or in `seconds`."""
    with contextlib.suppress(FileNotFoundError):
        if abs(time.time() - os.stat(path).st_mtime) < seconds:
            return False
        os.unlink(path)
    try:
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        return False
    return True


def _windows_folder() -> str:
    return os.environ.get("SYSTEMROOT") or r"C:\Windows"
