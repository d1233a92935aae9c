"""The copy of Afterword that the system's hooks keep for each user, so that pipx has to fetch it only once.

In `folders.COPIES`, KEY is the environment for one spec, and `current` links to the one that the command line
and the MCP server use. KEY.tries holds the log of each attempt to make it, until one succeeds.
"""

import contextlib
import hashlib
import os
import re
import shlex
import shutil
import sys
import time
from pathlib import Path

from afterword import clients
from afterword.base import folders
from afterword.base.files import locked
from afterword.base.program import NAME
from afterword.clients.client import Client
from afterword.errors import ConflictError
from afterword.setup import commands, hooks_file, runtime

KEY = re.compile("[0-9a-f]{12}")

_KEY_IN_COMMAND = re.compile(rf"{re.escape(folders.COPIES)}/({KEY.pattern})\b")
_LOCK_SECONDS = 60
_IN_USE_SECONDS = 7 * 24 * 3600


def hook_command(spec: str, constraints: str, arguments: list[str]) -> str:
    """Write the command that runs a hook from the copy of `spec`, and first makes the copy if there is none.

    It is one line for /bin/sh, since the login shell that a client hands it to may be tcsh or fish.
    """
    key = hashlib.sha256(f"{spec}\n{constraints}".encode(errors="replace")).hexdigest()[:12]
    # With options of its own, this run has its own place in pipx's cache, which `make` can delete.
    for_pip = shlex.join(["--no-input", *([f"--constraint={constraints}"] if constraints else [])])
    fetch = ["pipx", "run", "--spec", spec, "--no-cache", f"--pip-args={for_pip}", NAME, "make-copy", key]
    attempt = (
        "umask 077",
        'mkdir -p "$copy.tries"',
        'tries=$(($(ls "$copy.tries" | wc -l)))',
        # The next attempt is due 10 minutes after the first, then 20, 40, 80, 160, and every 4 hours.
        '[ -z "$(find "$copy.tries" -type f -mmin -$((tries < 6 ? 5 << tries : 240)))" ]',
        "set -C",  # only one of several hooks can create the log, and the others go on at once
        # Left to choose, pipx takes uv, which does not read pip.conf and would ask the public index.
        f'PIPX_DEFAULT_BACKEND=pip {shlex.join(fetch)} >"$copy.tries/$tries.log" 2>&1',
    )
    start = f'{" ".join(commands.ISOLATION)} -c "from afterword.hooks.main import main; main(by_system=True)"'
    script = (
        "cd /",  # pipx prefers a __pypackages__ folder in the working directory, which is the user's project
        "unset PYTHONPATH",
        f"copy={folders.COPIES}/{key}",
        f'[ -x "$copy/bin/python" ] || ({" && ".join(attempt)}) </dev/null >/dev/null 2>&1',
        f'[ -x "$copy/bin/python" ] && exec "$copy/bin/python" {start} "$@"',
        f'echo "{commands.PROGRAM}: no copy of the program yet; carrying on. See $copy.tries" >&2',
        "exit 1",
    )
    return commands.for_any_shell(["/bin/sh", "-c", "; ".join(script), commands.PROGRAM, *arguments])


def copy_for(command: str) -> Path | None:
    """Locate the copy that a hook's command runs. The commands of version 0.2 have none."""
    found = _KEY_IN_COMMAND.search(command)
    return _copies() / found[1] if found else None


def tries_of(copy: Path) -> Path:
    return copy.with_suffix(".tries")


def declared() -> dict[Path, tuple[Client, hooks_file.Registration]]:
    """Find the copies that the clients' settings ask for, each with the first hook that does."""
    hooks = [(client, hook) for client in clients.every() for hook in hooks_file.registrations(client)]
    return {copy: (client, hook) for client, hook in reversed(hooks) if (copy := copy_for(hook.command))}


def is_made(copy: Path) -> bool:
    return os.access(copy / "bin" / "python", os.X_OK)


def make(key: str) -> None:
    """Copy this environment, which pipx has just built, and let it take the place of older copies."""
    copy, current = _copies() / key, Path(folders.current_copy())
    with _locked(_LOCK_SECONDS):
        if not is_made(copy):
            runtime.copy_into(copy, known_as=current)
        with contextlib.suppress(OSError):  # or the command line would be without them until a hook has run
            shutil.copy(current / folders.FLAGS_FILE, copy)
        if copy.with_suffix(".removed").exists():
            copy.with_suffix(".removed").replace(_copies() / "returned")
            (_copies() / "returned").touch()
        _take_over(copy)
    shutil.rmtree(tries_of(copy), ignore_errors=True)
    if runtime.cache_owner() == "pipx":
        shutil.rmtree(sys.prefix, ignore_errors=True)


def tidy() -> None:
    """Remove the copies that were still needed when this one was made, and no longer are."""
    with contextlib.suppress(OSError, ConflictError), _locked(0):
        _take_over(Path(folders.own_copy()))


def _take_over(copy: Path) -> None:
    """Make this copy the current one, and remove those that nothing asks for."""
    wanted, current = {one.name for one in declared()}, Path(folders.current_copy())
    # A session that began before an upgrade still runs the old command, which must not undo the upgrade.
    if not (is_made(current) and current.resolve().name in wanted and copy.name not in wanted):
        draft = current.with_suffix(".new")
        draft.unlink(missing_ok=True)
        draft.symlink_to(copy.name)
        draft.replace(current)
    # A removed copy that had to be made again shows that two specs are in use, which would take turns.
    if _is_recent(_copies() / "returned"):
        return
    kept = {*wanted, copy.name}
    for path in list(_copies().iterdir()):
        if not KEY.fullmatch(path.stem) or path.stem in kept:
            continue
        if not path.suffix:
            path.with_suffix(".removed").touch()
            (path / "bin" / "python").unlink(missing_ok=True)  # first, so that half a copy is never run
        if not (path == tries_of(path) and _is_recent(path)):  # a spec that fails must go on backing off
            shutil.rmtree(path, ignore_errors=True)


def _is_recent(path: Path) -> bool:
    return path.exists() and time.time() - path.stat().st_mtime < _IN_USE_SECONDS


def hand_over(arguments: list[str]) -> None:
    """Become `afterword ARGUMENTS` in the system hooks' copy, if this is the same code in a cache."""
    current = Path(folders.current_copy())
    if runtime.cache_owner() and runtime.is_current(current):
        program = current / "bin" / NAME
        os.execv(program, [str(program), *arguments])


def _copies() -> Path:
    return Path(folders.COPIES).expanduser()


def _locked(seconds: float) -> contextlib.AbstractContextManager[object]:
    return locked(
        _copies() / "lock", seconds, ConflictError("Another hook is making a copy. Try again later.")
    )
