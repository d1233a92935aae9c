"""`uninstall`'s part in taking back what `setup` registered. Memories and the index of sessions stay."""

from collections.abc import Sequence
from typing import NamedTuple

from afterword import clients as harnesses
from afterword.base import folders
from afterword.clients.client import Client
from afterword.errors import AfterwordError
from afterword.settings import load_settings, values_in
from afterword.setup.doctor import registrations
from afterword.setup.onboarding import mcp
from afterword.setup.onboarding.offer import listed
from afterword.setup.onboarding.record import Record, key_of, load
from afterword.text.clean import counted
from afterword.transfer.sync import remotes
from afterword.transfer.sync.setup import turn_off
from afterword.workspace import configure, following


class Undone(NamedTuple):
    clients: list[Client]  # whose MCP server goes
    lines: list[str]
    failures: list[str]  # what failed stays in the record, for the next `uninstall`


def take_back(targets: Sequence[Client], *, dry_run: bool) -> Undone:
    done = Undone([], [], [])
    try:
        record = load()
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
    return not others or (were_set_up and not any(map(registrations.find, others)))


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
