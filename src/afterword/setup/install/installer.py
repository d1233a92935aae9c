"""`install` and `uninstall`, for several harnesses at once: all of it happens, or none."""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from afterword import clients
from afterword.base import folders
from afterword.base.files import make_private_folder
from afterword.clients.client import Client
from afterword.errors import ConflictError
from afterword.settings import load_settings
from afterword.setup.install import changes, manifest, plan, runtime, skills
from afterword.setup.install.plan import Plan
from afterword.setup.install.runtime import Runtime
from afterword.workspace import configure

LOCK_SECONDS = 60


class Installed(NamedTuple):
    plans: list[Plan]
    runtime: Runtime
    gateway_url: str  # that was saved; empty if none was


def present() -> list[Client]:
    """The harnesses that have a program or a home here, or whose home a variable has moved."""
    return [
        harness
        for harness in clients.every()
        if shutil.which(harness.name)
        or os.path.isdir(harness.home())
        or (harness.home_variable and Path(harness.home()) != Path.home() / f".{harness.name}")
    ]


def install(targets: Sequence[Client], *, gateway_url: str, replace_npm: bool, dry_run: bool) -> Installed:
    settings = load_settings()

    def plans(python: str) -> list[Plan]:
        return [plan.install(one, python, replace_npm=replace_npm) for one in targets]

    # Every refusal comes before the lock and the environment, which leave traces.
    expected = runtime.planned()
    planned = plans(expected.python)
    if not gateway_url and not settings.gateway_url:
        # Otherwise a team's user would be moved to the embedded store without a word.
        gateway_url = next(filter(None, (one.npm_gateway_url for one in planned)), "")
    saved = {"gatewayUrl": gateway_url} if gateway_url else {}
    configure.checked(saved)
    if dry_run:
        return Installed(planned, expected, gateway_url)
    with _locked():
        lasting = runtime.lasting()
        planned = plans(lasting.python)
        _apply(planned, then=lambda: configure.update(saved) if saved else None)
    return Installed(planned, lasting, gateway_url)


def uninstall(targets: Sequence[Client], *, dry_run: bool) -> list[Plan]:
    planned = [plan.uninstall(one) for one in targets]
    if dry_run or not any(one.changes for one in planned):
        return planned
    with _locked():
        planned = [plan.uninstall(one) for one in targets]
        _apply(planned)
    for harness in (one.harness for one in planned if one.changes):
        home = Path(harness.home())
        ours = {(home / name).parent for name in (manifest.PATH, harness.hooks_file, *harness.own_files)}
        changes.remove_empty_folders({*ours, home / "skills", *skills.folders(home)} - {home})
    return planned


def _apply(plans: Sequence[Plan], then: Callable[[], None] = lambda: None) -> None:
    changes.apply([change for one in plans for change in (*one.backups, *one.changes)], then)


@contextlib.contextmanager
def _locked() -> Iterator[None]:
    state = folders.find().state
    make_private_folder(state)
    try:
        with FileLock(os.path.join(state, "install.lock"), timeout=LOCK_SECONDS, mode=0o600):
            yield
    except Timeout:
        raise ConflictError("Another `afterword install` is running. Try again when it ends.") from None
