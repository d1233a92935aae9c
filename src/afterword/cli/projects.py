"""The project command: which project a folder belongs to, and how to join two."""

import shlex

import click

from afterword.cli.common import TEXT, json_option, opened, print_json, print_table, say
from afterword.cli.describe import print_fields
from afterword.errors import InvalidError, NotFoundError
from afterword.text.clean import counted
from afterword.transfer.sync import projects as syncing
from afterword.transfer.sync.remotes import configured
from afterword.workspace.aliases import Aliases, label_of


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def project(ctx: click.Context, as_json: bool) -> None:
    """Show which project this folder belongs to, and why."""
    if ctx.invoked_subcommand:
        return
    with opened() as here:
        counts = dict(here.gateway.projects())
    facts = {
        "name": here.project.label,
        "key": here.project.key,
        "reason": here.project.reason,
        "root": here.project.root,
        "mode": here.settings.mode_in(here.project.key),
        "memories": counts.get(here.project.key, 0),
    }
    former = here.project.former if counts.get(here.project.former) else None
    if as_json:
        print_json(facts | {"former": former})
        return
    names = ("Name", "Key", "Known by", "Folder", "Mode", "Memories")
    print_fields(list(zip(names, map(str, facts.values()), strict=True)))
    if former:
        say("\nThis checkout has memories under an earlier key. To bring them here:")
        say(f"  afterword project link {shlex.quote(former)}")
    if here.project.usual:
        say(f"\nOther clones of this repository are the project {here.project.usual}. To join them:")
        say(f"  afterword project link {shlex.quote(here.project.key)}")


@project.command("list")
@json_option
def list_projects(as_json: bool) -> None:
    """List the projects that have memories."""
    with opened() as here:
        projects = here.gateway.projects()
    if as_json:
        print_json([summary._asdict() | {"current": summary.key == here.project.key} for summary in projects])
    elif projects:
        rows = [(f"{count:,}", key + " (this one)" * (key == here.project.key)) for key, count in projects]
        print_table(("ACTIVE", "KEY"), rows)
    else:
        say("No project has memories yet.")


@project.command()
@click.argument("old", type=TEXT)
def link(old: str) -> None:
    """Move the memories of the project with key OLD to this one.

    Its mode comes along. With sync, the two become one project on your other machines too.
    """
    with opened() as here:
        is_joining = old == here.project.key
        new = here.project.usual if is_joining else here.project.key
        if not new:
            raise InvalidError("That is this project's own key. `afterword project list` shows the others.")
        moved = here.gateway.move_project(old, new)
        if is_joining:
            Aliases(here.settings.folders, record=True).point(here.project.spelt, new)
        elif not moved and old not in dict(here.gateway.projects()):
            raise NotFoundError(f"No memories have the key {old}. `afterword project list` shows the keys.")
    say(f"Moved {counted(moved, 'memory', 'memories')} to {label_of(new)}.")
    if mode := syncing.follow(here.settings, old, new):
        say(f"Its mode, {mode}, now holds here.")
    if any(remote.project == old for remote in configured(here.settings.folders)):
        say("Its sharing with teammates is paused. To share this project, run `afterword sync setup` again.")
    syncing.tell_other_machines(here.settings, old, new)
