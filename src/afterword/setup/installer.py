"""`install` and `uninstall`, for several harnesses at once: all of it happens, or none."""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from afterword import clients
from afterword import clients as harnesses
from afterword.base import folders
from afterword.base.files import make_private_folder
from afterword.clients.client import Client
from afterword.errors import AfterwordError, ConflictError
from afterword.settings import load_settings, values_in
from afterword.setup import changes, hooks_file, mcp, plan, records, runtime
from afterword.setup.plan import Plan
from afterword.setup.records import Record, key_of, load_record
from afterword.setup.report import listed
from afterword.setup.runtime import Runtime
from afterword.text.clean import counted
from afterword.transfer.sync import remotes
from afterword.transfer.sync.setup import turn_off
from afterword.workspace import configure, following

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
        ours = {(home / name).parent for name in (records.MANIFEST, harness.hooks_file, *harness.own_files)}
        changes.remove_empty_folders({*ours, home / "skills", *plan.skill_folders(home)} - {home})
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


# MERGED: `uninstall`'s part in taking back what `setup` registered. Memories and the index of sessions stay.


class Undone(NamedTuple):
    clients: list[Client]  # whose MCP server goes
    lines: list[str]
    failures: list[str]  # what failed stays in the record, for the next `uninstall`


def take_back(targets: Sequence[Client], *, dry_run: bool) -> Undone:
    done = Undone([], [], [])
    try:
        record = load_record()
        titles: dict[str, list[str]] = {}  # by what goes
        for harness in targets:
            try:
                for name in mcp.take_back(record, harness, dry_run=dry_run):
                    titles.setdefault(name, []).append(harness.title)
                    done.clients.extend([harness] * (name == mcp.SERVER_NAME))
            except AfterwordError as error:
                done.failures.append(f"Not all was removed from {harness.title}: {str(error).rstrip('.')}.")
        for name, clients in titles.items():
            done.lines.append(f"{'Would remove' if dry_run else 'Removed'} {name} from {', '.join(clients)}.")
        if _are_the_last(record, targets) and (names := _stop(record, dry_run=dry_run)):
            done.lines.append(f"{'Would stop' if dry_run else 'Stopped'} {listed(names)}.")
    except AfterwordError as error:
        done.failures.append(str(error))
    return done


def _are_the_last(record: Record, targets: Sequence[Client]) -> bool:
    """Following, distilling and sync serve every client, so they last as long as one has our hooks."""
    others = [one for one in harnesses.every() if one not in targets]
    were_set_up = any(key_of("hooks", one) in record.settled for one in targets)
    return not others or (were_set_up and not any(map(hooks_file.registrations, others)))


def _stop(record: Record, *, dry_run: bool) -> list[str]:
    ours = folders.find()
    followed = [
        (project, tool)
        for project, tool in record.following
        if any(source.tool == tool and not source.path for source in following.followed(ours, project))
    ]
    is_distilling = record.distilling and values_in(ours.config_file).get("distill") == "background"
    synced = [remote for remote in remotes.configured(ours) if remote.name in record.syncing]
    if not dry_run:
        for project, tool in followed:
            following.unfollow(ours, project, tool)
        if is_distilling:
            configure.update({"distill": None})
        for remote in synced:
            turn_off(load_settings(), remote)
        Record(clients=record.clients).save()
    names = [f"following native memory in {counted(len(dict(followed)), 'project')}"] if followed else []
    return (
        names
        + ["distilling in the background"] * is_distilling
        + [f"syncing with {one.url}" for one in synced]
    )
