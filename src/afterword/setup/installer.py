"""Carry out `install` and `uninstall` for several clients at once, and take back what `setup` added."""

import contextlib
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from afterword import clients
from afterword.base import folders
from afterword.base.files import locked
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
from afterword.workspace import configure

LOCK_SECONDS = 60


class Installed(NamedTuple):
    plans: list[Plan]
    runtime: Runtime
    gateway_url: str  # that was saved; empty if none was


class Undone(NamedTuple):
    clients: list[Client]  # whose MCP server goes
    lines: list[str]
    failures: list[str]  # what failed stays in the record, for the next `uninstall`


def present() -> list[Client]:
    """List the clients that have a program or a home here, or whose home a variable has moved."""
    return [
        client
        for client in clients.every()
        if shutil.which(client.name)
        or os.path.isdir(client.home())
        or (client.home_variable and Path(client.home()) != Path.home() / f".{client.name}")
    ]


def install(targets: Sequence[Client], *, gateway_url: str, replace_npm: bool, dry_run: bool) -> Installed:
    """Add the hooks and skills to all the targets, or to none."""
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
    """Remove the hooks and skills from all the targets, or from none."""
    planned = [plan.uninstall(one) for one in targets]
    if dry_run or not any(one.changes for one in planned):
        return planned
    with _locked():
        planned = [plan.uninstall(one) for one in targets]
        _apply(planned)
    for client in (one.client for one in planned if one.changes):
        home = Path(client.home())
        ours = {(home / name).parent for name in (records.MANIFEST, client.hooks_file, *client.own_files)}
        changes.remove_empty_folders({*ours, home / "skills", *plan.skill_folders(home)} - {home})
    return planned


def _apply(plans: Sequence[Plan], then: Callable[[], None] = lambda: None) -> None:
    changes.apply([change for one in plans for change in (*one.backups, *one.changes)], then)


def _locked() -> contextlib.AbstractContextManager[object]:
    busy = ConflictError("Another `afterword install` is running. Try again when it ends.")
    return locked(os.path.join(folders.find().state, "install.lock"), LOCK_SECONDS, busy)


def take_back(targets: Sequence[Client], *, dry_run: bool) -> Undone:
    """Take back what `setup` registered. Memories and the index of sessions stay."""
    done = Undone([], [], [])
    try:
        record = load_record()
        titles: dict[str, list[str]] = {}  # by what goes
        for client in targets:
            try:
                for name in mcp.take_back(record, client, dry_run=dry_run):
                    titles.setdefault(name, []).append(client.title)
                    if name == mcp.SERVER_NAME:
                        done.clients.append(client)
            except AfterwordError as error:
                done.failures.append(f"Not all was removed from {client.title}: {str(error).rstrip('.')}.")
        for name, affected in titles.items():
            done.lines.append(
                f"{'Would remove' if dry_run else 'Removed'} {name} from {', '.join(affected)}."
            )
        if _are_the_last(record, targets) and (names := _stop(record, dry_run=dry_run)):
            done.lines.append(f"{'Would stop' if dry_run else 'Stopped'} {listed(names)}.")
    except AfterwordError as error:
        done.failures.append(str(error))
    return done


def _are_the_last(record: Record, targets: Sequence[Client]) -> bool:
    """Tell whether no other client has our hooks. Following, distilling and sync last until then."""
    others = [one for one in clients.every() if one not in targets]
    were_set_up = any(key_of("hooks", one) in record.settled for one in targets)
    return not others or (were_set_up and not any(map(hooks_file.registrations, others)))


def _stop(record: Record, *, dry_run: bool) -> list[str]:
    """Stop the following, distilling and sync that `setup` began, and name them."""
    from afterword.transfer.sync.setup import turn_off
    from afterword.workspace import following

    ours = folders.find()
    followed = [
        (project, tool)
        for project, tool in record.following
        if any(source.tool == tool and not source.path for source in following.recorded(ours, project))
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
