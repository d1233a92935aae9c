"""The share and unshare commands: choose, note by note, what teammates get."""

from collections.abc import Sequence

import click

from afterword.cli.common import TEXT, json_option, note, opened, say_verbatim
from afterword.cli.describe import check_as_seen, print_memories, quoted
from afterword.gateway.review import as_seen
from afterword.memory.model import Decision, Memory
from afterword.memory.policy import FROM_TEAMMATE
from afterword.transfer.sync import remotes
from afterword.workspace import names
from afterword.workspace.project import label_of
from afterword.workspace.workspace import Workspace

_ids = click.argument("ids", nargs=-1, required=True, type=TEXT, metavar="ID...")


@click.command()
@_ids
@json_option
def share(ids: tuple[str, ...], as_json: bool) -> None:
    """Give these notes, and your later edits of them, to the project's teammates. That approves them.

    With a gateway, they go to the team's review as they are now. Share one again to send an edit.
    """
    with opened() as here:
        notes = _decide(here, "share", ids, "Shared", as_json=as_json)
        folders = here.settings.folders
        remotes.note_checkout(folders, here.project.key, here.project.main_root)
    if here.settings.gateway_url:
        note("Your team gets that through its gateway's review. `afterword unshare ID` takes it back.")
        return
    for project in dict.fromkeys(memory.project for memory in notes):
        if remotes.team_of(folders, project):
            note("The next sync sends that, or run `afterword sync`. `afterword unshare ID` takes it back.")
        else:
            note(f"To send that, run `afterword sync setup REMOTE --project` in {label_of(project)}.")


@click.command()
@_ids
@json_option
def unshare(ids: tuple[str, ...], as_json: bool) -> None:
    """Withdraw these notes from the teammates, and keep them for yourself.

    A teammate's note stays with the team: only your changes to it are no longer sent.
    """
    with opened() as here:
        notes = _decide(here, "unshare", ids, "Private:", as_json=as_json)
    if any(remotes.team_of(here.settings.folders, m.project) and m.source != FROM_TEAMMATE for m in notes):
        note("The next sync withdraws what was sent. The repository's history still holds that text.")


def _decide(
    here: Workspace, action: str, ids: Sequence[str], done: str, *, as_json: bool
) -> Sequence[Memory]:
    memories = [names.find(here, id) for id in ids]
    check_as_seen(here.settings.folders, memories if action == "share" else [])
    decided = here.gateway.decide(Decision(action, as_seen(*memories))).memories
    if as_json:
        print_memories(decided, as_json=True, if_none="")
    else:
        for memory in decided:
            say_verbatim(f"{done} {quoted(memory)}")
    return decided
