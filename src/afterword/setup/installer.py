"""Carry out `install` and `uninstall` for several clients at once, and take back what `setup` added."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from afterword import clients
from afterword.base import folders
from afterword.clients.client import Client
from afterword.errors import AfterwordError
from afterword.settings import load_settings, values_in
from afterword.setup import bundle, changes, hooks_file, mcp, plan, records, runtime
from afterword.setup.plan import Plan
from afterword.setup.records import Record, key_of, load_record
from afterword.setup.report import listed
from afterword.setup.runtime import Runtime
from afterword.text.clean import counted
from afterword.transfer.sync import remotes
from afterword.transfer.sync.setup import turn_off
from afterword.workspace import configure, following


class Installed(NamedTuple):
    plans: list[Plan]
    runtime: Runtime
    gateway_url: str  # that was saved; empty if none was


class Undone(NamedTuple):
    clients: list[Client]  # whose MCP server goes
    lines: list[str]
    failures: list[str]  # what failed stays in the record, for the next `uninstall`


def served_otherwise(targets: Sequence[Client]) -> dict[str, str]:
    """Find the clients whose hooks come from the plugin or the system, so that ours would run beside them.

    Gives a line that says so, by the client's name.
    """
    lines = {}
    for client in targets:
        hooks = {hook.route: hook for hook in hooks_file.registrations(client)}
        if "user" not in hooks and (hook := hooks.get("system") or hooks.get("plugin")):
            lines[client.name] = f"{client.title}: has the hooks already, {hook.place}, so none were added."
    return lines


def install(
    targets: Sequence[Client], *, gateway_url: str = "", replace_npm: bool = False, dry_run: bool = False
) -> Installed:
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
    with records.lock("install"):
        lasting = runtime.lasting()
        planned = plans(lasting.python)
        _apply(planned, then=lambda: configure.update(saved) if saved else None)
    return Installed(planned, lasting, gateway_url)


def uninstall(targets: Sequence[Client], *, dry_run: bool) -> list[Plan]:
    """Remove the hooks and skills from all the targets, or from none."""
    planned = [plan.uninstall(one) for one in targets]
    left = [one.client for one in planned if one.changes or changes.drafts_in(_folders(one.client))]
    if dry_run or not left:
        return planned
    with records.lock("install"):
        planned = [plan.uninstall(one) for one in targets]
        _apply(planned)
        for client in left:
            for draft in changes.drafts_in(_folders(client)):
                draft.unlink(missing_ok=True)
            home = Path(client.home())
            changes.remove_empty_folders({folder for folder in _folders(client) if home in folder.parents})
    return planned


def _folders(client: Client) -> set[Path]:
    """List the folders that we write in for this client. The draft of a link lies beside its target."""
    home = Path(client.home())
    names = [records.MANIFEST, client.hooks_file, client.mcp_file(str(home)), *client.own_files]
    if client.mcp_permissions:
        names.append(client.mcp_permissions.rules(str(home), (), False).file)
    files = [home / name for name in (*names, *bundle.skills())]
    return {home / "skills", *(path.parent for path in (*files, *map(Path, map(os.path.realpath, files))))}


def _apply(plans: Sequence[Plan], then: Callable[[], None] = lambda: None) -> None:
    changes.apply([change for one in plans for change in (*one.backups, *one.changes)], then)


def take_back(targets: Sequence[Client], *, dry_run: bool) -> Undone:
    """Take back what `setup` registered. Memories and the index of sessions stay."""
    try:
        record = load_record()
        if dry_run or record == Record():  # a lock would leave a trace
            return _take_back(record, targets, dry_run=True)
        with records.lock("setup"):
            return _take_back(load_record(), targets, dry_run=False)
    except AfterwordError as error:
        return Undone([], [], [str(error)])


def _take_back(record: Record, targets: Sequence[Client], *, dry_run: bool) -> Undone:
    removed: dict[str, list[Client]] = {}  # by what goes
    failures = []
    for client in targets:
        try:
            for name in mcp.take_back(record, client, dry_run=dry_run):
                removed.setdefault(name, []).append(client)
        except AfterwordError as error:
            failures.append(f"Not all was removed from {client.title}: {str(error).rstrip('.')}.")
    lines = [
        f"{'Would remove' if dry_run else 'Removed'} {name} from {', '.join(one.title for one in affected)}."
        for name, affected in removed.items()
    ]
    if _are_the_last(record, targets) and (names := _stop(record, dry_run=dry_run)):
        lines.append(f"{'Would stop' if dry_run else 'Stopped'} {listed(names)}.")
    return Undone(removed.get(mcp.SERVER_NAME, []), lines, failures)


def _are_the_last(record: Record, targets: Sequence[Client]) -> bool:
    """Tell whether no other client has our hooks. Following, distilling and sync last until then."""
    others = [one for one in clients.every() if one not in targets]
    were_set_up = any(key_of("hooks", one) in record.settled for one in targets)
    return not others or (were_set_up and not any(map(hooks_file.registrations, others)))


def _stop(record: Record, *, dry_run: bool) -> list[str]:
    """Stop the following, distilling and sync that `setup` began, and name them."""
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
    names = [f"following memory and rules in {counted(len(dict(followed)), 'project')}"] * bool(followed)
    names += ["distilling in the background"] * is_distilling
    return [*names, *(f"syncing with {one.url}" for one in synced)]
